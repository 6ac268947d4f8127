//! An array in a reply, of which only so many elements are kept. An element that is two bytes of
//! JSON can be hundreds in memory.

use std::{fmt, marker::PhantomData, ops::Deref};

use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};

const MAX_ELEMENTS: usize = 1024;

pub struct Few<T>(Vec<T>);

impl<T> Deref for Few<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Few<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Collector(PhantomData))
    }
}

struct Collector<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Collector<T> {
    type Value = Few<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Few<T>, A::Error> {
        let mut kept = Vec::new();
        while let Some(element) = elements.next_element()? {
            kept.extend((kept.len() < MAX_ELEMENTS).then_some(element));
        }
        Ok(Few(kept))
    }
}
