use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use tendle_core::Digest;
use tendle_snapshot::Kind;

use crate::{fixture::*, picture::walk};

fn before_and_after(fixture: &Fixture) -> (Digest, Digest) {
    let (checkout, upper) = fixture.empty_checkout();
    let at = |path: &str| upper.join(path);
    for path in ["a.txt", "a/edited", "gone/x", "kind", "mode", "same/x", "touched/x"] {
        write(&at(path), path);
    }
    let before = fixture.save(&checkout).tree;
    fs::remove_dir_all(at("gone")).unwrap();
    fs::remove_file(at("kind")).unwrap();
    ["a.txt", "a/edited", "kind/inner"].iter().for_each(|path| write(&at(path), "new"));
    fs::create_dir(at("empty")).unwrap();
    symlink("a", at("link")).unwrap();
    fs::set_permissions(at("mode"), Permissions::from_mode(0o6755)).unwrap();
    File::open(at("touched/x")).unwrap().set_modified(UNIX_EPOCH).unwrap();
    (before, fixture.save(&checkout).tree)
}

#[test]
fn changes_come_in_path_order_and_leave_out_times_and_folders_not_entered() {
    let fixture = Fixture::new();
    let ((before, after), mut asked) = (before_and_after(&fixture), Vec::new());
    let mut enter = |path: &Path| {
        asked.push(path.to_owned());
        path != "gone"
    };
    let changes = fixture.store.changes(before, after, &mut enter).unwrap();
    let seen = changes.iter().map(|c| (c.path.to_str().unwrap(), c.old.is_some(), c.new.is_some()));
    let expected = [
        ("a/edited", true, true),
        ("a.txt", true, true),
        ("kind", true, false),
        ("kind/inner", false, true),
        ("link", false, true),
        ("mode", true, true),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
    assert_eq!(asked, ["a", "empty", "gone", "kind", "touched"].map(PathBuf::from));
}

#[test]
fn unpacked_changes_hold_only_what_is_new_and_nothing_setuid() {
    let fixture = Fixture::new();
    let ((before, after), target) = (before_and_after(&fixture), fixture.fresh_path());
    fixture.store.unpack_changes(before, after, &target).unwrap();
    let expected = ["", "a", "a/edited", "a.txt", "empty", "kind", "kind/inner", "link", "mode"];
    assert_eq!(walk(&target).into_keys().collect::<Vec<_>>(), expected.map(PathBuf::from));
    assert_eq!(target.join("mode").metadata().unwrap().mode() & 0o7777, 0o755);

    fixture.store.unpack_changes(before, after, &target).unwrap_err();
    assert!(target.join("mode").exists());
}

#[test]
fn find_follows_no_symlink_and_read_gives_its_target() {
    let fixture = Fixture::new();
    let (_, tree) = before_and_after(&fixture);
    let find = |path| fixture.store.find(tree, Path::new(path)).unwrap();
    assert_eq!(["link/edited", "a/../a.txt", "a.txt/x", "no"].map(find), [None; 4]);
    assert_eq!(find("").unwrap().kind, Kind::Directory);
    let mut target = Vec::new();
    fixture.store.read(&find("link").unwrap(), &mut target).unwrap();
    assert_eq!(target, b"a");
}

#[test]
fn read_fills_in_the_holes() {
    let fixture = Fixture::new();
    let bytes = [vec![0; 600_000], noise(1, 10), vec![0; 600_000]].concat();
    let tree = fixture.tree_of(&[("file", &bytes)]);
    let mut read = Vec::new();
    let item = fixture.store.find(tree, Path::new("file")).unwrap().unwrap();
    fixture.store.read(&item, &mut read).unwrap();
    assert!(read == bytes);
}
