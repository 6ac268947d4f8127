use crate::*;

fn has_part(index: &Index, cue: &str, name: &str) -> bool {
    found(index, cue, None)[0].parts.iter().any(|&(part, _)| part == name)
}

#[test]
fn an_answer_gains_the_words_of_its_question_across_other_threads() {
    let mut index = Index::default();
    index.add(turn("a", "Which port does staging use?"));
    let other = index.add(turn("b", "Postgres needs tuning"));
    let answer = index.add(turn("a", "Postgres takes 5433"));
    index.add(turn("c", "Postgres needs tuning"));
    let ranked = slots(&index, "staging postgres port", None);
    assert!(ranked[..2].contains(&answer) && ranked[2..].contains(&other), "{ranked:?}");
}

#[test]
fn the_thread_of_a_good_match_lifts_its_other_entries() {
    let mut index = Index::default();
    for text in ["Billing outage review", "One", "Two", "Three", "Cause unknown"] {
        index.add(turn("a", text));
    }
    index.add(turn("b", "Cause unknown"));
    assert_eq!(slots(&index, "cause of the billing outage", None), [0, 4, 5]);
}

#[test]
fn a_date_in_the_cue_prefers_what_was_written_then() {
    let mut index = Index::default();
    for at in [
        "2024-03-09T23:00:00Z",
        "2024-05-20T08:00:00Z",
        "2025-09-02T08:00:00Z",
        "2026-01-15T08:00:00Z",
    ] {
        index.add(Document { at: at.parse().ok().unwrap(), ..note("Released the client") });
    }
    for (date, slot) in [
        ("on 9 March, 2024", 0),
        ("on Mar 9th 2024", 0),
        ("on the 7th of March", 0),
        ("2024-03-09", 0),
        ("2024-05", 1),
        ("in May?", 1),
        ("Sept 2025", 2),
        ("in 2025", 2),
    ] {
        assert_eq!(slots(&index, &format!("release {date}"), None)[0], slot, "{date}");
    }
    for cue in [
        "may we release",
        "release 2024 buffers",
        "release on 31 February 2024",
        "release 2024-77-01",
    ] {
        assert!(!has_part(&index, cue, "date"), "{cue}");
    }
}

#[test]
fn any_moment_can_be_searched() {
    let mut index = Index::default();
    for at in [i64::MIN, i64::MAX] {
        index.add(Document { at: Moment(at), ..note("Released the client") });
    }
    assert_eq!(slots(&index, "release in May", None).len(), 2);
}

#[test]
fn an_entry_labelled_with_a_word_of_the_cue_beats_one_that_mentions_it() {
    let index = index_of(&["Ines: I prefer tabs, Omar", "Omar: I prefer spaces, Ines"]);
    assert_eq!(slots(&index, "What does Ines prefer?", None), [0, 1]);
    assert_eq!(slots(&index, "Omar's preference", None), [1, 0]);
    assert!(!has_part(&index_of(&["std::fs is enough"]), "std", "label"));
}

#[test]
fn a_cue_that_asks_when_prefers_an_entry_that_tells() {
    let index = index_of(&[
        "The old certificate expired yesterday",
        "The old certificate expired silently",
    ]);
    assert_eq!(slots(&index, "When did the certificate expire?", None), [0, 1]);
}

#[test]
fn a_statement_beats_a_question() {
    let index = index_of(&["The cache is shared.", "Is the cache shared?"]);
    assert_eq!(slots(&index, "sharing caches", None), [0, 1]);
}
