mod changes;
mod context;
mod cues;
mod meaning;

use tendle_core::Moment;
use tendle_recall::{Document, Found, Index, Prior, Slot, Vector};

const EVEN: Prior = Prior { weight: 0.5, recency: 0.5 };

fn note(text: &str) -> Document<'_> {
    Document { text, at: Moment(0), thread: None }
}

fn turn<'a>(thread: &'a str, text: &'a str) -> Document<'a> {
    Document { thread: Some(thread), ..note(text) }
}

fn index_of(texts: &[&str]) -> Index {
    let mut index = Index::default();
    for text in texts {
        index.add(note(text));
    }
    index
}

/// Like a real model's, these vectors share most of their direction.
fn about(topic: usize, width: usize) -> Vector {
    let mut values = vec![0.1; width];
    values[topic] = 1.0;
    Vector::new(&values)
}

/// Also checks what holds of every result.
fn found(index: &Index, cue: &str, meaning: Option<&Vector>) -> Vec<Found> {
    let found = index.search(cue, meaning, 10, &|_| Some(EVEN));
    assert!(found.is_sorted_by(|a, b| a.score >= b.score), "{found:?}");
    for one in &found {
        assert!(
            (one.parts.iter().map(|(_, part)| part).sum::<f32>() - one.score).abs() < 1e-3,
            "{one:?}"
        );
    }
    found
}

fn slots(index: &Index, cue: &str, meaning: Option<&Vector>) -> Vec<Slot> {
    found(index, cue, meaning).iter().map(|found| found.slot).collect()
}

#[test]
fn an_index_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<Index>();
}
