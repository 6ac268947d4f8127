use proptest::prelude::*;

use crate::*;

#[test]
fn replacing_drops_the_old_words_and_the_vector() {
    let mut index = index_of(&["Builds use make", "Tests use nextest"]);
    (0..2).for_each(|slot| index.set_vector(slot, &about(slot as usize, 4)));
    index.replace(0, note("Builds use cargo"));
    assert_eq!(slots(&index, "make", Some(&about(0, 4))), [1]);
    assert_eq!(slots(&index, "cargo", None), [0]);
}

#[test]
fn a_removed_entry_is_gone_and_its_slot_is_not_used_again() {
    let mut index = index_of(&["Builds use make *"]);
    index.remove(0);
    index.remove(0);
    index.set_vector(0, &about(0, 4));
    assert!(slots(&index, "*", Some(&about(0, 4))).is_empty());
    assert_eq!(index.add(note("Builds use cargo")), 1);
}

proptest! {
    #[test]
    fn an_index_that_was_changed_scores_like_one_built_afresh(
        changes in prop::collection::vec((0..6usize, prop::option::of(("((ant|bee|cow|doe):? ){1,4}", "[ab]?"))), 0..30),
    ) {
        fn document((text, thread): &(String, String)) -> Document<'_> {
            Document { thread: Some(thread.as_str()).filter(|name| !name.is_empty()), ..note(text) }
        }
        let mut kept = vec![Some(("ant".to_owned(), String::new())); 6];
        let mut changed = index_of(&["ant"; 6]);
        for (slot, change) in changes {
            match &change {
                Some(entry) => changed.replace(slot as Slot, document(entry)),
                None => changed.remove(slot as Slot),
            }
            kept[slot] = change;
        }
        let mut fresh = Index::default();
        for entry in kept.iter().flatten() {
            fresh.add(document(entry));
        }
        let (changed, fresh) = (found(&changed, "ant cow", None), found(&fresh, "ant cow", None));
        prop_assert_eq!(changed.len(), fresh.len());
        prop_assert!(changed.iter().zip(&fresh).all(|(a, b)| (a.score - b.score).abs() < 1e-4));
    }
}
