//! Keeps a call to the one model that it names, which is the one that has been allowed and priced.

use serde::{Deserialize, de::IgnoredAny};
use tendle_core::Result;

use crate::{object::Object, refusal::bad_request};

/// The others of OpenRouter's tools, such as `advisor` and `fusion`, call a model that need not be named.
const MODELLESS_TOOLS: [&str; 4] = ["web_search", "web_fetch", "datetime", "apply_patch"];

#[derive(Deserialize)]
struct Tool {
    model: Option<IgnoredAny>,
    r#type: Option<String>,
}

#[derive(Deserialize)]
struct Plugin {
    id: Option<String>,
}

impl Tool {
    fn calls_a_model(&self) -> bool {
        let hosted = self.r#type.as_deref().and_then(|it| it.strip_prefix("openrouter:"));
        self.model.is_some() || hosted.is_some_and(|name| !MODELLESS_TOOLS.contains(&name))
    }
}

pub fn bind_model(body: &mut Object) -> Result<()> {
    if body.has("models") {
        return Err(bad_request("on this server a call cannot name fallback `models`"));
    }
    // One of OpenRouter's presets may hold fallbacks and tools.
    if body.has("preset") || body.get::<String>("model")?.is_some_and(|it| it.contains("@preset/"))
    {
        return Err(bad_request("on this server a call cannot name a preset"));
    }
    let (tools, plugins) = (body.get::<Vec<Tool>>("tools")?, body.get::<Vec<Plugin>>("plugins")?);
    if tools.iter().flatten().any(Tool::calls_a_model)
        || plugins.iter().flatten().any(|it| it.id.as_deref() == Some("fusion"))
    {
        return Err(bad_request("on this server a tool cannot call a model of its own"));
    }
    // Anthropic's only follow a refusal, so the call is of use without them.
    if body.has("fallbacks") {
        body.set("fallbacks", "null");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_allowed(json: &'static str) -> bool {
        bind_model(&mut Object::parse(&json.into()).unwrap()).is_ok()
    }

    #[test]
    fn openrouters_ways_to_a_second_model_are_refused() {
        for body in [
            r#"{"preset":"strong"}"#,
            r#"{"model":"cheap@preset/strong"}"#,
            r#"{"tools":[{"type":"openrouter:advisor"}]}"#,
            r#"{"tools":[{"type":"openrouter\u003asubagent","parameters":{"model":"dear"}}]}"#,
            r#"{"plugins":[{"id":"fusion"}]}"#,
        ] {
            assert!(!is_allowed(body), "{body}");
        }
        assert!(is_allowed(
            r#"{"model":"cheap","plugins":[{"id":"web"}],"tools":[{"type":"openrouter:datetime"},
                {"type":"function","parameters":{"model":"a property"}}]}"#
        ));
    }
}
