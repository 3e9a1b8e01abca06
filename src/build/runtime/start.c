/* The fast engine's runtime, which is linked into its programs. This file is its one translation unit.
 *
 * gcov's counters live in a mapping that faultlab shares, so they outlast any death of the test,
 * and nothing of libgcov runs in a process whose heap the subject may have broken.
 *
 * A subject may define or wrap any usual function of the C library, such as `open` or `strlen`.
 * So this code calls almost none: it makes system calls itself.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

/* These and the structs that cross to faultlab must match run/server.rs and run/trace.rs. */
enum { TEXT_FD = 59, SHARED_FD = 60, CONTROL_FD = 61, CHILDREN_FD = 62 };
enum { REQUEST_BYTES = 128 << 10, MOST_FRAMES = 53 };

/* The start of the shared mapping; the counters follow. Its bounds come from the linker script. */
struct shared {
  /* Then how many processes have reached the runtime, and how many died of a signal that it caught. */
  int64_t zero, starts, deaths;
  /* How many of the subject's signal handlers have not returned, and what the first one interrupted. */
  int64_t open_handlers, handled_at;
  /* Which of the subject's programs that was, or else the first to die. */
  int64_t program;
  /* Of the first process that died. */
  int64_t signal, reaches_main, top_of_stack, refaults, depth, frames[MOST_FRAMES];
};
extern struct shared __faultlab_shared;
/* The linker makes its address the number of this program. */
extern char __faultlab_program[] __attribute__((weak));
/* The linker defines it, or not. */
extern char __faultlab_main_lacks_value[] __attribute__((weak));
/* Code at a high address cannot hold such small addresses, but data can. */
static char *volatile program_number = __faultlab_program, *volatile main_lacks_value = __faultlab_main_lacks_value;
extern char __faultlab_counters_end[], __faultlab_shared_end[];
#define SHARED_BYTES (__faultlab_shared_end - (char *)&__faultlab_shared)
#define COUNTERS_END (__faultlab_counters_end - (char *)&__faultlab_shared)

enum { STACK_BYTES = 8 << 20 };

/* What the program's start file passes to the C library. */
static struct {
  int (*main)(int, char **, char **);
  void *init, *fini, *loader_fini;
  char *stack_end;
} entry;

int __real___libc_start_main(int (*)(int, char **, char **), int, char **, void *, void *, void *, void *);

static int call_main(int argc, char **argv, char **envp) {
  int value = entry.main(argc, argv, envp);
  return main_lacks_value ? 0 : value;
}

/* Runs the constructors, main and the exit handlers. */
static int run_program(int argc, char **argv) {
  errno = 0;
  return __real___libc_start_main(call_main, argc, argv, entry.init, entry.fini, entry.loader_fini, entry.stack_end);
}

static int is_served;
static int is_resident(void);

#include "system.c"
#include "counters.c"
#include "last_words.c"
#include "handlers.c"
#include "allowed.c"
#include "snapshot.c"
#include "messages.c"
#include "resident.c"
#include "serve.c"

int __wrap___libc_start_main(int (*main)(int, char **, char **), int argc, char **argv, void *init, void *fini,
                             void *loader_fini, void *stack_end) {
  entry = (__typeof__(entry)){main, init, fini, loader_fini, stack_end};
  catch_fatal_signals();
  if (variable("FAULTLAB_SERVER=")) serve();
  share_counters(open_counters());
  __atomic_fetch_add(&__faultlab_shared.starts, 1, __ATOMIC_RELAXED);
  return run_program(argc, argv);
}
