//! The kernel is the judge of what an upper layer means.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    ptr,
};

use rustix::{
    fs::{XattrFlags, setxattr},
    mm::{MapFlags, ProtFlags, mmap, munmap},
};

use crate::{
    fixture::*,
    picture::{assert_same, picture, walk},
    random,
};

/// Root's kind of overlay if we are root, and an ordinary user's otherwise.
fn our_own_kind() -> Fixture {
    Fixture::owned_by(is_root().then_some((NOBODY, NOBODY)))
}

fn edits_survive_saves_and_forks(fixture: Fixture) {
    for (seed, first) in [(0, fixture.large_tree("")), (1, fixture.thin_tree().0)] {
        let (rng, mut tree) = (&mut fastrand::Rng::with_seed(seed), first);
        let mut expected = fixture.picture(first);
        for round in 0..3 {
            let checkout = fixture.check_out(tree, None);
            let mounted = fixture.mount(&checkout);
            assert_same(&expected, &picture(&mounted.path), ("fork", seed, round));
            assert_eq!(fixture.save(&checkout).tree, tree);
            random::edit(&mounted.path, rng, 80);
            (expected, tree) = (picture(&mounted.path), fixture.save(&checkout).tree);
        }
        assert_same(&expected, &fixture.picture(tree), ("unpack", seed));
    }
}

#[test]
fn a_tree_is_what_the_overlay_shows() {
    edits_survive_saves_and_forks(our_own_kind());
}

#[test]
fn a_tree_is_what_an_ordinary_users_overlay_shows() {
    as_ordinary_user(|| edits_survive_saves_and_forks(Fixture::new()));
}

#[test]
fn a_folder_of_the_base_can_be_renamed_only_under_root_and_is_saved_where_it_is() {
    let fixture = our_own_kind();
    let checkout = fixture.check_out(fixture.large_tree(""), None);
    let mounted = fixture.mount(&checkout);
    let at = |path| mounted.path.join("workspace").join(path);
    fs::remove_dir_all(at("d4")).unwrap();
    fs::create_dir(at("d4")).unwrap();
    for (from, to) in [("d0", "near"), ("d1/e0", "d4/far"), ("d2", "d0"), ("d3/e1", "d3/e9")] {
        assert_eq!(fs::rename(at(from), at(to)).is_ok(), is_root());
    }
    // A program's own attributes mean nothing.
    let _ = setxattr(at("d3"), "user.overlay.opaque", b"y", XattrFlags::empty());
    assert_same(&picture(&mounted.path), &fixture.picture(fixture.save(&checkout).tree), ());
}

#[test]
fn linked_files_stay_linked_after_a_write_in_a_fork() {
    let fixture = our_own_kind();
    let (checkout, upper) = fixture.empty_checkout();
    write(&upper.join("a/one"), "old");
    fs::hard_link(upper.join("a/one"), upper.join("two")).unwrap();
    File::create(upper.join("makes it large")).unwrap().set_len(20 << 20).unwrap();
    let fork = fixture.check_out(fixture.save(&checkout).tree, None);
    assert!(!fork.join("upper/makes it large").exists());
    assert_eq!(fixture.bytes_read_by_save(&fork), 0);

    let mounted = fixture.mount(&fork);
    fs::write(mounted.path.join("two"), "new").unwrap();
    assert_eq!(fs::read(mounted.path.join("a/one")).unwrap(), b"new");
    let owner = if is_root() { NOBODY } else { rustix::process::geteuid().as_raw() };
    assert!(walk(&mounted.path).values().all(|metadata| metadata.uid() == owner));
}

#[test]
fn writes_through_a_shared_mapping_are_saved_though_they_move_no_time() {
    let fixture = our_own_kind();
    let (checkout, _) = fixture.empty_checkout();
    let mounted = fixture.mount(&checkout);
    let file = File::create_new(mounted.path.join("shared")).unwrap();
    file.set_len(1).unwrap();
    // SAFETY: a new mapping, which overlaps nothing.
    let byte = unsafe { mmap(ptr::null_mut(), 1, ProtFlags::WRITE, MapFlags::SHARED, file, 0) };
    let byte = byte.unwrap();
    for value in 1..4 {
        // SAFETY: the byte is mapped and writable.
        unsafe { byte.cast::<u8>().write_volatile(value) };
        let_files_settle();
        let back = fixture.unpack(fixture.save(&checkout).tree);
        assert_eq!(fs::read(back.join("shared")).unwrap(), [value]);
    }
    // SAFETY: it is not used again.
    unsafe { munmap(byte, 1) }.unwrap();
}
