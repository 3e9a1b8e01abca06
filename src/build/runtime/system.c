/* The little that the runtime needs of a C library. */

/* As a sixth argument, it takes a call past the filters. It must match sandbox/filter.rs. */
enum { OWN_CALL = 0x0fa171ab };
enum { CANNOT_START = 126 };

__attribute__((noipa)) static void clear_arguments(long a, long b, long c, long d, long e, long f) {}

static long own_call(long number, long a, long b, long c, long d, long e) {
  long result = syscall(number, a, b, c, d, e, (long)OWN_CALL);
  /* The mark must not stay in its register, where the test's next call would find it. */
  clear_arguments(0, 0, 0, 0, 0, 0);
  return result;
}

#define SYSTEM(...) SYSTEM_(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSTEM_(number, a, b, c, d, e, ...) own_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

__attribute__((noreturn)) static void leave(int code) {
  for (;;) SYSTEM(SYS_exit_group, code);
}

static void signal_self(int number) { SYSTEM(SYS_kill, SYSTEM(SYS_getpid), number); }

static int open_file(const char *path, int flags) { return SYSTEM(SYS_openat, AT_FDCWD, path, flags); }

/* Our own mappings lie far from the subject's and from each other, at the same place every time. */
enum area { SIGNAL_STACK, RELAY, SNAPSHOT, VECTORS };
#define AREAS ((char *)0x6fff00000000)

static void *map_area(enum area area, size_t bytes, long sharing) {
  long start = syscall(SYS_mmap, AREAS - ((size_t)area << 26), bytes, (long)(PROT_READ | PROT_WRITE),
                       sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);
  if (start == -1) leave(CANNOT_START);
  return (void *)start;
}

static char *end_of(const char *text) {
  while (*text) text++;
  return (char *)text;
}

/* Copies `text` with its NUL, and returns where that is. */
static char *append(char *to, const char *text) {
  while ((*to = *text++)) to++;
  return to;
}

/* The rest of `text`, if it starts with `start`. */
static const char *after(const char *text, const char *start) {
  while (*start)
    if (*text++ != *start++) return NULL;
  return text;
}

static const char *variable(const char *name_and_sign) {
  for (char **each = __environ; each && *each; each++)
    if (after(*each, name_and_sign)) return after(*each, name_and_sign);
  return NULL;
}
