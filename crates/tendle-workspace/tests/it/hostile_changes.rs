use std::{fs, io::Write, os::unix::fs::PermissionsExt, path::Path};

use serde_json::{Value, json};
use tendle_core::{Code, Result};
use tendle_workspace::{ChangeSet, Original};

fn added(path: &str, is_link: bool, mode: u32) -> Value {
    json!({"path": path, "old": null, "new": {"is_link": is_link, "mode": mode, "size": 2}})
}

/// Each new file holds `..`.
fn apply(root: &Path, files: &[Value]) -> Result<()> {
    let span = json!({"from": "0".repeat(64), "to": "1".repeat(64)});
    let id = tendle_core::Id(1);
    let header = json!({
        "schema_version": 1, "id": id, "instance": "s", "workspace": root,
        "span": span, "files": files,
    });
    let mut spool = tempfile::tempfile().unwrap();
    write!(spool, "{header}\n{}", "..".repeat(files.len())).unwrap();
    let set = ChangeSet::read(spool)?;
    let original = Original::lock(root, &set.header.instance)?;
    original.apply(&set, None, &root.join("state"))?;
    original.finish()
}

fn scratch() -> (tempfile::TempDir, std::path::PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap().join("project");
    fs::create_dir(&root).unwrap();
    (scratch, root)
}

#[test]
fn a_path_that_leaves_the_tree_or_enters_git_spoils_the_whole_list() {
    let (scratch, root) = scratch();
    let outside = scratch.path().join("out").display().to_string();
    for path in [
        &outside,
        "../out",
        "a/../../out",
        "",
        "a//b",
        ".git/config",
        "a/.GIT",
        ".tendle-apply/journal",
        "ok",
    ] {
        let error =
            apply(&root, &[added("ok", false, 0o644), added(path, false, 0o644)]).unwrap_err();
        assert_eq!(error.code, Code::Damaged, "{path}");
    }
    let through_link = [added("up", true, 0o777), added("up/out", false, 0o644)];
    assert_eq!(apply(&root, &through_link).unwrap_err().code, Code::Damaged);
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1);
    assert_eq!(fs::read_dir(&root).unwrap().count(), 0);
}

#[test]
fn contents_of_the_wrong_length_are_refused() {
    let (_scratch, root) = scratch();
    let mut file = added("a", false, 0o644);
    file["new"]["size"] = u64::MAX.into();
    assert_eq!(apply(&root, &[file]).unwrap_err().code, Code::Damaged);
}

#[test]
fn the_state_directory_and_git_directories_are_no_destination() {
    let (_scratch, root) = scratch();
    assert_eq!(
        apply(&root, &[added("state/secrets.toml", false, 0o600)]).unwrap_err().code,
        Code::Conflict
    );
    let hooks = root.join(".git/hooks");
    fs::create_dir_all(&hooks).unwrap();
    assert_eq!(
        apply(&hooks, &[added("pre-commit", false, 0o755)]).unwrap_err().code,
        Code::Conflict
    );
}

#[test]
fn no_file_arrives_setuid() {
    let (_scratch, root) = scratch();
    apply(&root, &[added("tool", false, 0o7755)]).unwrap();
    assert_eq!(fs::metadata(root.join("tool")).unwrap().permissions().mode() & 0o7100, 0o100);
}

#[test]
fn a_failure_midway_takes_back_what_was_done() {
    let (_scratch, root) = scratch();
    let too_long = format!("new/{}", "n".repeat(300));
    let error = apply(&root, &[added("a/first", false, 0o644), added(&too_long, false, 0o644)])
        .unwrap_err();
    assert!(error.message.starts_with("cannot change new/"), "{error}");
    assert_eq!(fs::read_dir(&root).unwrap().count(), 0);
}
