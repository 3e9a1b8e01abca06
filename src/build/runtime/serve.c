/* The server: starts a process for each request, holds it to its time, and cleans up after it.
 *
 * A test may be using the server's memory, so the server keeps its state on a stack of its own and
 * calls nothing of the C library but `syscall` while one runs.
 */

enum { SERVER_STACK_BYTES = 4 << 20, GRACE_MS = 1000, LANDLOCK_RESTRICT_SELF = 446 };

/* How often the server looks which test a resident process has come to. Its limits count from then. */
enum { TICK_MS = 50 };

/* Where a test goes on from. */
static struct {
  void *jump[5];
  char *frame;
  int lends_memory, has_landlock;
} origin;

static int64_t milliseconds(clockid_t clock) { return microseconds(clock) / 1000; }

/* What clock_getcpuclockid computes. */
static clockid_t cpu_clock(pid_t process) { return (clockid_t)(~(unsigned)process << 3 | 2); }

static void kill_children(void) {
  char list[4096];
  long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/children", O_RDONLY);
  long size = syscall(SYS_read, file, list, sizeof list);
  syscall(SYS_close, file);
  /* A blank follows each number, unless the buffer has cut it short. */
  for (long i = 0, child = 0; i < size; i++) {
    if (list[i] == ' ' && child > 0) syscall(SYS_kill, child, SIGKILL);
    child = list[i] == ' ' ? 0 : child * 10 + (list[i] - '0');
  }
}

/* As a subreaper we inherit whatever the test left running, even in another session. */
static void end_strays(pid_t test) {
  for (long reaped; (reaped = syscall(SYS_wait4, -1, NULL, WNOHANG | __WALL, NULL)) >= 0;) {
    if (reaped) continue;
    if (syscall(SYS_getpid) == 1) {
      /* We lead a namespace, and all else in it is the test's. */
      syscall(SYS_kill, -1, SIGKILL);
    } else {
      syscall(SYS_kill, -test, SIGKILL);
      kill_children();
    }
    syscall(SYS_wait4, -1, NULL, __WALL, NULL);
  }
}

/* Returns 0 if faultlab has gone. */
static int await_child(int64_t most_ms) {
  struct pollfd events[] = {{.fd = CHILDREN_FD, .events = POLLIN}, {.fd = CONTROL_FD, .events = POLLRDHUP}};
  struct timespec most = {most_ms / 1000, most_ms % 1000 * 1000000};
  struct signalfd_siginfo ignored;
  syscall(SYS_ppoll, events, 2, &most, NULL, 0);
  if (events[0].revents) syscall(SYS_read, CHILDREN_FD, &ignored, sizeof ignored);
  return !events[1].revents;
}

/* Sends a signal that lets the runtime record where the program is, and gives it time to. */
static void interrupt(pid_t test) {
  syscall(SYS_kill, -test, SIGPROF);
  int64_t deadline = milliseconds(CLOCK_MONOTONIC) + GRACE_MS;
  for (long reaped; (reaped = syscall(SYS_wait4, -test, NULL, WNOHANG, NULL)) >= 0;) {
    int64_t left = deadline - milliseconds(CLOCK_MONOTONIC);
    if (!reaped && (left <= 0 || !await_child(left))) break;
  }
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static void await_test(pid_t test, struct relay *relay, int may_reside, struct reply *reply) {
  const volatile struct request *request = &relay->request;
  struct rusage usage = {0};
  int64_t watched = 1, started = milliseconds(CLOCK_MONOTONIC), cpu_before = 0;
  for (int64_t wait = least(request->cpu_ms, request->wall_ms);;) {
    int is_wanted = await_child(may_reside ? least(wait, TICK_MS) : wait);
    if (syscall(SYS_wait4, test, &reply->status, WNOHANG, &usage) == test || !is_wanted) break;

    int64_t turn = __atomic_load_n(&relay->turn, __ATOMIC_SEQ_CST);
    int64_t now = milliseconds(CLOCK_MONOTONIC), cpu = milliseconds(cpu_clock(test));
    if (turn != watched || turn % 2 == 0) watched = turn, started = now, cpu_before = cpu;
    cpu -= cpu_before;
    wait = least(request->cpu_ms - cpu, request->wall_ms - (now - started));
    if (wait <= 0 && turn % 2 && __atomic_compare_exchange_n(&relay->turn, &turn, EXPIRED, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
      /* One that had the processor nearly all the time has no busy machine to blame. */
      reply->outcome = cpu >= least(request->cpu_ms, request->wall_ms * 0.9) ? OUT_OF_CPU : OUT_OF_TIME;
      interrupt(test);
      break;
    }
    if (wait <= 0) wait = 1;
  }
  end_strays(test);
  int64_t cpu_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
  reply->cpu_us = saturated(reply->outcome == ENDED ? cpu_us : request->cpu_ms * INT64_C(1000));
  if (relay->is_resident && reply->outcome == ENDED) reply->outcome = NEEDS_OWN_PROCESS;
}

static void fail_to_start(void) {
  __faultlab_shared.start_error = errno;
  _exit(CANNOT_START);
}

__attribute__((noinline, noreturn)) static void start_test(struct relay *relay) {
  struct request *request = &relay->request;
  char *folder = request->strings, *program = strchr(folder, 0) + 1, *next = program;
  char *argv[request->argc + 1];
  for (uint32_t i = 0; i < request->argc; i++) argv[i] = next = strchr(next, 0) + 1;
  argv[request->argc] = NULL;

  sigset_t none;
  sigemptyset(&none);
  if (chdir(folder) || sigprocmask(SIG_SETMASK, &none, NULL)) fail_to_start();
  if (*program) {
    execv(program, argv);
    fail_to_start();
  }
  push_arguments(request->argc, argv);
  if (relay->is_resident) own_relay = relay, own_relay_check = ~(uintptr_t)relay;
  errno = 0;
  __builtin_longjmp(origin.jump, 1);
}

static int become_test(void *argument) {
  struct relay *volatile relay = argument;
  int64_t cpu_used = 0;
  if (origin.has_landlock && (syscall(LANDLOCK_RESTRICT_SELF, LANDLOCK_FD, 0) || close(LANDLOCK_FD))) fail_to_start();
  if (setpgid(0, 0)) fail_to_start();
  relay->is_resident = relay->request.may_reside && restrict_calls();
  if (relay->is_resident) {
    save_float_state(relay);
    if (__builtin_setjmp(relay->jump)) await_next_test(relay, &cpu_used);
  } else {
    for (int file = CONTROL_FD; file <= STATM_FD; file++) close(file);
  }
  start_test(relay);
}

static void move_file(int file, int number) {
  if (dup2(file, number) < 0) _exit(CANNOT_START);
  close(file);
}

static void answer_requests(void) {
  struct relay relay;
  relay.snapshot = (struct snapshot){.statm = STATM_FD};
  int lends = origin.lends_memory && take_snapshot(&relay.snapshot, origin.frame);
  char *child_stack = (char *)((uintptr_t)__builtin_frame_address(0) & -16) - SERVER_STACK_BYTES / 4;

  for (relay.has_left_request = 0; relay.has_left_request || receive(&relay.request);) {
    struct reply reply = {0};
    int may_reside = relay.request.may_reside &= lends;
    relay.turn = 1, relay.is_resident = relay.has_left_request = 0;
    pid_t test = clone(become_test, child_stack, SIGCHLD | (lends ? CLONE_VM : 0), &relay);
    if (test < 0) reply.error = errno;
    else await_test(test, &relay, may_reside, &reply);
    reply.is_spent = lends && !restore_snapshot(&relay.snapshot, 1);
    /* A resident process that has gone between two tests has answered all that it took. */
    if (relay.turn % 2 == 0 && relay.has_left_request) continue;
    if (relay.turn % 2 == 0 || syscall(SYS_write, CONTROL_FD, &reply, sizeof reply) < 0 || reply.is_spent) break;
  }
  syscall(SYS_exit_group, 0);
}

/* Returns only in a test's process, which then goes on to the subject's constructors and main. */
__attribute__((noinline)) static void serve(int lends_memory) {
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  move_file(signalfd(-1, &children, 0), CHILDREN_FD);
  move_file(open("/proc/self/statm", O_RDONLY), STATM_FD);
  if (prctl(PR_SET_CHILD_SUBREAPER, 1)) _exit(CANNOT_START);

  origin.lends_memory = lends_memory;
  origin.has_landlock = fcntl(LANDLOCK_FD, F_GETFD) >= 0;
  origin.frame = __builtin_frame_address(0);
  if (!__builtin_setjmp(origin.jump))
    run_on_stack(answer_requests, map_area(SERVER_STACK, SERVER_STACK_BYTES), SERVER_STACK_BYTES);
}
