use serde::{Deserialize, Serialize};
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub path: String,
    pub old: Option<Node>,
    pub new: Option<Node>,
    pub lines: u64,
    pub is_kubernetes: bool,
}
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    File,
    Link(String),
    Submodule,
}
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Violation {
    pub rule: String,
    pub path: Option<String>,
    pub reason: String,
}
impl std::fmt::Display for Violation {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        todo!()
    }
}
impl crate::Policy {
    pub fn judge(&self, _edits: &[Edit], _links: &[(String, String)]) -> Vec<Violation> {
        todo!()
    }
}
pub fn touches_migrations(_edits: &[Edit], _links: &[(String, String)]) -> bool {
    todo!()
}
