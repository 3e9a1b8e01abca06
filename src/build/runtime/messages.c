/* What crosses the control socket, and what the server shares with its children. */

struct request {
  uint32_t cpu_ms, wall_ms, argc, may_reside;
  /* The file for standard input, or "" for TEXT_FD; then the arguments. */
  char strings[REQUEST_BYTES];
};

enum outcome { ENDED, OUT_OF_CPU, OUT_OF_TIME, NEEDS_FORK, NEEDS_EXEC };

struct reply {
  int32_t status, outcome, cpu_us, is_resident;
};

struct relay {
  /* Counts up: odd while a test runs, even between two tests of a resident process. */
  int64_t turn;
  /* The processor time that a resident process has used for earlier tests. */
  int64_t cpu_us;
  int is_resident, has_left_request, exit_code, reads_file;
  /* Where a test's stack starts. */
  char *stack_base;
  /* For argv and the environment, and how many of them the last test had. */
  char **vectors;
  uint32_t vectors_used;
  void *jump[5];
  struct snapshot snapshot;
  /* A test needs no system call to change the rounding mode or raise a flag. */
  _Alignas(16) char float_state[512];
  struct request request;
};

/* Returns 0 if faultlab has gone. */
static int receive(struct request *request) { return SYSTEM(SYS_read, CONTROL_FD, request, sizeof *request) > 0; }

static int answer(struct reply reply) { return SYSTEM(SYS_write, CONTROL_FD, &reply, sizeof reply) > 0; }

static int64_t microseconds(clockid_t clock) {
  struct timespec now = {0};
  SYSTEM(SYS_clock_gettime, clock, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int32_t saturated(int64_t value) { return value < INT32_MAX ? value : INT32_MAX; }
