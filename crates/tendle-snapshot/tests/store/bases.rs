use std::{fs, os::unix::fs::MetadataExt, path::Path, thread};

use tendle_core::Code;
use tendle_snapshot::{Roots, remove_tree};

use crate::{
    fixture::*,
    picture::{assert_same, picture, walk},
};

fn lower(fixture: &Fixture, checkout: &Path) -> std::path::PathBuf {
    fixture.store.layers(checkout).unwrap().lower.remove(0)
}

#[test]
fn a_small_tree_goes_wholly_into_the_upper_layer() {
    let fixture = Fixture::new();
    let checkout = fixture.check_out(fixture.tree_of(&[("a/b", b"c")]), None);
    assert_eq!(walk(&lower(&fixture, &checkout)).len(), 1);
    assert!(checkout.join("upper/a/b").exists());
}

#[test]
fn a_near_tree_shares_a_base_and_a_far_one_gets_its_own() {
    let fixture = Fixture::new();
    let tree = fixture.large_tree("one");
    let forks = thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| fixture.check_out(tree, None))).map(|t| t.join().unwrap())
    });
    write(&forks[0].join("upper/new"), "new");
    let near = fixture.check_out(fixture.save(&forks[0]).tree, Some(&forks[1]));
    assert_eq!(lower(&fixture, &near), lower(&fixture, &forks[2]));
    assert_eq!(walk(&near.join("upper")).len(), 2);

    let far = fixture.check_out(fixture.large_tree("two"), Some(&near));
    assert_eq!((walk(&far.join("upper")).len(), fixture.stored("bases").len()), (1, 2));
}

#[test]
fn a_base_that_was_deleted_or_torn_by_a_power_cut_is_mended() {
    let fixture = Fixture::new();
    let checkout = fixture.check_out(fixture.large_tree(""), None);
    let files = lower(&fixture, &checkout);
    let expected = picture(&files);
    let tear = || {
        fs::write(files.join("workspace/d0/e0/f0"), "").unwrap();
        // To the store, a mark from another boot and no mark are the same.
        fs::write(files.with_file_name("checked"), "").unwrap();
    };
    let harms: [&dyn Fn(); 3] =
        [&tear, &|| remove_tree(&files.join("workspace")).unwrap(), &|| {
            remove_tree(&fixture.root.join("store/bases")).unwrap()
        }];
    for (number, harm) in harms.iter().enumerate() {
        harm();
        assert_same(&expected, &picture(&lower(&fixture, &checkout)), number);
    }
}

#[test]
fn a_checkout_is_replaced_all_or_nothing() {
    let fixture = Fixture::new();
    let [one, two] = ["one", "two"].map(|name| fixture.tree_of(&[(name, name.as_bytes())]));
    let broken = fixture.tree_of(&[("a", b"a"), ("b", &noise(1, 99))]);
    crate::damage::corrupt(&fixture, &noise(1, 99));
    let checkout = fixture.fresh_path().join("files");
    let check_out = |tree| fixture.store.check_out(tree, &checkout, Some(&checkout), &quiet());

    check_out(one).unwrap();
    assert_eq!(check_out(broken).unwrap_err().code, Code::CheckpointDamaged);
    assert_eq!(fixture.save(&checkout).tree, one);
    check_out(two).unwrap();
    assert_eq!(fixture.save(&checkout).tree, two);
    assert_eq!(fs::read_dir(checkout.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_base_in_use_keeps_its_tree_and_an_unused_one_goes_with_a_thorough_collection() {
    let mut fixture = Fixture::new();
    let [used, unused] = ["used", "unused"].map(|salt| fixture.large_tree(salt));
    let [checkout, _] = [used, unused].map(|tree| fixture.check_out(tree, None));
    fixture.restart();

    fixture.store.collect(false, Roots::default).unwrap();
    assert_eq!(fixture.stored("bases").len(), 2);
    fixture.collect(&[], &[&checkout, Path::new("/no/such/checkout")]);
    assert_eq!((fixture.stored("bases").len(), fixture.stored("trash").len()), (1, 0));
    fixture.verify(used).unwrap();
    fixture.verify(unused).unwrap_err();
}

#[test]
fn forks_that_have_drifted_share_a_thin_base_which_keeps_its_bottom_and_is_mended() {
    let mut fixture = Fixture::new();
    let (tree, parent) = fixture.thin_tree();
    let [one, two] = [(); 2].map(|()| fixture.check_out(tree, Some(&parent)));
    let layers = fixture.store.layers(&one).unwrap().lower;
    assert_eq!(layers, [lower(&fixture, &two), lower(&fixture, &parent)]);
    assert_eq!(walk(&one.join("upper")).len(), 1);
    assert!(walk(&layers[0]).len() < walk(&layers[1]).len() / 4);

    let expected = fixture.picture(tree);
    fixture.restart();
    fixture.collect(&[], &[&one]);
    assert!(layers.iter().all(|layer| layer.exists()));
    // As after a power cut, which a whole layer survives and a torn one does not.
    let inode = fs::metadata(&layers[0]).unwrap().ino();
    fs::write(layers[0].with_file_name("checked"), "").unwrap();
    assert_eq!(fs::metadata(lower(&fixture, &one)).unwrap().ino(), inode);
    fs::remove_file(layers[0].join("workspace/d2/f2")).unwrap();
    fs::write(layers[0].with_file_name("checked"), "").unwrap();
    assert_same(&expected, &picture(&fixture.mount(&one).path), "torn");
    remove_tree(&fixture.root.join("store/bases")).unwrap();
    assert_same(&expected, &picture(&fixture.mount(&two).path), "deleted");
}
