use std::{
    fs,
    path::Path,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::{Duration, UNIX_EPOCH},
};

use parking_lot::Mutex;
use tendle_snapshot::{Listing, Roots};

use crate::fixture::*;

#[test]
fn only_what_the_roots_need_is_kept() {
    let mut fixture = Fixture::new();
    let [shared, own] = [1, 2].map(|seed| noise(seed, 500_000));
    let dead = fixture.tree_of(&[("shared", &shared), ("own", &own)]);
    let live = fixture.tree_of(&[("moved/shared", &shared)]);
    let collected = fixture.collect(&[live], &[]);
    assert!((500_000..502_000).contains(&collected.freed_bytes), "{collected:?}");
    assert!((500_000..502_000).contains(&collected.stored_bytes), "{collected:?}");
    assert_eq!(fixture.collect(&[live], &[]).freed_bytes, 0);
    fixture.restart();
    fixture.verify(live).unwrap();
    fixture.verify(dead).unwrap_err();
}

#[test]
fn a_stat_cache_does_not_vouch_for_what_was_collected() {
    let fixture = Fixture::new();
    let checkout = fixture.check_out(fixture.tree_of(&[("file", &noise(1, 600_000))]), None);
    fixture.collect(&[], &[&checkout]);
    fixture.verify(fixture.save(&checkout).tree).unwrap();
}

#[test]
fn an_upload_is_kept_before_any_root_names_it() {
    let fixture = Fixture::new();
    let mut listing = Listing::default();
    listing.add_bytes(Path::new("file"), b"bytes".into(), 0o644, UNIX_EPOCH);
    let tree = fixture.upload(&listing);
    fixture.collect(&[], &[]);
    fixture.verify(tree).unwrap();
}

#[test]
fn the_roots_are_asked_for_only_after_older_leases_end() {
    let fixture = Fixture::new();
    let (lease, on_record) = (fixture.store.lease(), Mutex::new(Vec::new()));
    let tree = fixture.tree_of(&[("file", b"bytes")]);
    thread::scope(|scope| {
        let roots = || Roots { trees: on_record.lock().clone(), checkouts: Vec::new() };
        let store = &fixture.store;
        scope.spawn(move || store.collect(true, roots).unwrap());
        thread::sleep(Duration::from_millis(50));
        on_record.lock().push(tree);
        drop(lease);
    });
    fixture.verify(tree).unwrap();
}

#[test]
fn what_a_newer_lease_saves_or_begins_to_read_is_kept() {
    let fixture = Fixture::new();
    let read = fixture.tree_of(&[("a/b", b"read"), ("c/d", b"not yet read")]);
    fixture.tree_of(&[("file", b"dead, then saved again")]);
    let mut held = None;
    let roots = || {
        let lease = fixture.store.lease();
        fixture.store.find(read, Path::new("a")).unwrap();
        held = Some((lease, fixture.tree_of(&[("other", b"dead, then saved again")])));
        Roots::default()
    };
    fixture.store.collect(true, roots).unwrap();
    fixture.verify(read).unwrap();
    fixture.verify(held.unwrap().1).unwrap();
}

#[test]
fn collections_beside_saves_lose_nothing() {
    let mut fixture = Fixture::new();
    let (latest, done) = (Mutex::new([None; 2]), AtomicBool::new(false));
    let saver = |number: usize| {
        let (checkout, upper) = fixture.empty_checkout();
        for round in 0..40 {
            // Few contents, so that saves keep finding objects that are about to be freed.
            fs::write(upper.join((round % 3).to_string()), noise(fastrand::u64(..8), 300_000))
                .unwrap();
            let lease = fixture.store.lease();
            let tree = fixture.save(&checkout).tree;
            latest.lock()[number] = Some(tree);
            drop(lease);
            thread::sleep(Duration::from_millis(round % 4));
            fixture.verify(tree).unwrap();
        }
    };
    let roots = || Roots {
        trees: latest.lock().iter().flatten().copied().collect(),
        checkouts: Vec::new(),
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(SeqCst) {
                fixture.store.collect(true, roots).unwrap();
            }
        });
        let saved = [0, 1].map(|number| scope.spawn(move || saver(number))).map(|t| t.join());
        done.store(true, SeqCst);
        assert!(saved.iter().all(Result::is_ok));
    });
    fixture.restart();
    roots().trees.into_iter().for_each(|tree| fixture.verify(tree).unwrap());
}

#[test]
fn many_small_packs_are_merged() {
    let fixture = Fixture::new();
    let (checkout, upper) = fixture.empty_checkout();
    let save = |round: u8| {
        write(&upper.join("file"), [round]);
        let tree = fixture.save(&checkout).tree;
        fixture.store.sync().unwrap();
        tree
    };
    let trees: Vec<_> = (0..70).map(save).collect();
    fixture.store.collect(false, || Roots { trees: trees.clone(), checkouts: Vec::new() }).unwrap();
    assert_eq!(fixture.stored("packs").len(), 1);
    assert!(fixture.store.verify(&trees, &quiet()).iter().all(Result::is_ok));
}
