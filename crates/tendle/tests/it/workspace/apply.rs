use std::process::Stdio;

use serde_json::json;

use super::{CONTENTS, Project, stdout};
use crate::support::until;

#[test]
fn it_merges_with_newer_edits_and_next_brings_only_what_is_new() {
    let project = Project::new("seq 9 >text; touch gone");
    project.start("sed -i s/9/theirs/ text; rm gone; mkdir dir; echo 1 >dir/new");
    project.sh("sed -i s/1/ours/ text");
    assert_eq!(project.ok("apply s"), "added    dir/new\ndeleted  gone\nmerged   text\n");
    assert_eq!(project.sh("xargs <text"), "ours 2 3 4 5 6 7 8 theirs\n");
    assert_eq!(project.tendle.events("workspace.applied").len(), 1);

    project.tendle.kill_daemon();
    assert_eq!(project.ok("diff s"), "");
    project.sh("sed -i s/theirs/mine/ text");
    project.exec("echo 2 >dir/new");
    let files = &project.tendle.json("apply s")["files"];
    assert_eq!(files, &json!([{"path": "dir/new", "status": "modified", "merged": false}]));
    assert_eq!(project.sh("tail -n 1 text; cat dir/new; ls -A"), "mine\n2\n.git\ndir\ntext\n");
}

#[test]
fn one_conflict_stops_all_of_it_until_the_sides_agree() {
    let project = Project::new("echo 1 | tee a b c");
    project.run("echo theirs | tee a b c");
    project.sh("echo ours >b");
    let before = project.sh(CONTENTS);
    let said = project.tendle.fails("apply s", 1, "apply_conflict");
    assert!(said.contains("conflicts in b (") && said.contains("--branch"), "{said}");
    assert_eq!(project.sh(CONTENTS), before);
    project.sh("git checkout -q b; $tendle apply s");
    assert_eq!(project.sh("cat a b c"), "theirs\n".repeat(3));
}

#[test]
fn nothing_is_planted_in_git_or_written_outside_the_tree() {
    let project = Project::new("mkdir ../outside dir; touch dir/a; ln -s ../outside out");
    let look = || project.sh(&format!("cd .git; {CONTENTS}; ls -A ../../outside"));
    let before = look();
    project.start(
        "echo evil >.git/hooks/post-checkout; git config core.fsmonitor evil
        mkdir .GIT sub; touch .GIT/config; echo 'gitdir: ..' >sub/.git
        rm out; mkdir out; touch out/planted; rm -r dir; ln -s .git dir; install -m 4755 /dev/null tool",
    );
    project.ok("apply s");
    assert_eq!(
        project.sh("ls -A . out; find . -perm /6000"),
        ".:\n.git\ndir\nout\ntool\n\nout:\nplanted\n"
    );

    project.sh("rm -r out; ln -s ../outside out");
    project.exec("touch out/second");
    assert!(
        project.tendle.fails("apply s", 1, "apply_conflict").contains("a symlink is on the way")
    );
    assert_eq!(look(), before);
}

#[test]
fn an_apply_that_is_killed_midway_is_taken_back_by_the_next() {
    let project = Project::new("seq 2000 | xargs touch; touch last");
    project.start("for n in $(seq 2000) last; do echo new >$n; done");
    let (first, journal) = (project.root.join("1"), project.root.join(".tendle-apply/journal"));
    // One that is too quick for the kill is undone by hand, and tried again.
    until(|| {
        let inode = || std::os::unix::fs::MetadataExt::ino(&first.metadata().unwrap());
        let (before, mut apply) = (inode(), project.command("apply s"));
        let mut apply = apply.stdout(Stdio::null()).spawn().unwrap();
        while inode() == before && apply.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        apply.kill().unwrap();
        apply.wait().unwrap();
        if !journal.exists() {
            project.ok("apply s");
            project.exec("truncate -s 0 *");
            project.ok("apply s");
            project.exec("for name in *; do echo new >$name; done");
        }
        journal.exists()
    });
    assert_eq!(project.sh("cat 1; echo mine >last"), "new\n");
    project.tendle.fails("apply s", 1, "apply_conflict");
    assert_eq!(project.sh("git status --short --ignored"), " M last\n");
    project.sh("git checkout -q last; $tendle apply s");
    assert_eq!(project.sh("cat * | uniq -c | xargs"), "2001 new\n");
}

#[test]
fn applies_at_the_same_time_take_turns() {
    let project = Project::new("seq 9 >text");
    project.run("sed -i s/1/one/ text");
    project.ok("run --name t -- sed -i s/9/nine/ text");
    let applies =
        ["s", "t", "s", "t"].map(|name| project.command(&format!("apply {name}")).spawn().unwrap());
    for apply in applies {
        stdout(apply.wait_with_output().unwrap());
    }
    assert_eq!(project.sh("xargs <text"), "one 2 3 4 5 6 7 8 nine\n");
}

#[test]
fn a_branch_holds_the_work_and_the_files_stay_as_they_are() {
    let project = Project::new("echo 1 >a");
    let planted = project.tendle.path("planted");
    project.run(&format!(
        "echo 2 >a; git commit -qam second; touch b .env
        git config core.fsmonitor 'touch {0}'; git config filter.x.clean 'touch {0}; cat'
        echo 'b filter=x' >.git/info/attributes",
        planted.display()
    ));
    project.sh("echo mine >a");
    let made = project.tendle.json("apply s --branch fix");
    assert_eq!(made["commit"], project.sh("git rev-parse fix").trim());
    assert_eq!(
        project.sh("git log --format=%s fix; git ls-tree --name-only fix; git status -sb; cat a"),
        "Uncommitted work of session s\nsecond\nfirst\na\nb\n## main\n M a\nmine\n"
    );
    assert!(!planted.exists());
    project.tendle.fails("apply s --branch fix", 2, "duplicate_name");
}

#[test]
fn a_session_that_has_lost_its_repository_gives_no_branch() {
    let project = Project::new(":");
    project.run("rm -r .git; touch a");
    let said = project.tendle.fails("apply s --branch fix", 1, "io_error");
    assert!(said.contains("not a git repository") && said.contains("without --branch"), "{said}");
}

#[test]
fn the_hint_of_a_conflict_leads_to_a_merge() {
    let project = Project::new("echo 1 >a");
    project.run("echo theirs | tee a b");
    project.sh("echo ours | tee a b; git branch s");
    let said = project.tendle.fails("apply s", 1, "apply_conflict");
    let (advice, command) = said.split_once("then run `").unwrap();
    assert!(advice.contains("commit your own edits and new files"), "{said}");
    let command = command.split('`').next().unwrap();
    project.sh(&format!("git add -A; git commit -qm mine; ${command} || true"));
    assert_eq!(project.sh("git status --short"), "UU a\nAA b\n");
}

#[test]
fn a_branch_says_which_work_in_submodules_it_lacks() {
    let project = Project::new(
        "for name in moved dirty idle; do
            git init -q $name; echo 1 >$name/a; git -C $name add a; git -C $name commit -qm first
        done",
    );
    project.run("echo 2 | tee moved/a dirty/a; git -C moved commit -qam second");
    let said = project.sh("$tendle apply s --branch one 2>&1");
    assert!(said.contains("submodule moved at a commit that was not brought"), "{said}");
    assert!(said.contains("uncommitted work in dirty") && !said.contains("idle"), "{said}");
    let made = project.tendle.json("apply s --branch two");
    assert_eq!(made["dangling_submodules"], json!(["moved"]));
}

/// `script` runs in the folder `sub`, and makes `file`.
fn work_comes_back(script: &str, file: &str) {
    let project = Project::new("mkdir sub; touch sub/a");
    let mut run = project.command(&format!("run --name s -- touch ../top; {script}"));
    stdout(run.current_dir(project.root.join("sub")).output().unwrap());
    assert!(project.ok("diff s --stat").contains(file));
    project.sh(&format!("$tendle cp s:{file} ../out; $tendle apply s --branch fix"));
    project.sh(&format!("git show fix:top fix:{file}; $tendle cp ../out s:in"));
}

#[test]
fn work_comes_back_from_outside_the_folder_that_the_program_started_in() {
    work_comes_back("touch new", "sub/new");
}

#[test]
fn work_comes_back_after_the_folder_that_the_program_started_in_was_renamed() {
    work_comes_back("touch new; mv ../sub ../to", "to/new");
}
