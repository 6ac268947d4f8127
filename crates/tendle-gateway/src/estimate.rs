//! How many tokens a request holds, without a tokenizer: a bound, and a best guess.

use std::sync::LazyLock;

use aho_corasick::packed::Searcher;
use tendle_core::{
    Moment,
    usage::{Tokens, Usage},
};

/// Code and JSON run to about three bytes a token, and prose to four or more.
pub const BYTES_PER_TOKEN: u64 = 3;
/// What a provider adds to a prompt, such as its instructions for tools.
const TEMPLATE_TOKENS: u64 = 1024;
/// Providers scale a picture down to about this.
const TOKENS_PER_ATTACHMENT: u64 = 1600;
/// Longer recordings and documents do cost more.
const ATTACHMENT_BYTES_PER_TOKEN: u64 = 400;
/// The shortest time for which providers keep a cached prompt.
const CACHE_LIFE_MS: i64 = 5 * 60 * 1000;
const BLOCK_BYTES: usize = 1024;

// Inside a JSON string a quote has a backslash before it, so text cannot pass for most of these.
/// Signs of input that the provider adds: stored items, files and the results of its own tools.
const REFERENCES: &[&str] = &[
    "\"file_id\"",
    "\"file_url\"",
    "\"fileUri\"",
    "\"file_uri\"",
    "url\":\"http",
    "url\": \"http",
    "\"item_reference\"",
    "\"pmpt_",
    "\"web_search",
    "\"web_fetch_2",
    "\"file_search\"",
    "\"fileSearch\"",
    "\"googleSearch",
    "\"google_search",
    "\"googleMaps\"",
    "\"google_maps\"",
    "\"urlContext\"",
    "\"url_context\"",
    "\"code_interpreter\"",
    "\"code_execution",
    "\"codeExecution\"",
    "\"image_generation\"",
    "\"tool_search_tool",
    "\"advisor_2",
    "\"mcp_servers\"",
    "\"server_label\"",
    "\"plugins\"",
    ":online\"",
    "\"openrouter:",
    "\"continuationToken\"",
    "\"continuation_token\"",
];
const ATTACHMENTS: [&str; 5] =
    ["\"base64\"", ";base64,", "\"inlineData\"", "\"inline_data\"", "\"input_audio\""];

/// Finds all of them in one pass, with the vector instructions of any x86-64 or ARM64 processor.
static SIGNS: LazyLock<Option<Searcher>> =
    LazyLock::new(|| Searcher::new(REFERENCES.iter().chain(&ATTACHMENTS)));

#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub bytes: u64,
    /// The length of a text with as many tokens, since an attachment's bytes are not text.
    weight: u64,
    has_attachments: bool,
    /// The provider adds input from elsewhere.
    has_references: bool,
    continues: bool,
}

/// A session's last metered call to the same model.
#[derive(Clone, Copy)]
pub struct Precedent {
    size: Size,
    usage: Usage,
    at: Moment,
    /// Its prompt is in a cache that the next call is likely to read.
    is_cached: bool,
}

impl Precedent {
    pub fn after(last: Option<Self>, size: Size, usage: Usage, at: Moment) -> Self {
        // A first write promises a read. A write where a read was promised breaks that promise.
        let is_first_write = usage.tokens.cache_write > 0 && last.is_none();
        Self { size, usage, at, is_cached: usage.tokens.cache_read > 0 || is_first_write }
    }
}

impl Size {
    pub fn of(body: &[u8], continues: bool) -> Self {
        let (bytes, mut has_references, mut has_attachments) =
            (body.len() as u64, continues || SIGNS.is_none(), false);
        for sign in SIGNS.iter().flat_map(|signs| signs.find_iter(body)) {
            let is_reference = sign.pattern().as_usize() < REFERENCES.len();
            has_references |= is_reference;
            has_attachments |= !is_reference;
        }
        let mut weight = bytes;
        if has_attachments {
            let is_base64 = |block: &[u8]| {
                block.iter().all(|b| b.is_ascii_alphanumeric() || b"+/-_=".contains(b))
            };
            let mut was_base64 = false;
            for base64 in body.chunks_exact(BLOCK_BYTES).map(is_base64) {
                if base64 {
                    weight += u64::from(!was_base64) * TOKENS_PER_ATTACHMENT * BYTES_PER_TOKEN;
                    weight -= BLOCK_BYTES as u64
                        - BLOCK_BYTES as u64 * BYTES_PER_TOKEN / ATTACHMENT_BYTES_PER_TOKEN;
                }
                was_base64 = base64;
            }
        }
        Self { bytes, weight, has_attachments, has_references, continues }
    }

    /// The most input tokens that the call can have. No token is shorter than a byte.
    pub fn bound(&self, context: u64, estimate: u64) -> u64 {
        // A picture that compresses well has fewer bytes than tokens.
        let margin = if self.has_attachments { 16 * TEMPLATE_TOKENS } else { TEMPLATE_TOKENS };
        let own = (self.bytes + margin).max(estimate.saturating_mul(2));
        if self.has_references { own.max(context) } else { own }
    }

    /// The input that the call will probably be billed for.
    pub fn estimate(&self, precedent: Option<Precedent>, now: Moment) -> Usage {
        let Some(Precedent { size: last, usage, at, is_cached }) = precedent else {
            let input = self.weight.div_ceil(BYTES_PER_TOKEN);
            return Tokens { cache_write: input, ..Tokens::uncached(input, 0) }.into();
        };
        let Tokens { input: last_input, cache_read, cache_write, .. } = usage.tokens;
        // An agent's next request is its last one and a little more.
        let (known, added) = match self.weight.checked_sub(last.weight) {
            _ if self.continues => (usage.tokens.total(), self.weight),
            Some(added) => (last_input, added),
            None if last.has_references => (0, self.weight),
            None => (
                (u128::from(last_input) * u128::from(self.weight) / u128::from(last.weight)) as u64,
                0,
            ),
        };
        let input = known.saturating_add(added.div_ceil(BYTES_PER_TOKEN));
        let is_warm = is_cached && known >= last_input && now.0 - at.0 < CACHE_LIFE_MS;
        let read = if is_warm { cache_read.saturating_add(cache_write).min(input) } else { 0 };
        let written = if cache_write > 0 { input - read } else { 0 };
        Usage {
            long_cache_write: if usage.long_cache_write > 0 { written } else { 0 },
            is_regional: usage.is_regional,
            ..Tokens { input, output: 0, cache_read: read, cache_write: written }.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(bytes: usize) -> Size {
        Size::of(&b"word ".repeat(bytes / 5), false)
    }

    #[test]
    fn a_picture_is_not_counted_as_text() {
        let body = format!(r#"{{"type":"base64","data":"{}"}}"#, "iVBORw0K".repeat(125_000));
        let tokens = Size::of(body.as_bytes(), false).estimate(None, Moment(0)).tokens.input;
        assert!((1600..6000).contains(&tokens), "{tokens}");
    }

    #[test]
    fn input_that_the_provider_fetches_is_bounded_only_by_the_context() {
        for body in [
            r#"{"file_id":"f"}"#,
            r#"{"type": "item_reference"}"#,
            r#"{"codeExecution":{}}"#,
            r#"{"type":"openrouter:web_fetch"}"#,
            r#"{"continuationToken":"AA=="}"#,
        ] {
            assert_eq!(Size::of(body.as_bytes(), false).bound(200_000, 5), 200_000, "{body}");
        }
        assert_eq!(Size::of(br#"{"text":"\"file_id\""}"#, false).bound(200_000, 5), 22 + 1024);
    }

    #[test]
    fn a_cache_that_is_written_and_never_read_is_not_counted_on() {
        let written = Tokens { cache_write: 100, ..Tokens::uncached(100, 0) }.into();
        let first = Some(Precedent::after(None, text(400), written, Moment(0)));
        let second = Some(Precedent::after(first, text(400), written, Moment(0)));
        assert_eq!(
            [first, second].map(|last| text(400).estimate(last, Moment(0)).tokens.cache_read),
            [100, 0]
        );
    }

    #[test]
    fn the_cache_is_counted_on_only_while_it_is_warm() {
        let tokens = Tokens { input: 10_000, output: 50, cache_read: 9000, cache_write: 900 };
        let last = Some(Precedent::after(None, text(40_000), tokens.into(), Moment(0)));
        let guess = |bytes, at| text(bytes).estimate(last, Moment(at)).tokens;
        assert_eq!(
            guess(43_000, 1),
            Tokens { input: 11_000, output: 0, cache_read: 9900, cache_write: 1100 }
        );
        assert_eq!(guess(43_000, CACHE_LIFE_MS).cache_write, 11_000);
        assert_eq!(
            guess(4000, 1),
            Tokens { input: 1000, output: 0, cache_read: 0, cache_write: 1000 }
        );
    }
}
