/* A test's process that stays for the next test.
 *
 * Creating and ending a process costs more than a small test does. So one that exits normally puts
 * the memory back itself, closes its files, replies, and takes the next request. A filter lets it
 * make only system calls whose effects that undoes. At any other, and at a crash, it dies, and
 * faultlab runs the test again in a process of its own.
 */

/* The files from here on are ours, and a test of its own would not have all of them. */
enum { FIRST_OWN_FD = 57, CLOSE_RANGE = 436, EXPIRED = -1 };

/* On the server's stack, which no snapshot covers. */
struct relay {
  void *jump[5];
  /* Counts up: odd while a test runs, even between tests. */
  int64_t turn;
  int is_resident, has_left_request, exit_code;
  struct request request;
  struct snapshot snapshot;
  /* A test needs no system call to change the rounding mode or raise a flag. */
  _Alignas(16) char float_state[512];
};

/* A test may have overwritten the pointer, and then it just exits. */
static struct relay *own_relay;
static uintptr_t own_relay_check;

static int is_resident(void) { return (uintptr_t)own_relay == ~own_relay_check; }

static void hand_in(int exit_code) {
  own_relay->exit_code = exit_code & 255;
  __builtin_longjmp(own_relay->jump, 1);
}

/* Returns 0 if the system has no such filter. */
static int restrict_calls(void) {
#ifdef __x86_64__
  enum { TCGETS_REQUEST = 0x5401, LAST_FD = FIRST_OWN_FD - 1 };
#define ANY 0, 0, ~0u
  static const struct {
    uint32_t call, argument, least, most;
  } ALLOWED[] = {
      {SYS_read, 0, 0, LAST_FD}, {SYS_write, 0, 0, LAST_FD}, {SYS_lseek, 0, 0, LAST_FD}, {SYS_close, 0, 3, LAST_FD},
      {SYS_fstat, 0, 0, LAST_FD}, {SYS_writev, 0, 0, LAST_FD}, {SYS_ioctl, 1, TCGETS_REQUEST, TCGETS_REQUEST},
      {SYS_newfstatat, ANY}, {SYS_stat, ANY}, {SYS_access, ANY}, {SYS_openat, ANY}, {SYS_open, ANY},
      /* The snapshot undoes these. */
      {SYS_brk, ANY}, {SYS_madvise, 2, MADV_DONTNEED, MADV_DONTNEED},
      /* Each test starts by setting these anew. */
      {SYS_chdir, ANY}, {SYS_rt_sigprocmask, ANY}, {SYS_sigaltstack, ANY},
      /* Our own, and the C library's. */
      {CLOSE_RANGE, 0, 3, 3}, {SYS_sendto, 0, CONTROL_FD, CONTROL_FD},
      {SYS_recvfrom, 0, CONTROL_FD, CONTROL_FD}, {SYS_clock_gettime, 0, CLOCK_THREAD_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID},
      {SYS_getrandom, ANY}, {SYS_futex, ANY}, {SYS_exit_group, ANY}};
#undef ANY
  /* Classic BPF over struct seccomp_data. Old toolchains lack the headers. */
  enum { LOAD = 0x20, IF_EQUAL = 0x15, IF_AT_LEAST = 0x35, IF_ABOVE = 0x25, RETURN = 0x06 };
  enum { CALL = 0, ARCH = 4, ARGUMENTS = 16, ALLOW = 0x7fff0000, TRAP = 0x30000, SECCOMP = 317, KEEP_SPECULATION = 4 };
  struct step {
    uint16_t code;
    uint8_t skip_if_true, skip_if_false;
    uint32_t value;
  } steps[4 + 6 * sizeof ALLOWED / sizeof *ALLOWED] = {{LOAD, 0, 0, ARCH}, {IF_EQUAL, 1, 0, 0xc000003e}, {RETURN, 0, 0, TRAP}};
  struct step *next = steps + 3;
  for (size_t i = 0; i < sizeof ALLOWED / sizeof *ALLOWED; i++) {
    *next++ = (struct step){LOAD, 0, 0, CALL};
    *next++ = (struct step){IF_EQUAL, 0, 4, ALLOWED[i].call};
    *next++ = (struct step){LOAD, 0, 0, ARGUMENTS + 8 * ALLOWED[i].argument};
    *next++ = (struct step){IF_AT_LEAST, 0, 2, ALLOWED[i].least};
    *next++ = (struct step){IF_ABOVE, 1, 0, ALLOWED[i].most};
    *next++ = (struct step){RETURN, 0, 0, ALLOW};
  }
  *next++ = (struct step){RETURN, 0, 0, TRAP};
  struct {
    uint16_t length;
    struct step *steps;
  } program = {next - steps, steps};
  return !syscall(CLOSE_RANGE, 3, LAST_FD, 0) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
         !syscall(SECCOMP, 1, KEEP_SPECULATION, &program);
#else
  return 0;
#endif
}

#ifdef __x86_64__
static void save_float_state(struct relay *relay) { __asm__ volatile("fxsave64 %0" : "=m"(relay->float_state)); }
/* As a call, it may change the vector registers. */
__attribute__((noipa)) static void restore_float_state(struct relay *relay) { __asm__ volatile("fxrstor64 %0" : : "m"(relay->float_state)); }
#else
static void save_float_state(struct relay *relay) {}
static void restore_float_state(struct relay *relay) {}
#endif

/* Cleans up after a test that has exited, replies, and returns once another is to run here. */
static void await_next_test(struct relay *relay, int64_t *cpu_used) {
  restore_float_state(relay);
  int has_filled_files = syscall(SYS_close, FIRST_OWN_FD - 1) == 0;
  syscall(CLOSE_RANGE, 3, FIRST_OWN_FD - 1, 0);
  int64_t turn = __atomic_load_n(&relay->turn, __ATOMIC_SEQ_CST);
  /* The server may be ending the test for its time at this moment, and only one of us must reply. */
  if (has_filled_files || turn == EXPIRED || !restore_snapshot(&relay->snapshot, 0) ||
      !__atomic_compare_exchange_n(&relay->turn, &turn, turn + 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
    syscall(SYS_exit_group, 0);

  int64_t before = *cpu_used;
  *cpu_used = microseconds(CLOCK_THREAD_CPUTIME_ID);
  struct reply reply = {.status = relay->exit_code << 8, .cpu_us = saturated(*cpu_used - before)};
  if (syscall(SYS_sendto, CONTROL_FD, &reply, sizeof reply, MSG_NOSIGNAL, NULL, 0) < 0 || !receive(&relay->request))
    syscall(SYS_exit_group, 0);
  if (!relay->request.may_reside) {
    relay->has_left_request = 1;
    syscall(SYS_exit_group, 0);
  }
  __atomic_store_n(&relay->turn, turn + 2, __ATOMIC_SEQ_CST);
}
