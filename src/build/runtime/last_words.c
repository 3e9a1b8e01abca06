/* Recording where a test was when a signal ended it, so that its flow graph can be completed. */

enum { SIGNAL_STACK_BYTES = 128 << 10 };

/* These can strike in the middle of a block. SIGPROF means that the time is up. */
static const int FATAL_SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGXFSZ, SIGPROF};
enum { FATAL_COUNT = sizeof FATAL_SIGNALS / sizeof *FATAL_SIGNALS };

#ifdef __x86_64__
#define REGISTER(context, name) ((ucontext_t *)(context))->uc_mcontext.gregs[name]
#else
#define REGISTER(context, name) 0
#endif

static int dying_of;
static char *signal_stack;
static pid_t started_process;

int __real_sigaction(int, const struct sigaction *, struct sigaction *);
void __real__exit(int) __attribute__((noreturn));

/* Registered frames make the unwinder call malloc. Without them it uses the linker's table. */
void __wrap___register_frame_info(void) {}
void *__wrap___deregister_frame_info(void) { return NULL; }

static _Unwind_Reason_Code record_frame(struct _Unwind_Context *context, void *is_past_handler) {
  struct shared *shared = &__faultlab_shared;
  int is_interrupted;
  uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
  if (!*(int *)is_past_handler) {
    *(int *)is_past_handler = is_interrupted;
    return _URC_NO_REASON;
  }
  shared->reaches_main = _Unwind_GetRegionStart(context) == (uintptr_t)call_main;
  if (!address || shared->reaches_main) return _URC_END_OF_STACK;
  /* A return address is the next instruction's; the byte before it is the call's. */
  shared->frames[shared->depth++] = address - !is_interrupted;
  return shared->depth < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The test may have written anything into `dying_of`. */
static int is_dying(void) {
  for (int i = 0; i < FATAL_COUNT; i++)
    if (dying_of == FATAL_SIGNALS[i]) return 1;
  return 0;
}

static void record_death(int number, siginfo_t *info, void *context) {
  struct shared *shared = &__faultlab_shared;
  /* On a smashed stack the unwinder may itself crash, and bring us here again. */
  if (!is_dying()) {
    dying_of = number;
    if (__atomic_fetch_add(&shared->deaths, 1, __ATOMIC_RELAXED) == 0) {
      int is_past_handler = 0;
      shared->signal = number;
      shared->program = (intptr_t)__faultlab_program;
      shared->frames[0] = REGISTER(context, REG_RIP);
      shared->depth = 1;
      /* A call to code that has no unwind table, or to none at all, is found only here. */
      char *top = (char *)REGISTER(context, REG_RSP);
      if (launch.stack <= top && top <= launch.stack + STACK_BYTES - 8) shared->top_of_stack = *(int64_t *)top;
      _Unwind_Backtrace(record_frame, &is_past_handler);
    }
  }
  /* The next calls are not allowed there, and the server needs only to see it gone. */
  if (is_resident()) syscall(SYS_exit_group, 0);
  __real_sigaction(dying_of, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  kill(getpid(), dying_of);
}

static void catch_fatal_signals(void) {
  struct sigaction action = {.sa_sigaction = record_death, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  for (int i = 0; i < FATAL_COUNT; i++) __real_sigaction(FATAL_SIGNALS[i], &action, NULL);
  signal_stack = map_area(SIGNAL_STACK, SIGNAL_STACK_BYTES);
}

/* A new process does not inherit this. Without it, an overflowed stack could not run the handler. */
static void use_signal_stack(void) { sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_BYTES}, NULL); }

__attribute__((destructor(101))) static void record_exit(void) {
  if (!started_process || started_process != getpid()) return;
  started_process = 0;
  __atomic_fetch_add(&__faultlab_shared.exits, 1, __ATOMIC_RELAXED);
}

void __wrap__exit(int code) {
  if (is_resident()) hand_in(code);
  record_exit();
  __real__exit(code);
}

void __wrap__Exit(int code) { __wrap__exit(code); }
