pub fn folded(path: &str) -> String {
    path.to_uppercase().to_lowercase()
}
pub fn is_dependency_file(_path: &str) -> bool {
    todo!()
}
pub fn is_kubernetes(_yaml: &[u8]) -> bool {
    todo!()
}
