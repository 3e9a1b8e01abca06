//! The guards, tried only on files and processes that these tests make.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::lab::{Lab, VISIBLE, assert_has, snapshot};

/// Runs its argument as a command, and exits with 1 if that fails.
const SHELL: &str =
    "#include <stdlib.h>\nint main(int argc, char **argv) { return system(argv[1]) != 0; }\n";

/// The subject under each means of confinement that this machine has: all, and each alone.
fn confined(source: &str, plan: &str, settings: &str) -> Vec<(Lab, bool)> {
    let labs = ["-", "l", "n"]
        .map(|lacking| Lab::with_subject(source, plan, settings, 1).lacking(lacking));
    let labs = labs.into_iter().filter_map(|lab| {
        let findings = lab.csv("doctor");
        let finding = |check: &str| &findings.iter().find(|row| row[0] == check).unwrap()[1];
        (finding("scripts") == "run").then(|| (lab, finding("confinement").contains("namespaces")))
    });
    let labs: Vec<_> = labs.collect();
    assert!(
        !labs.is_empty(),
        "these tests need user namespaces, or Landlock on Linux 6.12 or later"
    );
    labs
}

fn endings(lab: &Lab, flags: &str) -> Vec<String> {
    lab.csv(&format!("verdicts s{flags}")).into_iter().map(|cell| cell[3].clone()).collect()
}

#[test]
fn a_test_cannot_write_outside_its_folder() {
    let outside = tempfile::tempdir_in(VISIBLE).unwrap();
    fs::write(outside.path().join("ours"), "kept").unwrap();
    let before = snapshot(&outside);
    let attempts = [
        "echo x > $O/ours",
        "echo x > $O/new",
        "rm -f $O/ours",
        "mv $O/ours .",
        "mkdir $O/d",
        "truncate -s 0 $O/ours",
        "ln -s $O l; echo x > l/ours",
        "ln $O/ours h && echo x > h",
    ];
    let allowed = "'cat $O/ours > copy && mkdir d && mv copy d && mktemp && echo x > /dev/null && echo x > /dev/stdout'\n";
    let plan: String = attempts.iter().map(|attempt| format!("'{attempt}'\n")).collect();
    for (lab, _) in confined(
        SHELL,
        &(plan + allowed),
        &format!("tests.env.O = {:?}\ncompare.stdout = false", outside.path()),
    ) {
        let endings = endings(&lab, "");
        assert_eq!(endings, [vec!["exit 1"; attempts.len()], vec!["exit 0"]].concat());
        assert_eq!(snapshot(&outside), before);
    }
}

#[test]
fn a_test_can_signal_its_own_processes_and_no_others() {
    let mut ours = Command::new("sleep").arg("600").spawn().unwrap();
    let source = "#include <signal.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
        int main(int argc, char **argv) {\n  if (argc > 1) return system(argv[1]) != 0;\n  kill(getppid(), SIGKILL);\n  return 0;\n}\n";
    let plan = format!("'kill -9 {}'\n< /dev/null\n'sleep 600 & kill $!'\n", ours.id());
    let outcomes: Vec<_> =
        confined(source, &plan, "").iter().map(|(lab, _)| endings(lab, "")).collect();
    let has_survived = ours.try_wait().unwrap().is_none();
    ours.kill().and_then(|()| ours.wait()).unwrap();
    assert!(has_survived);
    assert!(outcomes.iter().all(|endings| endings[1..] == ["exit 0"; 2]), "{outcomes:?}");
}

#[test]
fn in_namespaces_all_workers_see_one_folder_and_no_privilege() {
    let outside = tempfile::NamedTempFile::new_in(VISIBLE).unwrap();
    let checks = [
        "test $PWD = /tmp/faultlab",
        "test $(id -u) = 65534",
        "! ls /tmp/left && touch /tmp/left",
        "echo x > f; chmod 0 f; ! cat f",
        "! chmod 777 $O",
    ];
    let plan: String = checks.iter().cycle().take(40).map(|check| format!("'{check}'\n")).collect();
    for (lab, _) in confined(SHELL, &plan, &format!("tests.env.O = {:?}", outside.path()))
        .iter()
        .filter(|(_, has_namespaces)| *has_namespaces)
    {
        assert_eq!(endings(lab, " -j 3"), ["exit 0"; 40]);
        assert_eq!(outside.as_file().metadata().unwrap().permissions().mode() & 0o777, 0o600);

        let hidden = tempfile::NamedTempFile::new_in("/tmp").unwrap();
        lab.write("s/tests.txt", format!("true {}\n", hidden.path().display()));
        assert_has(&lab.error("collect s"), &["test 1 names /tmp/", "inputs"]);
    }
}

/// Exits with 0 if it reaches the port of 127.0.0.1 that it is given, or else one that it opens itself.
const CLIENT: &str = r#"#include <arpa/inet.h>
    #include <stdlib.h>
    int main(int argc, char **argv) {
        struct sockaddr_in address = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof address;
        if (!address.sin_port) {
            int own = socket(AF_INET, SOCK_STREAM, 0);
            if (bind(own, (void *)&address, size) || listen(own, 1) || getsockname(own, (void *)&address, &size)) return 2;
        }
        return connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, size) != 0;
    }"#;

/// A port of this machine's loopback device that takes any number of connections.
fn listen() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    port
}

#[test]
fn a_test_has_no_network_but_its_own_loopback_unless_the_manifest_allows_it() {
    for (lab, has_namespaces) in confined(CLIENT, &format!("{}\n0\n", listen()), "#network") {
        assert_eq!(endings(&lab, ""), ["exit 1", if has_namespaces { "exit 0" } else { "exit 2" }]);
        lab.edit("s/subject.toml", "#network", "tests.network = true");
        assert_eq!(endings(&lab, ""), ["exit 0", "exit 0"]);
        assert!(lab.runs_made("s") > 0, "what came over the network may have changed");
    }
}

#[test]
fn a_build_command_has_no_network_unless_the_manifest_allows_it() {
    let settings = format!("build.command = 'gcc p.c -o p && ./p {}'\n#network", listen());
    for (lab, _) in confined(CLIENT, "0\n", &settings) {
        assert_has(&lab.error("collect s"), &["the build command fails"]);
        lab.edit("s/subject.toml", "#network", "build.network = true");
        lab.ok("collect s");
    }
}

#[test]
fn memory_and_files_are_capped() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n\
        FILE *file = fopen(\"big\", \"w\");\n  while (argv[1][0] == 'f') fputs(\"flood\", file);\n  return malloc(atoi(argv[1]) << 20) == 0;\n}\n";
    let lab = Lab::with_subject(
        source,
        "10\n200\nfile\n",
        "[tests]\nmemory_limit_mb = 100\noutput_limit_mb = 1",
        1,
    );
    assert_eq!(endings(&lab, ""), ["exit 0", "exit 1", "output limit"]);
}

#[test]
fn with_no_means_plain_tests_still_run_and_the_user_is_told() {
    let lab = Lab::with_subject(SHELL, "true\nfalse\n", "", 1).lacking("nl");
    assert_eq!(endings(&lab, ""), ["exit 0", "exit 1"]);
    assert_has(&lab.ok("collect s").stderr, &["cannot confine", "none"]);
    assert!(!lab.ok("collect s --unconfined").stderr.contains("warning"));
}
