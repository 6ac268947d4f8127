#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detected {
    pub languages: Vec<&'static str>,
    pub setup: Option<String>,
    pub command: Option<String>,
    pub ci: Vec<&'static str>,
}
pub fn detect(_paths: &[&str], _read: &dyn Fn(&str) -> Option<Vec<u8>>) -> Detected {
    todo!()
}
