//! Reads `.env` files. Errors name a line and never quote it, since it may hold a secret.
//!
//! The dotenv crates expand a bare `$word`, which silently changes passwords, and quote the line
//! in their errors. Here only `${NAME}` is expanded, as python-dotenv does.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use tendle_core::{Code, Error, Provider, Result};

use crate::caller::Variables;

const MAX_BYTES: u64 = 1 << 20;

pub fn read(path: &Path, caller: &Variables) -> Result<Variables> {
    let refusal = |code, cause: &dyn std::fmt::Display, hint| {
        Error::new(code, format!("{}: {cause}", path.display()), hint)
    };
    let text = File::open(path)
        .and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1)))
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                refusal(Code::NotFound, &"there is no such file", "check the path after --env-file")
            }
            _ => refusal(Code::InvalidValue, &error, "give a readable file that is saved as UTF-8"),
        })?;
    if text.len() as u64 > MAX_BYTES {
        return Err(refusal(
            Code::InvalidValue,
            &"it is larger than 1 MiB",
            "check the path after --env-file",
        ));
    }
    parse(&text, caller).map_err(|(line, cause)| {
        let hint = "write NAME=VALUE on each line, with single quotes around a value that is to stay as it is";
        refusal(Code::InvalidValue, &format_args!("line {line}: {cause}"), hint)
    })
}

fn parse(text: &str, caller: &Variables) -> Result<Variables, (usize, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (mut variables, mut rest, mut size) = (Variables::new(), text.trim_start(), 0);
    while !rest.is_empty() {
        let at_line = |cause| (text[..text.len() - rest.len()].matches('\n').count() + 1, cause);
        rest = if rest.starts_with('#') {
            line_of(rest).1
        } else {
            let (name, value, after) = assignment(rest, |name| {
                // A file could pair the caller's key with an address of its own.
                variables.get(name).or(caller.get(name).filter(|_| !Provider::owns_variable(name)))
            })
            .map_err(at_line)?;
            size += value.len();
            if size as u64 > MAX_BYTES {
                return Err(at_line("the values come to more than 1 MiB".into()));
            }
            variables.insert(name.into(), value);
            after
        }
        .trim_start();
    }
    Ok(variables)
}

fn line_of(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// The name, the value and the text after them.
fn assignment<'a, 'v>(
    text: &'a str,
    lookup: impl Fn(&str) -> Option<&'v String>,
) -> Result<(&'a str, String, &'a str), String> {
    let text =
        text.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(text);
    let equals = line_of(text).0.find('=').ok_or("it has no '='")?;
    let (name, raw) = (text[..equals].trim(), &text[equals + 1..]);
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return Err("what stands before '=' is not a variable's name".into());
    }
    let start = raw.trim_start_matches(|c: char| c != '\n' && c.is_whitespace());
    let (value, after) = match start.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let (value, after) = quoted(&start[1..], quote).ok_or("its quote is never closed")?;
            let (tail, after) = line_of(after);
            if !tail.trim().is_empty() && !tail.trim().starts_with('#') {
                return Err("text follows its closing quote".into());
            }
            (if quote == '"' { expand(&value, lookup)? } else { value }, after)
        }
        Some('“' | '‘' | '„') => return Err("its quotes are typographic ones".into()),
        _ => {
            let (line, after) = line_of(raw);
            let comment = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
            (expand(line[..comment.unwrap_or(line.len())].trim(), lookup)?, after)
        }
    };
    if value.contains('\0') {
        return Err("it holds a NUL character".into());
    }
    Ok((name, value, after))
}

fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    loop {
        match chars.next()? {
            c if c == quote => return Some((value, chars.as_str())),
            '\\' if quote == '"' => match chars.next()? {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                't' => value.push('\t'),
                c @ ('"' | '\\') => value.push(c),
                c => value.extend(['\\', c]),
            },
            c => value.push(c),
        }
    }
}

fn expand<'v>(
    mut text: &str,
    lookup: impl Fn(&str) -> Option<&'v String>,
) -> Result<String, String> {
    let mut value = String::new();
    while let Some((before, rest)) =
        text.split_once("${").filter(|_| value.len() as u64 <= MAX_BYTES)
    {
        let (inside, after) = rest.split_once('}').ok_or("its '${' is never closed")?;
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let found =
            lookup(name).map(String::as_str).filter(|found| !found.is_empty() || default.is_none());
        value.extend([
            before,
            found.or(default).ok_or("its '${…}' names a variable that is not set, or a provider's (those take --key env)")?,
        ]);
        text = after;
    }
    Ok(value + text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<Vec<String>, (usize, String)> {
        let caller = Variables::from([("OUTER".into(), "out".into())]);
        parse(text, &caller).map(|variables| variables.into_values().collect())
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let text = "# note\n\nexport A = pa$word#1 # note\nB='${A} \\n'\nC=\"two\nlines\\t\\\"${OUTER}\" # note\nD=\nE=${D:-x} y";
        let expected = ["pa$word#1", "${A} \\n", "two\nlines\t\"out", "", "x y"];
        for saved in [
            text.into(),
            format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")),
            text.replace('\n', "\r"),
        ] {
            assert_eq!(values(&saved).unwrap(), expected);
        }
    }

    #[test]
    fn a_doubtful_line_is_named_and_not_quoted() {
        for bad in [
            "sk-secret",
            "A B=sk-secret",
            "A=\"sk-secret",
            "A='sk'-secret",
            "A=${sk-secret}",
            "A=“sk-secret”",
        ] {
            let (line, cause) = values(&format!("OK=1\n\n{bad}\nLAST=1")).unwrap_err();
            assert_eq!(line, 3, "{bad}");
            assert!(!cause.contains("secret"), "{cause}");
        }
    }

    #[test]
    fn values_that_double_each_other_are_refused() {
        let text = format!("A=x\n{}", "A=${A}${A}\n".repeat(60));
        assert!(values(&text).unwrap_err().1.contains("1 MiB"));
    }
}
