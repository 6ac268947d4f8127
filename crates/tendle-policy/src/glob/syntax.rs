//! From the text of a glob to a regex, which matches in linear time.

use std::str::Chars;

use regex_lite::Regex;

const MAX_LENGTH: usize = 512;
const MAX_ALTERNATIVES: usize = 64;

/// `text` with its braces multiplied out.
pub fn alternatives(text: &str) -> Result<Vec<String>, String> {
    if text.len() > MAX_LENGTH {
        return Err(format!("expected a glob of at most {MAX_LENGTH} bytes"));
    }
    let (mut open, mut done) = (vec![text.to_owned()], Vec::new());
    while let Some(glob) = open.pop() {
        let pair = glob.split_once('}').and_then(|(a, b)| Some((a.rsplit_once('{')?, b)));
        match pair {
            Some(((before, choices), after)) => {
                open.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
            }
            None if glob.contains(['{', '}']) => return Err("expected braces in pairs".into()),
            None => done.push(glob),
        }
        if open.len() + done.len() > MAX_ALTERNATIVES {
            return Err(format!("expected at most {MAX_ALTERNATIVES} alternatives in braces"));
        }
    }
    Ok(done)
}

pub fn parts(glob: &str) -> Result<Vec<&str>, String> {
    let mut parts: Vec<_> = glob.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    parts.dedup_by(|a, b| (*a, *b) == ("**", "**"));
    let expected = match glob {
        "" => "a glob such as \"docs/**\"",
        _ if glob.starts_with('!') => "no '!': list what is off limits in scope.exclude",
        _ if glob.contains('\\') => "'/' between folders; write a special character as in [*]",
        _ if glob.contains(char::is_control) || parts.iter().any(|it| it.trim() != *it) => {
            "no control character, and no space around a name"
        }
        _ if glob.contains(',') => "one glob in each pair of quotes; write a comma as ?",
        _ if glob.contains('|') => "alternatives in braces, as in *.{js,ts}",
        _ if parts.contains(&"..") || glob.starts_with("~/") => "a path inside the repository",
        _ if parts.iter().any(|part| part.contains("**") && *part != "**") => {
            "'**' alone between slashes, as in \"**/*.rs\""
        }
        _ if parts.is_empty() => return Ok(vec!["**"]),
        _ => return Ok(parts),
    };
    Err(format!("expected {expected}"))
}

pub fn is_plain(part: &str) -> bool {
    !part.contains(['*', '?', '['])
}

pub fn plain_runs(parts: &[&str]) -> Vec<String> {
    let before_sets = parts.iter().filter_map(|part| part.split('[').next());
    let runs = before_sets.flat_map(|part| part.split(['*', '?']));
    runs.filter(|run| !run.is_empty()).map(Into::into).collect()
}

pub fn expression(parts: &[&str]) -> Result<String, String> {
    let mut regex = String::new();
    for (at, part) in parts.iter().enumerate() {
        let is_last = at + 1 == parts.len();
        if *part == "**" {
            regex += if is_last { ".+" } else { "(?:.+/)?" };
            continue;
        }
        let mut letters = part.chars();
        while let Some(letter) = letters.next() {
            match letter {
                '*' => regex += "[^/]*",
                '?' => regex += "[^/]",
                '[' => regex += &class(&mut letters)?,
                _ => regex += &literal(letter),
            }
        }
        regex += if is_last { "" } else { "/" };
    }
    Ok(regex)
}

/// Reads what follows a `[`.
fn class(letters: &mut Chars) -> Result<String, String> {
    let expected = "expected a set such as [a-z] after '['; write the bracket itself as [[]";
    let (inside, rest) = letters.as_str().split_once(']').ok_or(expected)?;
    *letters = rest.chars();
    let (start, set) = inside.strip_prefix(['!', '^']).map_or(("[", inside), |set| ("[^/", set));
    if set.is_empty() || set.starts_with("[:") {
        return Err(expected.into());
    }
    let member = |(at, letter): (usize, char)| match letter {
        '-' if at > 0 && at + 1 < set.len() => "-".into(),
        _ => literal(letter),
    };
    let class = format!("{start}{}]", set.char_indices().map(member).collect::<String>());
    // Web frameworks have folders named like `[id]`, which a set alone would silently miss.
    Ok(format!("(?:{class}|{})", regex_lite::escape(&format!("[{inside}]"))))
}

fn literal(letter: char) -> String {
    regex_lite::escape(letter.encode_utf8(&mut [0; 4]))
}

pub fn any_of(expressions: &[String]) -> Result<Regex, String> {
    Regex::new(&format!("(?s)^(?:{})$", expressions.join("|"))).map_err(|_| {
        "expected a simpler glob, with ranges that rise as in [a-z]; a plain '[' is [[]".into()
    })
}
