/* The runtime that is linked into every subject. This file is its one translation unit.
 *
 * gcov's counters live in a mapping that faultlab shares, so they outlast any death of the test,
 * and nothing of libgcov runs in a process whose heap the subject may have broken.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

/* These and the structs that cross to faultlab must match run/server.rs and run/trace.rs. */
enum { LANDLOCK_FD = 58, SHARED_FD = 60, CONTROL_FD = 61 };
enum { REQUEST_BYTES = 128 << 10, MOST_FRAMES = 51 };

/* The start of the shared mapping; the counters follow. Its bounds come from the linker script. */
struct shared {
  int64_t zero, start_error, cpu_ms;
  /* How many processes exec started, how many of those exited, and how many of any died of a signal. */
  int64_t starts, exits, deaths;
  /* How many of the subject's signal handlers have not returned, and what the first one interrupted. */
  int64_t open_handlers, handled_at;
  /* Which of the subject's programs that was, or else the first to die. */
  int64_t program;
  /* Of the first process that died. */
  int64_t signal, reaches_main, top_of_stack, depth, frames[MOST_FRAMES];
};
extern struct shared __faultlab_shared;
/* The linker makes its address the number of this program. */
extern char __faultlab_program[] __attribute__((weak));
extern char __faultlab_counters_end[], __faultlab_shared_end[];
#define SHARED_BYTES (__faultlab_shared_end - (char *)&__faultlab_shared)

enum { CANNOT_START = 126 };

/* Our own mappings lie far from the subject's and from each other, at the same place every time. */
enum area { MAIN_STACK, SIGNAL_STACK, SERVER_STACK, SNAPSHOT };
#define AREAS ((char *)0x6fff00000000)

static char *map_area(enum area area, size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  char *start = mmap(AREAS - ((size_t)area << 26), bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED) _exit(CANNOT_START);
  return start;
}

/* Does not return. */
static int run_on_stack(void (*function)(void), char *stack, size_t bytes) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
  context.uc_link = NULL;
  makecontext(&context, function, 0);
  return setcontext(&context);
}

static int is_resident(void);
static void hand_in(int exit_code) __attribute__((noinline));

#include "call_main.c"
#include "last_words.c"
#include "handlers.c"
#include "snapshot.c"
#include "messages.c"
#include "resident.c"
#include "serve.c"

/* A test must neither write nor reset the counters. */
void __wrap___gcov_exit(void) {}
void __wrap___gcov_dump(void) {}
void __wrap___gcov_flush(void) {}
void __wrap___gcov_reset(void) {}
void __real___gcov_dump(void);

/* It does nothing in a program that is not position-independent. */
void __wrap__dl_relocate_static_pie(void) {}

/* Has libgcov write the counters that are on standard input as .gcda files. */
static void dump(void) {
  if (pread(0, &__faultlab_shared, SHARED_BYTES, 0) < 0) _exit(CANNOT_START);
  __real___gcov_dump();
  _exit(0);
}

/* Writes .gcda files in which each counter tells its own place in the shared mapping, and
 * prints where the counters end. */
static void survey(void) {
  int64_t end = __faultlab_counters_end - (char *)&__faultlab_shared;
  if (write(1, &end, sizeof end) < 0) _exit(CANNOT_START);
  int64_t *words = (int64_t *)&__faultlab_shared;
  for (int64_t i = 0; i < SHARED_BYTES / 8; i++) words[i] = i << 32;
  __real___gcov_dump();
  _exit(0);
}

/* Runs after libgcov's constructors, whose priority is 100, and before the subject's. */
__attribute__((constructor(101))) static void start(int argc, char **argv) {
  const char *role = getenv("FAULTLAB_ROLE");
  if (role && !strcmp(role, "dump")) dump();
  if (role && !strcmp(role, "survey")) survey();

  /* Otherwise each crash would start the system's crash reporter. */
  prctl(PR_SET_DUMPABLE, 0);
  launch.stack = map_area(MAIN_STACK, STACK_BYTES);
  if (mmap(&__faultlab_shared, SHARED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, SHARED_FD, 0) == MAP_FAILED)
    _exit(CANNOT_START);
  catch_fatal_signals();
  if (role) {
    unsetenv("FAULTLAB_ROLE");
    serve(!strcmp(role, "lend"));
  } else {
    /* Under a shell, the server can only see the shell's time. */
    int64_t limit = __faultlab_shared.cpu_ms;
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {limit / 1000, limit % 1000 * 1000}}, NULL);
    __atomic_fetch_add(&__faultlab_shared.starts, 1, __ATOMIC_RELAXED);
    started_process = getpid();
    push_arguments(argc, argv);
  }
  use_signal_stack();
}
