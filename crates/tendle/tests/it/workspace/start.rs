use super::{CONTENTS, Project, stdout};
use crate::support::text;

#[test]
fn the_workspace_is_a_copy_of_the_given_folder_or_the_work_tree_or_the_current_folder() {
    let project = Project::new("mkdir sub ../plain; touch top sub/inner ../plain/loose");
    let seen = |from: &str, flags: &str| {
        let mut run = project.command(&format!("run {flags} -- cd /workspace; pwd -P; ls -A"));
        let seen = stdout(run.current_dir(project.tendle.path(from)).output().unwrap());
        seen.replace(project.tendle.path("").to_str().unwrap(), "~/")
    };
    assert_eq!(seen("project/sub", ""), "~/project\n.git\nsub\ntop\n");
    assert_eq!(seen("plain", ""), "~/plain\nloose\n");
    assert_eq!(seen("project", "--workspace ../plain"), "~/plain\nloose\n");
    project.tendle.fails("run --workspace missing -- true", 3, "not_found");
}

#[test]
fn in_the_home_or_the_root_directory_it_is_empty_and_has_no_original() {
    let project = Project::new("touch file");
    for (name, from) in [("home", project.tendle.path("")), ("root", "/".into())] {
        let mut run = project.command(&format!("run --name {name} -- ls; touch made"));
        assert_eq!(stdout(run.current_dir(&from).output().unwrap()), "", "{name}");
        assert!(
            project.tendle.fails(&format!("apply {name}"), 5, "unsupported").contains("tendle cp")
        );
        assert!(!from.join("made").exists());
    }
}

#[test]
fn it_has_the_history_and_the_identity_but_no_credentials_or_hooks() {
    let project = Project::new("touch a");
    project.sh("git remote add origin https://me:made-up-token@example.com/a.git
        git config --global credential.helper '!echo made-up-token'
        echo 'exit 1 # made-up-token' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    let seen = project.run(
        "git commit -q --allow-empty -m second; git log --format='%s %ae'; git remote get-url origin
        grep -rl made-up-token . ~ || true",
    );
    assert_eq!(seen, "second ada@example.com\nfirst ada@example.com\nhttps://example.com/a.git\n");
}

#[test]
fn run_says_what_it_left_out_and_include_adds_it() {
    let project = Project::new(
        r#"printf '%s\n' .venv node_modules '*.log' >.gitignore; mkdir .venv node_modules
        touch .venv/python node_modules/x a.log "$(printf 'b\033]0;title\007.log')""#,
    );
    project.sh("touch .env");
    let list = "-- find . -name .git -prune -o -type f -print | sort | xargs";
    let output = project.command(&format!("run {list}")).output().unwrap();
    let said = text(&output.stderr);
    assert!([".env", "a.log", "--include"].iter().all(|word| said.contains(word)), "{said}");
    assert!(!said.contains(['\x1b', '\x07']), "{said:?}");
    assert_eq!(stdout(output), "./.gitignore ./.venv/python ./node_modules/x\n");
    assert_eq!(
        project.ok(&format!("run --include .env --include a.log {list}")),
        "./.env ./.gitignore ./.venv/python ./a.log ./node_modules/x\n"
    );
}

#[test]
fn the_original_and_the_copy_do_not_see_each_others_edits() {
    let project = Project::new("echo 1 | tee a b");
    let before = project.sh(CONTENTS);
    project.start("echo 2 >>a; git commit -qam second; git gc -q; touch new");
    project.ok("diff s");
    assert_eq!(project.sh(CONTENTS), before);
    project.sh("echo mine >>b");
    assert_eq!(project.exec("cat b"), "1\n");
}

#[test]
fn too_large_a_workspace_is_refused_with_its_largest_folders() {
    let project = Project::new("mkdir data models");
    project.sh("truncate -s 900G data/a; truncate -s 3G models/b");
    let said = project.tendle.fails("run --workspace project -- true", 1, "workspace_too_large");
    assert!(
        said.contains("limit is 2.0 GiB") && said.contains("data/ (900.0 GiB), models/"),
        "{said}"
    );
    project.sh("rm data/a");
    let size = project.ok("run --set workspace.max_size=4G -- stat -c %s models/b");
    assert_eq!(size.trim(), (3_u64 << 30).to_string());
}
