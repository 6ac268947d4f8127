//! Tells a Kubernetes manifest by its content, without a YAML parser: Helm's templates are no YAML.

/// Whether any document in `yaml` has both `apiVersion` and `kind` at its top level.
pub fn is_kubernetes(yaml: &[u8]) -> bool {
    // Without its zeros, UTF-16 has the keys in ASCII, and kubectl reads it.
    let bytes: Vec<u8> = yaml.iter().copied().filter(|byte| (1..0x80).contains(byte)).collect();
    let text = String::from_utf8_lossy(&bytes);
    let (mut found, mut top, mut is_flow) = ([false; 2], None, false);
    for mut line in text.split(['\n', '\r']) {
        if let Some(rest) = line.strip_prefix("---") {
            (found, top, is_flow, line) = ([false; 2], None, false, rest);
        }
        let content = line.trim_start();
        // Comments, directives, anchors, tags and template actions have no say in the indentation.
        if content.is_empty()
            || content.starts_with(['#', '%', '&', '!'])
            || content.starts_with("{{")
        {
            continue;
        }
        let indent = line.len() - content.len();
        is_flow |= top.is_none() && content.starts_with('{');
        let least = indent.min(top.unwrap_or(indent));
        top = Some(least);
        for (is_found, key) in found.iter_mut().zip(["apiVersion", "kind"]) {
            // In braces any depth counts, which errs on the side of refusing.
            *is_found |= match is_flow {
                true => content.split(['{', ',']).any(|entry| begins_with_key(entry, key)),
                false => indent == least && begins_with_key(content, key),
            };
        }
        if found == [true; 2] {
            return true;
        }
    }
    false
}

fn begins_with_key(entry: &str, key: &str) -> bool {
    let name = entry.split_once(':').map(|(name, _)| name.trim().trim_matches(['"', '\'']));
    name == Some(key)
}
