use std::fs;

use crate::{
    fixture::*,
    picture::{assert_same, picture},
};

const PAGE: usize = 4096;

#[test]
fn pages_that_only_moved_are_not_stored_again() {
    let fixture = Fixture::new();
    let (image, mut pages) = (fixture.fresh_path(), noise(1, 4000 * PAGE));
    pages[500 * PAGE..900 * PAGE].fill(0);
    write(&image.join("core-1.img"), "registers");
    write(&image.join("pages-2.img"), noise(2, 70 * PAGE + 5));
    write(&image.join("pages-1.img"), &pages);
    fixture.store.save_image(&image, &quiet()).unwrap();

    pages.drain(3000 * PAGE..3003 * PAGE);
    pages.splice(10 * PAGE..10 * PAGE, noise(3, PAGE));
    fs::write(image.join("pages-1.img"), &pages).unwrap();
    let second = fixture.store.save_image(&image, &quiet()).unwrap();
    assert!(second.added_bytes < 600_000, "{second:?}");
    assert_same(&picture(&image), &fixture.picture(second.tree), ());
}
