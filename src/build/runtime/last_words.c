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

/* The C library's other name for `sigaction`, which no subject replaces. */
int __sigaction(int, const struct sigaction *, struct sigaction *);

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
  /* The server takes this death to mean that the test must be started in another way. */
  if (is_served && number == SIGSYS) signal_self(SIGKILL);
  /* On a smashed stack the unwinder may itself crash, and bring us here again. */
  if (is_dying()) {
    __atomic_fetch_add(&shared->refaults, 1, __ATOMIC_RELAXED);
  } else {
    dying_of = number;
    if (__atomic_fetch_add(&shared->deaths, 1, __ATOMIC_RELAXED) == 0) {
      int is_past_handler = 0;
      shared->signal = number;
      shared->program = (intptr_t)program_number;
      shared->frames[0] = REGISTER(context, REG_RIP);
      shared->depth = 1;
      /* A call to code that has no unwind table, or to none at all, is found only here. */
      char *top = (char *)REGISTER(context, REG_RSP);
      if (entry.stack_end - STACK_BYTES + (64 << 10) <= top && top <= entry.stack_end) shared->top_of_stack = *(int64_t *)top;
      _Unwind_Backtrace(record_frame, &is_past_handler);
    }
  }
  if (is_resident()) leave(0);
  /* Otherwise each crash would start the system's crash reporter. */
  SYSTEM(SYS_prctl, PR_SET_DUMPABLE, 0);
  __sigaction(dying_of, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  signal_self(dying_of);
}

static void catch_fatal_signals(void) {
  struct sigaction action = {.sa_sigaction = record_death, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER}, before;
  for (int i = 0; i < FATAL_COUNT; i++) {
    __sigaction(FATAL_SIGNALS[i], &action, &before);
    /* A library has set a handler, or the parent has had the signal ignored. */
    if (before.sa_handler != SIG_DFL) __sigaction(FATAL_SIGNALS[i], &before, NULL);
  }
  /* Without a stack of its own, the handler could not run once the stack has overflowed. */
  signal_stack = map_area(SIGNAL_STACK, SIGNAL_STACK_BYTES, MAP_PRIVATE);
  SYSTEM(SYS_sigaltstack, (&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_BYTES}));
}
