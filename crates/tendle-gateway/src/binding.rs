//! Keeps a call to the one model that it names, which is the one that has been allowed and priced.

use serde::{Deserialize, de::IgnoredAny};
use tendle_core::Result;

use crate::{object::Object, refusal::bad_request};

#[derive(Deserialize)]
struct Tool {
    model: Option<IgnoredAny>,
}

pub fn bind_model(body: &mut Object) -> Result<()> {
    if body.has("models") {
        return Err(bad_request("on this server a call cannot name fallback `models`"));
    }
    if body.get::<Vec<Tool>>("tools")?.iter().flatten().any(|tool| tool.model.is_some()) {
        return Err(bad_request("on this server a tool cannot name a `model` of its own"));
    }
    // Anthropic's only follow a refusal, so the call is of use without them.
    if body.has("fallbacks") {
        body.set("fallbacks", "null");
    }
    Ok(())
}
