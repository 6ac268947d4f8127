//! Commands beside a session's program.

use std::fs;

use crate::support::*;

#[test]
fn exec_passes_input_output_and_the_exit_code() {
    let tendle = Tendle::saving();
    for (name, isolation) in [("boxed", "sandbox"), ("plain", "none")] {
        tendle
            .puppet(name, &format!("--isolation {isolation} --env GIVEN=yes"))
            .ask("echo made >file");
        let output = tendle.output(&format!("exec {name} -- cat file; echo $GIVEN >&2; exit 9"));
        assert_eq!(
            (text(&output.stdout), text(&output.stderr), output.status.code()),
            ("made\n".into(), "yes\n".into(), Some(9))
        );
        let bytes: Vec<u8> = (0..5_000_000_u32).map(|number| (number % 251) as u8).collect();
        assert!(tendle.with_input(&format!("exec {name} -- cat"), &bytes).stdout == bytes);
        tendle.fails(&format!("exec {name} --\tno-such-command"), 3, "command_not_found");
        assert!(!tendle.ok(&format!("logs {name}")).contains("yes"));
    }
    tendle.fails("save plain", 5, "unsupported");
}

#[test]
fn exec_never_wakes_a_session_and_works_on_the_files_of_a_stopped_one() {
    each_user(|tendle| {
        let puppet = tendle.puppet("a", "");
        let waiting = tendle.command("exec a -- touch begun; sleep 600").spawn().unwrap();
        until(|| puppet.ask("ls") == "begun");
        tendle.ok("park a");
        assert!(text(&waiting.wait_with_output().unwrap().stderr).contains("cut off"));
        assert!(tendle.fails("exec a -- true", 4, "wrong_state").contains("tendle wake a"));
        assert_eq!(tendle.state("a"), "parked");

        tendle.ok("wake a");
        until(|| puppet.ask("grep -l '^sleep.60[0]' /proc/*/cmdline").is_empty());

        tendle.ok("stop a");
        assert_eq!(tendle.ok("exec a -- mv begun renamed; ls"), "renamed\n");
        assert_eq!(tendle.state("a"), "stopped");
        tendle.ok("start a");
        assert_eq!(puppet.ask("ls"), "renamed");
    });
}

#[test]
fn work_can_be_got_out_when_the_start_folder_or_a_mount_is_gone() {
    let tendle = Tendle::saving();
    ["project/sub", "project/build", "mounted"]
        .iter()
        .for_each(|path| fs::create_dir_all(tendle.path(path)).unwrap());
    fs::write(tendle.path("project/.gitignore"), "build").unwrap();
    let run = |folder| {
        let flags =
            "--name a --workspace .. --mount ../../mounted -- echo work >file; mv ../sub ../lib";
        tendle.command(&format!("run {flags}")).current_dir(tendle.path(folder)).output().unwrap()
    };
    assert!(text(&run("project/build").stderr).contains("--include ."));
    assert!(run("project/sub").status.success());
    assert_eq!(tendle.ok("exec a -- cat lib/file"), "work\n");
    assert!(tendle.fails("start a", 1, "start_failed").contains("process.directory"));
    fs::remove_dir(tendle.path("mounted")).unwrap();
    assert!(tendle.fails("start a", 1, "start_failed").contains("no longer exists"));
    tendle.ok("cp a:lib/file copy");
    assert_eq!(tendle.read("copy"), "work\n");
}
