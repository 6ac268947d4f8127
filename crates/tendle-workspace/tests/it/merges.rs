//! `apply` with edits on both sides.

use tendle_core::Code;
use tendle_workspace::Original;

use crate::support::{CONTENTS, Project, name, paths};

const FILES: &str = r"mkdir -p dir/deep; seq 9 >text; printf 'a\0b' >binary; touch dir/deep/file
    ln -s text link; printf 'a\r\nb\r\nc\r\nd' >crlf; echo x >tool";

#[test]
fn an_untouched_original_becomes_what_the_session_has() {
    for work in [
        r"echo 10 >>text; printf '\0' >>binary; printf '\r\n' >>crlf; chmod +x tool",
        "rm -r dir; rm text; mkdir -p new/deep; : >new/deep/empty",
        "rm -r dir; echo file >dir; rm text; mkdir text; touch text/inside",
        "rm link tool; echo file >link; ln -s /etc tool; rm -r dir; ln -s .. dir",
        r#"touch -- -rf 'sp ace' "$(printf 'new\nline')" "$(printf 'latin\351')" 日本 'a\b' .gitx"#,
        "seq 400000 >large; for n in $(seq 300); do echo $n >dir/$n; done",
    ] {
        let project = Project::in_git(FILES);
        let session = project.session();
        project.apply(&session.work(work)).unwrap();
        assert_eq!(project.contents(), session.sh(CONTENTS), "{work}");
    }
}

#[test]
fn newer_edits_and_private_modes_are_kept() {
    let project = Project::new(FILES);
    let work =
        "sed -i s/9/theirs/ text; sed -i s/d/D/ crlf; chmod +x tool; echo same >both; rm link";
    let set = project.session().work(work);
    project.sh("sed -i s/1/ours/ text; chmod 600 text; sed -i s/a/A/ crlf; echo y >tool
        echo same >both; rm link; echo mine >binary");
    let outcomes = project.apply(&set).unwrap();
    assert_eq!(outcomes.iter().map(|outcome| outcome.is_merged).collect::<Vec<_>>(), [true; 3]);
    assert_eq!(
        project.sh("test -x tool; stat -c %a text; cat tool binary crlf; xargs <text"),
        "600\ny\nmine\nA\r\nb\r\nc\r\nDours 2 3 4 5 6 7 8 theirs\n"
    );
}

#[test]
fn any_conflict_is_named_and_leaves_everything_as_it_was() {
    for (ours, theirs, named) in [
        ("sed -i s/5/a/ text", "sed -i s/5/b/ text", "text (you and the session changed the same"),
        ("echo a >>binary", "echo b >>binary", "binary (it is binary"),
        ("rm text", "echo b >>text", "text (you deleted it"),
        ("echo a >>text", "rm text", "text (you changed it"),
        ("echo a >.env", "echo b >.env", ".env (you have a different file"),
        ("ln -sf a link", "ln -sf b link", "link (you and the session both"),
        ("touch new", "mkdir new; touch new/a", "new/a (you have a file"),
        ("touch dir/mine", "rm -r dir; touch dir", "dir (you have a folder"),
        ("rm text; mkfifo text", "echo b >text", "text (yours is not an ordinary"),
        ("mv dir ..; ln -s ../dir dir", "touch dir/new", "dir/new (a symlink"),
        ("mv dir ..; ln -s ../dir dir", "rm dir/deep/file", "dir/deep/file (a symlink"),
    ] {
        let project = Project::new(FILES);
        let set = project.session().work(&format!("touch a z; {theirs}"));
        let everything = || project.sh(&format!("cd ..; {CONTENTS}"));
        project.sh(ours);
        let before = everything();
        let error = project.apply(&set).err().unwrap();
        assert!(error.code == Code::Conflict && error.message.contains(named), "{error}");
        assert_eq!(everything(), before, "{named}");
    }
}

#[test]
fn nothing_that_git_would_run_or_obey_is_planted() {
    for (setup, work) in [
        ("git config core.hooksPath hooks", "mkdir hooks; touch hooks/pre-commit"),
        ("git config core.hooksPath a/hooks", "ln -s dir a"),
        ("ln -s ../../tool .git/hooks/pre-commit", "echo evil >tool"),
        ("git config include.path ../included", "touch included"),
        (":", "mkdir -p x/objects x/refs; touch x/HEAD x/config x/objects/a x/refs/a"),
        (":", "mkdir x; touch x/HEAD; echo ../.git >x/commondir"),
    ] {
        let project = Project::in_git(FILES);
        project.sh(setup);
        let error = project.apply(&project.session().work(work)).err().unwrap();
        assert!(error.code == Code::Conflict && error.message.contains("git"), "{work}: {error}");
    }
}

#[test]
fn only_work_counts_as_a_change() {
    let project = Project::in_git(
        "echo '*.log' >.gitignore; touch a kept.log package.json; git add -f kept.log",
    );
    let set = project.session().work(
        "echo 1 >kept.log; touch a new.log ../home/x ../tmp/x .git/hooks/x; chmod 600 a; mkfifo pipe
        mkdir -p empty node_modules env .GIT; touch node_modules/x env/pyvenv.cfg .GIT/config
        git init -q nested; touch nested/code",
    );
    assert_eq!(paths(&set), ["kept.log", "nested/code"]);
}

#[test]
fn a_second_apply_brings_only_what_is_new_or_no_longer_ignored() {
    for (hide, reveal) in [
        ("echo out >dir/.gitignore", ": >dir/.gitignore"),
        ("echo out >.git/info/exclude", "git add -f dir/out"),
        ("echo dir >../home/.config/git/ignore", "rm ../home/.config/git/ignore"),
    ] {
        let project = Project::in_git("echo 1 >a");
        let mut session = project.session();
        let first = session.work(&format!("echo 2 >a; mkdir dir; echo late >dir/out; {hide}"));
        project.apply(&first).unwrap();
        session.mark_applied(&first);
        project.sh("test ! -e dir/out; echo mine >a");
        assert!(session.work(":").changes.is_empty());
        project.apply(&session.work(reveal)).unwrap();
        assert_eq!(project.sh("cat a dir/out"), "mine\nlate\n", "{reveal}");
    }
}

#[test]
fn an_apply_that_was_not_finished_leaves_its_receipt_and_nothing_for_git_to_see() {
    let project = Project::in_git("echo 1 >a");
    let set = project.session().work("echo 2 >a");
    let lock = || Original::lock(&project.root, &name()).unwrap();
    lock().apply(&set, None, "/state".as_ref()).unwrap();
    assert_eq!(lock().recover().unwrap().unwrap().span.to, set.header.span.to);
    assert_eq!(project.sh("git status --short"), " M a\n");
    assert_eq!(project.session().files(), "a");
}

#[test]
fn an_apply_that_died_before_its_receipt_is_taken_back_but_for_later_edits() {
    let project = Project::new(FILES);
    let before = project.contents();
    let set =
        project.session().work("rm -r dir link; echo a | tee dir text tool; mkdir n; touch n/a");
    let lock = || Original::lock(&project.root, &name()).unwrap();
    lock().apply(&set, None, "/state".as_ref()).unwrap();
    project.sh("mv .tendle-apply/receipt .tendle-apply/journal; echo mine >>tool");
    assert!(lock().recover().unwrap().is_none());
    assert_eq!(project.sh("cat tool; echo x >tool"), "a\nmine\n");
    assert_eq!(project.contents(), before);
}

#[test]
fn an_original_that_is_gone_or_has_become_a_link_is_refused() {
    let project = Project::new(":");
    let set = project.session().work("touch a");
    let moved = project.home().join("moved");
    std::fs::rename(&project.root, &moved).unwrap();
    assert_eq!(project.apply(&set).err().unwrap().code, Code::NotFound);
    std::os::unix::fs::symlink(&moved, &project.root).unwrap();
    assert_eq!(project.apply(&set).err().unwrap().code, Code::Conflict);
}

#[test]
fn folders_nested_past_all_reason_are_refused_by_name() {
    let session = Project::new(":").session();
    session.sh("mkdir -p $(yes d/ | head -n 300 | tr -d '\\n')");
    let error = session.changes().err().unwrap();
    assert!(error.code == Code::WorkspaceTooLarge && error.message.contains("d/d/d"), "{error}");
}
