//! The dates that a cue names, and how near an entry was written to them.

use jiff::civil::Date;
use tendle_core::Day;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const EPOCH: Date = Date::constant(1970, 1, 1);
/// A cue with more dates than this is a log, not a question about them.
const MOST: usize = 4;
/// Days in which nearness halves. Things are written down after they happen more often than before.
const HALF_AFTER: f32 = 7.0;
const HALF_BEFORE: f32 = 1.0;

/// A day, a month or a year.
#[derive(Clone, Copy)]
struct Named {
    /// Any, if none.
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
}

/// The first and last days of the periods that a cue names.
pub struct Periods(Vec<(i64, i64)>);

impl Periods {
    /// A date without a year is taken in each of the ten years up to that of `latest`.
    pub fn named_in(cue: &str, latest: Day) -> Self {
        let since_epoch = jiff::SignedDuration::from_secs(latest.0.saturating_mul(86_400));
        let latest = EPOCH.saturating_add(since_epoch).year();
        let named = Some(read(cue)).filter(|named| named.len() <= MOST).unwrap_or_default();
        let periods = named.into_iter().flat_map(|named| {
            named
                .year
                .map_or(latest - 9..=latest, |year| year..=year)
                .filter_map(move |year| named.period(year))
        });
        Self(periods.collect())
    }

    /// 1 within a period, and towards 0 away from it.
    pub fn nearness(&self, Day(day): Day) -> f32 {
        let halvings = |&(first, last): &(i64, i64)| {
            ((first - day) as f32 / HALF_BEFORE).max((day - last) as f32 / HALF_AFTER).max(0.0)
        };
        let halvings = self.0.iter().map(halvings).fold(f32::MAX, f32::min);
        if halvings < 8.0 { (-halvings).exp2() } else { 0.0 }
    }
}

impl Named {
    fn period(self, year: i16) -> Option<(i64, i64)> {
        let first = Date::new(year, self.month.unwrap_or(1), self.day.unwrap_or(1)).ok()?;
        let last = match (self.month, self.day) {
            (None, _) => first.last_of_year(),
            (_, None) => first.last_of_month(),
            _ => first,
        };
        let number = |date: Date| date.duration_since(EPOCH).as_hours() / 24;
        Some((number(first), number(last)))
    }
}

fn read(cue: &str) -> Vec<Named> {
    let cue = cue.to_lowercase();
    let words = cue.split(|c: char| c.is_whitespace() || c == ',');
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let words: Vec<&str> = words.filter(|&word| !word.is_empty() && word != "of").collect();
    let mut named = Vec::new();
    for (at, &word) in words.iter().enumerate() {
        let near = |offset| {
            at.checked_add_signed(offset).and_then(|at| words.get(at)).copied().unwrap_or("")
        };
        // Alone, `may` is as often a verb and `2048` a size.
        let introduced = matches!(
            near(-1),
            "in" | "during" | "early" | "mid" | "late" | "last" | "this" | "since"
        );
        if let Some(month) = month(word) {
            let day = day(near(1)).or(day(near(-1)));
            let year = year(near(1)).or(day.and(year(near(2))));
            if introduced || day.is_some() || year.is_some() {
                named.push(Named { year, month: Some(month), day });
            }
        } else if let Some(year) = year(word).filter(|_| introduced) {
            named.push(Named { year: Some(year), month: None, day: None });
        } else {
            named.extend(numeric(word));
        }
    }
    named
}

/// `2024-03` or `2024-03-09`.
fn numeric(word: &str) -> Option<Named> {
    let mut fields = word.splitn(3, '-');
    let year = Some(year(fields.next()?)?);
    let month = Some(fields.next()?.parse().ok()?);
    let day = fields.next().map(str::parse).transpose().ok()?;
    Some(Named { year, month, day })
}

pub fn year(word: &str) -> Option<i16> {
    (word.len() == 4).then(|| word.parse().ok())?.filter(|year| (1970..2100).contains(year))
}

fn month(word: &str) -> Option<i8> {
    let is_named = |name: &&str| {
        *name == word || name[..3] == *word || (word == "sept" && name.starts_with(word))
    };
    MONTHS.iter().position(is_named).map(|index| index as i8 + 1)
}

fn day(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
        .unwrap_or(word);
    digits.parse().ok().filter(|day| (1..=31).contains(day))
}
