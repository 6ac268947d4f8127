use crate::*;

const TEXTS: [&str; 3] = ["Backups run nightly", "Invoices go out monthly", "Lunch is at noon"];

#[test]
fn the_nearest_vector_comes_first_in_a_tiny_store_at_any_width() {
    for (size, width) in
        [1, 2, 3].into_iter().flat_map(|size| [3, 384, 4096].map(|width| (size, width)))
    {
        let mut index = index_of(&TEXTS[..size]);
        (0..size).for_each(|slot| index.set_vector(slot as Slot, &about(slot, width)));
        for topic in 0..size {
            let ranked = slots(&index, "zebra", Some(&about(topic, width)));
            assert_eq!((ranked.len(), ranked[0]), (size, topic as Slot), "{size} of width {width}");
        }
    }
}

#[test]
fn equal_vectors_leave_the_order_to_the_words() {
    let mut index = index_of(&TEXTS);
    (0..3).for_each(|slot| index.set_vector(slot, &about(0, 8)));
    for topic in 0..2 {
        assert_eq!(slots(&index, "invoice", Some(&about(topic, 8)))[0], 1);
    }
}

#[test]
fn an_entry_without_a_vector_competes_by_its_words() {
    let mut index = index_of(&TEXTS);
    (0..3).for_each(|slot| index.set_vector(slot, &about(slot as usize, 8)));
    let fresh = index.add(note("Restore a backup with care"));
    index.add(note("Nothing to see"));
    let ranked = slots(&index, "restoring backups", Some(&about(0, 8)));
    assert_eq!((&ranked[..2], ranked.len()), (&[fresh, 0][..], 4));
}

#[test]
fn another_width_counts_only_after_clearing() {
    let mut index = index_of(&TEXTS);
    index.set_vector(0, &about(0, 8));
    index.set_vector(1, &about(1, 4));
    assert_eq!(slots(&index, "lunch", Some(&about(1, 4))), [2]);
    index.clear_vectors();
    index.set_vector(1, &about(1, 4));
    assert_eq!(slots(&index, "zebra", Some(&about(1, 4))), [1]);
}

#[test]
fn a_vector_that_points_nowhere_is_ignored() {
    for values in [&[][..], &[0.0; 4], &[f32::NAN, f32::INFINITY, 0.0, 0.0]] {
        let mut index = index_of(&TEXTS);
        index.set_vector(0, &Vector::new(values));
        index.set_vector(1, &about(1, 4));
        assert_eq!(slots(&index, "lunch", Some(&Vector::new(values))), [2]);
        assert_eq!(slots(&index, "zebra", Some(&about(0, 4))), [1]);
    }
}

#[test]
fn a_vector_is_stored_in_one_byte_a_dimension() {
    let vector = Vector::new(&[0.5, -2.0, 0.0]);
    assert_eq!(vector.to_bytes(), [32, 129, 0]);
    assert_eq!(Vector::from_bytes(&vector.to_bytes()), Some(vector));
    assert_eq!(Vector::from_bytes(&[]), None);
}
