use std::{sync::LazyLock, thread};

use serde::Deserialize;
use tendle_embed::{Encoder, Role};

use crate::{default_model, dot};

static ENCODER: LazyLock<Encoder> = LazyLock::new(|| Encoder::load(&default_model()).unwrap());

/// Ids from Hugging Face's tokenizer, and a vector computed in full precision, in thousandths.
#[derive(Deserialize)]
struct Reference {
    cue: bool,
    text: String,
    ids: Vec<u32>,
    vector: Vec<f32>,
}

#[test]
fn tokens_and_vectors_match_the_reference() {
    for line in include_str!("reference.jsonl").lines() {
        let Reference { cue, text, ids, vector } = serde_json::from_str(line).unwrap();
        let role = if cue { Role::Cue } else { Role::Entry };
        assert_eq!(ENCODER.tokens(role, &text), ids, "{text:?}");
        let ours = &ENCODER.encode(role, &[&text]).unwrap()[0];
        assert!((dot(ours, ours) - 1.0).abs() < 1e-5);
        let cosine = dot(ours, &vector) / dot(&vector, &vector).sqrt();
        assert!(cosine > 0.997, "{text:?}: {cosine}");
    }
}

#[test]
fn a_vector_depends_on_neither_its_batch_nor_its_thread() {
    let texts: Vec<String> = (0..12).map(|count| "the cache is cold, ".repeat(count)).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let encode = |texts: &[&str]| ENCODER.encode(Role::Entry, texts).unwrap();
    thread::scope(|scope| {
        let together = scope.spawn(|| encode(&texts));
        let alone: Vec<_> = texts.iter().flat_map(|text| encode(&[text])).collect();
        assert_eq!(together.join().unwrap(), alone);
    });
    assert!(encode(&[]).is_empty());
}

#[test]
fn a_long_text_is_cut() {
    let long = "word ".repeat(600);
    assert_eq!(ENCODER.tokens(Role::Entry, &long).len(), 512);
    let vectors = ENCODER.encode(Role::Entry, &[&long, &format!("{long} and more")]).unwrap();
    assert_eq!(vectors[0], vectors[1]);
}

#[test]
fn an_endless_word_is_one_unknown_token() {
    let tokens = |text: &str| ENCODER.tokens(Role::Entry, text);
    assert_eq!(tokens(&"x".repeat(16 << 10)), tokens("[UNK]"));
}
