//! The kinds of value that keys take.

use std::{
    ops::{Range, RangeInclusive},
    str::FromStr,
    time::Duration,
};

use tendle_core::Money;
use toml_edit::Value;

use super::Problem;

type Result<T, E = Problem> = std::result::Result<T, E>;

const MAX_ITEMS: usize = 500;
/// Far from where adding it to a clock would overflow.
const LONGEST: Duration = Duration::from_hours(366 * 24);

/// What the file gives for a key.
pub struct Given<'a> {
    key: &'a str,
    /// `None` for a table.
    value: Option<&'a Value>,
    span: Option<Range<usize>>,
    file: &'a str,
}

impl<'a> Given<'a> {
    pub fn new(
        key: &'a str,
        value: Option<&'a Value>,
        key_span: Option<Range<usize>>,
        file: &'a str,
    ) -> Self {
        Self { key, value, span: value.and_then(Value::span).or(key_span), file }
    }

    fn typed(&self) -> &str {
        self.value.and(self.span.clone()).and_then(|span| self.file.get(span)).unwrap_or("a table")
    }

    fn wrong(&self, expected: impl Into<String>) -> Problem {
        // A URL may hold a password.
        let typed = self.typed().lines().next().filter(|typed| !typed.contains('@'));
        let cause = format!("{} cannot be {:.80}", self.key, typed.unwrap_or("this"));
        Problem(self.span.clone(), cause, expected.into())
    }

    pub fn flag(&self) -> Result<bool> {
        let flag = self.value.and_then(Value::as_bool);
        flag.ok_or_else(|| self.wrong("expected true or false, without quotes"))
    }

    pub fn count(&self, range: RangeInclusive<u64>) -> Result<u64> {
        let count = self.value.and_then(Value::as_integer).and_then(|it| it.try_into().ok());
        count.filter(|count| range.contains(count) && self.number().is_some()).ok_or_else(|| {
            self.wrong(match range.into_inner() {
                (0, _) => "expected a whole number without quotes, or 0 for no limit".into(),
                (low, u64::MAX) => format!("expected a whole number of at least {low}"),
                (low, high) => format!("expected a whole number from {low} to {high}"),
            })
        })
    }

    pub fn cap(&self) -> Result<Option<u64>> {
        Ok(Some(self.count(0..=u64::MAX)?).filter(|cap| *cap != 0))
    }

    /// Zero lifts a limit, so neither `-0` nor `1e-999` may pass for it.
    fn number(&self) -> Option<f64> {
        let value = self.value?;
        let number = value.as_float().or(value.as_integer().map(|whole| whole as f64))?;
        let is_zero = self.typed().chars().all(|letter| "+0._".contains(letter));
        (number > 0.0 || is_zero).then_some(number)
    }

    pub fn dollars(&self) -> Result<Option<Money>> {
        let expected = "expected dollars without quotes, such as 2.50, or 0 for no limit";
        let number = self.number().ok_or_else(|| self.wrong(expected))?;
        let money = number.to_string().parse().map_err(|expected: String| self.wrong(expected))?;
        Ok(Some(money).filter(|money| *money != Money(0)))
    }

    fn time(&self, unit: &str, seconds: f64, may_be_zero: bool) -> Result<Duration> {
        let time = self.number().and_then(|number| {
            let time = Duration::try_from_secs_f64(number * seconds).ok()?;
            let fits = (Duration::from_millis(1)..=LONGEST).contains(&time);
            (fits || (may_be_zero && number == 0.0)).then_some(time)
        });
        time.ok_or_else(|| {
            self.wrong(format!("expected {unit} without quotes, from a millisecond to a year"))
        })
    }

    pub fn seconds(&self) -> Result<Duration> {
        self.time("0, or a number of seconds", 1.0, true)
    }

    pub fn minutes(&self) -> Result<Duration> {
        self.time("a number of minutes", 60.0, false)
    }

    pub fn minutes_or_never(&self) -> Result<Option<Duration>> {
        let time = self.time("0 for never, or a number of minutes", 60.0, true)?;
        Ok(Some(time).filter(|time| !time.is_zero()))
    }

    /// `read` fails with what it expected.
    pub fn text_as<T>(&self, read: impl Fn(&str) -> Result<T, String>) -> Result<T> {
        let text = self.value.and_then(Value::as_str).filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| self.wrong("expected text in straight quotes"))?;
        read(text).map_err(|expected| self.wrong(expected))
    }

    pub fn text(&self) -> Result<String> {
        self.text_as(|text| Ok(text.into()))
    }

    pub fn text_if_any(&self) -> Result<Option<String>> {
        Ok(Some(self.text()?).filter(|text| !text.is_empty()))
    }

    pub fn word<T: FromStr<Err = String> + Copy>(&self, aliases: &[(&str, T)]) -> Result<T> {
        self.text_as(|text| match aliases.iter().find(|(alias, _)| *alias == text) {
            Some((_, word)) => Ok(*word),
            None => text.parse(),
        })
    }

    pub fn list<T>(&self, read: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>> {
        let items = self.value.and_then(Value::as_array);
        let items = items.ok_or_else(|| self.wrong("expected a list, as in [\"one\", \"two\"]"))?;
        if items.len() > MAX_ITEMS {
            return Err(self.wrong(format!("expected at most {MAX_ITEMS} entries")));
        }
        let given = |item| Self::new(self.key, Some(item), None, self.file);
        items.iter().map(|item| given(item).text_as(&read)).collect()
    }

    pub fn command(&self) -> Result<Vec<String>> {
        match self.value {
            Some(Value::String(_)) => {
                self.text_as(|text| shlex::split(text).ok_or("expected quotes in pairs".into()))
            }
            _ => self.list(|word| Ok(word.into())),
        }
    }
}

/// The rules of `git check-ref-format --branch`.
pub fn branch(name: &str) -> Result<String, String> {
    let is_part = |it: &str| !it.is_empty() && !it.starts_with('.') && !it.ends_with(".lock");
    let is_valid = name.len() <= 200
        && name.split('/').all(is_part)
        && !name.contains(|letter: char| letter.is_control() || " ~^:?*[\\".contains(letter))
        && !(name.contains("..") || name.contains("@{") || matches!(name, "@" | "HEAD"))
        && !(name.starts_with('-') || name.ends_with('.'));
    let expected = "expected what git takes in a branch's name, with no '-' at the start";
    is_valid.then(|| name.into()).ok_or(expected.into())
}

pub fn prefix(text: &str) -> Result<String, String> {
    if text.is_empty() {
        return Err("expected a prefix, such as \"tendle/\"".into());
    }
    branch(&format!("{text}x")).map(|_| text.into())
}

pub fn url(text: &str) -> Result<String, String> {
    let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"));
    let host = rest.and_then(|rest| tendle_core::host::Target::parse(rest.split('/').next()?, 443));
    let is_odd = |letter: char| letter.is_whitespace() || letter.is_control() || letter == '?';
    let expected = "expected a URL such as https://git.example.org, with no login or query in it";
    host.filter(|_| !text.contains(is_odd)).map(|_| text.into()).ok_or(expected.into())
}

pub fn label(text: &str) -> Result<String, String> {
    (!text.trim().is_empty()).then(|| text.into()).ok_or("expected a label's name".into())
}

pub fn login(text: &str) -> Result<String, String> {
    let login = text.strip_prefix('@').unwrap_or(text);
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || "-_.[]".contains(letter);
    let is_login = !login.is_empty() && login.chars().all(is_letter);
    is_login.then(|| login.into()).ok_or("expected one login, not a team or a wildcard".into())
}
