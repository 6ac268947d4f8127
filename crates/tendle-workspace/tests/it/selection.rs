//! Which folder becomes the workspace, and which of its files come along.

use std::time::{Duration, Instant};

use tendle_core::Code;
use tendle_workspace::{Request, gather};

use crate::support::{Project, Session};

fn including(project: &Project, paths: &[&str]) -> Request {
    Request { include: paths.iter().map(Into::into).collect(), ..project.request() }
}

#[test]
fn the_workspace_is_the_given_folder_or_the_work_tree_or_the_current_folder() {
    let project = Project::new("mkdir -p plain/deep repo/deep; git init -q repo");
    let root = |directory: &str, workspace: Option<&str>| {
        let (directory, workspace) = (project.root.join(directory), workspace.map(Into::into));
        gather(Request { directory, workspace, ..project.request() }).map(|found| found.root)
    };
    assert_eq!(root("repo/deep", None).unwrap(), project.root.join("repo"));
    assert_eq!(root("plain/deep", None).unwrap(), project.root.join("plain/deep"));
    assert_eq!(root("repo", Some("deep")).unwrap(), project.root.join("repo/deep"));
    assert_eq!(root("", Some("missing")).unwrap_err().code, Code::NotFound);
    assert_eq!(root("", Some("/")).unwrap_err().code, Code::Usage);
}

#[test]
fn the_home_and_the_root_directory_give_an_empty_workspace() {
    let project = Project::new("touch file; git init -q ..; echo '*' >../.gitignore");
    for directory in [project.home(), "/".into()] {
        let session = Session::start(Request { directory, ..project.request() });
        assert_eq!((session.gathered.is_copy, session.sh("ls -A").as_str()), (false, ""));
    }
    assert_eq!(project.session().files(), "file", "a folder in a home that is a repository");
}

#[test]
fn ignored_files_and_secrets_stay_out_but_dependencies_come_along() {
    let project = Project::in_git(
        "printf '%s\\n' '*.log' build node_modules .venv py311 vendor >.gitignore
        mkdir -p build app/node_modules/x .venv py311 vendor state
        touch a.log kept.log build/out app/node_modules/x/a.log .venv/python py311/pyvenv.cfg
        touch vendor/lib .env.example app/.env.local app/node_modules/.env state/vault
        git add -f kept.log; mkfifo pipe; ln -s /etc/passwd link",
    );
    project.sh("touch .env untracked");
    let session = project.session();
    assert_eq!(
        session.files(),
        ".env.example .gitignore .venv/python app/node_modules/x/a.log kept.log link \
         py311/pyvenv.cfg untracked vendor/lib"
    );
    assert_eq!(
        session.gathered.left_out,
        [".env", "app/.env.local", "app/node_modules/.env", "a.log", "build/"]
    );
    assert_eq!(session.sh("readlink link"), "/etc/passwd\n");
}

#[test]
fn ignore_rules_mean_what_they_mean_to_git() {
    let project = Project::new(
        r#"git init -q; mkdir -p ../.config/git sub/deep doc/a cache
        printf '\357\273\277*.o\r\n!keep.o\r\n/top\ndoc/**/*.pdf\ncache/\n!cache/x\n' >.gitignore
        printf '\\#hash\nblank  \n[a-c].tmp' >>.gitignore
        printf '!sub.o\n/deep\n' >sub/.gitignore; ln -s ../sub/.gitignore doc/.gitignore
        echo global >../.config/git/ignore; echo local >.git/info/exclude
        for folder in . sub sub/deep doc doc/a cache; do
            (cd $folder; touch a.o keep.o sub.o top x.pdf x '#hash' blank b.tmp d.tmp global local)
        done"#,
    );
    let shown = project.sh("git ls-files --others --exclude-standard | sort");
    assert_eq!(project.session().files(), shown.lines().collect::<Vec<_>>().join(" "));
}

#[test]
fn a_part_of_a_work_tree_obeys_the_rules_above_it_but_follows_no_link_to_them() {
    let project = Project::in_git(
        "mkdir -p a/b; touch a/b/code a/b/x.log; echo '*.log' >.gitignore
        echo made-up-key >../key; ln -s ../../key a/.gitignore",
    );
    let session = Session::start(Request { workspace: Some("a/b".into()), ..project.request() });
    assert_eq!(session.files(), "code");
    assert!(!session.holds("made-up-key"));
    assert!(session.work("touch y.log").changes.is_empty());
}

#[test]
fn include_adds_only_what_it_names() {
    let project = Project::new(
        "printf 'data\\nout\\n' >.gitignore; mkdir -p data/a out state
        touch .env data/a/wanted data/a/other out/x out/.env state/vault; ln -s .. up",
    );
    let session = Session::start(including(&project, &[".env", "data/a/wanted", "out"]));
    assert_eq!(session.files(), ".env .gitignore data/a/wanted out/x up");
    for (path, code) in [
        ("missing", Code::NotFound),
        ("../.gitconfig", Code::Usage),
        ("up/.gitconfig", Code::Usage),
        ("state/vault", Code::Usage),
    ] {
        assert_eq!(gather(including(&project, &[path])).err().unwrap().code, code, "{path}");
    }
}

#[test]
fn too_large_a_workspace_is_refused_unread_with_its_largest_parts() {
    let project = Project::new(
        "mkdir -p data/raw models src; echo ignored >.gitignore; echo x >src/a
        truncate -s 300G data/raw/a; truncate -s 20G models/b; truncate -s 1G c; truncate -s 1T ignored",
    );
    let started = Instant::now();
    let error = gather(project.request()).err().unwrap();
    assert!(started.elapsed() < Duration::from_secs(10));
    assert_eq!(error.code, Code::WorkspaceTooLarge);
    let named = "data/ (300.0 GiB), models/ (20.0 GiB), c (1.0 GiB)";
    assert!(error.message.ends_with(named), "{error}");
    assert!(error.hint.contains("--set workspace.max_size=512G"), "{error}");
}
