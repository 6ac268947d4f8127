use std::time::Duration;

use tendle_core::{Code, Money};
use tendle_policy::{ForgeKind, MAX_BYTES, OnTimeout, Policy, Verification};

use crate::policy;

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let shown = format!("{:.200}", String::from_utf8_lossy(bytes.as_ref()));
    let error = Policy::parse(".tendle.toml", bytes.as_ref()).expect_err(&shown);
    assert_eq!(error.code, Code::InvalidPolicy);
    error.to_string()
}

#[test]
fn an_empty_file_gives_the_defaults() {
    assert_eq!(policy("# nothing\n"), Policy::default());
}

#[test]
fn an_unknown_name_is_given_its_line_and_the_nearest() {
    assert_eq!(
        refusal("[behavior]\n\nmax_cost_per_cylce = 1"),
        ".tendle.toml, line 3: 'behavior.max_cost_per_cylce' is not a policy key; \
         the nearest key is 'max_cost_per_cycle' under [behavior]"
    );
    for (text, part) in [
        ("[limits]\nmax_cost_per_day = 1", "'max_cost_per_day' under [behavior]"),
        ("merge = true", "'merge' under [permissions]"),
        (
            "\n[behaviour]",
            "line 2: [behaviour] is not a table of the policy; the nearest table is [behavior]",
        ),
        ("\nbehavior = { min_slep = 1 }", "line 2"),
        ("\n\nbehavior.min_sleep.x = 1", "line 3"),
        ("[[gates]]", "line 1: 'gates' is not a table"),
        (
            "[gates]\nactions = [\n'git_push',\n'push']",
            "line 4: gates.actions cannot be 'push'; expected one of git_push",
        ),
        ("agent.kind = 'clod'", "use one of claude"),
        ("agent.kind = 'acp'", "line 1: the kind 'acp' needs agent.command"),
        ("permissions.merge = 'false'", "true or false"),
        ("check.tries = 11", "from 1 to 10"),
        ("dream_tools.threshold = 1", "at least 2"),
        ("check.timeout_minutes = 0", "minutes"),
        ("[check]\ntries = 1\ntries = 2", "line 3"),
    ] {
        assert!(refusal(text).contains(part), "{}", refusal(text));
    }
}

#[test]
fn a_doubtful_cap_never_means_no_cap() {
    let caps = ["max_cost_per_cycle", "max_cost_per_day", "max_cycles_per_day", "min_sleep"];
    let caps = caps.map(|cap| format!("behavior.{cap}"));
    for key in
        caps.iter().map(String::as_str).chain(["limits.max_diff_lines", "gates.timeout_minutes"])
    {
        for value in
            "-1 -0 -0.0 nan inf -inf '5' '' 1e-999 1e-12 1e30 false [] {} 1,5 $5".split(' ')
        {
            assert!(refusal(format!("{key} = {value}")).contains("line 1"));
        }
    }
}

#[test]
fn numbers_are_read_exactly_and_zero_is_no_limit() {
    let read = policy(
        "behavior = { max_cost_per_cycle = 0.1, max_cost_per_day = 3, max_cycles_per_day = 0 }
         gates.timeout_minutes = 0\ncheck.timeout_minutes = 0.05\nlimits.max_diff_lines = 1_000",
    );
    assert_eq!(read.behavior.max_cost_per_cycle, Some(Money(100_000_000)));
    assert_eq!(read.behavior.max_cost_per_day, Some(Money(3_000_000_000)));
    assert_eq!((read.behavior.max_cycles_per_day, read.gates.timeout), (None, None));
    assert_eq!((read.check.timeout, read.max_diff_lines), (Duration::from_secs(3), Some(1000)));
    assert_eq!(policy("behavior.max_cost_per_day = 0.0").behavior.max_cost_per_day, None);
}

#[test]
fn other_spellings_of_a_word_are_accepted() {
    let read = policy(
        "behavior.deploy_verification = 'fast'\ngates.timeout_policy = 'auto_deny'
         forge.kind = 'forgejo'\nfreshness_manager.model = 'm'\nagent.command = \"a 'b c'\"",
    );
    assert_eq!(read.behavior.deploy_verification, Verification::Workflows);
    assert_eq!((read.gates.on_timeout, read.forge.kind), (OnTimeout::Deny, Some(ForgeKind::Gitea)));
    assert_eq!(read.agent.command, ["a", "b c"]);
}

#[test]
fn how_a_file_was_saved_changes_nothing_or_is_named() {
    let text = "[check]\ncommand = '''\na\nb'''\n";
    assert_eq!(policy(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), policy(text));
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(refusal(wide).contains("UTF-16"));
    assert!(refusal(b"\n# caf\xe9").contains("line 2: it is not UTF-8"));
    assert!(refusal("branches.target = “main”").contains("curly"));
    assert!(refusal("check.tries\u{a0}= 1").contains("no-break"));
}

#[test]
fn huge_or_deep_input_is_refused() {
    assert!(refusal("#".repeat(MAX_BYTES + 1)).contains("larger"));
    for piece in ["[", "{a=", "[{a="] {
        refusal(format!("a = {}", piece.repeat(15_000)));
    }
    refusal(format!("{}a = 1", "a.".repeat(30_000)));
    refusal(format!("[{}a]", "a.".repeat(30_000)));
    refusal(format!("scope.exclude = ['{}']", "{a,b}".repeat(40)));
}

#[test]
fn branches_are_valid_refs_that_keep_apart() {
    for name in ["", "-f", "a b", "a..b", "a:b", "/a", "a//b", ".a", "a.lock/b", "a@{1}", "a*"] {
        refusal(format!("branches.target = '{name}'"));
        refusal(format!("branches.prefix = '{name}'"));
    }
    for pair in
        ["target = 'tendle/x'", "target = 'Tendle'", "prefix = 'ma'", "prefix = 'main/bot/'"]
    {
        assert!(refusal(format!("branches.{pair}")).contains("overlaps"));
    }
    policy("branches = { target = 'release/1.x', prefix = 'bot-' }");
}

#[test]
fn a_bad_glob_is_an_error() {
    for glob in
        ["", "!a", "[a", "[]", "[z-a]", "{a", "a}", "a**", "../a", "a\\b", " a", "a,b", "a|b"]
    {
        refusal(format!("scope.include = ['{glob}']"));
        refusal(format!("scope.exclude = ['{glob}']"));
    }
}

#[test]
fn a_password_in_a_url_is_refused_and_not_repeated() {
    assert!(!refusal("forge.url = 'https://me:hunter2@example.org'").contains("hunter2"));
}

#[test]
fn the_manual_has_every_key() {
    let manual = include_str!("../../../../docs/policy.md");
    let mut table = "";
    for line in tendle_policy::template(&crate::write::answers()).lines() {
        table = line.strip_prefix('[').map_or(table, |name| name.trim_end_matches(']'));
        if let Some((key, _)) = line.trim_start_matches("# ").split_once(" = ") {
            assert!(manual.contains(&format!("`{table}.{key}`")), "{table}.{key}");
        }
    }
}
