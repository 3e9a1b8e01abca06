/* A test's process that stays for the next test.
 *
 * Creating and ending a process costs more than a small test does. So one that exits normally puts
 * its memory back, closes its files, replies, and takes the next request. At a crash, or at a system
 * call whose effects that would not undo, it dies, and faultlab runs the test again in a fork.
 */

enum { EXPIRED = -1 };

/* A test may have overwritten the pointer, and then it just exits. */
static struct relay *own_relay;
static uintptr_t own_relay_check;

static int is_resident(void) { return (uintptr_t)own_relay == ~own_relay_check; }

#ifdef __x86_64__
enum { CAN_RESIDE = 1 };
static void save_float_state(struct relay *relay) { __asm__ volatile("fxsave64 %0" : "=m"(relay->float_state)); }
/* As a call, it may change the vector registers. */
__attribute__((noipa)) static void restore_float_state(struct relay *relay) { __asm__ volatile("fxrstor64 %0" : : "m"(relay->float_state)); }
#else
enum { CAN_RESIDE = 0 };
static void save_float_state(struct relay *relay) {}
static void restore_float_state(struct relay *relay) {}
#endif

/* The last of the exit handlers. All that `exit` has left to do is to flush the streams. */
static void hand_in(int exit_code, void *unused) {
  if (!is_resident()) return;
  struct relay *relay = own_relay;
  fcloseall();
  relay->exit_code = exit_code & 255;
  if (!restore_snapshot(&relay->snapshot)) leave(0);
  __builtin_longjmp(relay->jump, 1);
}

/* Returns 0 if the system does not allow it. */
static int become_resident(struct relay *relay) {
  if (SYSTEM(CLOSE_RANGE, 3, LAST_FD) || !restrict_calls(IN_RESIDENT, COUNT(IN_RESIDENT), NULL, 0)) return 0;
  own_relay = relay, own_relay_check = ~(uintptr_t)relay;
  save_float_state(relay);
  return 1;
}

/* Cleans up after a test that has exited, replies, and returns once another is to run here. */
static void await_next_test(struct relay *relay) {
  restore_float_state(relay);
  int has_filled_files = SYSTEM(SYS_close, LAST_FD) == 0;
  SYSTEM(CLOSE_RANGE, 3, LAST_FD);
  int64_t turn = __atomic_load_n(&relay->turn, __ATOMIC_SEQ_CST);
  /* The server may be ending the test for its time at this moment, and only one of us must reply. */
  if (has_filled_files || turn == EXPIRED ||
      !__atomic_compare_exchange_n(&relay->turn, &turn, turn + 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
    leave(0);

  int64_t before = relay->cpu_us;
  relay->cpu_us = microseconds(CLOCK_THREAD_CPUTIME_ID);
  if (!answer((struct reply){relay->exit_code << 8, ENDED, saturated(relay->cpu_us - before), 1}) || !receive(&relay->request)) leave(0);
  if (!relay->request.may_reside) {
    relay->has_left_request = 1;
    leave(0);
  }
  __atomic_store_n(&relay->turn, turn + 2, __ATOMIC_SEQ_CST);
}
