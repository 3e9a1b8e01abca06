/* Watching the subject's own signal handlers. One that exits or jumps away leaves a block half run. */

static sighandler_t handlers[NSIG];

/* x86-64 passes the context to every handler, with or without SA_SIGINFO. */
static void run_handler(int number, siginfo_t *info, void *context) {
  struct shared *shared = &__faultlab_shared;
  if (__atomic_fetch_add(&shared->open_handlers, 1, __ATOMIC_RELAXED) == 0) {
    shared->handled_at = REGISTER(context, REG_RIP);
    if (!shared->deaths) shared->program = (intptr_t)program_number;
  }
  ((void (*)(int, siginfo_t *, void *))handlers[number])(number, info, context);
  __atomic_fetch_sub(&shared->open_handlers, 1, __ATOMIC_RELAXED);
}

static int is_signal(int number) { return 0 < number && number < NSIG; }

/* What to install in place of `handler`. */
static sighandler_t watched(int number, sighandler_t handler) {
  if (!is_signal(number) || handler == SIG_DFL || handler == SIG_IGN || handler == SIG_ERR) return handler;
  handlers[number] = handler;
  return (sighandler_t)run_handler;
}

/* What a plain build would have found installed, given the subject's last handler. */
static sighandler_t unwatched(sighandler_t installed, sighandler_t own) {
  if (installed == (sighandler_t)record_death) return SIG_DFL;
  return installed == (sighandler_t)run_handler ? own : installed;
}

int __real_sigaction(int, const struct sigaction *, struct sigaction *);

int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  sighandler_t own = is_signal(number) ? handlers[number] : NULL;
  struct sigaction ours;
  if (action) {
    ours = *action;
    ours.sa_handler = watched(number, action->sa_handler);
  }
  int error = __real_sigaction(number, action ? &ours : NULL, before);
  if (before && !error) {
    if (before->sa_sigaction == record_death) before->sa_flags = 0;
    before->sa_handler = unwatched(before->sa_handler, own);
  }
  return error;
}

int __real_sigaltstack(const stack_t *, stack_t *);

int __wrap_sigaltstack(const stack_t *stack, stack_t *before) {
  int error = __real_sigaltstack(stack, before);
  if (before && !error && before->ss_sp == signal_stack) *before = (stack_t){.ss_flags = SS_DISABLE};
  return error;
}

static sighandler_t install(sighandler_t (*real)(int, sighandler_t), int number, sighandler_t handler) {
  sighandler_t own = is_signal(number) ? handlers[number] : NULL;
  return unwatched(real(number, watched(number, handler)), own);
}

/* The second is what `signal` becomes under a strict standard. */
sighandler_t __real_signal(int, sighandler_t), __real___sysv_signal(int, sighandler_t);
sighandler_t __wrap_signal(int number, sighandler_t handler) { return install(__real_signal, number, handler); }
sighandler_t __wrap___sysv_signal(int number, sighandler_t handler) { return install(__real___sysv_signal, number, handler); }
