//! The history that comes along, in each of git's layouts.

use tendle_workspace::Request;

use crate::support::{COMMIT, Project, Session};

const STATE: &str = "git fsck --no-dangling; git log --format='%H %D'; git status --short";

#[test]
fn the_copy_has_the_history_the_index_and_the_identity() {
    let project = Project::in_git("echo 1 >a; echo 1 >b");
    project.sh("git tag v1; git gc -q; echo 2 >a; git commit -qam two");
    project.sh("echo 3 >a; git add a; echo 3 >b; touch c; git config user.email work@example.com");
    let session = project.session();
    assert_eq!(session.sh(STATE), project.sh(STATE));
    let author = session.sh(&format!("{COMMIT}; git log -1 --format='%an %ae'"));
    assert_eq!(author, "Ada work@example.com\n");
}

#[test]
fn no_credential_and_no_hook_comes_along_from_any_repository() {
    let project = Project::in_git("touch a");
    project.sh("git init -q nested; git init -q node_modules/x; git init -q --bare mirror.git
        git config --global github.token made-up-token
        for git in .git nested/.git node_modules/x/.git mirror.git; do
            export GIT_DIR=$git
            git remote add origin https://me:made-up-token@example.com/a.git
            git config remote.origin.pushurl https://made-up-token@example.com/a.git
            git config branch.main.remote https://made-up-token@example.com/a.git
            git config url.https://made-up-token@example.com/.insteadOf gh:
            git config http.extraHeader 'Authorization: made-up-token'
            git config credential.helper '!echo made-up-token'
            mkdir -p $git/logs
            echo made-up-token | tee $git/hooks/pre-commit $git/FETCH_HEAD $git/logs/HEAD
        done");
    let session =
        Session::start(Request { include: vec!["mirror.git".into()], ..project.request() });
    assert!(!session.holds("made-up-token"));
    for folder in [".", "nested", "node_modules/x", "mirror.git"] {
        let url = session.sh(&format!("git -C {folder} remote get-url origin"));
        assert_eq!(url, "https://example.com/a.git\n");
    }
}

#[test]
fn every_layout_gives_a_repository_that_stands_alone() {
    for layout in [
        "git -C ../first worktree add -q ../project -b side",
        "git clone -q --shared ../first .",
        "git clone -q --depth 1 file://$HOME/first .",
        "git clone -q --separate-git-dir ../apart ../first .",
        "git clone -q ../first .; git update-index --index-version 4",
        "git clone -q ../first .; git update-index --split-index",
        "git clone -q ../first .; git sparse-checkout set --sparse-index other",
        "git clone -q ../first .; git checkout -q --detach HEAD^",
        "git init -q --object-format=sha256; cp -r ../first/.gitignore ../first/src .
         git add -f .; git commit -qm one",
    ] {
        let project = Project::new(
            "git init -q ../first; cd ../first; mkdir src; echo '*.log' >.gitignore
            for n in 1 2; do echo $n >src/kept.log; git add -f .; git commit -qm $n; done",
        );
        project.sh(layout);
        let (state, session) = (project.sh(STATE), project.session());
        project.sh("rm -rf ../first ../apart .git");
        assert_eq!(session.sh(STATE), state, "{layout}");
    }
}

#[test]
fn a_submodule_keeps_its_own_history_and_rules() {
    let project = Project::in_git(
        "git init -q ../lib; (cd ../lib; echo '*.o' >.gitignore; touch code; git add .; git commit -qm lib)
        git -c protocol.file.allow=always submodule add -q ../lib lib; touch lib/a.o",
    );
    let session = project.session();
    assert_eq!(session.files(), ".gitmodules lib/.gitignore lib/code");
    assert_eq!(session.sh("git status --short; git -C lib log --format=%s"), "lib\n");
    project.apply(&session.work("echo new >lib/code; touch lib/b.o")).unwrap();
    assert_eq!(project.sh("cd lib; git status --short --ignored"), " M code\n!! a.o\n");
}

#[test]
fn a_tracked_env_file_stays_out_without_looking_deleted() {
    let project = Project::in_git("echo KEY=1 >.env; touch a");
    let session = project.session();
    assert_eq!(session.sh("git fsck; git status --short; ls -A"), ".git\na\n");
    assert_eq!(session.sh(&format!("touch b; {COMMIT}; git ls-files")), ".env\na\nb\n");
}

#[test]
fn a_lookalike_of_a_bare_repository_leads_nowhere() {
    let project = Project::new(
        "mkdir -p ../keys whole/objects whole/refs part/objects; echo made-up-key >../keys/key
        for folder in whole part; do touch $folder/HEAD; ln -s $HOME/keys $folder/objects/aa; done",
    );
    let session = project.session();
    assert!(!session.holds("made-up-key"));
    assert_eq!(session.files(), "part/HEAD part/objects/aa");
    assert_eq!(session.gathered.left_out, ["whole/"]);
}
