//! Saving, parking, waking, restoring and forking.

use std::fs;

use crate::support::*;

/// Of all that a checkpoint promises to keep.
const HASH: &str = r"find /workspace/ /tmp/kept ~/kept /dev/shm -mindepth 1 \( -type d -printf '%p %m\0' -o -printf '%p %y %m %T@ %s %n %l\0' \) | sort -z | cksum; find /workspace/ -type f -print0 | sort -z | xargs -0r cat | cksum";

#[test]
fn fifty_cycles_of_edit_park_and_wake_keep_the_tree_and_the_memory() {
    let tendle = Tendle::saving();
    fs::create_dir(tendle.path("project")).unwrap();
    (0..50).for_each(|number| {
        fs::write(tendle.path(format!("project/base-{number}")), "base").unwrap()
    });
    let puppet = tendle.puppet("a", "--workspace project --set checkpoint.keep=3");
    let token = puppet.ask("mkdir /tmp/kept ~/kept; echo $token");
    let edits = [
        "echo $n >>base-$n; chmod 751 base-$n; touch -d 2001-02-03 base-$n",
        r#"rm base-$n; mkdir -p base-$n/empty; echo $n >"$(printf 'odd\n\377 %s' $n)""#,
        "ln -s nowhere link-$n; echo $n >one-$n; ln one-$n two-$n; mkfifo fifo-$n",
        "truncate -s 3M sparse; echo $n | tee -a sparse /tmp/kept/$n ~/kept/$n /dev/shm/$n",
        "mv base-$n moved-$n; rm -rf base-$((n - 3))",
    ];
    for (number, edit) in edits.iter().cycle().take(50).enumerate() {
        puppet.ask(&format!("n={number}; {edit}"));
        let before = puppet.ask(HASH);
        assert_eq!(tendle.json("park a")["checkpoint"]["holds"], "memory");
        if number % 2 == 0 {
            // What is unpacked is only a cache.
            let directory =
                tendle.home.join("sessions").join(tendle.show("a")["id"].as_str().unwrap());
            tendle_snapshot::remove_tree(&directory.join("files")).unwrap();
        }
        assert_eq!(tendle.json("wake a")["restored"], "memory");
        assert_eq!(puppet.ask(HASH), before, "after {edit}");
    }
    assert_eq!(puppet.token(), token);
    assert_eq!(tendle.checkpoints("a", "id"), ["48", "49", "50"]);
}

#[test]
fn a_parked_session_has_no_process_and_forks_go_their_own_ways() {
    each_user(|tendle| {
        let puppet = tendle.puppet("a", "");
        let token = puppet.ask("exec 7>file; echo -n before >&7; echo $token");
        let (pid, keeper) = (tendle.pid("a"), keeper_of(tendle.pid("a")));
        tendle.ok("park a");
        until(|| !is_alive(keeper));
        assert!(!is_alive(pid) && tendle.show("a")["pid"].is_null());
        tendle.ok("daemon stop");
        assert_eq!(tendle.json("fork a --name b -n 3")["restored"], "memory");
        assert_eq!(tendle.state("a"), "parked");
        tendle.ok("wake a");
        for name in ["a", "b-1", "b-2", "b-3"] {
            let answer =
                Puppet::of(tendle, name).ask(&format!("echo ' {name}' >&7; cat file; echo $token"));
            assert_eq!(answer, format!("before {name}\n{token}"));
        }
        assert_eq!(tendle.show("b-2")["forked_from"], "a");
        tendle.fails("fork a --name b-1", 2, "duplicate_name");
        tendle.fails("fork a --name c --checkpoint 9", 3, "not_found");
    });
}

#[test]
fn a_restore_replaces_whatever_is_there_and_can_be_undone() {
    each_user(|tendle| {
        let puppet = tendle.puppet("a", "");
        puppet.ask("mkdir /tmp/kept ~/kept; echo ignored >.gitignore; for n in a b c; do echo $n >$n; done; step=first");
        let first = puppet.ask(HASH);
        tendle.ok("save a");
        puppet.ask("rm a b c; mkfifo a; ln -s nowhere b; mkdir -p c/d; chmod 500 c; touch ignored untracked; step=second");
        let second = puppet.ask(HASH);

        let restored = tendle.json("restore a 1");
        assert_eq!(
            (&restored["restored"], &restored["undo"]["id"]),
            (&"memory".into(), &"2".into())
        );
        assert_eq!((puppet.ask(HASH), puppet.ask("echo $step")), (first.clone(), "first".into()));
        tendle.ok("restore a 2");
        assert_eq!((puppet.ask(HASH), puppet.ask("echo $step")), (second, "second".into()));

        tendle.ok("stop a");
        tendle.ok("restore a 1");
        assert_eq!((puppet.ask(HASH), puppet.ask("echo $step")), (first, "first".into()));
        assert_eq!(tendle.checkpoints("a", "cause"), ["save", "restore", "restore", "restore"]);
        tendle.fails("restore a 99", 3, "not_found");
    });
}

#[test]
fn running_work_is_never_dropped_unasked() {
    let tendle = Tendle::saving();
    let puppet = tendle.puppet("a", "");
    let token = puppet.ask("echo kept >file; echo $token");
    tendle.ok("park a");
    let criu = tendle.path("bin/criu");
    fs::rename(&criu, tendle.path("criu")).unwrap();
    install("/bin/false", &criu);
    assert!(tendle.fails("wake a", 1, "wake_failed").contains("tendle wake a --files-only"));
    assert_eq!(tendle.state("a"), "parked");
    fs::rename(tendle.path("criu"), &criu).unwrap();
    tendle.ok("wake a");
    assert_eq!(puppet.token(), token, "a failed wake keeps its image");

    puppet.ask("ipcmk -Q");
    let saved = tendle.json("save a")["checkpoint"].take();
    assert_eq!(
        (&saved["holds"], &saved["reason"]),
        (&"files".into(), &"System V IPC is in use".into())
    );
    assert!(tendle.fails("park a", 5, "memory_not_saved").contains("--files-only"));
    assert_eq!((puppet.token(), tendle.events("checkpoint.failed").len()), (token.clone(), 2));

    tendle.ok("config set a park.idle 0.2");
    tendle.ok("wait a --state paused");
    assert_eq!(tendle.state("a"), "paused", "an automatic park pauses instead");
    tendle.ok("config unset a park.idle");
    assert_eq!(tendle.json("park a --files-only")["checkpoint"]["holds"], "files");
    assert_eq!(tendle.json("wake a")["restored"], "files");
    assert_ne!(puppet.token(), token);
    assert_eq!(puppet.ask("cat file"), "kept");
}

#[test]
fn automatic_saves_are_skipped_while_nothing_changes_and_only_they_are_dropped() {
    let tendle = Tendle::saving();
    let [busy, quiet] =
        ["busy", "quiet"].map(|name| tendle.puppet(name, "--set checkpoint.keep=2"));
    quiet.token();
    tendle.ok("save busy");
    busy.ask("(while :; do echo >>file; sleep 0.01; done &)");
    ["quiet", "busy"]
        .iter()
        .for_each(|name| drop(tendle.ok(&format!("config set {name} checkpoint.interval 0.1"))));
    until(|| tendle.checkpoints("busy", "id").last().unwrap().parse::<u64>().unwrap() > 8);
    assert_eq!(tendle.checkpoints("busy", "cause"), ["save", "periodic", "periodic"]);
    assert_eq!(tendle.checkpoints("quiet", "cause"), ["periodic"]);

    (0..5).for_each(|_| drop(tendle.ok("gc")));
    tendle.ok("park busy");
    assert_eq!(tendle.json("verify")["damaged"], serde_json::json!([]));
    tendle.fails("remove busy", 4, "wrong_state");
    tendle.ok("remove --all --force --delete");
    assert!(tendle.json("gc")["stored_bytes"].as_u64().unwrap() < 16 << 10);
}
