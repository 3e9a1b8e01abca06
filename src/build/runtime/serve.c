/* The server: a process that the loader has finished with, and that no code of the subject's has run
 * in. It forks for each request, and holds the test to its time.
 */

enum { GRACE_MS = 1000 };

/* How often the server looks which test a resident process has come to. Its limits count from then. */
enum { TICK_MS = 50 };

/* Between the server's frame and a test's stack, for the frames of our own functions. */
enum { OWN_FRAMES_BYTES = 4 << 10 };

/* The C library's other names for functions that a subject may have replaced. */
pid_t __fork(void);
void *__libc_malloc(size_t);
void __libc_free(void *);
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);

static int64_t milliseconds(clockid_t clock) { return microseconds(clock) / 1000; }

/* What clock_getcpuclockid computes. */
static clockid_t cpu_clock(pid_t process) { return (clockid_t)(~(unsigned)process << 3 | 2); }

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* Exits if faultlab has gone. The test is then ended from outside. */
static void await_child(int64_t most_ms) {
  struct pollfd events[] = {{.fd = CHILDREN_FD, .events = POLLIN}, {.fd = CONTROL_FD, .events = POLLRDHUP}};
  struct timespec most = {most_ms / 1000, most_ms % 1000 * 1000000};
  char ignored[128];
  SYSTEM(SYS_ppoll, events, 2, &most);
  if (events[0].revents) SYSTEM(SYS_read, CHILDREN_FD, ignored, sizeof ignored);
  if (events[1].revents) leave(0);
}

/* Sends a signal that lets the runtime record where the program is, and gives it time to. */
static void interrupt(pid_t test) {
  SYSTEM(SYS_kill, test, SIGPROF);
  int64_t deadline = milliseconds(CLOCK_MONOTONIC) + GRACE_MS;
  while (!SYSTEM(SYS_wait4, test, NULL, WNOHANG)) {
    int64_t left = deadline - milliseconds(CLOCK_MONOTONIC);
    if (left <= 0) SYSTEM(SYS_kill, test, SIGKILL);
    await_child(left > 0 ? left : TICK_MS);
  }
}

static struct reply await_test(pid_t test, struct relay *relay) {
  const volatile struct request *request = &relay->request;
  struct rusage usage;
  int status;
  int64_t watched = 1, started = milliseconds(CLOCK_MONOTONIC), cpu_before = 0;
  for (int64_t wait = least(request->cpu_ms, request->wall_ms);;) {
    await_child(least(wait, TICK_MS));
    if (SYSTEM(SYS_wait4, test, &status, WNOHANG, &usage) == test) break;

    int64_t turn = __atomic_load_n(&relay->turn, __ATOMIC_SEQ_CST);
    int64_t now = milliseconds(CLOCK_MONOTONIC), cpu = milliseconds(cpu_clock(test));
    if (turn != watched || turn % 2 == 0) watched = turn, started = now, cpu_before = cpu;
    cpu -= cpu_before;
    wait = least(request->cpu_ms - cpu, request->wall_ms - (now - started));
    if (wait <= 0 && turn % 2 && __atomic_compare_exchange_n(&relay->turn, &turn, EXPIRED, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
      interrupt(test);
      /* One that had the processor nearly all the time has no busy machine to blame. */
      int was_busy = cpu >= least(request->cpu_ms, request->wall_ms * 0.9);
      return (struct reply){0, was_busy ? OUT_OF_CPU : OUT_OF_TIME, saturated(request->cpu_ms * INT64_C(1000)), relay->is_resident};
    }
    if (wait <= 0) wait = 1;
  }
  int64_t cpu_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
  int is_refused = WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGSYS);
  return (struct reply){status, relay->is_resident ? NEEDS_FORK : is_refused ? NEEDS_EXEC : ENDED, saturated(cpu_us), relay->is_resident};
}

static void refuse_test(void) {
  if (is_served) signal_self(SIGKILL);
}

/* Lays out the arguments and the environment as `exec` does, and runs the program.
 *
 * Only the array of pointers is not on the stack. Without address randomization that lies just below
 * 2^47, so a pointer into it that is cut to an int is a small, harmless index, as it would hardly
 * ever be in an ordinary run. And the C library leaves argv in a register, where an unset variable finds it. */
__attribute__((noinline)) static void run_test(struct relay *relay) {
  char *next = end_of(relay->request.strings) + 1, *end = next;
  uint32_t argc = relay->request.argc, envc = 0;
  for (uint32_t i = 0; i < argc; i++) end = end_of(end) + 1;
  while (__environ[envc]) envc++;

  char *strings = __builtin_alloca(end - next), **argv = relay->vectors;
  for (uint32_t i = 0; i < argc; i++, next = end_of(next) + 1) strings = append(argv[i] = strings, next) + 1;
  argv[argc] = NULL;
  for (uint32_t i = 0; i <= envc; i++) argv[argc + 1 + i] = __environ[i];
  for (uint32_t i = argc + envc + 2; i < relay->vectors_used; i++) argv[i] = NULL;
  relay->vectors_used = argc + envc + 2;
  __environ = argv + argc + 1;
  run_program(argc, argv);
}

__attribute__((noinline)) static void start_test(struct relay *relay) {
  const char *input = relay->request.strings;
  if (*input) {
    SYSTEM(SYS_close, 0);
    if (open_file(input, O_RDONLY) != 0) refuse_test();
  } else if (relay->reads_file) {
    SYSTEM(SYS_dup3, TEXT_FD, 0);
  }
  relay->reads_file = *input;
  if (!relay->is_resident)
    for (int file = TEXT_FD; file <= CHILDREN_FD; file++) SYSTEM(SYS_close, file);

  char *own_frames = __builtin_alloca((char *)__builtin_frame_address(0) - relay->stack_base);
  __asm__ volatile("" : : "r"(own_frames) : "memory");
  run_test(relay);
  leave(CANNOT_START);
}

/* In the server's child. */
__attribute__((noinline)) static void become_test(struct relay *argument) {
  struct relay *volatile relay = argument;
  is_served = 1;
  SYSTEM(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){0}, NULL, sizeof(uint64_t));
  if (relay->request.may_reside && (relay->is_resident = become_resident(relay))) {
    if (__builtin_setjmp(relay->jump)) await_next_test(relay);
    else take_snapshot(&relay->snapshot);
    clear_stack(relay->stack_base);
  }
  start_test(relay);
}

__attribute__((noinline, noreturn)) static void serve(void) {
  int is_traced = after(variable("FAULTLAB_SERVER="), "traced") != NULL;
  /* faultlab puts that variable last. */
  char **last = __environ;
  while (last[1]) last++;
  *last = NULL;
  /* A fork would not repeat what has run so far. */
  if (share_counters(SHARED_FD)) leave(CANNOT_START);

  uint64_t children = 1 << (SIGCHLD - 1);
  SYSTEM(SYS_rt_sigprocmask, SIG_BLOCK, &children, NULL, sizeof children);
  int file = SYSTEM(SYS_signalfd4, -1, &children, sizeof children);
  if (SYSTEM(SYS_dup3, file, CHILDREN_FD) < 0 || SYSTEM(SYS_close, file) || SYSTEM(SYS_dup3, 0, TEXT_FD) < 0) leave(CANNOT_START);
  /* Saves each test the system calls that set up the heap. */
  __libc_free(__libc_malloc(2000));
  on_exit(hand_in, NULL);
  __register_atfork(refuse_test, NULL, NULL, NULL);

  struct relay *relay = map_area(RELAY, sizeof *relay, MAP_SHARED);
  char *frame = (char *)((uintptr_t)__builtin_frame_address(0) & -sizeof(chunk)) - OWN_FRAMES_BYTES / 2;
  relay->stack_base = (char *)((uintptr_t)(frame - OWN_FRAMES_BYTES / 2) & -PAGE_BYTES);
  int can_reside = CAN_RESIDE && plan_snapshot(&relay->snapshot, frame);
  /* It is mapped last, as no snapshot need hold it. */
  size_t vector_bytes = REQUEST_BYTES + (last - __environ + 2) * sizeof(char *);
  relay->vectors = map_area(VECTORS, vector_bytes, MAP_PRIVATE);
  if (!restrict_calls(IN_FORK, COUNT(IN_FORK), ON_PATHS, is_traced ? COUNT(ON_PATHS) : 0)) leave(CANNOT_START);
  clear_stack(relay->stack_base);

  /* The first answer says that the server is ready. */
  for (int goes_on = answer((struct reply){0}); goes_on && (relay->has_left_request || receive(&relay->request));) {
    relay->request.may_reside &= can_reside;
    relay->turn = 1, relay->cpu_us = relay->is_resident = relay->has_left_request = relay->reads_file = 0;
    pid_t test = __fork();
    if (test == 0) become_test(relay);
    if (test < 0) break;
    struct reply reply = await_test(test, relay);
    /* A resident process that has gone between two tests has answered all that it took. */
    goes_on = relay->turn % 2 ? answer(reply) : relay->has_left_request;
  }
  leave(0);
}
