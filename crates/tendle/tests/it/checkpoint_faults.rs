//! Kills, full disks and damage, around checkpoints.

use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use rustix::process::Signal;

use crate::support::*;

const STEPS: u32 = 8;

/// Kills the daemon `delay` into a command, and returns how long the command took.
fn interrupted(tendle: &Tendle, line: &str, delay: Option<Duration>) -> Duration {
    let (daemon, began) = (tendle.daemon_pid().unwrap(), Instant::now());
    let mut command = tendle.command(line).spawn().unwrap();
    if let Some(delay) = delay {
        thread::sleep(delay);
        signal(daemon, Signal::KILL);
    }
    assert!(command.wait().unwrap().success() || delay.is_some(), "{line}");
    began.elapsed()
}

/// Tries each command whole, and then with kills spread over the time that this took.
fn at_each_step(tendle: &Tendle, lines: &[&str], mut check: impl FnMut(&str)) {
    let mut attempt = |line: &str, delay| {
        let took = interrupted(tendle, line, delay);
        check(line);
        took
    };
    let times: Vec<_> = lines.iter().map(|line| attempt(line, None)).collect();
    for step in 1..=STEPS {
        lines
            .iter()
            .zip(&times)
            .for_each(|(line, time)| _ = attempt(line, Some(*time * step / STEPS)));
    }
}

#[test]
fn a_daemon_killed_during_a_save_park_wake_or_restore_loses_nothing() {
    let tendle = Tendle::saving();
    let puppet = tendle.puppet("a", "");
    let token = puppet.ask("echo $token | tee file");
    at_each_step(&tendle, &["save a", "restore a 1", "park a", "wake a"], |line| {
        if tendle.state("a") != "running" {
            assert_eq!(tendle.json("wake a")["restored"], "memory", "after {line}");
        }
        assert_eq!(
            puppet.ask("echo $token; cat file"),
            format!("{token}\n{token}"),
            "after {line}"
        );
        if line == "park a" {
            tendle.ok(line);
        }
    });
    tendle.ok("verify");
}

#[test]
fn a_daemon_killed_during_a_run_fork_or_remove_leaves_a_way_out() {
    let (tendle, word) = (Tendle::saving(), format!("601.{}", std::process::id()));
    let run = format!("run -d --name a -- exec sleep {word}");
    tendle.ok("daemon start");
    let exists = |name| tendle.code(&format!("show {name}")) == 0;
    at_each_step(&tendle, &[&run, "fork a --name b", "remove a b --force"], |line| {
        if line == run {
            assert_eq!(tendle.state("a"), "running", "`run` asks the next daemon");
        } else if line.starts_with("fork") {
            if !exists("b") {
                tendle.ok(line);
            } else if tendle.state("b") != "running" {
                tendle.ok("wake b");
            }
            until(|| processes_with(&format!("sleep\0{word}")).len() == 2);
        } else {
            ["a", "b"]
                .into_iter()
                .filter(|name| exists(name))
                .for_each(|name| drop(tendle.ok(&format!("remove {name} --force"))));
            until(|| processes_with(&word).is_empty());
        }
    });
}

#[test]
fn after_a_reboot_the_files_are_there_and_the_last_checkpoint_has_the_memory() {
    let tendle = Tendle::saving();
    let (running, parked) = (tendle.puppet("running", ""), tendle.puppet("parked", ""));
    let tokens = [running.token(), parked.token()];
    tendle.ok("save running");
    tendle.ok("park parked");
    running.ask("echo unsaved >file");
    let keeper = keeper_of(tendle.pid("running"));
    for pid in [parent(keeper), tendle.daemon_pid().unwrap(), keeper] {
        signal(pid, Signal::KILL);
        until(|| !is_alive(pid));
    }
    assert_eq!([tendle.state("running"), tendle.state("parked")], ["failed", "parked"]);
    assert_eq!(tendle.ok("exec running -- cat file"), "unsaved\n");
    assert!(tendle.ok("status").contains("tendle restore running 1"));
    tendle.ok("restore running 1");
    tendle.ok("wake parked");
    assert_eq!([running.token(), parked.token()], tokens);
}

#[test]
fn a_full_disk_fails_a_park_and_leaves_the_program_and_the_last_checkpoint_whole() {
    let mut tendle = Tendle::saving();
    let disk = SmallDisk::under(&mut tendle, 200);
    let puppet = tendle.puppet("a", "");
    let token = puppet.token();
    tendle.ok("save a");
    puppet.ask("head -c 4M /dev/urandom >file");
    for room in [0, 64 << 10, 1 << 20, 3 << 20] {
        disk.fill(room);
        tendle.fails("park a", 1, "disk_full");
        disk.empty();
        assert_eq!(
            (puppet.token(), tendle.checkpoints("a", "id")),
            (token.clone(), vec!["1".into()]),
            "with {room} bytes"
        );
    }
    until(|| tendle.events("checkpoint.failed").len() == 4);
    assert!(tendle.ok("status").contains("its last save failed"));
    tendle.ok("park a");
    disk.fill(0);
    tendle.fails("wake a", 1, "disk_full");
    disk.empty();
    tendle.ok("verify");
    tendle.ok("restore a 1");
    assert_eq!(puppet.ask("ls; echo $token"), token);
    drop(tendle);
    disk.end();
}

#[test]
fn a_damaged_checkpoint_is_refused_and_an_older_one_still_works() {
    let tendle = Tendle::saving();
    let puppet = tendle.puppet("a", "");
    let token = puppet.token();
    tendle.ok("save a");
    tendle.ok("daemon stop");
    let packs = || -> BTreeSet<PathBuf> {
        fs::read_dir(tendle.home.join("store/packs"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    };
    let older = packs();
    puppet.ask("head -c 4M /dev/urandom >file");
    tendle.ok("save a");
    puppet.ask("echo now >file");
    tendle.ok("daemon stop");
    let largest = packs()
        .difference(&older)
        .max_by_key(|path| fs::metadata(path).unwrap().len())
        .unwrap()
        .clone();
    let mut bytes = fs::read(&largest).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&largest, bytes).unwrap();

    assert!(tendle.fails("restore a 2", 1, "checkpoint_damaged").contains("tendle verify a"));
    assert_eq!(puppet.ask("cat file"), "now", "a refused restore changes nothing");
    assert!(tendle.fails("verify", 1, "checkpoint_damaged").contains("checkpoint 2 of"));
    tendle.ok("checkpoints a --delete 2");
    assert_eq!(tendle.json("restore a 1")["undo"]["id"], "3");
    assert_eq!(puppet.ask("ls; echo $token"), token);
    tendle.ok("verify");
}

#[test]
fn a_restore_that_fails_leaves_the_running_work_as_it_was() {
    let tendle = Tendle::saving();
    fs::create_dir(tendle.path("shared")).unwrap();
    fs::write(tendle.path("shared/file"), "open at the save").unwrap();
    let puppet = tendle.puppet("a", "--mount shared");
    puppet.ask("exec 7<~/shared/file");
    tendle.ok("save a");
    puppet.ask("exec 7<&-; step=later; touch later");
    fs::remove_file(tendle.path("shared/file")).unwrap();
    assert!(tendle.fails("restore a 1", 1, "wake_failed").contains("the session is running"));
    assert_eq!(puppet.ask("echo $step; ls"), "later\nlater");

    install("/bin/false", &tendle.path("bin/criu"));
    assert!(tendle.fails("restore a 1", 5, "memory_not_saved").contains("tendle stop a"));
    assert_eq!(puppet.ask("echo $step"), "later");
}

#[test]
fn a_kill_of_criu_or_of_the_keeper_during_a_park_leaves_the_last_checkpoint_whole() {
    let tendle = Tendle::saving();
    let puppet = tendle.puppet("a", "");
    let token = puppet.token();
    tendle.ok("save a");
    for spares_keeper in [false, true] {
        // It gives the save something to do while CRIU holds the program.
        puppet.ask("head -c 30M /dev/urandom >file");
        let keeper = keeper_of(tendle.pid("a"));
        let children =
            || fs::read_to_string(format!("/proc/{keeper}/task/{keeper}/children")).unwrap();
        let (mut park, mut criu) = (tendle.command("park a").spawn().unwrap(), None);
        until(|| {
            criu = children()
                .split_whitespace()
                .map(|pid| pid.parse().unwrap())
                .find(|pid| is_frozen(*pid));
            criu.is_some()
        });
        signal(if spares_keeper { criu.unwrap() } else { keeper }, Signal::KILL);
        park.wait().unwrap();
        tendle.ok("verify");
        tendle.ok("restore a 1");
        assert_eq!(puppet.ask("ls; echo $token"), token);
    }
}

#[test]
fn a_long_save_shows_how_far_it_has_come() {
    let tendle = Tendle::saving();
    tendle.puppet("a", "").token();
    let keeper = keeper_of(tendle.pid("a"));
    signal(keeper, Signal::STOP);
    let mut save = tendle.command("save a").spawn().unwrap();
    let shown = BufReader::new(save.stderr.take().unwrap()).lines().next();
    signal(keeper, Signal::CONT);
    assert!(shown.unwrap().unwrap().starts_with("tendle: saving 'a': 0 files"));
    assert!(save.wait().unwrap().success());
}
