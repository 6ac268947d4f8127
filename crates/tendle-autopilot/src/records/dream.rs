//! What is proposed for memory, and has no effect until it is accepted.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::memory::{Relation, Review};

use super::numbered;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DreamSource")]
pub struct Source {
    pub id: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schemars(rename = "DraftSubject")]
pub enum Subject {
    Lesson {
        text: String,
        sources: Vec<String>,
    },
    Edge {
        from: Source,
        relation: Relation,
        to: Source,
    },
    /// Only a person can accept this.
    Prune {
        entry: Source,
    },
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lesson { text, .. } => write!(f, "lesson: {text}"),
            Self::Edge { from, relation, to } => {
                write!(f, "edge: \"{}\" {relation} \"{}\"", from.text, to.text)
            }
            Self::Prune { entry } => write!(f, "forget {}: {}", entry.id, entry.text),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Draft {
    /// Such as `12.1`, the first of turn 12.
    pub id: String,
    #[serde(flatten)]
    pub subject: Subject,
    pub state: Review,
    pub decided_by: Option<String>,
    /// The entry that a lesson has become.
    pub entry_id: Option<String>,
}

/// The drafts of one turn. Only those of a dream have groups.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dream {
    /// The turn's.
    pub number: u64,
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub groups: Vec<Vec<Source>>,
    pub drafts: Vec<Draft>,
}

numbered!(Dream, "dream", |it| it.drafts.iter().any(|draft| draft.state == Review::Proposed));

impl Dream {
    pub fn stage(number: u64, groups: Vec<Vec<Source>>, subjects: Vec<Subject>) -> Self {
        let draft = |(place, subject)| Draft {
            id: format!("{number}.{place}"),
            subject,
            state: Review::Proposed,
            decided_by: None,
            entry_id: None,
        };
        Self {
            number,
            at: Timestamp::now(),
            groups,
            drafts: (1..).zip(subjects).map(draft).collect(),
        }
    }
}
