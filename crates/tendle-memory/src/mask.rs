//! Keeps what is shaped like a credential out of the store.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex_lite::{Captures, Regex};

const MASK: &str = "****";

/// Each with the words of which one has to be there. The first group is the secret.
const SHAPES: [(&[&str], &str); 8] = [
    (
        &["PRIVATE KEY"],
        r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.{0,200}?[A-Za-z0-9+/]{40}.*?(?:-----END [A-Z ]*-----|$))",
    ),
    (
        &[
            "sk-",
            "k_live_",
            "k_test_",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "hf_",
            "npm_",
            "pypi-",
            "AIza",
        ],
        r"\b(sk-[a-z-]*[A-Z0-9_][\w-]{16,}|(?:[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|pypi-|AIza)[\w-]{16,}|(?:hf|npm)_[A-Za-z0-9]{30,})",
    ),
    (&["AKIA", "ASIA", "eyJ"], r"\b(A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    (&["://"], r"://[^\s/:@]*:([^\s/]+)@"),
    (&["passw"], r#"(?:PASSW(?:OR)?D=|--password=)["']?([^\s"'`<{]{4,})"#),
    (
        &["--passw", "curl"],
        r#"(?:--password\s+|curl\b.*?\s(?:-u|--user)\s*["']?[^\s:]+:)([^\s"'<{-]*[\dA-Z][^\s"']*)"#,
    ),
    (&["bearer", "basic"], r"(?i)\b(?:bearer|authorization:\s*basic)\s+([\w.~+/=-]{16,})"),
    (
        &["passw", "pwd", "secret", "token", "key"],
        r#"(?i)(?:passw(?:or)?d|pwd|secret|token|(?:api|access|private|secret)[_ -]?key|secret_key_base)["']?(?:\s*[:=]\s*|\s+is\s+)["'`]?([^\s"'`,;]{6,})"#,
    ),
];

static PATTERNS: LazyLock<[(AhoCorasick, Regex); 8]> = LazyLock::new(|| {
    SHAPES.map(|(words, shape)| {
        let words = AhoCorasick::builder().ascii_case_insensitive(true).build(words);
        (words.expect("they are few"), Regex::new(shape).expect("a test compiles each"))
    })
});

/// After a word such as "token", most of what follows is prose or code and no secret.
fn is_random(value: &str) -> bool {
    let value = value.trim_end_matches('.');
    let is_reference = value.starts_with(['$', '<', '{', '/', '~', '.'])
        || value.contains(['(', '['])
        || value.contains("://");
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_jumbled = value.len() >= 24
        && value.contains(char::is_lowercase)
        && value.matches(char::is_uppercase).count() > 7;
    let is_name = value.contains('_')
        && value.split('_').all(|part| {
            part.trim_end_matches(|c: char| c.is_ascii_digit()).chars().all(char::is_lowercase)
        });
    !is_reference && !is_name && (is_jumbled || (has_digit && value.contains(char::is_alphabetic)))
}

/// Returns whether anything was masked.
pub fn mask(text: &mut String) -> bool {
    let mut any = false;
    for (number, (words, shape)) in PATTERNS.iter().enumerate() {
        if words.is_match(&*text) {
            let hide = |found: &Captures| {
                let (whole, secret) = (&found[0], &found[1]);
                let is_secret = secret != MASK
                    && !secret.starts_with('$')
                    && (number + 1 < SHAPES.len() || is_random(secret));
                any |= is_secret;
                whole
                    .rsplit_once(secret)
                    .filter(|_| is_secret)
                    .map_or(whole.into(), |(before, after)| [before, MASK, after].concat())
            };
            *text = shape.replace_all(text, hide).into_owned();
        }
    }
    any
}

#[cfg(test)]
mod tests {
    #[test]
    fn credentials_go_and_talk_about_them_stays() {
        let masked = |text: &str| {
            let mut text = text.to_owned();
            super::mask(&mut text);
            text
        };
        let filler = "a1B2".repeat(9);
        for prefix in ["sk-ant-", "ghp_", "xoxb-", "AIza", "hf_", "eyJabcdefgh.abcdefgh."] {
            assert_eq!(masked(&format!("use {prefix}{filler} for CI")), "use **** for CI");
        }
        assert_eq!(
            masked("postgres://app:hunter@db/x, DB_PASSWORD='hunter22'"),
            "postgres://app:****@db/x, DB_PASSWORD='****'"
        );
        assert_eq!(
            masked(&format!("Bearer {filler}\n-----BEGIN RSA PRIVATE KEY-----\n{filler}{filler}")),
            "Bearer ****\n****"
        );
        assert_eq!(
            masked(
                "SECRET_KEY_BASE=4f2a9c1e0b PASSWORD=correcthorse --password hunter22 x://u:p@ss@host curl -u bob:Hunter2 x"
            ),
            "SECRET_KEY_BASE=**** PASSWORD=**** --password **** x://u:****@host curl -u bob:**** x"
        );
        for text in [
            "the token is expired",
            "sk-learn-pipeline-for-classification-tasks with token: refresh_token_v2",
            "they begin with -----BEGIN RSA PRIVATE KEY----- and stay out of git",
            "token = read_token(2)",
            "API_KEY=$KEY2 in task-runner-configuration-file",
            "commit 4f2a9c1e0b7d4f2a9c1e0b7d4f2a9c1e0b7d4f2a",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
