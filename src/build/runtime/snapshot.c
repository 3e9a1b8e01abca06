/* Putting a resident process's memory back as it was before a test.
 *
 * Most of a fork's cost is copying page tables and then the pages that the child touches, while a
 * small program's memory is copied back in microseconds.
 */

enum { MOST_REGIONS = 32, MOST_SNAPSHOT_BYTES = 1 << 20 };

/* Dropping pages is the way to zero many, and writing the way to zero the few that every test uses:
 * the top of the stack, and the start of the heap's unused part. */
enum { HOT_BYTES = 16 << 10, PAGE_BYTES = 4 << 10 };

struct snapshot {
  struct region {
    char *start;
    size_t bytes;
  } regions[MOST_REGIONS], cold_heap;
  int count;
  char *copy;
  long heap_end;
};

/* The build's flags keep the compiler from turning these loops into calls. */
typedef uint64_t chunk __attribute__((vector_size(16), may_alias));

static void copy_chunks(void *to, const void *from, size_t bytes) {
#ifdef __x86_64__
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
#else
  for (size_t i = 0; i < bytes / sizeof(chunk); i++) ((chunk *)to)[i] = ((const chunk *)from)[i];
#endif
}

/* Zeroes the stack below `base`, so that even a read of an unset variable gives the same result on
 * every run. `base` starts a page, and lies well below the caller's frame. */
static void clear_stack(char *base) {
  for (chunk *each = (chunk *)(base - HOT_BYTES); each < (chunk *)base; each++) *each = (chunk){0};
  /* It reports the part that the stack has not grown into, and drops the rest all the same. */
  SYSTEM(SYS_madvise, base - STACK_BYTES, STACK_BYTES - HOT_BYTES, MADV_DONTNEED);
}

/* The whole pages at the end of the heap that hold nothing, less the hot ones. */
static struct region find_cold_heap(char *start, char *end) {
  char *used = end;
  while (used > start && !((uint64_t *)used)[-1]) used -= 8;
  char *cold = (char *)(((uintptr_t)used + HOT_BYTES) & -(uintptr_t)PAGE_BYTES);
  return cold < end ? (struct region){cold, end - cold} : (struct region){end, 0};
}

static char *read_address(const char **text) {
  uintptr_t address = 0;
  for (char digit; (digit = *(*text)++) >= '0';) address = address * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
  return (char *)address;
}

/* Lists the private, writable mappings; of the stack, the part from `frame` up. Returns 0 if the
 * program has so much memory that forking is cheaper. */
__attribute__((noinline)) static int plan_snapshot(struct snapshot *snapshot, char *frame) {
  char maps[32 << 10];
  size_t size = 0, total = 0;
  int file = open_file("/proc/self/maps", O_RDONLY);
  for (long got; (got = SYSTEM(SYS_read, file, maps + size, sizeof maps - 1 - size)) > 0;) size += got;
  SYSTEM(SYS_close, file);
  if (size == 0 || size == sizeof maps - 1) return 0;
  maps[size] = 0;

  for (const char *line = maps, *line_end; *line; line = line_end + 1) {
    for (line_end = line; *line_end != '\n';) line_end++;
    char *start = read_address(&line), *end = read_address(&line);
    if (line[1] != 'w' || line[3] != 'p' || start == signal_stack) continue;
    if (start <= frame && frame < end) start = frame;
    if (!snapshot->cold_heap.bytes && after(line_end - 7, " [heap]")) {
      snapshot->cold_heap = find_cold_heap(start, end);
      end = snapshot->cold_heap.start;
    }
    total += end - start;
    if (snapshot->count == MOST_REGIONS || total > MOST_SNAPSHOT_BYTES) return 0;
    snapshot->regions[snapshot->count++] = (struct region){start, end - start};
  }
  snapshot->heap_end = SYSTEM(SYS_brk, 0);
  snapshot->copy = map_area(SNAPSHOT, MOST_SNAPSHOT_BYTES, MAP_PRIVATE);
  return 1;
}

static void take_snapshot(const struct snapshot *snapshot) {
  char *next = snapshot->copy;
  for (const struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++) {
    copy_chunks(next, region->start, region->bytes);
    next += region->bytes;
  }
  SYSTEM(SYS_mprotect, snapshot->copy, MOST_SNAPSHOT_BYTES, PROT_READ);
}

/* Returns 0 if it fails. */
static int restore_snapshot(const struct snapshot *snapshot) {
  if (SYSTEM(SYS_brk, snapshot->heap_end) != snapshot->heap_end) return 0;
  const char *next = snapshot->copy;
  for (const struct region *region = snapshot->regions; region < snapshot->regions + snapshot->count; region++) {
    copy_chunks(region->start, next, region->bytes);
    next += region->bytes;
  }
  return !SYSTEM(SYS_madvise, snapshot->cold_heap.start, snapshot->cold_heap.bytes, MADV_DONTNEED);
}
