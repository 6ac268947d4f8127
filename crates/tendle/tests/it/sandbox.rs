//! What a sandbox can reach, and what it leaves behind.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt};

use rustix::process::Signal;
use tendle_core::checkpoint::Checkpoint;

use crate::support::*;

#[test]
fn the_home_the_state_the_host_and_other_sessions_are_out_of_reach() {
    each_user(|tendle| {
        fs::create_dir(tendle.path(".ssh")).unwrap();
        fs::write(tendle.path(".ssh/key"), "made up").unwrap();
        let (other, this) = (tendle.puppet("other", ""), tendle.puppet("this", ""));
        other.ask("echo private | tee ~/file /tmp/file /dev/shm/file file; (sleep 6001 &)");
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let (state, port) = (tendle.home.display(), server.local_addr().unwrap().port());
        for attempt in [
            "cat ~/.ssh/key",
            "cat ~/file || cat /tmp/file || cat /dev/shm/file || cat file",
            "grep -l '600[1]' /proc/*/cmdline",
            "cat /etc/shadow",
            "touch /usr/x || touch /etc/x || touch /x",
            "mount -t tmpfs none /tmp",
            &format!("ls {state}"),
            &format!("(exec 3<>/dev/tcp/127.0.0.1/{port})"),
        ] {
            assert_eq!(
                this.ask(&format!("{{ {attempt}; }} >/dev/null 2>&1 || echo refused")),
                "refused",
                "{attempt}"
            );
        }
        assert_eq!(this.ask("touch ~/a /tmp/a /var/tmp/b /dev/shm/a /workspace/a && ls"), "a");
        assert_eq!(tendle.show("this")["isolation"], "sandbox");
        assert!(!tendle.path("a").exists());
    });
}

#[test]
fn a_mount_is_shared_as_asked_and_is_in_no_checkpoint() {
    each_user(|tendle| {
        for folder in ["read", "write"] {
            fs::create_dir(tendle.path(folder)).unwrap();
            fs::set_permissions(tendle.path(folder), fs::Permissions::from_mode(0o777)).unwrap();
        }
        fs::write(tendle.path("read/file"), "shared").unwrap();
        let puppet = tendle.puppet("a", "--mount read --mount write:rw");
        assert_eq!(puppet.ask("touch ~/read/new 2>/dev/null || cat ~/read/file"), "shared");
        tendle.ok("save a");
        puppet.ask("echo later | tee ~/write/file file");
        tendle.ok("restore a 1");
        assert_eq!(puppet.ask("ls; cat ~/write/file"), "later");
        assert_eq!(tendle.read("write/file"), "later\n");

        assert_eq!(
            tendle.ok("run --mount . -- ls -A ~/state"),
            "",
            "the state directory stays covered"
        );
        assert!(
            tendle
                .fails("run --mount state/sessions -- true", 1, "invalid_value")
                .contains("state directory")
        );
        tendle.fails("run --mount missing -- true", 1, "invalid_value");
        tendle.fails("run --isolation none --mount read -- true", 2, "usage");
    });
}

#[test]
fn nothing_survives_a_stop_or_its_keeper_and_a_neighbour_is_untouched() {
    let (tendle, word) = (Tendle::saving(), format!("600.{}", std::process::id()));
    let stubborn = |word: &str| format!("(setsid sh -c 'trap \"\" TERM; exec sleep {word}' &)");
    let words = ["1", "2", "3"].map(|digit| format!("{word}{digit}"));
    for (name, word) in ["stopped", "orphaned", "neighbour"].iter().zip(&words) {
        tendle.puppet(name, "").ask(&stubborn(word));
        until(|| processes_with(&format!("sleep\0{word}")).len() == 1);
    }
    tendle.ok("stop stopped --timeout 0.1");
    assert!(processes_with(&words[0]).is_empty());

    signal(keeper_of(tendle.pid("orphaned")), Signal::KILL);
    until(|| tendle.state("orphaned") == "failed" && processes_with(&words[1]).is_empty());
    assert_eq!(processes_with(&words[2]).len(), 1);
}

#[test]
fn a_killed_program_is_failed_and_keeps_its_files_though_the_original_is_gone() {
    let tendle = Tendle::saving();
    fs::create_dir(tendle.path("project")).unwrap();
    fs::write(tendle.path("project/file"), "copied ").unwrap();
    let puppet = tendle.puppet("a", "--workspace project");
    fs::remove_dir_all(tendle.path("project")).unwrap();
    puppet.ask("echo kept >>file");
    signal(tendle.pid("a"), Signal::KILL);
    assert_eq!(tendle.code("wait a"), 137);
    assert_eq!(tendle.json("list")["instances"][0]["state"], "failed");
    tendle.fails("send a hello", 4, "wrong_state");
    tendle.ok("start a");
    assert_eq!(puppet.ask("cat file"), "copied kept");

    let kept = tendle.json("remove a --force")["removed"][0]["retained_home"].take();
    let kept = fs::read_to_string(format!("{}/workspace/file", kept.as_str().unwrap()));
    assert_eq!(kept.unwrap(), "copied kept\n", "work that was never applied outlives `remove`");
}

#[test]
fn no_stray_variable_and_no_key_is_in_a_checkpoint() {
    let (mut tendle, provider) = (Tendle::saving(), Provider::fixed(1, 1));
    tendle
        .variables
        .extend([("CANARY", "stray-canary".into()), ("WANTED", "wanted-canary".into())]);
    tendle.add_key("openai", "openai", &provider.url, SECRET);
    assert!(tendle.puppet("a", "--env WANTED").ask("call").contains("200"));
    tendle.ok("park a");
    let record: String = tendle
        .database()
        .query_row("SELECT record FROM checkpoints", [], |row| row.get(0))
        .unwrap();
    let store = tendle_snapshot::Store::new(tendle.home.join("store"), None);
    for root in serde_json::from_str::<Checkpoint>(&record).unwrap().roots() {
        store.unpack(root, &tendle.home.join(root.to_string()), &Default::default()).unwrap();
    }
    drop(store);
    let stored = tendle.stored();
    let holders = |word| stored.iter().filter(|(_, contents)| contents.contains(word)).count();
    assert_eq!([holders("stray-canary"), holders(SECRET)], [0, 0]);
    assert!(holders("wanted-canary") > 0, "the search does see memory");
}

#[test]
fn without_user_namespaces_run_and_doctor_name_the_cause_and_the_fix() {
    let mut tendle = Tendle::ordinary();
    // The limit belongs to this new namespace alone.
    let script = "echo 0 >/proc/sys/user/max_user_namespaces && exec \"$@\"";
    let binary = tendle.program.len() - 1;
    tendle
        .program
        .splice(binary..binary, ["unshare", "-r", "sh", "-c", script, "sh"].map(String::from));
    let refusal = tendle.fails("run -- touch ran", 5, "sandbox_unavailable");
    assert!(refusal.contains("user namespaces") && refusal.contains("sysctl"), "{refusal}");
    assert!(tendle.fails("doctor", 1, "check_failed").contains("sysctl"));
    assert!(
        !tendle.path("ran").exists() && tendle.json("list")["instances"] == serde_json::json!([])
    );
}

#[test]
fn doctor_proves_the_level_by_a_park_and_a_wake() {
    each_user(|tendle| {
        let level = || {
            let checks = tendle.json("doctor")["checks"].take();
            checks
                .as_array()
                .unwrap()
                .iter()
                .find(|check| check["name"] == "checkpoints")
                .unwrap()
                .clone()
        };
        assert_eq!(level()["status"], "ok", "{}", level());
        install("/bin/false", &tendle.path("bin/criu"));
        assert_eq!(level()["status"], "warning");
        assert!(level()["hint"].as_str().unwrap().contains("install-criu"));
        assert_eq!(tendle.json("list")["instances"], serde_json::json!([]));
    });
}

#[test]
fn a_workspace_under_var_tmp_is_saved_and_woken() {
    let (tendle, workspace) = (Tendle::saving(), tempfile::tempdir_in("/var/tmp").unwrap());
    fs::write(workspace.path().join("file"), "original\n").unwrap();
    let puppet = tendle.puppet("a", &format!("--workspace {}", workspace.path().display()));
    puppet.ask("echo scratch >/var/tmp/other");
    tendle.ok("park a");
    tendle.ok("wake a");
    assert_eq!(puppet.ask("echo $(cat file /tmp/other)"), "original scratch");
}

#[test]
fn what_a_session_puts_in_the_way_of_a_mount_does_not_keep_it_from_starting() {
    each_user(|tendle| {
        fs::create_dir_all(tendle.path("src/project")).unwrap();
        fs::write(tendle.path("src/project/file"), "kept").unwrap();
        let puppet = tendle.puppet("a", "--workspace src/project");
        assert_eq!(puppet.ask("mv ~/src ~/old && ln -s /etc ~/src && echo done"), "done");
        tendle.ok("stop a");
        tendle.ok("cp a:file copy");
        tendle.ok("start a");
        assert_eq!(puppet.ask("cat file; readlink ~/src.moved-1"), "kept/etc");
    });
}

#[test]
fn a_program_that_speaks_for_its_init_is_stopped_all_the_same() {
    let tendle = Tendle::saving();
    let report = |json: &str| {
        format!(r"printf '\x{:02x}\0\0\0\0\0\0\0%s' '{json}' >/proc/100/fd/1", json.len())
    };
    let lies = [report(r#"["program","empty"]"#), report(r#"["program",{"started":{"Ok":1}}]"#)]
        .join("; ");
    let puppet = tendle.puppet("a", "");
    assert_eq!(puppet.ask(&format!("{lies} && echo written")), "written");
    let pid = tendle.pid("a");
    puppet.begin(&format!("trap '' TERM; while :; do {lies}; sleep 0.01; done"));
    tendle.ok("stop a --timeout 0.3");
    assert!(!is_alive(pid));
}
