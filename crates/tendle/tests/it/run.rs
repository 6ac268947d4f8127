//! Starting, attending and ending programs.

use std::{
    fs::{self, File},
    io::{Read, Write},
};

use rustix::{process::Signal, pty};
use serde_json::json;

use crate::support::*;

#[test]
fn a_foreground_run_passes_its_streams_and_exit_code_through() {
    let tendle = Tendle::new();
    // More than the spool keeps, and every byte value.
    let input: Vec<u8> =
        (0..40_000_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let output =
        tendle.with_input("run --name a --isolation none -- cat; printf oops >&2; exit 42", &input);
    assert!(output.stdout == input, "{} of {} bytes", output.stdout.len(), input.len());
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(42), "oops".into()));
    assert_eq!((tendle.code("wait a"), &tendle.show("a")["state"]), (42, &json!("failed")));
    assert_eq!(tendle.code("run -- kill -9 $$"), 137);
}

#[test]
fn output_and_input_survive_the_daemon_dying_in_between() {
    let tendle = Tendle::new();
    let mut run = tendle.command("run -- cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut stdout) = (run.stdin.take().unwrap(), run.stdout.take().unwrap());
    for word in [b"one", b"two", b"six"] {
        stdin.write_all(word).unwrap();
        let mut echo = [0; 3];
        stdout.read_exact(&mut echo).unwrap();
        assert_eq!(&echo, word);
        tendle.kill_daemon();
    }
    drop(stdin);
    assert_eq!(
        (std::io::read_to_string(stdout).unwrap(), run.wait().unwrap().code()),
        (String::new(), Some(0))
    );
}

#[test]
fn a_paused_program_still_gets_the_rest_of_its_input() {
    let tendle = Tendle::new();
    fs::write(tendle.path("input"), vec![b'x'; 1_000_000]).unwrap();
    let script =
        format!("{}; until [ -e go ]; do sleep 0.02; done; wc -c; exit 5", usage_line("0", 10, 0));
    let mut run = tendle.command(&format!("run --name a --budget-tokens 10 -- {script}"));
    assert_eq!(
        run.stdin(File::open(tendle.path("input")).unwrap()).output().unwrap().status.code(),
        Some(7)
    );
    fs::write(tendle.path("go"), "").unwrap();
    tendle.ok("budget raise a --tokens 10 --resume");
    assert_eq!(tendle.code("wait a"), 5);
    assert!(tendle.ok("logs a").contains("\n1000000\n"));
}

#[test]
fn at_a_terminal_the_program_reads_from_one() {
    let tendle = Tendle::new();
    let flags = pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC;
    let keyboard = pty::openpt(flags).unwrap();
    pty::unlockpt(&keyboard).unwrap();
    let terminal = pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap();
    rustix::io::write(&keyboard, b"typed\n\x04more\x04\x04").unwrap();
    let output = tendle.command("run -- test -t 0 && cat && cat").stdin(terminal).output().unwrap();
    assert_eq!((text(&output.stdout), output.status.code()), ("typed\nmore".into(), Some(0)));
}

#[test]
fn ctrl_c_is_forwarded_and_a_client_that_vanishes_only_detaches() {
    let tendle = Tendle::new();
    let start = |name| {
        let script =
            format!("trap 'echo bye; exit 9' INT; echo $$ >{name}; while :; do sleep 0.05; done");
        (
            tendle
                .command(&format!("run --name {name} --set restart.policy=always -- {script}"))
                .spawn()
                .unwrap(),
            tendle.pid_in(name),
        )
    };
    let (interrupted, _) = start("a");
    signal(interrupted.id().into(), Signal::INT);
    let output = interrupted.wait_with_output().unwrap();
    assert_eq!((text(&output.stdout), output.status.code()), ("bye\n".into(), Some(9)));

    assert_eq!(tendle.show("a")["state"], "stopped");

    let (mut killed, program) = start("b");
    killed.kill().unwrap();
    killed.wait().unwrap();
    tendle.fails("wait b --timeout 0.3", 6, "timed_out");
    assert!(is_alive(program));
}

#[test]
fn a_program_gets_only_the_variables_that_are_allowed_or_named() {
    let mut tendle = Tendle::new();
    tendle.variables.extend([
        ("CANARY", "canary-1".into()),
        ("WANTED", "yes".into()),
        ("LANG", "C.UTF-8".into()),
    ]);
    let seen = tendle.ok("run --env WANTED --env GIVEN=a=b --set agent.CONFIGURED=c -- env");
    for line in [
        "WANTED=yes",
        "GIVEN=a=b",
        "CONFIGURED=c",
        "LANG=C.UTF-8",
        "GEMINI_API_KEY=tendle-stand-in-key",
    ] {
        assert!(seen.lines().any(|each| each == line), "{line} in {seen}");
    }
    let daemon =
        text(&fs::read(format!("/proc/{}/environ", tendle.daemon_pid().unwrap())).unwrap());
    let stored = tendle.stored().into_iter().map(|(_, contents)| contents);
    assert!(stored.chain([seen, daemon]).all(|text| !text.contains("canary-1")));
}

#[test]
fn a_program_inherits_nothing_of_the_daemon() {
    let tendle = Tendle::new();
    let script = "umask; ulimit -n";
    // No signal from 1 to 31 is blocked or ignored. The next two are the C library's own.
    let signals = "grep -cE '^Sig(Blk|Ign):.*[08]0000000$' /proc/self/status";
    let direct = std::process::Command::new("sh").args(["-c", script]).output().unwrap();

    assert_eq!(
        tendle.ok(&format!("run -- {script}; {signals}; ls /proc/self/fd")),
        text(&direct.stdout) + "2\n0\n1\n2\n3\n"
    );
}

#[test]
fn a_run_that_cannot_start_says_why_and_leaves_nothing() {
    let tendle = Tendle::new();
    tendle.fails("run --name a --\tno-such-command", 3, "command_not_found");
    tendle.fails("run --name a --\t/etc", 1, "start_failed");
    tendle.fails("run true --budget-dollars 1", 2, "usage");
    tendle.fails("run --name a --isolation sandbox --\tno-such-command", 3, "command_not_found");
    tendle.fails("run --name a --budget-dollars 1,50 -- true", 1, "invalid_value");
    tendle.fails("run --name a --budget-tokens 0 -- true", 7, "budget_spent");
    tendle.fails("run --name a --set budget.token.per_run=5 -- true", 2, "unknown_config_key");
    tendle.fails("run --name A -- true", 2, "usage");
    tendle.fails("run --name all -- true", 2, "duplicate_name");
    assert_eq!(tendle.json("list")["instances"], json!([]));

    assert_eq!(
        ["--name a", "", ""].map(|flags| tendle.ok(&format!("run --detach {flags} -- true"))),
        ["a\n", "sh\n", "sh-2\n"]
    );
    tendle.fails("run --name a -- true", 2, "duplicate_name");
}

/// Leaves a grandchild that has its own session and ignores SIGTERM, and writes its id to a file.
fn escape(file: &str) -> String {
    format!("(setsid sh -c 'trap \"\" TERM; echo $$ >{file}; while :; do sleep 1; done' &)")
}

#[test]
fn stop_ends_every_descendant_and_no_neighbour() {
    let tendle = Tendle::new();
    for name in ["a", "b"] {
        tendle.ok(&format!("run -d --name {name} -- {}; exec sleep 600", escape(name)));
    }
    let (ours, neighbour) = (tendle.pid_in("a"), tendle.pid_in("b"));
    tendle.ok("stop a --timeout 0.2");
    assert_eq!(
        (is_alive(ours), is_alive(neighbour), &tendle.show("a")["state"]),
        (false, true, &json!("stopped"))
    );
    tendle.fails("stop a", 4, "wrong_state");
    tendle.fails("wait a --state paused", 4, "wrong_state");
}

#[test]
fn nothing_outlives_a_program_or_its_keeper() {
    let tendle = Tendle::new();
    tendle.ok(&format!("run -- {}; until [ -s left ]; do sleep 0.02; done", escape("left")));
    assert!(!is_alive(tendle.pid_in("left")));

    for (name, is_watched) in [("a", true), ("b", false)] {
        tendle.ok(&format!(
            "run -d --name {name} -- {}; {}; exec sleep 600",
            usage_line("0", 5, 5),
            escape(name)
        ));
        let (escaped, program) = (tendle.pid_in(name), tendle.pid(name));
        if !is_watched {
            tendle.ok("daemon stop");
        }
        signal(parent(program), Signal::KILL);
        assert!(tendle.fails(&format!("wait {name}"), 1, "program_lost").contains("keeper died"));
        until(|| !is_alive(escaped) && !is_alive(program));
        assert_eq!(tendle.counts(name), [5, 5, 1, 0]);
    }
}

#[test]
fn remove_needs_force_while_running_and_keeps_the_home_unless_told() {
    let tendle = Tendle::new();
    for (flags, is_kept) in [("", true), ("--delete", false)] {
        tendle.ok("run -d --name a -- exec sleep 600");
        let (home, pid) =
            (tendle.show("a")["agent_home"].as_str().unwrap().to_owned(), tendle.pid("a"));
        tendle.fails("remove a", 4, "wrong_state");
        tendle.ok(&format!("remove a --force {flags}"));
        assert_eq!((is_alive(pid), fs::exists(home).unwrap()), (false, is_kept));
        tendle.fails("show a", 3, "not_found");
    }
}
