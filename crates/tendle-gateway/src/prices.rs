//! The built-in price table, which `scripts/refresh-prices` writes.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use regex_lite::Regex;
use serde::Deserialize;
use tendle_core::{
    Moment, Money, Provider,
    rates::{Rate, Rates},
};

/// Parsed a line at a time and only when asked, to keep an idle daemon small.
const TABLE: &str = include_str!("../prices/table.jsonl");
const MAX_REMEMBERED: usize = 4096;
/// Tried in turn when only a model's name is known.
const MAKERS: [&str; 3] = ["openai", "anthropic", "google"];
// The table has neither of these.
/// Of every token's price, where Anthropic keeps a call to the United States.
const REGIONAL_PERCENT: u64 = 110;
/// Of the input's price, for a write to OpenAI's 12-hour cache.
const LONG_WRITE_PERCENT: u64 = 250;

/// The price lists to search for a model, in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Catalogs(Arc<[&'static str]>);

/// Who runs a model. Servers of OpenAI's API differ in how they take an output limit.
#[derive(Clone, Copy)]
pub(crate) enum Host {
    OpenAi,
    Other,
    /// Most likely a local server.
    Unknown,
}

#[derive(Deserialize)]
struct CatalogLine {
    catalog: &'static str,
    url: String,
    #[serde(borrow)]
    fallbacks: Vec<&'static str>,
}

fn catalog_lines() -> impl Iterator<Item = CatalogLine> {
    TABLE.lines().skip(1).map_while(|line| serde_json::from_str(line).ok())
}

impl Catalogs {
    /// The prices of the service at `base_url`. An unknown one is taken for a proxy.
    pub fn of(provider: Provider, base_url: &str) -> Self {
        let serves =
            |line: &CatalogLine| Regex::new(&line.url).is_ok_and(|url| url.is_match(base_url));
        match catalog_lines().find(serves) {
            Some(line) => Self([line.catalog].into_iter().chain(line.fallbacks).collect()),
            None if provider == Provider::OpenRouter => Self(["openrouter"].into()),
            None => Self::makers(),
        }
    }

    pub fn makers() -> Self {
        Self(MAKERS.into())
    }

    pub(crate) fn host(&self, model: Option<&Model>) -> Host {
        // An unknown address that serves one of OpenAI's closed models is a proxy for it.
        let is_closed =
            model.is_some_and(|model| model.catalog == "openai" && !model.id.contains("gpt-oss"));
        match self.0[..] {
            _ if self.0[..] == MAKERS => {
                if is_closed {
                    Host::OpenAi
                } else {
                    Host::Unknown
                }
            }
            ["openai" | "azure", ..] => Host::OpenAi,
            _ => Host::Other,
        }
    }

    pub fn is_openrouter(&self) -> bool {
        self.0[0] == "openrouter"
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Clause {
    Equals(String),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Regex(String),
    Any(Vec<Clause>),
    All(Vec<Clause>),
    Not(Box<Clause>),
}

impl Clause {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Equals(text) => name == text,
            Self::StartsWith(text) => name.starts_with(text),
            Self::EndsWith(text) => name.ends_with(text),
            Self::Contains(text) => name.contains(text),
            Self::Regex(pattern) => Regex::new(pattern).is_ok_and(|regex| regex.is_match(name)),
            Self::Any(clauses) => clauses.iter().any(|clause| clause.matches(name)),
            Self::All(clauses) => clauses.iter().all(|clause| clause.matches(name)),
            Self::Not(clause) => !clause.matches(name),
        }
    }
}

/// Each price, with the input size from which it applies to the whole call.
type Steps = Vec<(u64, Rate)>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RateSteps {
    input: Steps,
    output: Steps,
    cache_read: Steps,
    cache_write: Steps,
    long_cache_write: Steps,
    audio_input: Steps,
    audio_cache_read: Steps,
    audio_output: Steps,
    image_output: Steps,
    web_search: Steps,
    file_search: Steps,
    request: Steps,
}

#[derive(Deserialize)]
struct Sheet {
    rates: RateSteps,
    from_day: Option<i64>,
    /// From and until which second of the UTC day.
    seconds: Option<(i64, i64)>,
    tier: Option<String>,
}

impl Sheet {
    fn applies(&self, at: Moment) -> bool {
        let second = (at.0 - at.day().start().0) / 1000;
        self.from_day.is_none_or(|day| day <= at.day().0)
            && self.seconds.is_none_or(|(from, until)| {
                (second - from).rem_euclid(86_400) < (until - from).rem_euclid(86_400)
            })
    }
}

#[derive(Deserialize)]
pub struct Model {
    #[serde(rename = "in")]
    pub catalog: &'static str,
    pub id: &'static str,
    #[serde(rename = "match")]
    clause: Clause,
    pub context: Option<u64>,
    /// The last that applies counts. None if the model is not priced by the token.
    sheets: Vec<Sheet>,
    /// Prices of service tiers, which replace those of the sheet one by one.
    variants: Vec<Sheet>,
}

/// How a call is served, as far as that changes its price.
#[derive(Clone, Copy, Default)]
pub struct Service<'a> {
    pub tier: Option<&'a str>,
    pub is_regional: bool,
}

fn percent_of(rate: Rate, percent: u64) -> Rate {
    Money((rate.0 * percent).div_ceil(100))
}

impl Model {
    pub fn rates(&self, at: Moment, service: Service, input_tokens: u64) -> Option<Rates> {
        let standard =
            self.sheets.iter().rfind(|sheet| sheet.applies(at)).or(self.sheets.first())?;
        let listed = |pick: fn(&RateSteps) -> &Steps| {
            let variants = self
                .variants
                .iter()
                .filter(|each| each.tier.as_deref() == service.tier && each.applies(at));
            let mut steps = variants.chain([standard]).map(|sheet| pick(&sheet.rates));
            steps
                .find_map(|steps| steps.iter().rfind(|(from, _)| *from <= input_tokens))
                .map(|step| step.1)
        };
        // A cloud's regional prices are in the table, as models of their own.
        let is_dearer = service.is_regional && self.catalog == "anthropic";
        let percent = if is_dearer { REGIONAL_PERCENT } else { 100 };
        let rate = |pick| listed(pick).map(|rate| percent_of(rate, percent));
        let input = rate(|r| &r.input).unwrap_or_default();
        let output = rate(|r| &r.output).unwrap_or_default();
        let cache_read = rate(|r| &r.cache_read).unwrap_or(input);
        let cache_write = rate(|r| &r.cache_write).unwrap_or(input);
        let long_cache_write = rate(|r| &r.long_cache_write).unwrap_or_else(|| {
            let has_long_cache = cache_write > input && self.id.contains("gpt-");
            if has_long_cache { percent_of(input, LONG_WRITE_PERCENT) } else { cache_write }
        });
        Some(Rates {
            input,
            output,
            cache_read,
            cache_write,
            long_cache_write,
            audio_input: rate(|r| &r.audio_input).unwrap_or(input),
            audio_cache_read: rate(|r| &r.audio_cache_read).unwrap_or(cache_read),
            audio_output: rate(|r| &r.audio_output).unwrap_or(output),
            image_output: rate(|r| &r.image_output).unwrap_or(output),
            web_search: listed(|r| &r.web_search).unwrap_or_default(),
            file_search: listed(|r| &r.file_search).unwrap_or_default(),
            request: listed(|r| &r.request).unwrap_or_default(),
        })
    }
}

type Found = Option<Arc<Model>>;

/// Finds models by name, and remembers the answers.
#[derive(Default)]
pub struct Prices(Mutex<HashMap<(Catalogs, String), Found>>);

impl Prices {
    pub fn find(&self, catalogs: &Catalogs, name: &str) -> Found {
        let mut known = self.0.lock();
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        let entry = known.entry((catalogs.clone(), name.to_lowercase()));
        entry.or_insert_with_key(|(catalogs, name)| search(catalogs, name).map(Arc::new)).clone()
    }
}

fn search(catalogs: &Catalogs, name: &str) -> Option<Model> {
    catalogs.0.iter().find_map(|catalog| {
        let prefix = format!("\n{{\"in\":\"{catalog}\"");
        let first = memchr::memmem::find(TABLE.as_bytes(), prefix.as_bytes())?;
        let lines = TABLE[first + 1..].lines().take_while(|line| line.starts_with(&prefix[1..]));
        let mut models = lines.filter_map(|line| serde_json::from_str::<Model>(line).ok());
        models.find(|model| model.clause.matches(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_patterns(clause: &Clause) {
        match clause {
            Clause::Regex(pattern) => drop(Regex::new(pattern).unwrap()),
            Clause::Any(clauses) | Clause::All(clauses) => clauses.iter().for_each(check_patterns),
            Clause::Not(clause) => check_patterns(clause),
            _ => {}
        }
    }

    #[test]
    fn every_line_of_the_table_is_understood() {
        let catalogs = catalog_lines().inspect(|line| drop(Regex::new(&line.url).unwrap())).count();
        let models = TABLE
            .lines()
            .skip(1 + catalogs)
            .map(|line| serde_json::from_str::<Model>(line).unwrap());
        assert!(models.inspect(|model| check_patterns(&model.clause)).count() > 2000);
    }

    #[test]
    fn the_address_chooses_the_price_list() {
        let first = |provider, url| Catalogs::of(provider, url).0[0];
        let expected = ["anthropic", "openai", "google", "openrouter"];
        for (provider, catalog) in Provider::ALL.iter().zip(expected) {
            assert_eq!(first(*provider, provider.default_base_url()), catalog);
        }
        assert_eq!(first(Provider::OpenAi, "https://api.groq.com/openai/v1"), "groq");
        assert_eq!(Catalogs::of(Provider::OpenAi, "http://127.0.0.1:1/v1"), Catalogs::makers());
    }

    #[test]
    fn a_model_without_a_price_is_not_free() {
        let rates =
            |catalogs, name| search(&catalogs, name)?.rates(Moment(0), Service::default(), 1);
        assert!(rates(Catalogs::makers(), "gpt-4o").is_some());
        assert_eq!(rates(Catalogs::makers(), "whisper-1"), None);
        assert_eq!(rates(Catalogs::of(Provider::OpenRouter, ""), "openrouter/auto"), None);
    }

    #[test]
    fn date_hour_tier_and_input_size_choose_the_rate() {
        let model: Model = serde_json::from_str(
            r#"{"in":"x","id":"m","match":{"equals":"m"},"context":null,"sheets":[
                {"rates":{"input":[[0,1],[201,2]],"output":[[0,10]]}},
                {"rates":{"input":[[0,3]]},"from_day":5},
                {"rates":{"input":[[0,4]]},"seconds":[86000,10]}],
              "variants":[{"tier":"fast","rates":{"output":[[0,20]]}}]}"#,
        )
        .unwrap();
        let pair = |seconds: i64, tier, size| {
            let service = Service { tier, ..Service::default() };
            let rates = model.rates(Moment(seconds * 1000), service, size).unwrap();
            (rates.cache_read.0, rates.output.0)
        };
        assert_eq!(pair(10, None, 200), (1, 10));
        assert_eq!(pair(10, Some("fast"), 201), (2, 20));
        assert_eq!(pair(5 * 86_400 + 10, Some("other"), 0), (3, 0));
        assert_eq!(pair(9, None, 0), (4, 0));
    }
}
