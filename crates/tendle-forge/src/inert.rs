//! Makes an agent's text unable to act on a forge.
//!
//! Whatever would act is split by a space of no width, so it reads the same. That is done in code
//! too, since bots and commit messages know no Markdown.

const SPLIT: char = '\u{200B}';
/// GitHub takes 65,536 characters, and the caller adds some of its own.
const LONGEST: usize = 60_000;
const LONGEST_TITLE: usize = 100;
/// How far to look around a character, which keeps the work linear.
const REACH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Prose,
    Code,
    Title,
}

/// No mention, reference, HTML, image, command or hidden character, and no fence left open.
pub fn inert(markdown: &str) -> String {
    let text = visible(markdown);
    let mut kept = text.len().min(LONGEST);
    loop {
        let mut safe = blocks(&text[..text.floor_char_boundary(kept)]);
        if kept < text.len() {
            safe.push_str("\n\n(cut short)");
        }
        if safe.len() <= LONGEST {
            return safe;
        }
        kept -= kept.div_ceil(16);
    }
}

/// The same for one line of at most 100 characters, which may become a commit's subject.
pub fn title(text: &str) -> String {
    let text = visible(text);
    let lines = text.split(['\n', '\t']).map(str::trim).filter(|line| !line.is_empty());
    let line: String =
        lines.collect::<Vec<_>>().join(" ").chars().take(2 * LONGEST_TITLE).collect();
    let safe = defuse(&line, Setting::Title);
    match safe.chars().count() {
        0 => "Untitled".into(),
        1..=LONGEST_TITLE => safe,
        _ => safe.chars().take(LONGEST_TITLE - 1).chain(['…']).collect(),
    }
}

fn visible(text: &str) -> String {
    let shown = |c: char| match c {
        '\n' | '\r' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\t' => Some(c),
        '\u{AD}' | '\u{61C}' | SPLIT | '\u{200E}' | '\u{200F}' | '\u{FEFF}' => None,
        '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{E0000}'..='\u{E007F}' => None,
        _ => Some(c).filter(|c| !c.is_control()),
    };
    text.replace("\r\n", "\n").chars().filter_map(shown).collect()
}

/// Writes each fence anew at the margin, where no list or quotation can end it early.
fn blocks(text: &str) -> String {
    let (mut lines, mut safe) = (text.lines(), Vec::new());
    while let Some(line) = lines.next() {
        let Some((fence, language)) = fence_of(line) else {
            safe.push(defuse(line, Setting::Prose));
            continue;
        };
        let indent = &line[..line.len() - line.trim_start().len()];
        let closes = |line: &str| {
            fence_of(line).is_some_and(|(end, rest)| end.starts_with(fence) && rest.is_empty())
        };
        let code = lines.by_ref().take_while(|line| !closes(line));
        let code =
            code.map(|line| defuse(line.strip_prefix(indent).unwrap_or(line), Setting::Code));
        let code: Vec<_> = code.collect();
        let longest = code.iter().flat_map(|line| line.split(|c| c != '`')).map(str::len).max();
        let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
        // These are drawn rather than shown, and a diagram can load an image.
        let is_drawn = ["mermaid", "math", "geojson", "topojson", "stl"].contains(&language);
        let is_word = language.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
        safe.push(format!("{fence}{}", if is_word && !is_drawn { language } else { "" }));
        safe.extend(code);
        safe.push(fence);
    }
    safe.join("\n")
}

/// The fence that a line starts with, and the rest of the line.
fn fence_of(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains('`')).then(|| (fence, rest.trim()))
}

fn defuse(line: &str, setting: Setting) -> String {
    let lower = line.to_ascii_lowercase();
    let margin = line.len() - line.trim_start().len();
    let mut safe = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let end = at + c.len_utf8();
        let before = &lower[lower.ceil_char_boundary(at.saturating_sub(REACH))..at];
        let after = &lower[end..lower.floor_char_boundary(end + REACH)];
        if at == margin && c == '/' && after.starts_with(char::is_alphabetic) {
            safe.push(SPLIT);
        }
        safe.push(c);
        let is_markup = match setting {
            Setting::Prose => is_markup(c, after) || opens_block(before, c, after),
            Setting::Code => false,
            Setting::Title => is_markup(c, after) && !is_generic(before, c, after),
        };
        if is_markup || acts(before, c, after) {
            safe.push(SPLIT);
        }
    }
    safe
}

/// Whether `c` is part of something that acts even as plain text.
fn acts(before: &str, c: char, after: &str) -> bool {
    let is_number = after.starts_with(|c: char| c.is_ascii_digit());
    match c {
        '@' => {
            let is_address = before.ends_with(|c: char| c.is_ascii_alphanumeric());
            !is_address && after.starts_with(|c: char| !c.is_whitespace())
        }
        // Gitea refers to a pull request as !1.
        '#' | '!' => is_number,
        '-' => is_number && before.trim_end_matches('\\').ends_with("gh"),
        '/' => {
            let part = before.trim_end_matches('\\').rsplit_once('/').map_or("", |(_, it)| it);
            let is_thread = ["issues", "pull", "pulls", "discussions"].contains(&part);
            let is_encoded = part.contains('%') && !part.contains(' ');
            (is_thread || is_encoded) && (is_number || after.starts_with('%'))
        }
        // It could pass for our marker.
        '<' => after.starts_with("!--"),
        '[' => after.split_once(']').is_some_and(|(inside, _)| skips_ci(inside)),
        '*' => after.starts_with("no_ci*"),
        's' => after.starts_with("kip-checks:"),
        _ => false,
    }
}

fn skips_ci(text: &str) -> bool {
    let words: Vec<_> = text.split([' ', '-', '_']).filter(|word| !word.is_empty()).collect();
    matches!(words[..], ["skip", _, ..] | [_, "skip"] | ["no", "ci"] | ["skipci"])
}

fn is_markup(c: char, after: &str) -> bool {
    match c {
        '<' => after.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c)),
        '!' => after.starts_with('['),
        // An entity can spell any of the other characters.
        '&' => {
            let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
            after.starts_with('#') || (rest.starts_with(';') && rest != after)
        }
        _ => false,
    }
}

/// Fences in lists and quotations, link definitions, and Gitea's formulas and embedded files.
fn opens_block(before: &str, c: char, after: &str) -> bool {
    match c {
        '`' => after.starts_with("``"),
        '~' => after.starts_with("~~"),
        '$' | '[' => after.starts_with(c),
        ']' => after.starts_with(':'),
        '\\' => after.starts_with('[') && before.trim().is_empty(),
        _ => false,
    }
}

/// As in `Option<u8>`, which is ordinary in a title, where no forge renders HTML.
fn is_generic(before: &str, c: char, after: &str) -> bool {
    let is_type = |c: char| c.is_ascii_alphanumeric() || "_,:&'<() ".contains(c);
    c == '<'
        && before.ends_with(|c: char| c.is_ascii_alphanumeric())
        && after.trim_start_matches(is_type).starts_with('>')
}
