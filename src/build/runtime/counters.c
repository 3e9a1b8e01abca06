/* Moving gcov's counters into the file that faultlab reads. */

/* A test must neither write nor reset the counters. */
void __wrap___gcov_exit(void) {}
void __wrap___gcov_dump(void) {}
void __wrap___gcov_flush(void) {}
void __wrap___gcov_reset(void) {}

/* A process may have lost its files and its environment, or be a copy of the program. So the file
 * is looked for beside the program, and then where the test's environment or its namespace has it. */
static int open_counters(void) {
  static char path[4096 + 32];
  long length = SYSTEM(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, 4096);
  while (length > 0 && path[length] != '/') length--;
  append(path + (length > 0 ? length : 0), "/../data/counters");
  int file = length > 0 ? open_file(path, O_RDWR) : -1;

  const char *data = variable("GCOV_PREFIX=");
  if (file < 0 && data && end_of(data) - data < 4096) {
    append(append(path, data), "/counters");
    file = open_file(path, O_RDWR);
  }
  return file < 0 ? open_file("/tmp/.faultlab/data/counters", O_RDWR) : file;
}

/* Returns whether any of the subject's code has run already, as a library's constructor or an
 * ifunc resolver may make it. Those counts are kept. */
static int share_counters(long file) {
  long protection = PROT_READ | PROT_WRITE;
  int64_t *own = (int64_t *)&__faultlab_shared, *shared = NULL;
  for (int64_t i = 0; i < COUNTERS_END / 8; i++) {
    if (own[i] && !shared) shared = (int64_t *)syscall(SYS_mmap, AREAS + (1 << 26), SHARED_BYTES, protection, (long)MAP_SHARED, file, 0L);
    if (own[i] && shared != MAP_FAILED) __atomic_fetch_add(shared + i, own[i], __ATOMIC_RELAXED);
  }
  if (syscall(SYS_mmap, own, SHARED_BYTES, protection, (long)(MAP_SHARED | MAP_FIXED), file, 0L) == -1) {
    static const char message[] = "faultlab: this process cannot reach its coverage counters\n";
    SYSTEM(SYS_write, 2, message, sizeof message - 1);
    leave(CANNOT_START);
  }
  SYSTEM(SYS_close, file);
  return shared != NULL;
}
