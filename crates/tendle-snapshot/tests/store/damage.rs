use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Stdio,
    thread,
    time::{Duration, UNIX_EPOCH},
};

use tendle_core::{Code, Digest};
use tendle_snapshot::{Listing, Roots, Store};

use crate::fixture::*;

/// Flips a bit where these bytes lie in a pack.
pub fn corrupt(fixture: &Fixture, stored: &[u8]) {
    for pack in fixture.stored("packs") {
        let mut bytes = fs::read(&pack).unwrap();
        if let Some(at) = bytes.windows(stored.len()).position(|window| window == stored) {
            bytes[at] ^= 1;
            return fs::write(pack, bytes).unwrap();
        }
    }
    panic!("no pack holds them");
}

fn synced(fixture: &Fixture, seed: u64) -> (Digest, PathBuf) {
    let tree = fixture.tree_of(&[("file", &noise(seed, 5000))]);
    fixture.store.sync().unwrap();
    (tree, fixture.stored("packs").pop().unwrap())
}

#[test]
fn a_damaged_object_is_refused_and_the_next_save_of_it_heals_even_after_a_restart() {
    let mut fixture = Fixture::new();
    let (good, _) = synced(&fixture, 1);
    let (checkout, upper) = fixture.empty_checkout();
    write(&upper.join("file"), noise(2, 600_000));
    let_files_settle();
    let bad = fixture.save(&checkout).tree;
    fixture.store.sync().unwrap();
    corrupt(&fixture, &noise(2, 64));

    let target = fixture.fresh_path();
    let refusal = fixture.store.unpack(bad, &target, &quiet()).unwrap_err();
    assert!(refusal.code == Code::CheckpointDamaged && refusal.message.contains("(file)"));
    assert!(!target.exists());
    let answers = fixture.store.verify(&[bad, good, bad], &quiet());
    assert_eq!(answers.iter().map(Result::is_ok).collect::<Vec<_>>(), [false, true, false]);

    fixture.restart();
    fixture.collect(&[good, bad], &[]);
    assert_eq!(fixture.save(&checkout).tree, bad);
    fixture.restart();
    fixture.verify(bad).unwrap();
}

#[test]
fn a_save_heals_what_only_its_base_holds() {
    let mut fixture = Fixture::new();
    let tree = fixture.large_tree("salt");
    let checkout = fixture.check_out(tree, None);
    corrupt(&fixture, b"salt 777");
    fixture.verify(tree).unwrap_err();
    assert_eq!(fixture.save(&checkout).tree, tree);
    fixture.verify(tree).unwrap();

    fixture.stored("packs").iter().for_each(|pack| fs::remove_file(pack).unwrap());
    fixture.restart();
    assert_eq!(fixture.save(&checkout).tree, tree);
    fixture.verify(tree).unwrap();
}

#[test]
fn a_damaged_table_or_header_loses_nothing_and_a_torn_pack_only_its_own() {
    let mut fixture = Fixture::new();
    let [table, header, torn, emptied] = [1, 2, 3, 4].map(|seed| synced(&fixture, seed));
    let change = |pack: &Path, change: &dyn Fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(pack).unwrap();
        change(&mut bytes);
        fs::write(pack, bytes).unwrap();
    };
    change(&table.1, &|bytes| bytes.iter_mut().rev().take(60).for_each(|byte| *byte = 0xff));
    change(&header.1, &|bytes| bytes[7] = 9);
    change(&torn.1, &|bytes| bytes.truncate(3000));
    change(&emptied.1, &Vec::clear);
    for _ in 0..2 {
        fixture.restart();
        let trees = [table.0, header.0, torn.0, emptied.0];
        let codes = trees.map(|tree| fixture.verify(tree).err().map(|error| error.code));
        assert_eq!(
            codes,
            [None, None, Some(Code::CheckpointDamaged), Some(Code::CheckpointDamaged)]
        );
        fixture.collect(&trees, &[]);
    }
    fixture.verify(synced(&fixture, 3).0).unwrap();
}

#[test]
fn an_unsynced_pack_is_checked_before_anything_in_it_is_reused() {
    let mut fixture = Fixture::new();
    let kept = fixture.tree_of(&[("file", b"kept")]);
    fixture.tree_of(&[("file", &noise(1, 5000))]);
    corrupt(&fixture, &noise(1, 64));
    fixture.restart();
    fixture.verify(kept).unwrap();
    fixture.verify(synced(&fixture, 1).0).unwrap();
}

#[test]
fn a_later_format_is_refused_and_left_alone() {
    let mut fixture = Fixture::new();
    let (tree, pack) = synced(&fixture, 1);
    let later = pack.with_file_name("00000009.pack");
    fs::write(&later, b"tdlpack\x02 and who knows what").unwrap();
    fixture.restart();
    assert_eq!(fixture.verify(tree).unwrap_err().code, Code::FormatTooNew);
    assert_eq!(fixture.store.collect(true, Roots::default).unwrap_err().code, Code::FormatTooNew);
    fs::remove_file(later).unwrap();
    fixture.verify(tree).unwrap();
}

#[test]
fn a_full_disk_is_named_harms_nothing_and_is_cured_by_a_collection() {
    let mut fixture = Fixture::new();
    let disk = Mounted::new("-Urm", "tmpfs", "size=2m", &fixture.root);
    let (checkout, upper) = fixture.empty_checkout();
    fixture.store = Store::new(disk.path.join("store"), None);
    let good = fixture.tree_of(&[("file", &noise(1, 5000))]);
    fixture.store.sync().unwrap();

    write(&upper.join("file"), noise(2, 4 << 20));
    assert_eq!(fixture.store.save(&checkout, &quiet()).unwrap_err().code, Code::DiskFull);
    let mut listing = Listing::default();
    listing.add_bytes(Path::new("file"), noise(3, 4 << 20), 0o644, UNIX_EPOCH);
    assert_eq!(fixture.send(&listing, &quiet()).0.unwrap_err().code, Code::DiskFull);
    std::io::copy(&mut std::io::repeat(1), &mut File::create(disk.path.join("rest")).unwrap())
        .unwrap_err();

    assert!(fixture.collect(&[good], &[]).stored_bytes < 10_000);
    write(&upper.join("file"), noise(2, 1 << 20));
    fixture.verify(fixture.save(&checkout).tree).unwrap();
    fixture.verify(good).unwrap();
}

/// Saves and collects for ever, saying which tree is safe whenever that changes.
fn work_until_killed(root: &Path) {
    let (store, checkout) = (Store::new(root.join("store"), None), root.join("0"));
    loop {
        write(
            &checkout.join(format!("upper/{}", fastrand::u8(..4))),
            noise(fastrand::u64(..), 300_000),
        );
        let tree = store.save(&checkout, &quiet()).unwrap().tree;
        store.sync().unwrap();
        println!("\nsafe {tree}");
        let trees = vec![tree];
        store.check_out(tree, &checkout, None, &quiet()).unwrap();
        store.collect(true, || Roots { trees, checkouts: vec![checkout.clone()] }).unwrap();
    }
}

#[test]
fn sigkill_at_any_step_leaves_synced_trees_whole_and_no_litter() {
    if let Some(root) = env::var_os("STORE_UNDER_TEST") {
        return work_until_killed(root.as_ref());
    }
    let mut fixture = Fixture::new();
    let (checkout, _) = fixture.empty_checkout();
    for _ in 0..15 {
        let mut command = this_test();
        let mut child =
            command.env("STORE_UNDER_TEST", &fixture.root).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut safe = lines.filter_map(|line| line.unwrap().strip_prefix("safe ")?.parse().ok());
        let first = safe.next().unwrap();
        thread::sleep(Duration::from_micros(fastrand::u64(..40_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        fixture.restart();
        fixture.verify(safe.last().unwrap_or(first)).unwrap();
    }
    fixture.verify(fixture.save(&checkout).tree).unwrap();
    assert_eq!(fixture.collect(&[], &[&checkout]).stored_bytes, 0);
    assert_eq!(
        (fixture.stored("trash").len(), fs::read_dir(&fixture.root).unwrap().count()),
        (0, 2)
    );
}
