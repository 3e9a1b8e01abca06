/* Putting the process's memory back as it was before a test borrowed it.
 *
 * Most of a fork's cost is copying page tables and then the pages that the child touches. A child
 * that shares our memory needs neither, and a small program's is copied back in microseconds.
 * Files, signals and limits are still the child's own. Until the memory is back nothing in it can
 * be trusted, not even what memcpy relies on, so this code uses only `syscall`.
 */

enum { MOST_REGIONS = 32, MOST_SNAPSHOT_BYTES = 1 << 20 };

/* Dropping pages is the way to zero many, and writing the way to zero the few that every test uses:
 * the top of the stack, and the start of the heap's unused part. */
enum { HOT_BYTES = 16 << 10 };

struct footprint {
  uint64_t pages, writable_pages;
};

struct snapshot {
  struct region {
    char *start;
    size_t bytes;
  } regions[MOST_REGIONS], cold_heap;
  int count, statm;
  char *copy, *main_stack;
  long heap_end;
  struct footprint footprint;
};

/* The build's flags keep the compiler from turning these loops into calls. */
typedef uint64_t chunk __attribute__((vector_size(64), may_alias));

static void copy_chunks(void *to, const void *from, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(chunk); i++) ((chunk *)to)[i] = ((const chunk *)from)[i];
}

static void zero_chunks(void *to, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(chunk); i++) ((chunk *)to)[i] = (chunk){0};
}

static struct footprint read_footprint(int statm) {
  char text[160];
  uint64_t field[8] = {0};
  long size = syscall(SYS_pread64, statm, text, sizeof text, 0);
  for (long i = 0, n = 0; i < size && n < 7; i++) {
    if (text[i] == ' ') n++;
    else field[n] = field[n] * 10 + (text[i] - '0');
  }
  return (struct footprint){.pages = field[0], .writable_pages = field[5]};
}

/* The whole pages at the end of the heap that hold nothing, less the hot ones. */
static struct region find_cold_heap(char *start, char *end) {
  char *used = end;
  while (used > start && !used[-1]) used--;
  char *cold = (char *)(((uintptr_t)used + HOT_BYTES) & -(uintptr_t)getpagesize());
  return used <= cold && cold < end ? (struct region){cold, end - cold} : (struct region){end, 0};
}

/* Lists the private, writable mappings. Of the stack that holds `frame`, only the part in use. */
static int find_regions(struct snapshot *snapshot, char *frame) {
  char maps[32 << 10];
  size_t size = 0, total = 0;
  int file = open("/proc/self/maps", O_RDONLY);
  for (ssize_t got; (got = read(file, maps + size, sizeof maps - 1 - size)) > 0;) size += got;
  close(file);
  if (size == 0 || size == sizeof maps - 1) return 0;
  maps[size] = 0;

  for (char *line = maps; *line; line = strchr(line, '\n') + 1) {
    char *start = (char *)strtoul(line, &line, 16), *end = (char *)strtoul(line + 1, &line, 16);
    int is_ours = start == launch.stack || start == signal_stack || (start <= maps && maps < end);
    if (line[2] != 'w' || line[4] != 'p' || is_ours) continue;
    if (start <= frame && frame < end) start = (char *)((uintptr_t)(frame - 1024) & -sizeof(chunk));
    if (!snapshot->cold_heap.bytes && !strncmp(strchr(line, '\n') - 7, " [heap]", 7)) {
      snapshot->cold_heap = find_cold_heap(start, end);
      end = snapshot->cold_heap.start;
    }
    total += end - start;
    if (snapshot->count == MOST_REGIONS || total > MOST_SNAPSHOT_BYTES) return 0;
    snapshot->regions[snapshot->count++] = (struct region){start, end - start};
  }
  return 1;
}

/* Returns 0 if the program has so much memory that forking is cheaper. */
static int take_snapshot(struct snapshot *snapshot, char *frame) {
  if (!find_regions(snapshot, frame)) return 0;
  char *next = snapshot->copy = map_area(SNAPSHOT, MOST_SNAPSHOT_BYTES);
  for (struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++) {
    copy_chunks(next, region->start, region->bytes);
    next += region->bytes;
  }
  mprotect(snapshot->copy, MOST_SNAPSHOT_BYTES, PROT_READ);
  snapshot->main_stack = launch.stack;
  snapshot->heap_end = syscall(SYS_brk, 0);
  snapshot->footprint = read_footprint(snapshot->statm);
  return snapshot->footprint.pages > 0;
}

/* Returns 0 if the test has mapped, unmapped or protected memory, which cannot be undone. */
static int restore_snapshot(const struct snapshot *snapshot, int may_have_mapped) {
  syscall(SYS_brk, snapshot->heap_end);
  struct footprint now = may_have_mapped ? read_footprint(snapshot->statm) : snapshot->footprint;
  if (now.pages != snapshot->footprint.pages || now.writable_pages != snapshot->footprint.writable_pages) return 0;

  const char *next = snapshot->copy;
  for (const struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++) {
    copy_chunks(region->start, next, region->bytes);
    next += region->bytes;
  }
  zero_chunks(snapshot->main_stack + STACK_BYTES - HOT_BYTES, HOT_BYTES);
  return !syscall(SYS_madvise, snapshot->main_stack, STACK_BYTES - HOT_BYTES, MADV_DONTNEED) &&
         !syscall(SYS_madvise, snapshot->cold_heap.start, snapshot->cold_heap.bytes, MADV_DONTNEED);
}
