use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{FileExt, MetadataExt, PermissionsExt},
    path::Path,
};

use crate::{
    fixture::*,
    picture::{assert_same, picture, walk},
    random,
};

#[test]
fn random_trees_come_back_exactly_and_keep_their_names() {
    let fixture = Fixture::new();
    for seed in 0..8 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (mut checkout, mut upper) = fixture.empty_checkout();
        for round in 0..3 {
            random::edit(&upper, rng, 50);
            let (expected, saved) = (picture(&upper), fixture.save(&checkout));
            assert_same(&expected, &fixture.picture(saved.tree), (seed, round));
            let files = walk(&upper).into_values().filter(|metadata| !metadata.is_dir());
            let sizes: Vec<_> = files.map(|metadata| metadata.len()).collect();
            assert_eq!((saved.files, saved.bytes), (sizes.len() as u64, sizes.iter().sum()));

            checkout = fixture.check_out(saved.tree, Some(&checkout));
            upper = fixture.store.layers(&checkout).unwrap().upper;
            let again = fixture.save(&checkout);
            assert_eq!((again.tree, again.added_bytes), (saved.tree, 0), "seed {seed}");
        }
    }
}

#[test]
fn a_sparse_file_is_neither_read_nor_written_in_full() {
    let fixture = Fixture::new();
    let (checkout, upper) = fixture.empty_checkout();
    let file = File::create(upper.join("disk")).unwrap();
    file.set_len(100 << 30).unwrap();
    file.write_all_at(b"middle", 50 << 30).unwrap();
    assert!(fixture.bytes_read_by_save(&checkout) < 1 << 20);

    let back = File::open(fixture.unpack(fixture.save(&checkout).tree).join("disk")).unwrap();
    let (metadata, mut middle) = (back.metadata().unwrap(), [0; 6]);
    back.read_exact_at(&mut middle, 50 << 30).unwrap();
    assert_eq!((metadata.len(), &middle), (100 << 30, b"middle"));
    assert!(metadata.blocks() * 512 <= 64 << 10);
}

#[test]
fn an_ordinary_user_saves_restores_and_removes_what_has_mode_000() {
    as_ordinary_user(|| {
        let fixture = Fixture::new();
        let (checkout, upper) = fixture.empty_checkout();
        let set =
            |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        let shut = ["", "shut", "shut/too", "shut/too/file"];
        write(&upper.join(shut[3]), "secret");
        fs::hard_link(upper.join(shut[3]), upper.join("twin")).unwrap();
        shut.iter().rev().for_each(|path| set(&upper.join(path), 0));

        let tree = fixture.save(&checkout).tree;
        assert_eq!(fixture.save(&fixture.check_out(tree, None)).tree, tree);
        tendle_snapshot::remove_tree(&fixture.unpack(tree)).unwrap();
        for top in [upper, fixture.unpack(tree)] {
            for path in shut.map(|path| top.join(path)) {
                assert_eq!(path.metadata().unwrap().mode() & 0o7777, 0, "{path:?}");
                set(&path, 0o700);
            }
            assert_eq!(fs::read(top.join("twin")).unwrap(), b"secret");
        }
    });
}

#[test]
fn a_save_reads_only_what_changed() {
    let fixture = Fixture::new();
    let tree = fixture.tree_of(&[("big", &noise(1, 600_000)), ("small", b"one")]);
    let_files_settle();
    let moved = fixture.fresh_path();
    fs::rename(fixture.check_out(tree, None), &moved).unwrap();
    assert_eq!(fixture.bytes_read_by_save(&moved), 0);

    write(&moved.join("upper/small"), "three");
    let_files_settle();
    assert_eq!(fixture.bytes_read_by_save(&moved), 5);
    assert_eq!(fixture.bytes_read_by_save(&moved), 0);
}

#[test]
fn a_change_that_keeps_size_and_mtime_is_saved() {
    let fixture = Fixture::new();
    let (checkout, upper) = fixture.empty_checkout();
    let mut trees = Vec::new();
    for round in 0..20u8 {
        write(&upper.join("file"), [round + 1]);
        File::open(upper.join("file")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        if round % 5 == 0 {
            let_files_settle();
        }
        trees.push(fixture.save(&checkout).tree);
    }
    assert!(trees.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn the_store_is_private_and_an_unused_one_is_never_created() {
    let fixture = Fixture::new();
    drop(fixture.store.lease());
    fixture.collect(&[], &[]);
    assert!(!fixture.root.join("store").exists());

    fixture.check_out(fixture.large_tree(""), None);
    fixture.store.sync().unwrap();
    for (path, metadata) in walk(&fixture.root.join("store")) {
        let is_unpacked = path.iter().any(|name| name == "files");
        assert!(is_unpacked || metadata.mode() & 0o77 == 0, "{path:?}");
    }
}
