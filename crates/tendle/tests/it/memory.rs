//! Long-term memory.

mod entries;
mod models;
mod sessions;

use serde_json::Value;

use crate::support::*;

impl Tendle {
    /// `text` is one argument, whatever is in it.
    #[track_caller]
    fn memory(&self, words: &str, text: &str) -> Value {
        let output = self.command(&format!("--json memory {words}")).arg(text).output().unwrap();
        assert!(output.status.success(), "{words}: {}", crate::support::text(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn remember(&self, text: &str) -> String {
        self.memory("write", text)["id"].as_str().unwrap().into()
    }

    fn recalled(&self, flags: &str, cue: &str) -> Vec<String> {
        let found = self.memory(&format!("recall {flags}"), cue);
        found["hits"]
            .as_array()
            .unwrap()
            .iter()
            .map(|hit| hit["text"].as_str().unwrap().into())
            .collect()
    }

    fn import(&self, flags: &str, lines: &str) -> Value {
        std::fs::write(self.path("import.jsonl"), lines).unwrap();
        self.json(&format!("memory import import.jsonl {flags}"))
    }

    fn why_nothing(&self, flags: &str, cue: &str) -> String {
        self.memory(&format!("recall {flags}"), cue)["explanation"].as_str().unwrap().into()
    }
}
