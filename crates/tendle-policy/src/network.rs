//! `network.allow`: what two lists have in common, and adding to one.

use std::collections::HashSet;

use tendle_core::{
    Result,
    host::{Host, HostPattern, Target, is_public},
};
use toml_edit::{Array, DocumentMut, Item, Value};

use crate::{
    Policy,
    parse::{invalid, text_of},
};

pub(crate) fn common(ours: &[HostPattern], theirs: &[HostPattern]) -> Vec<HostPattern> {
    let (mut both, theirs) = (Vec::new(), Vec::from_iter(theirs.iter().map(parts)));
    let mut seen = HashSet::new();
    for (host, port) in ours.iter().map(parts) {
        for (other_host, other_port) in &theirs {
            let Some(host) = narrower(&host, other_host, covers_host) else { continue };
            let covers_port = |wide: &str, narrow: &str| wide.is_empty() || wide == narrow;
            let Some(port) = narrower(&port, other_port, covers_port) else { continue };
            let text = format!("{host}{port}");
            both.extend(text.parse().ok().filter(|_| seen.insert(text)));
        }
    }
    both
}

/// The host, and the port with its colon if there is one.
fn parts(pattern: &HostPattern) -> (String, String) {
    let mut host = pattern.to_string();
    let colon = host.rfind(':').filter(|_| !host.ends_with(']'));
    let port = host.split_off(colon.unwrap_or(host.len()));
    (host, port)
}

fn narrower<'a>(a: &'a str, b: &'a str, covers: fn(&str, &str) -> bool) -> Option<&'a str> {
    covers(a, b).then_some(b).or_else(|| covers(b, a).then_some(a))
}

/// A wildcard leads only to public addresses, so it does not cover what is plainly private.
fn covers_host(wide: &str, narrow: &str) -> bool {
    const PRIVATE: [&str; 5] = [".localhost", ".local", ".internal", ".lan", ".home.arpa"];
    let is_private = || match Target::parse(narrow, 443).map(|target| target.host) {
        Some(Host::Address(address)) => !is_public(address),
        Some(Host::Name(name)) => {
            !name.contains('.') || PRIVATE.iter().any(|it| name.ends_with(it))
        }
        None => false,
    };
    wide == narrow || wide.strip_prefix('*').is_some_and(|it| narrow.ends_with(it) && !is_private())
}

/// The file with `hosts` added to `network.allow`, its comments and line endings kept.
pub fn with_hosts(source: &str, bytes: &[u8], hosts: &[String]) -> Result<String> {
    let mut known = Policy::parse(source, bytes)?.network;
    let original = String::from_utf8_lossy(bytes);
    let mut document: DocumentMut = text_of(source, bytes)?.parse().expect("it was just parsed");
    let had = known.len();
    for host in hosts {
        let pattern = host.parse().map_err(|expected: String| {
            invalid(source, None, &format!("'{host:.80}' cannot go in network.allow"), &expected)
        })?;
        if !known.contains(&pattern) {
            push(allowed(&mut document), pattern.to_string());
            known.push(pattern);
        }
    }
    if known.len() == had {
        return Ok(original.into());
    }
    let mark = if original.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let is_crlf = 2 * original.matches("\r\n").count() > original.matches('\n').count();
    let text = format!("{mark}{document}").replace('\n', if is_crlf { "\r\n" } else { "\n" });
    Policy::parse(source, text.as_bytes()).map(|_| text)
}

fn allowed(document: &mut DocumentMut) -> &mut Array {
    if !document.contains_key("network") {
        // Comments that end the file are about what is above them.
        let mut table = toml_edit::Table::new();
        let last = document.trailing().as_str().unwrap_or_default().trim_end();
        table.decor_mut().set_prefix(if last.is_empty() {
            "\n".into()
        } else {
            format!("{last}\n\n")
        });
        document.set_trailing("");
        document["network"] = Item::Table(table);
    }
    let list = document["network"]["allow"].or_insert(toml_edit::value(Array::new()));
    list.as_array_mut().expect("a valid policy has a list here")
}

/// In a list with an entry on each line, a comment stays on the line that it was on.
fn push(list: &mut Array, host: String) {
    let text = |raw: Option<&toml_edit::RawString>| {
        raw.and_then(|raw| raw.as_str()).unwrap_or_default().to_owned()
    };
    let (mut end, mut start) = (text(Some(list.trailing())), String::new());
    if let Some(last) = list.iter_mut().last() {
        end.insert_str(0, &text(last.decor().suffix()));
        start = text(last.decor().prefix());
        last.decor_mut().set_suffix("");
    }
    match end.rsplit_once('\n') {
        Some((comments, closing)) => {
            let indent = start.rsplit_once('\n').map_or("  ", |(_, indent)| indent);
            list.push_formatted(Value::from(host).decorated(format!("{comments}\n{indent}"), ""));
            list.set_trailing_comma(true);
            list.set_trailing(format!("\n{closing}"));
        }
        None => list.push(host),
    }
}
