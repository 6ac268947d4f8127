//! What needs no server. `tests/forges` has the rest.

mod inert;
mod place;
mod token;

use std::collections::BTreeMap;

fn variables(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}
