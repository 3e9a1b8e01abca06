//! Tests that share a process must not see each other.

use crate::lab::Lab;

/// Prints the state that it finds, and then spoils the part that its argument names.
const SOURCE: &str = r#"#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
static int runs;
static void bye(void) { puts("bye"); }
int main(int argc, char **argv) {
  sigset_t set;
  sigprocmask(SIG_BLOCK, NULL, &set);
  char *heap = malloc(99);
  printf("%d %d %d %d %d %d %d\n", runs++, open("kept", O_RDONLY), getchar(), rand(), heap[50],
         sigismember(&set, SIGUSR1), !getenv("SPOILT"));
  printf("%d %d %a\n", fegetround(), fetestexcept(FE_DIVBYZERO), 1.0 / (argc + 1));
  heap[50] = 1;
  switch (argv[1][0]) {
  case 'a': atexit(bye); break;
  case 'b': sigaddset(&set, SIGUSR1), sigprocmask(SIG_BLOCK, &set, NULL); break;
  case 'c': return chdir("/");
  case 'd': return dup2(2, 1);
  case 'e': return putenv("SPOILT=1");
  case 'f': while (open("kept", O_RDONLY) >= 0) runs++; return printf("%d", runs) > 0;
  case 'g': return fesetround(FE_UPWARD) + feraiseexcept(FE_DIVBYZERO);
  case 'h': return !malloc(1 << 22);
  case 'i': return fclose(stdin);
  case 'k': abort();
  case 'l': for (;;);
  case 'm': return umask(7);
  case 'n': return *(volatile int *)0;
  case 'o': return write(61, "x", 1);
  case 'q': _exit(300);
  case 's': return signal(SIGPIPE, SIG_IGN) == SIG_IGN;
  case 'w': return fputs("x", fopen("kept", "a")), fputs("y", fopen("new", "a"));
  case 'z': return access("new", F_OK) + getc(fopen("kept", "r"));
  }
  return 0;
}
"#;

#[test]
fn a_test_finds_what_it_would_in_a_fork_whatever_came_before() {
    // Enough plain tests lie between for the server to keep trying.
    let plain = "z <<< x\n".repeat(3);
    let mut plan: String =
        "abcdefgiklmmnoqsswh".chars().map(|it| format!("{it} <<< y\n{plain}")).collect();
    plan.insert_str(0, "z\n$ s z\n");
    let lab = Lab::with_subject(SOURCE, &plan, "tests.inputs = 'in'\ntests.timeout = 0.5", 1);
    lab.write("s/in/kept", "");
    // A hang's coverage is chance.
    let runs = |flags: &str| {
        let verdicts = lab.csv(&format!("verdicts s -j 1 {flags}"));
        let mut lines = lab.csv(&format!("spectra s --version v1 {flags}"));
        lines.retain(|row| verdicts[row[0].parse::<usize>().unwrap() - 1][3] != "timeout");
        (verdicts, lines)
    };
    let (verdicts, lines) = runs("-q");
    assert_eq!(verdicts.len(), 78, "no test is flaky");
    assert!(verdicts.iter().all(|row| row[2] == "pass"));
    assert_eq!((verdicts, lines), runs("--fork"));

    // A test of its own is another's baseline, so every output is compared too.
    lab.shell("cp -r s old");
    assert!(
        lab.ok("triage s --baseline old -j 1 --technique random")
            .stdout
            .contains("78 of 78 tests; none failed")
    );
}

#[test]
fn no_page_of_the_heap_or_the_stack_keeps_what_an_earlier_test_wrote() {
    let source = r#"#include <stdlib.h>
        static int spoil(volatile char *bytes, int size) {
          int spoilt = 0;
          for (int i = 0; i < size; i += 512) spoilt |= bytes[i] == 0x5a && bytes[i + 1] == 0x7e, bytes[i] = 0x5a, bytes[i + 1] = 0x7e;
          return spoilt;
        }
        int main(void) {
          char stack[256 << 10];
          int spoilt = spoil(stack, sizeof stack);
          for (int block = 0; block < 4; block++) spoilt |= spoil(malloc(100 << 10), 100 << 10);
          return spoilt;
        }"#;
    let lab = Lab::with_subject(source, "a\nb\nc\nd\n", "", 1);
    let endings = lab.csv("verdicts s -j 1").into_iter().map(|row| row[3].clone());
    assert_eq!(Vec::from_iter(endings), ["exit 0"; 4]);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn plain_tests_share_a_process_unless_forks_are_asked_for() {
    // The C library works out this clock from the process's id, with no system call.
    let source = "#include <pthread.h>\nint main(void) { clockid_t id; return pthread_getcpuclockid(pthread_self(), &id), id >> 3; }";
    let lab = Lab::with_subject(source, "a\nb\nc\n", "compare.exit_code = false", 1);
    let processes = |flags: &str| {
        let rows = lab.csv(&format!("verdicts s -j 1 {flags}"));
        std::collections::BTreeSet::from_iter(rows.into_iter().map(|row| row[3].clone())).len()
    };
    assert_eq!((processes("--store a"), processes("--fork")), (1, 3));
}
