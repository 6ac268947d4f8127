use proptest::prelude::*;

use crate::*;

#[test]
fn without_meaning_only_entries_with_a_word_of_the_cue_are_found() {
    let mut index = Index::default();
    index.add(turn("t", "We deployed the gateway"));
    index.add(turn("t", "The kettle is broken"));
    assert_eq!(slots(&index, "the deploying", None), [0]);
    for cue in ["", "  ", "zebra", "what was the"] {
        assert!(slots(&index, cue, None).is_empty(), "{cue:?}");
    }
}

#[test]
fn the_entry_that_holds_the_cue_beats_similar_ones_that_are_nearer_and_heavier() {
    for (cue, holder, similar) in [
        ("ABC-123", "The flaky upload is tracked in ABC-123, since spring", "ABC-1234 ABC 123"),
        ("ABC-123", "See ABC-123", "See abc-123"),
        ("abc-123", "See ABC-123", "See 123-abc"),
        ("src/a.rs", "The parser is in crates/src/a.rs.", "src/b.rs and src/data.rs use a.rs"),
        ("don't", "Don't rebase main", "Don is done"),
        ("std::fs", "Call std::fs::read here", "std fs, fs::std"),
        ("say \"hi", "Bots say \"hi\" first", "say hi, say hi"),
        ("AND", "Filters join with AND", "salt and pepper on SAND"),
        ("*", "A * matches any name", "A star matches any name"),
        ("1.2", "Pinned at 1.2.", "Pinned at 1.2.3"),
    ] {
        let mut index = index_of(&[similar, holder, similar]);
        assert_eq!(slots(&index, cue, None)[0], 1, "{cue}");
        (0..3).for_each(|slot| index.set_vector(slot, &about(slot as usize % 2, 8)));
        assert_eq!(slots(&index, cue, Some(&about(0, 8)))[0], 1, "{cue}");
        let prior =
            |slot| Some(Prior { weight: f32::from(slot != 1), recency: f32::from(slot != 1) });
        assert_eq!(index.search(cue, Some(&about(0, 8)), 1, &prior)[0].slot, 1, "{cue}");
    }
}

#[test]
fn unspaced_text_is_found_by_one_word_or_character() {
    let index = index_of(&[
        "我们的数据库每天备份",
        "東京のサーバーで猫がnginxを止めた",
        "根据计划发布",
        "서버를 다시 시작했다",
    ]);
    for (cue, slot) in [
        ("数据库", 0),
        ("备份", 0),
        ("猫", 1),
        ("東京", 1),
        ("サーバー", 1),
        ("nginx", 1),
        ("서버", 3),
    ] {
        assert_eq!(slots(&index, cue, None), [slot], "{cue}");
    }
}

#[test]
fn accents_and_wide_letters_make_no_difference() {
    let index = index_of(&["Ask Zoë at the CAFÉ", "新しいＡＰＩ"]);
    for (cue, slot) in [("zoe", 0), ("cafe\u{301}", 0), ("api", 1)] {
        assert_eq!(slots(&index, cue, None), [slot], "{cue}");
    }
}

#[test]
fn names_in_code_are_found_whole_and_by_their_parts() {
    let index = index_of(&[
        "Call parseHTTPHeader first",
        "Raise max_retry_count",
        "Count each retry, to the max",
    ]);
    for cue in ["parseHTTPHeader", "parsehttpheader", "parse_http_header", "http", "headers"] {
        assert_eq!(slots(&index, cue, None), [0], "{cue}");
    }
    assert_eq!(slots(&index, "what is maxRetryCount", None), [1, 2]);
    assert_eq!(slots(&index, "retries", None).len(), 2);
}

#[test]
fn a_prior_orders_equal_matches_but_does_not_beat_a_better_one() {
    let index = index_of(&["Rotate logs daily", "Rotate logs weekly", "Rotate keys weekly"]);
    let ranked = |priors: [Option<Prior>; 3]| -> Vec<Slot> {
        index
            .search("log rotation", None, 3, &|slot| priors[slot as usize])
            .iter()
            .map(|one| one.slot)
            .collect()
    };
    let prior = |weight, recency| Some(Prior { weight, recency });
    assert_eq!(ranked([prior(0.1, 0.0), prior(0.0, 0.0), prior(1.0, 1.0)]), [0, 1, 2]);
    assert_eq!(ranked([prior(0.0, 0.1), prior(0.0, 0.0), None]), [0, 1]);
    assert_eq!(ranked([None, None, prior(0.0, 0.0)]), [2]);
}

proptest! {
    #[test]
    fn any_text_is_found_by_itself(text in "(\\PC|[ a-cA-C0-9_.:'猫の-]){1,40}") {
        prop_assume!(!text.trim().is_empty());
        let index = index_of(&[&text]);
        prop_assert_eq!(slots(&index, &text, None), [0]);
    }

    #[test]
    fn fewer_results_are_the_first_of_more(texts in prop::collection::vec("((ant|bee|Bee|cow|the) ){1,5}", 0..10), k in 0..4usize) {
        let index = index_of(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        let prior = |slot| (slot % 4 != 3).then_some(Prior { weight: (slot % 2) as f32, recency: 0.0 });
        let ranked = |k| index.search("ant Bee", None, k, &prior).into_iter().map(|one| one.slot);
        prop_assert!(ranked(k).eq(ranked(10).take(k)));
    }
}
