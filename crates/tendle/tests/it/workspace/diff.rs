use serde_json::json;

use super::Project;

#[test]
fn it_shows_committed_and_uncommitted_work_as_a_patch_for_git() {
    let project = Project::new("echo 1 | tee a gone; echo '*.log' >.gitignore");
    project.run(r"echo 2 >a; git commit -qam second; rm gone; printf '\0' >binary; touch x.log");
    assert_eq!(
        project.ok("diff s --stat"),
        "modified  +1 -1   a\nadded     binary  binary\ndeleted   +0 -1   gone\n"
    );
    let report = project.tendle.json("diff s");
    assert_eq!(
        report["files"][0],
        json!({"path": "a", "status": "modified", "added": 1, "removed": 1})
    );
    assert_eq!(report["patch"], project.ok("diff s"));
    let status = project.sh("$tendle diff s | git apply; git status --short");
    assert_eq!(status, " M a\n D gone\n?? binary\n");
}

#[test]
fn looking_works_in_every_state_and_changes_none() {
    let project = Project::new(":");
    project.start("echo work >file");
    for (step, state) in [("show", "running"), ("pause", "paused"), ("park --files-only", "parked")]
    {
        project.ok(&format!("{step} s"));
        assert!(project.ok("diff s").ends_with("+work\n"), "{state}");
        project.ok(&format!("cp s:file ../{state}"));
        project.ok(&format!("apply s --branch {state}"));
        assert_eq!(project.sh(&format!("cat ../{state}; git show {state}:file")), "work\nwork\n");
        assert_eq!(project.tendle.show("s")["state"], state);
    }
    project.ok("apply s");
    assert_eq!(
        (project.sh("cat file").as_str(), &project.tendle.show("s")["state"]),
        ("work\n", &json!("parked"))
    );
}

#[test]
fn names_and_text_from_a_session_cannot_drive_the_terminal() {
    let project = Project::new(":");
    project.run(r#"printf '\033]0;title\007\302\233\n' >"$(printf 'a\033[2J\302\233\nb')""#);
    let said = project.sh(
        "$tendle diff s; $tendle diff s --stat; $tendle cp s:. ../out; cp ../out/a* .; echo mine | tee a*
        $tendle apply s 2>&1 || rm a*; $tendle apply s",
    );
    assert!(said.contains("conflicts in") && said.contains("added"), "{said}");
    assert!(said.chars().all(|c| c == '\n' || !c.is_control()), "{said:?}");
}

#[test]
fn links_made_inside_are_never_followed_on_the_host() {
    let project = Project::new("echo '*' >../rules; echo made-up-key >../key");
    let home = project.tendle.path("").display().to_string();
    project.run(&format!("ln -s {home}key key; ln -s {home} up; ln -s {home}rules .gitignore"));
    let patch = project.ok("diff s");
    assert!(
        !patch.contains("made-up-key") && patch.matches("new file mode 120000").count() == 3,
        "{patch}"
    );
    project.ok("apply s");
    let next = project
        .ok("run -- ls; grep -rl made-up-key . ~ || true; cat key up/key 2>/dev/null || true");
    assert_eq!(next, "key\nup\n");
}

#[test]
fn a_vast_sparse_file_is_refused_by_name() {
    let project = Project::new(":");
    project.run("truncate -s 3G vast");
    assert!(project.tendle.fails("diff s", 1, "workspace_too_large").contains("vast"));
}

#[test]
fn a_session_without_a_sandbox_has_no_copy() {
    let project = Project::new(":");
    project.ok("run --name s --isolation none -- true");
    for line in
        ["diff NAME", "apply NAME", "apply NAME --branch b", "cp NAME:a .", "cp project NAME:"]
    {
        project.tendle.fails(&line.replace("NAME", "s"), 5, "unsupported");
        project.tendle.fails(&line.replace("NAME", "other"), 3, "not_found");
    }
}
