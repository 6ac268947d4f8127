//! A JSON object whose members can be read and replaced, while all others keep their bytes.

use std::{borrow::Cow, fmt};

use bytes::Bytes;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;
use tendle_core::Result;

use crate::refusal::bad_request;

/// Real requests have a few dozen. The bound keeps an object's index small beside its text.
const MAX_MEMBERS: usize = 4096;

#[derive(Clone, Default)]
pub struct Object {
    members: Vec<(Cow<'static, str>, Bytes)>,
    changed: bool,
}

struct Members<'a>(&'a Bytes);

impl<'de> Visitor<'de> for Members<'_> {
    type Value = Object;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object, A::Error> {
        let mut object = Object::default();
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            if object.members.len() == MAX_MEMBERS {
                return Err(serde::de::Error::custom(format!("more than {MAX_MEMBERS} fields")));
            }
            object.members.push((name.into(), self.0.slice_ref(value.get().as_bytes())));
        }
        Ok(object)
    }
}

impl Object {
    pub fn parse(json: &Bytes) -> Result<Self> {
        let mut parser = serde_json::Deserializer::from_slice(json);
        let object = parser.deserialize_map(Members(json)).map_err(bad_request)?;
        parser.end().map(|()| object).map_err(bad_request)
    }

    /// A member's JSON, unless it is missing or null.
    fn raw(&self, name: &str) -> Result<Option<&Bytes>> {
        let mut found =
            self.members.iter().filter(|(each, _)| each == name).map(|(_, value)| value);
        match (found.next(), found.next()) {
            // We might read one, and the provider the other.
            (_, Some(_)) => Err(bad_request(format_args!("`{name}` is given twice"))),
            (value, None) => Ok(value.filter(|value| **value != b"null"[..])),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        !matches!(self.raw(name), Ok(None))
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<Option<T>> {
        let value = self.raw(name)?.map(|value| serde_json::from_slice(value));
        value.transpose().map_err(|error| bad_request(format_args!("`{name}`: {error}")))
    }

    /// A count. Zero and below, which some servers take for "no limit", read as none.
    pub fn count(&self, name: &str) -> Result<Option<u64>> {
        // Some clients write 1024.0, and Google's JSON allows "1024".
        let text = self.raw(name)?.map(|value| String::from_utf8_lossy(value));
        let number = text.map(|text| text.trim_matches('"').parse::<f64>()).transpose();
        let number = number.map_err(|_| bad_request(format_args!("`{name}` is not a number")))?;
        Ok(number.filter(|number| *number > 0.0).map(|number| number.ceil() as u64))
    }

    /// A member that is an object, or an empty one.
    pub fn child(&self, name: &str) -> Result<Self> {
        self.raw(name)?.map_or_else(|| Ok(Self::default()), Self::parse)
    }

    pub fn set(&mut self, name: &'static str, json: impl Into<Bytes>) {
        self.changed = true;
        match self.members.iter_mut().find(|(each, _)| each == name) {
            Some((_, value)) => *value = json.into(),
            None => self.members.push((name.into(), json.into())),
        }
    }

    pub fn is_changed(&self) -> bool {
        self.changed
    }

    pub fn render(&self) -> Bytes {
        let size =
            self.members.iter().map(|(name, value)| name.len() + value.len() + 4).sum::<usize>();
        let mut json = Vec::with_capacity(size + 2);
        json.push(b'{');
        for (name, value) in &self.members {
            if json.len() > 1 {
                json.push(b',');
            }
            serde_json::to_writer(&mut json, name).expect("a vector takes any write");
            json.push(b':');
            json.extend_from_slice(value);
        }
        json.push(b'}');
        json.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &'static str) -> Result<Object> {
        Object::parse(&json.into())
    }

    #[test]
    fn other_members_keep_their_order_and_bytes() {
        let mut object = parse(r#"{"z":[1.10, "\u00e9"],"max\u005ftokens":9,"a":1e400}"#).unwrap();
        assert_eq!(object.count("max_tokens"), Ok(Some(9)));
        object.set("max_tokens", "5");
        object.set("new", "true");
        assert_eq!(
            object.render(),
            r#"{"z":[1.10, "\u00e9"],"max_tokens":5,"a":1e400,"new":true}"#
        );
    }

    #[test]
    fn what_two_parsers_might_read_differently_is_refused() {
        assert!(parse(r#"{"n":1,"n":50}"#).unwrap().count("n").is_err());
        assert!(parse(r#"{"n":1} {"n":50}"#).is_err());
        assert!(parse("[]").is_err());
    }
}
