/* What crosses the control socket. */

enum { CHILDREN_FD = 62, STATM_FD = 63 };

struct request {
  uint32_t cpu_ms, wall_ms, argc, may_reside;
  /* The working directory, the program to exec or "" to call main, then the arguments. */
  char strings[REQUEST_BYTES];
};

enum outcome { ENDED, OUT_OF_CPU, OUT_OF_TIME, NEEDS_OWN_PROCESS };

struct reply {
  int32_t error, status, outcome, cpu_us;
  /* The server's memory could not be restored, and it exits. */
  int32_t is_spent;
};

/* Returns 0 if faultlab has gone. */
static int receive(struct request *request) {
  return syscall(SYS_recvfrom, CONTROL_FD, request, sizeof *request, 0, NULL, NULL) > 0;
}

static int64_t microseconds(clockid_t clock) {
  struct timespec now = {0};
  syscall(SYS_clock_gettime, clock, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int32_t saturated(int64_t value) { return value < INT32_MAX ? value : INT32_MAX; }
