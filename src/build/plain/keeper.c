/* All that the reference engine adds to a plain build: it has libgcov write its counts when a
 * process crashes or calls _exit, and notes whether each process got to write them.
 *
 * It shares no code with the fast engine's runtime, so that the one can check the other. A subject
 * may replace the C library's usual functions, so it makes system calls itself.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void __gcov_dump(void);
int __sigaction(int, const struct sigaction *, struct sigaction *);
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);

/* The bytes of the file `processes`, beside the numbers of fatal signals. They must match run/reference.rs. */
enum { STARTED = 'S', FINISHED = 'F' };
enum { NAME = sizeof "GCOV_PREFIX=" - 1, MOST_PATH = 4096 };
#define SIGNAL_STACK_BYTES (128L << 10)

/* They are not zero, which keeps them out of the way of the subject's uninitialized variables. */
static char prefix[NAME + MOST_PATH + 16] = "GCOV_PREFIX=", log_path[MOST_PATH + 32] = "/";
static long process = -1;
static int fatal_signal = -1;
static void *signal_stack = &signal_stack;

static char *copy(char *to, const char *from) {
  for (int room = MOST_PATH; room > 1 && *from; room--) *to++ = *from++;
  *to = 0;
  return to;
}

static int note(char event) {
  int error = errno;
  long file = syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file >= 0) syscall(SYS_write, file, &event, 1L), syscall(SYS_close, file);
  errno = error;
  return file >= 0;
}

static void note_start(void) {
  process = syscall(SYS_getpid);
  note(STARTED);
}

/* Whether `folder` is the test's folder for counts. */
static int starts_in(const char *folder) {
  copy(copy(log_path, folder), "/processes");
  copy(prefix + NAME, folder);
  return note(STARTED);
}

/* The process may have cleared its environment, which is where libgcov looks for that folder. */
static void direct_counts(void) {
  static char *variables[] = {prefix, "GCOV_ERROR_FILE=/dev/null", 0};
  char **each = __environ, *found = 0;
  for (int i; each && *each && !found; each++) {
    for (i = 0; prefix[i] && (*each)[i] == prefix[i];) i++;
    if ((*each)[i] == prefix[i]) found = *each;
  }
  if (!found || fatal_signal > 0) __environ = variables;
}

/* As a destructor, it runs before libgcov's destructor and after the subject's. */
__attribute__((destructor(101))) static void finish(void) {
  if (process != syscall(SYS_getpid)) return;
  process = -1;
  direct_counts();
  note(FINISHED);
}

__attribute__((weak)) void _exit(int code) {
  /* A child of vfork has its parent's counters. */
  if (process == syscall(SYS_getpid)) finish(), __gcov_dump();
  for (;;) syscall(SYS_exit_group, code);
}

__attribute__((weak)) void _Exit(int code) { _exit(code); }

static void die(int number) {
  /* On a broken heap, libgcov may crash or hang, and so bring us here again. */
  if (fatal_signal < 0) {
    fatal_signal = number;
    note(number);
    __sigaction(SIGALRM, &(struct sigaction){.sa_handler = die}, 0);
    syscall(SYS_setitimer, 0L, (long[]){0, 0, 1, 0}, 0L);
    direct_counts();
    __gcov_dump();
  }
  syscall(SYS_prctl, PR_SET_DUMPABLE, 0L);
  __sigaction(fatal_signal, &(struct sigaction){.sa_handler = SIG_DFL}, 0);
  syscall(SYS_kill, syscall(SYS_getpid), fatal_signal);
}

/* A program that asks must find neither that handler nor its stack. The C library has other names
 * for these functions, through which they reach it. */
__attribute__((weak)) int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  int error = __sigaction(number, action, before);
  if (!error && before && before->sa_handler == die) before->sa_handler = SIG_DFL, before->sa_flags = 0;
  return error;
}

static sighandler_t hidden(sighandler_t handler) { return handler == die ? SIG_DFL : handler; }
__attribute__((weak)) sighandler_t signal(int number, sighandler_t handler) { return hidden(ssignal(number, handler)); }
__attribute__((weak)) sighandler_t __sysv_signal(int number, sighandler_t handler) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_NODEFER}, before;
  return __sigaction(number, &action, &before) ? SIG_ERR : hidden(before.sa_handler);
}

__attribute__((weak)) int sigaltstack(const stack_t *stack, stack_t *before) {
  int error = syscall(SYS_sigaltstack, stack, before);
  if (!error && before && before->ss_sp == signal_stack) *before = (stack_t){.ss_flags = SS_DISABLE};
  return error;
}

__attribute__((constructor(100))) static void start(void) {
  int error = errno;
  char beside_program[MOST_PATH + 16] = "";
  long length = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", beside_program, (long)MOST_PATH);
  while (length > 0 && beside_program[length] != '/') length--;
  copy(beside_program + (length > 0 ? length : 0), "/../data");
  const char *given = "";
  for (char **each = __environ; each && *each; each++) {
    int same = 0;
    while (same < NAME && (*each)[same] == prefix[same]) same++;
    if (same == NAME) given = *each + NAME;
  }
  /* Otherwise a build command is running the program, and it must be left alone. */
  if (starts_in(given) || starts_in(beside_program) || starts_in("/tmp/.faultlab/data")) {
    process = syscall(SYS_getpid);
    __register_atfork(0, 0, note_start, 0);
    signal_stack = (void *)syscall(SYS_mmap, 0L, SIGNAL_STACK_BYTES, 3L, (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    syscall(SYS_sigaltstack, &(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_BYTES}, 0L);
    static const int FATAL[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGXFSZ, SIGPROF};
    for (unsigned i = 0; i < sizeof FATAL / sizeof *FATAL; i++) {
      struct sigaction before;
      __sigaction(FATAL[i], &(struct sigaction){.sa_handler = die, .sa_flags = SA_ONSTACK | SA_NODEFER}, &before);
      if (before.sa_handler != SIG_DFL) __sigaction(FATAL[i], &before, 0);
    }
  }
  errno = error;
}

/* The link uses these only for old C whose main returns whatever a register holds. */
int __real_main(int, char **, char **) __attribute__((weak));
__attribute__((weak)) int __wrap_main(int argc, char **argv, char **envp) { return __real_main(argc, argv, envp), 0; }
