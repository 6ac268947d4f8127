//! JSON Schemas of the types that are written as one string.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Digest, Id, Name};

/// For [`words!`](crate::words).
pub fn one_of(words: &[&str]) -> Schema {
    json_schema!({"type": "string", "enum": words})
}

macro_rules! patterns {
    ($($name:ident = $pattern:literal,)+) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "pattern": $pattern})
            }
        }
    )+};
}

patterns! {
    Digest = "^[0-9a-f]{64}$",
    Id = "^[0-9a-f]{16}$",
    Name = "^[a-z0-9][a-z0-9_-]{0,127}$",
}
