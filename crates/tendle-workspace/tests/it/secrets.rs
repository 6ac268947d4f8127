//! A tracked `.env`, which stays out of the copy but is in its history.

use crate::support::{COMMIT, Project, paths};

fn project() -> Project {
    let project = Project::in_git("echo KEY=old >.env; echo 1 >a");
    project.sh(&format!("echo KEY=committed >.env; {COMMIT}; echo KEY=mine >.env"));
    project
}

#[test]
fn one_that_only_came_back_from_the_history_is_no_change() {
    for on_host in [":", "git gc -q", "git add .env"] {
        for script in
            ["git reset --hard", "git checkout .", "echo 3 >a; git stash", "git reset --hard HEAD~"]
        {
            let project = project();
            project.sh(on_host);
            let mut session = project.session();
            let set = session.work(&format!("{script}; echo 2 >a"));
            assert_eq!(paths(&set), ["a"], "{on_host}; {script}");
            project.apply(&set).unwrap();
            session.mark_applied(&set);
            assert!(session.work("rm -f .env").changes.is_empty(), "{on_host}; {script}");
            assert_eq!(project.sh("cat .env a"), "KEY=mine\n2\n");
        }
    }
}

#[test]
fn one_that_the_session_wrote_is_a_change() {
    let session = project().session();
    assert_eq!(paths(&session.work("git reset --hard; echo MORE=1 >>.env")), [".env"]);
    let commit = format!("git update-index --no-assume-unchanged .env; {COMMIT}");
    assert_eq!(paths(&session.work(&commit)), [".env"]);
    assert_eq!(paths(&session.work("git gc -q")), [".env"]);
}

#[test]
fn git_in_the_session_does_not_take_it_for_deleted() {
    for on_host in [
        "git add .env",
        ":",
        "git update-index --index-version 4",
        "git update-index --split-index",
    ] {
        let project = project();
        project.sh(on_host);
        let before = project.sh("cksum .git/index; ls .git");
        let said = project
            .session()
            .sh("git reset -q; echo 2 >a; git status --short; git commit -qam work; git ls-files");
        assert_eq!(said, " M a\n.env\na\n", "{on_host}");
        assert_eq!(project.sh("cksum .git/index; ls .git"), before, "{on_host}");
    }
}
