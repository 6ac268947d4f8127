//! BERT's tokenizer. It gives the ids that Hugging Face's does, and stops reading when it is full.

use std::{collections::HashMap, path::Path};

use serde::Deserialize;
use serde_json::value::RawValue;
use tendle_core::Result;
use unicode_categories::UnicodeCategories;
use unicode_normalization::UnicodeNormalization;

use crate::unusable;

pub const FILE: &str = "tokenizer.json";

#[derive(Deserialize)]
pub struct Rules {
    normalizer: Normalizer,
    #[serde(rename = "pre_tokenizer")]
    _splitter: Splitter,
    added_tokens: Vec<Added>,
    model: Pieces,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Normalizer {
    BertNormalizer { handle_chinese_chars: bool, strip_accents: Option<bool>, lowercase: bool },
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Splitter {
    BertPreTokenizer,
}

#[derive(Deserialize)]
struct Added {
    id: u32,
    content: String,
}

#[derive(Deserialize)]
struct Pieces {
    unk_token: String,
    continuing_subword_prefix: String,
    max_input_chars_per_word: usize,
    /// Parsed only when the model is loaded.
    vocab: Box<RawValue>,
}

pub struct WordPiece {
    rules: Rules,
    starts: HashMap<String, u32>,
    continuations: HashMap<String, u32>,
    first: u32,
    last: u32,
    unknown: u32,
}

impl WordPiece {
    /// Every id will be below `words`.
    pub fn new(folder: &Path, mut rules: Rules, words: usize) -> Result<Self> {
        let path = folder.join(FILE);
        let starts: HashMap<String, u32> = serde_json::from_str(rules.model.vocab.get())
            .map_err(|cause| unusable(&path, cause))?;
        rules.added_tokens.retain(|added| !added.content.is_empty());
        let added = rules.added_tokens.iter().map(|added| &added.id);
        if starts.values().chain(added).any(|id| *id as usize >= words) {
            return Err(unusable(&path, "it has more words than the model"));
        }
        let id = |token: &str| {
            starts.get(token).copied().ok_or_else(|| unusable(&path, format!("it has no {token}")))
        };
        let (first, last, unknown) = (id("[CLS]")?, id("[SEP]")?, id(&rules.model.unk_token)?);
        let mark = &rules.model.continuing_subword_prefix;
        let continuations = starts
            .iter()
            .filter_map(|(piece, id)| Some((piece.strip_prefix(mark)?.to_owned(), *id)))
            .collect();
        Ok(Self { rules, starts, continuations, first, last, unknown })
    }

    /// At most `most` ids, the opening and closing marks included.
    pub fn ids(&self, mut text: &str, most: usize) -> Vec<u32> {
        let mut ids = vec![self.first];
        while ids.len() < most {
            let added = self.rules.added_tokens.iter();
            let found = added.filter_map(|added| Some((text.find(&added.content)?, added)));
            let Some((at, added)) = found.min_by_key(|(at, _)| *at) else {
                self.push_text(text, most, &mut ids);
                break;
            };
            self.push_text(&text[..at], most, &mut ids);
            ids.push(added.id);
            text = &text[at + added.content.len()..];
        }
        ids.truncate(most - 1);
        ids.push(self.last);
        ids
    }

    fn push_text(&self, text: &str, most: usize, ids: &mut Vec<u32>) {
        let Normalizer::BertNormalizer { handle_chinese_chars, strip_accents, lowercase } =
            self.rules.normalizer;
        let mut chars: Box<dyn Iterator<Item = char>> = Box::new(text.chars().filter(is_kept));
        if strip_accents.unwrap_or(lowercase) {
            chars = Box::new(chars.nfd().filter(|c| c.is_ascii() || !c.is_mark_nonspacing()));
        }
        if lowercase {
            chars = Box::new(chars.flat_map(char::to_lowercase));
        }
        let mut word = String::new();
        for c in chars {
            let alone = is_punctuation(c) || (handle_chinese_chars && is_ideograph(c));
            if !alone && !c.is_whitespace() {
                word.push(c);
                continue;
            }
            self.push_word(&word, ids);
            word.clear();
            if alone {
                self.push_word(c.encode_utf8(&mut [0; 4]), ids);
            }
            if ids.len() >= most {
                return;
            }
        }
        self.push_word(&word, ids);
    }

    /// Takes the longest piece each time. A word with any unknown part is unknown as a whole.
    fn push_word(&self, mut word: &str, ids: &mut Vec<u32>) {
        if word.chars().count() > self.rules.model.max_input_chars_per_word {
            return ids.push(self.unknown);
        }
        let before = ids.len();
        let mut pieces = &self.starts;
        while !word.is_empty() {
            let mut ends = (1..=word.len()).rev();
            let Some((end, id)) = ends.find_map(|end| Some((end, *pieces.get(word.get(..end)?)?)))
            else {
                ids.truncate(before);
                return ids.push(self.unknown);
            };
            ids.push(id);
            word = &word[end..];
            pieces = &self.continuations;
        }
    }
}

fn is_kept(c: &char) -> bool {
    matches!(c, ' '..='~' | '\t' | '\n' | '\r') || !(*c == '\u{fffd}' || c.is_other())
}

fn is_punctuation(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_punctuation() } else { c.is_punctuation() }
}

fn is_ideograph(c: char) -> bool {
    matches!(
        u32::from(c),
        0x3400..=0x4dbf
            | 0x4e00..=0x9fff
            | 0xf900..=0xfaff
            | 0x20000..=0x2a6df
            | 0x2a700..=0x2b81f
            | 0x2b920..=0x2ceaf
            | 0x2f800..=0x2fa1f
    )
}
