//! What must hold whatever the objects of a tree say, though each matches its hash.

use std::path::Path;

use tendle_core::Digest;

use super::{
    Entry, VERSION,
    content::CHUNK,
    item::{Item, Kind, Time},
};
use crate::{
    Progress, Store,
    objects::{Effort, Intake, MAX_OBJECT},
    remove_tree,
};

/// An input is objects with this between them. The last is the root.
const BETWEEN: u8 = 0xa5;
const MAX_OBJECTS: usize = 8;
/// Folders that name each other many times over make a tree of any size.
const MAX_REFERENCES: usize = 24;
const OFFSETS: [u64; 2] = [0, CHUNK as u64];

/// Stands for the hash of an earlier object, which no mutation would hit on.
fn reference(object: usize) -> [u8; 32] {
    [0xb0 + object as u8; 32]
}

/// A small tree, with `big` for its large file and these `offsets` in it.
fn tree(big: impl Fn(Item) -> Item, offsets: [u64; 2]) -> Vec<u8> {
    let item = |kind, size, object| {
        Item::new(kind, 0o755, Time { seconds: 1, nanos: 2 })
            .holding(size, Digest(reference(object)))
    };
    let folder = |entries: &[(&str, Item)]| {
        let entry =
            |(name, item): &(&str, Item)| Entry { name: name.as_bytes().into(), item: *item };
        postcard::to_stdvec(&Vec::from_iter(entries.iter().map(entry))).unwrap()
    };
    let extents = offsets.map(|offset| (offset, reference(0).to_vec()));
    let linked = Item { link: 1, ..item(Kind::File, 4, 0) };
    let mut top = item(Kind::Directory, 0, 3);
    top.below.has_links = true;
    [
        b"text".to_vec(),
        postcard::to_stdvec(&extents[..]).unwrap(),
        folder(&[
            ("big", big(item(Kind::File, CHUNK as u64 + 4, 1))),
            ("link", item(Kind::Symlink, 4, 0)),
            ("pipe", item(Kind::Fifo, 0, 0)),
        ]),
        folder(&[("a", item(Kind::Directory, 0, 2)), ("b", linked), ("c", linked)]),
        postcard::to_stdvec(&(VERSION, top)).unwrap(),
    ]
    .join(&BETWEEN)
}

/// Returns the root, unless the input is one that this test leaves alone.
fn put(store: &Store, input: &[u8]) -> Option<Digest> {
    let intake = Intake::new(store.objects().unwrap(), Effort::Files);
    let (mut digests, mut references) = (Vec::<Digest>::new(), 0);
    for object in input.splitn(MAX_OBJECTS, |byte| *byte == BETWEEN) {
        // If a link were ever followed, only the test's own folder may suffer.
        if !object.contains(&0) && object.iter().any(|byte| b"/.".contains(byte)) {
            return None;
        }
        let mut object = object.to_vec();
        for (number, digest) in digests.iter().enumerate() {
            for at in 0..object.len() {
                if object[at..].starts_with(&reference(number)) {
                    object[at..at + 32].copy_from_slice(&digest.0);
                    references += 1;
                }
            }
        }
        digests.push(intake.put(&object).unwrap());
    }
    digests.pop().filter(|_| references <= MAX_REFERENCES)
}

#[test]
fn a_tree_is_refused_or_unpacked_within_its_folder() {
    let (scratch, progress, seed) =
        (tempfile::tempdir().unwrap(), Progress::default(), tree(|it| it, OFFSETS));
    let (folder, target) = (scratch.path().join("store"), scratch.path().join("out"));
    let is_unpacked = |input: &[u8]| {
        remove_tree(&folder).unwrap();
        let store = Store::new(folder.clone(), None);
        let sound = put(&store, &seed).unwrap();
        let Some(tree) = put(&store, input) else { return false };
        store.verify(&[tree], &progress);
        let _ = store.changes(sound, tree, &mut |_| true);
        let _ = store.graft(sound, sound, tree);
        if let Ok(Some(item)) = store.find(tree, Path::new("a/big")) {
            let _ = store.read(&item, &mut &mut vec![0; 2 * CHUNK][..]);
        }
        let is_unpacked = store.unpack(tree, &target, &progress).is_ok();
        remove_tree(&target).unwrap();
        assert_eq!(scratch.path().read_dir().unwrap().count(), 1, "a path led out of the tree");
        is_unpacked
    };
    assert!(is_unpacked(&seed));
    let contradictions = [
        tree(|it| Item { link: 2, ..it }, OFFSETS),
        tree(|it| Item { kind: Kind::Symlink, size: 1 << 26, ..it }, OFFSETS),
        tree(|it| it, [8, 0]),
        tree(|it| it, [0, u64::MAX]),
    ];
    assert!(!contradictions.iter().any(|it| is_unpacked(it)));
    tendle_fuzz::run_on_disk(&[&seed], MAX_OBJECT, |input| _ = is_unpacked(input));
}
