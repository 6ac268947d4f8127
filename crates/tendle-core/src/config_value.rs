//! Reads the values of config keys. An error says what was expected.

use std::{str::FromStr, time::Duration};

type Result<T> = std::result::Result<T, &'static str>;

pub fn seconds(text: &str) -> Result<Duration> {
    let with_unit =
        || text.parse().ok().map(|duration: jiff::SignedDuration| duration.as_secs_f64());
    let seconds =
        text.parse().ok().or_else(with_unit).filter(|seconds| (0.01..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("expected seconds or a duration such as 5m, from 10ms to 24h")
}

pub fn flag(text: &str) -> Result<bool> {
    text.parse().or(Err("expected true or false"))
}

pub fn positive(text: &str) -> Result<u64> {
    text.parse().ok().filter(|count| *count > 0).ok_or("expected a whole number above zero")
}

/// In thousandths of a processor.
pub fn cpus(text: &str) -> Result<u64> {
    let count = text.parse().ok().filter(|count| (0.01..=4096.0).contains(count));
    count
        .map(|count: f64| (count * 1000.0).round() as u64)
        .ok_or("expected a number of processors, such as 2 or 0.5")
}

pub fn size(text: &str) -> Result<u64> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim().to_lowercase().as_str() {
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    let bytes =
        positive(number).ok().zip(shift).and_then(|(number, shift)| number.checked_mul(1 << shift));
    bytes.ok_or("expected whole mebibytes or gibibytes, such as 512M or 2G")
}

pub fn absolute(text: &str) -> Result<String> {
    text.starts_with('/').then(|| text.into()).ok_or("expected an absolute path")
}

pub fn url(text: &str) -> Result<String> {
    let rest = text.strip_prefix("http://").or(text.strip_prefix("https://"));
    let is_plain = |rest: &str| {
        !rest.is_empty() && rest.bytes().all(|b| b.is_ascii_graphic() && !b"?#@".contains(&b))
    };
    rest.is_some_and(is_plain)
        .then(|| text.into())
        .ok_or("expected an http or https address without a login or query")
}

pub fn names(text: &str) -> Result<Vec<String>> {
    let names = text.split([',', ' ']).filter(|name| !name.is_empty());
    let checked = |name: &str| {
        name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_').then(|| name.into())
    };
    names
        .map(checked)
        .collect::<Option<_>>()
        .ok_or("expected the names of variables, such as HTTP_PROXY,MY_TOKEN")
}

pub fn seconds_or_off(text: &str) -> Result<Option<Duration>> {
    let expected = "expected off, or seconds or a duration such as 5m, from 10ms to 24h";
    (text != "off").then(|| seconds(text).or(Err(expected))).transpose()
}

/// With commas or spaces between.
pub fn list<T: FromStr>(text: &str) -> std::result::Result<Vec<T>, T::Err> {
    text.split([',', ' ']).filter(|item| !item.is_empty()).map(str::parse).collect()
}
