/* The system calls that a test may make without having been started by `exec`.
 *
 * A call is listed only if it gives the test what it would in a new process, and leaves nothing for
 * the next test. At any other call the process dies, and faultlab starts the test in the next way.
 */

struct allowed {
  uint32_t call, argument, least, most;
};
#define ANY(name) {SYS_##name, 0, 0, ~0u}
#define ONLY(name, argument, value) {SYS_##name, argument, value, value}
#define COUNT(list) (sizeof list / sizeof *list)

/* From here on the files are ours, and a new process would not have them. */
enum { LAST_FD = TEXT_FD - 1 };
enum { GET_TERMINAL = 0x5401, GET_WINDOW = 0x5413, CLOSE_RANGE = 436, EMPTY_PATH = 0x1000 };

/* In a fork of the server. */
static const struct allowed IN_FORK[] = {
    ANY(read), ANY(write), ANY(readv), ANY(writev), ANY(pread64), ANY(pwrite64), ANY(lseek), ANY(close), ANY(dup),
    ANY(dup3), ANY(pipe2), ANY(fstat), ONLY(newfstatat, 3, EMPTY_PATH), ANY(ftruncate), ANY(fsync), ANY(fdatasync),
    ANY(fadvise64), ANY(fchmod), ANY(fchown), ANY(fchdir), ANY(getcwd), ANY(umask), ANY(ppoll), ANY(pselect6),
    ONLY(ioctl, 1, GET_TERMINAL), ONLY(ioctl, 1, GET_WINDOW), {SYS_fcntl, 1, F_DUPFD, F_GETFL}, ONLY(fcntl, 1, F_DUPFD_CLOEXEC),
    ANY(brk), ANY(mmap), ANY(munmap), ANY(mremap), ANY(mprotect), ANY(madvise), ANY(futex), ANY(getrandom),
    {SYS_rt_sigaction, 0, 0, SIGSYS - 1}, {SYS_rt_sigaction, 0, SIGSYS + 1, ~0u}, ANY(rt_sigprocmask), ANY(rt_sigreturn),
    ANY(sigaltstack), ANY(tgkill), ANY(setitimer), ANY(getpid), ANY(gettid), ANY(getuid), ANY(geteuid), ANY(getgid),
    ANY(getegid), ANY(uname), ANY(sysinfo), ONLY(prlimit64, 0, 0), ANY(clock_gettime), ANY(gettimeofday), ANY(times),
    ANY(getrusage), ANY(nanosleep), ANY(clock_nanosleep), ANY(restart_syscall), ANY(exit_group),
#ifdef __x86_64__
    ANY(dup2), ANY(poll), ANY(select), ANY(alarm), ANY(pause), ANY(time),
#endif
    /* The server's own `fork`. A test's is stopped before it gets here. */
    ONLY(clone, 0, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD), ANY(set_robust_list)};

/* These too, if faultlab traces them. It then sees a path such as /proc/self/cmdline, which tells
 * a fork from a new process. */
static const struct allowed ON_PATHS[] = {
    ANY(openat), ANY(newfstatat), ANY(faccessat), ANY(readlinkat), ANY(getdents64), ANY(chdir), ANY(mkdirat),
    ANY(unlinkat), ANY(renameat2), ANY(fchmodat), ANY(fchownat), ANY(utimensat), ANY(truncate),
#ifdef __x86_64__
    ANY(open), ANY(creat), ANY(stat), ANY(lstat), ANY(access), ANY(readlink), ANY(mkdir), ANY(rmdir), ANY(unlink),
    ANY(rename), ANY(renameat), ANY(chmod), ANY(chown), ANY(lchown), ANY(utime),
#endif
};

/* Of all those, the ones whose effects a resident process undoes. */
static const struct allowed IN_RESIDENT[] = {
    {SYS_read, 0, 0, LAST_FD}, {SYS_write, 0, 0, LAST_FD}, {SYS_writev, 0, 0, LAST_FD}, {SYS_lseek, 0, 0, LAST_FD},
    {SYS_close, 0, 3, LAST_FD}, {SYS_fstat, 0, 0, LAST_FD}, ONLY(ioctl, 1, GET_TERMINAL), ANY(newfstatat), ANY(openat),
#ifdef __x86_64__
    ANY(stat), ANY(access), ANY(open),
#endif
    ANY(brk), ANY(getrandom), ANY(futex)};

/* Classic BPF over struct seccomp_data. Old toolchains lack the headers. */
enum { LOAD = 0x20, IF_EQUAL = 0x15, IF_AT_LEAST = 0x35, IF_ABOVE = 0x25, RETURN = 0x06 };
enum { CALL = 0, ARCH = 4, ARGUMENTS = 16, ALLOW = 0x7fff0000, TRAP = 0x30000, KEEP_SPECULATION = 4 };
#ifdef __x86_64__
#define OWN_ARCH 0xc000003e
#else
/* That of AArch64. On another machine no call matches, and so every test is started by `exec`. */
#define OWN_ARCH 0xc00000b7
#endif

struct step {
  uint16_t code;
  uint8_t skip_if_true, skip_if_false;
  uint32_t value;
};

static struct step *allow(struct step *next, const struct allowed *list, size_t count) {
  for (const struct allowed *each = list; each < list + count; each++) {
    /* The kernel remembers the answer for a call whose arguments are not looked at. */
    int has_range = each->least > 0 || each->most < ~0u;
    *next++ = (struct step){IF_EQUAL, 0, has_range ? 5 : 1, each->call};
    if (has_range) {
      *next++ = (struct step){LOAD, 0, 0, ARGUMENTS + 8 * each->argument};
      *next++ = (struct step){IF_AT_LEAST, 0, 2, each->least};
      *next++ = (struct step){IF_ABOVE, 1, 0, each->most};
    }
    *next++ = (struct step){RETURN, 0, 0, ALLOW};
    if (has_range) *next++ = (struct step){LOAD, 0, 0, CALL};
  }
  return next;
}

/* Allows only the calls of the two lists, and our own. Returns 0 if the system has no such filter. */
__attribute__((noinline)) static int restrict_calls(const struct allowed *list, size_t count, const struct allowed *more, size_t more_count) {
  struct step steps[8 + 6 * (count + more_count)], *next = steps;
  *next++ = (struct step){LOAD, 0, 0, ARCH};
  *next++ = (struct step){IF_EQUAL, 1, 0, OWN_ARCH};
  *next++ = (struct step){RETURN, 0, 0, TRAP};
  *next++ = (struct step){LOAD, 0, 0, CALL};
  next = allow(allow(next, list, count), more, more_count);
  *next++ = (struct step){LOAD, 0, 0, ARGUMENTS + 8 * 5};
  *next++ = (struct step){IF_EQUAL, 0, 1, OWN_CALL};
  *next++ = (struct step){RETURN, 0, 0, ALLOW};
  *next++ = (struct step){RETURN, 0, 0, TRAP};
  struct {
    uint16_t length;
    struct step *steps;
  } program = {next - steps, steps};
  return !SYSTEM(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1) && !SYSTEM(SYS_seccomp, 1, KEEP_SPECULATION, &program);
}
