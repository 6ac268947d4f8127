use std::{
    fs::{self, Permissions},
    io::{self, Cursor, Read, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
    time::UNIX_EPOCH,
};

use tendle_core::Code;
use tendle_snapshot::{Listing, MAX_DEPTH};

use crate::{
    fixture::*,
    picture::{assert_same, picture, walk},
    random,
};

fn listing_of(top: &Path) -> Listing {
    let mut listing = Listing::default();
    walk(top).iter().for_each(|(path, metadata)| listing.add_host(path, top.join(path), metadata));
    listing
}

fn listing_with(paths: &[&str]) -> Listing {
    let mut listing = Listing::default();
    for path in paths {
        listing.add_bytes(Path::new(path), path.as_bytes().into(), 0o644, UNIX_EPOCH);
    }
    listing
}

#[test]
fn random_folders_arrive_exactly_and_a_second_upload_sends_only_what_changed() {
    let fixture = Fixture::new();
    for seed in 0..6 {
        let top = fixture.fresh_path();
        fs::create_dir(&top).unwrap();
        random::edit(&top, &mut fastrand::Rng::with_seed(seed), 120);
        let is_listed = |m: &fs::Metadata| m.is_file() || m.is_dir() || m.is_symlink();
        let others = walk(&top).into_iter().filter(|(_, metadata)| !is_listed(metadata));
        others.for_each(|(path, _)| fs::remove_file(top.join(path)).unwrap());
        let_files_settle();
        let tree = fixture.upload(&listing_of(&top));
        assert_same(&picture(&top), &fixture.picture(tree), seed);
        assert_eq!(fixture.save(&fixture.check_out(tree, None)).tree, tree);

        write(&top.join("added"), "12345");
        let progress = quiet();
        let tree = fixture.send(&listing_of(&top), &progress).0.unwrap();
        assert_eq!(progress.bytes.into_inner(), 5);
        assert_same(&picture(&top), &fixture.picture(tree), seed);
    }
}

#[test]
fn parents_are_made_and_a_later_add_wins() {
    let fixture = Fixture::new();
    let mut listing = listing_with(&["a/b/c", "a/b.x"]);
    listing.add_bytes(Path::new("./a//b/c"), b"later".into(), 0o600, UNIX_EPOCH);
    listing.add_directory(Path::new("tmp"), 0o1777);
    let tree = fixture.upload(&listing);
    let top = fixture.unpack(tree);
    let modes =
        ["a/b", "a/b/c", "tmp"].map(|path| top.join(path).metadata().unwrap().mode() & 0o7777);
    assert_eq!(modes, [0o755, 0o600, 0o1777]);
    assert_eq!(fs::read(top.join("a/b/c")).unwrap(), b"later");
    assert_eq!(fixture.upload(&listing), tree);
}

#[test]
fn files_that_change_or_vanish_after_the_listing_go_as_they_are_then() {
    let (fixture, names) = (Fixture::new(), ["grows", "shrinks", "vanishes"]);
    let top = fixture.fresh_path();
    names.iter().for_each(|name| write(&top.join(name), noise(1, 300_000)));
    let listing = listing_of(&top);
    write(&top.join("grows"), noise(2, 900_000));
    write(&top.join("shrinks"), "short");
    fs::remove_file(top.join("vanishes")).unwrap();
    let [expected, arrived] = [picture(&top), fixture.picture(fixture.upload(&listing))];
    assert!(expected.iter().skip(1).eq(arrived.iter().skip(1)));
}

#[test]
fn an_unreadable_file_is_named() {
    as_ordinary_user(|| {
        let fixture = Fixture::new();
        let top = fixture.fresh_path();
        write(&top.join("private"), "bytes");
        fs::set_permissions(top.join("private"), Permissions::from_mode(0o0)).unwrap();
        let (sent, received) = fixture.send(&listing_of(&top), &quiet());
        assert!(sent.unwrap_err().message.contains("private: Permission denied"));
        received.unwrap_err();
    });
}

#[test]
fn a_listing_that_leaves_the_tree_or_passes_a_limit_is_refused_to_the_client() {
    let fixture = Fixture::new();
    let (long, deep) = ("n".repeat(256), "d/".repeat(MAX_DEPTH + 1));
    let refusal = |paths: &[&str]| {
        let (sent, received) = fixture.send(&listing_with(paths), &quiet());
        assert_eq!(sent.as_ref().err(), received.as_ref().err());
        sent.unwrap_err().code
    };
    for paths in [
        &["../x"][..],
        &["a/../../x"],
        &["/etc/x"],
        &[""],
        &["a\0b"],
        &[&long],
        &["a", "a.b", "a/b"],
    ] {
        assert_eq!(refusal(paths), Code::BadRequest, "{paths:?}");
    }
    assert_eq!(refusal(&[&deep]), Code::WorkspaceTooLarge);
}

/// Gives what it was made with, and keeps what it is given.
struct Tape(Cursor<Vec<u8>>, Vec<u8>);

impl Read for Tape {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_garbled_upload_is_refused_or_gives_a_sound_tree() {
    let fixture = Fixture::new();
    let top = fixture.fresh_path();
    ["a/one", "a/two"].iter().for_each(|path| write(&top.join(path), path));
    std::os::unix::fs::symlink("a", top.join("link")).unwrap();
    // The answer that asks for entries 2, 3 and 4.
    let mut client = Tape(Cursor::new(vec![5, 0, 0, 0, 0, 3, 2, 3, 4]), Vec::new());
    listing_of(&top).send(&mut client, &quiet()).unwrap_err();
    let receive = |bytes: Vec<u8>| {
        let source = bytes.clone();
        fixture.store.receive(&mut Tape(Cursor::new(bytes), Vec::new()), &source)
    };
    assert_eq!(receive(client.1.clone()).unwrap().files, 3);

    let mut twice = client.1.clone();
    let at = twice.windows(3).position(|name| name == b"two").unwrap();
    twice[at..at + 3].copy_from_slice(b"one");
    assert!(receive(twice).unwrap_err().message.contains("a/one is listed twice"));
    for at in 0..client.1.len() {
        receive(client.1[..at].into()).unwrap_err();
        for byte in [0, b'/', 0xff] {
            let mut garbled = client.1.clone();
            garbled[at] = byte;
            let _ = receive(garbled).map(|saved| fixture.unpack(saved.tree));
        }
    }
}
