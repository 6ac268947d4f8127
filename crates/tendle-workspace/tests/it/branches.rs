//! `apply --branch`, with its command run on the host.

use std::{fs::File, io::Write, process::Stdio};

use tendle_core::{Code, Result};
use tendle_workspace::Branch;

use crate::support::{COMMIT, CONTENTS, Project, Session, name, paths, shell};

/// `command` stands in for the branch's own.
fn bring(project: &Project, session: &Session, command: Option<&str>) -> Result<String> {
    let branch = Branch::prepare(&project.root, "fix", &name())?;
    let own = branch.command(session.folder("workspace").to_str().unwrap());
    let command = command.map_or(own, |script| {
        ["sh", "-ec", &format!("cd ../workspace; {script}")].map(Into::into).into()
    });
    let output: File = tempfile::tempfile().unwrap();
    let mut child = shell(&session.folder("tmp"), &session.folder("home"), &command[0]);
    child.args(&command[1..]).stdin(Stdio::piped()).stdout(output.try_clone().unwrap());
    let mut child = child.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(&branch.input().unwrap());
    assert!(child.wait().unwrap().success());
    branch.create(output)
}

#[test]
fn commits_and_uncommitted_work_arrive_and_neither_side_changes() {
    let project = Project::in_git(
        "touch package.json; echo 1 >a; echo '*.log' >.gitignore; echo KEY=1 >.env",
    );
    let session = project.session();
    session.sh(&format!("echo 2 >a; {COMMIT}; mkdir node_modules"));
    session.sh(
        "touch b x.log .env.local .env.example node_modules/x; git init -q unborn; touch unborn/c",
    );
    project.sh(&format!("touch mine; {COMMIT}; echo dirty >a"));
    project.sh("echo 'touch ran' >.git/hooks/reference-transaction; chmod +x .git/hooks/*");
    let look = format!("{CONTENTS}; cksum .git/index; git rev-parse HEAD");
    let before = (project.sh(&look), session.sh(&look));
    let tip = bring(&project, &session, None).unwrap();
    assert_eq!((project.sh(&look), session.sh(&look)), before);
    assert_eq!(project.sh("git fsck; git rev-parse fix").trim(), tip);
    assert_eq!(
        project.sh("git log --format=%s main..fix; git diff --name-status main...fix"),
        "Uncommitted work of session s\nwork\nA\t.env.example\nM\ta\nA\tb\n"
    );
}

#[test]
fn a_folder_is_dropped_for_what_filled_it_and_never_for_its_name() {
    let project = Project::in_git("mkdir web; touch web/package.json");
    let session = project.session();
    let set = session.work(
        "for folder in app/venv app/.venv vendor docs/node_modules web/node_modules 'py[3]'; do
            mkdir -p $folder; touch $folder/x.py
        done; touch 'py[3]/pyvenv.cfg'",
    );
    let work = ["app/.venv/x.py", "app/venv/x.py", "docs/node_modules/x.py", "vendor/x.py"];
    assert_eq!(paths(&set), work);
    bring(&project, &session, None).unwrap();
    assert_eq!(project.sh("git diff --name-only main fix"), work.join("\n") + "\n");
}

#[test]
fn a_secret_that_stayed_out_is_not_deleted() {
    for script in [":", "git read-tree --empty; git read-tree HEAD"] {
        let project =
            Project::in_git("mkdir app; echo KEY=1 | tee .env app/.env.local .env.example");
        project.sh("echo KEY=2 >.env");
        let session = project.session();
        session.sh(&format!("rm .env.example; {script}"));
        bring(&project, &session, None).unwrap();
        assert_eq!(project.sh("git diff --name-status main fix"), "D\t.env.example\n", "{script}");
    }
}

#[test]
fn a_repository_without_commits_and_a_session_without_work_give_a_branch_too() {
    let unborn = Project::new("git init -q; touch a");
    bring(&unborn, &unborn.session(), None).unwrap();
    assert_eq!(unborn.sh("git ls-tree --name-only fix"), "a\n");
    let idle = Project::in_git("touch a");
    assert_eq!(bring(&idle, &idle.session(), None).unwrap(), idle.sh("git rev-parse HEAD").trim());
}

#[test]
fn a_name_that_is_taken_or_invalid_and_a_folder_without_git_are_refused() {
    let code = |project: &Project, branch| {
        Branch::prepare(&project.root, branch, &name()).err().unwrap().code
    };
    let project = Project::in_git("touch a");
    assert_eq!(code(&project, "main"), Code::DuplicateName);
    for branch in ["", "-f", "HEAD", "a b", "../../config", "@{-1}"] {
        assert_eq!(code(&project, branch), Code::InvalidName, "{branch}");
    }
    assert_eq!(code(&Project::new(":"), "fix"), Code::Unsupported);
}

#[test]
fn hostile_or_broken_commits_leave_nothing_in_the_repository() {
    let with_folder = |folder: &str| {
        format!(
            "tree=$(printf '040000 tree %s\\t{folder}\\n' $(git write-tree) | git mktree)
            tip=$(git commit-tree -m x $tree); echo $tip; echo $tip | git pack-objects -q --revs --stdout"
        )
    };
    let broken =
        ["echo main", "printf '%040d\\n' 1", "git rev-parse HEAD; seq 99", "git write-tree"];
    let project = Project::in_git("touch config");
    let (session, before) = (project.session(), project.sh("find .git -type f | sort"));
    for script in
        [".git", ".GIT", "git~1", ".."].map(with_folder).into_iter().chain(broken.map(Into::into))
    {
        assert!(bring(&project, &session, Some(&script)).is_err(), "{script}");
        assert_eq!(project.sh("find .git -type f | sort"), before, "{script}");
    }
}
