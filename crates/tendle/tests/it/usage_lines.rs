//! Programs that report their own usage.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn the_example_in_the_readme_pauses_at_its_budget_and_finishes_after_a_raise() {
    let (tendle, root) = (Tendle::saving(), concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let readme = fs::read_to_string(format!("{root}/README.md")).unwrap();
    let commands = readme.lines().filter_map(|line| line.strip_prefix("cargo run -q -- "));
    let outputs: Vec<_> = commands
        .map(|line| {
            tendle.command("").args(tendle.arguments(line)).current_dir(root).output().unwrap()
        })
        .collect();
    assert_eq!(
        outputs.iter().map(|output| output.status.code().unwrap()).collect::<Vec<_>>(),
        [7, 0, 0]
    );
    assert!(
        text(&outputs[0].stderr)
            .contains("`tendle budget raise demo --dollars 0.10`, then `tendle resume demo`")
    );
    assert!(
        !text(&outputs[0].stdout).contains("all done")
            && text(&outputs[2].stdout).contains("all done")
    );
    assert_eq!(tendle.usage("demo")["cumulative_dollars"], 160_000);
}

#[test]
fn each_sequence_number_counts_once_in_any_order_and_only_on_stdout() {
    let tendle = Tendle::new();
    let lines = [
        usage_line("900", 1, 2),
        usage_line("3", 10, 20),
        usage_line("900", 500, 500),
        usage_line("4", 7, 7) + " >&2",
    ];
    let last = r#"echo KTESIO_USAGE oops; printf ' KTESIO_USAGE {"sequence":0,"input_tokens":100,"output_tokens":0,"cached_tokens":40}'"#;
    tendle.ok(&format!("run --name a --set cost.rate.input=1 --set cost.rate.output=2 --set cost.rate.cached=0.5 -- {}; {last}", lines.join(";")));
    let usage = tendle.usage("a");
    assert_eq!(tendle.counts("a"), [111, 22, 3, 0]);
    assert_eq!(
        [
            &usage["cumulative_cached_tokens"],
            &usage["cumulative_dollars"],
            &usage["malformed_lines"]
        ],
        [40, 71 + 20 + 44, 1]
    );
}

#[test]
fn lines_count_until_the_first_call_through_the_gateway() {
    let provider = Provider::fixed(1000, 0);
    let tendle = Tendle::with_keys(&provider);
    let (before, after) = (usage_line("0", 1, 0), usage_line("1", 1000, 0));
    tendle.ok(&format!("run -d --name a -- {before}; echo $OPENAI_BASE_URL >url; until [ -e called ]; do sleep 0.02; done; {after}"));
    until(|| tendle.read("url").ends_with('\n'));
    Gateway::at(&tendle.read("url")).chat(json!({}));
    tendle.kill_daemon();
    fs::write(tendle.path("called"), "").unwrap();
    tendle.ok("wait a");
    assert_eq!(tendle.counts("a"), [1001, 0, 2, 0]);
}

#[test]
fn a_refused_call_leaves_the_lines_counting() {
    let tendle = Tendle::with_keys(&Provider::fixed(1, 1));
    let script = format!(
        "echo $OPENAI_BASE_URL >url; until [ -e called ]; do sleep 0.02; done; {}",
        usage_line("0", 5, 0)
    );
    tendle.ok(&format!("run -d --name a --budget-dollars 1 --set model=gpt-4o -- {script}"));
    until(|| tendle.read("url").ends_with('\n'));
    Gateway::at(&tendle.read("url"))
        .chat(json!({"model": "unheard-of"}))
        .refusal(402, "model_unpriced");
    fs::write(tendle.path("called"), "").unwrap();
    tendle.ok("wait a");
    assert_eq!(tendle.counts("a"), [5, 0, 1, 0]);
}

#[test]
fn a_dollar_budget_pauses_a_program_whose_lines_have_no_price() {
    let tendle = Tendle::new();
    let said = tendle.fails(
        &format!("run --name a --budget-dollars 1 -- {}; sleep 600", usage_line("0", 1, 1)),
        7,
        "model_unpriced",
    );
    assert!(said.contains("cost.rate.input"), "{said}");
    tendle.fails("resume a", 7, "model_unpriced");
    tendle.ok("config set a model gpt-4o");
    tendle.ok("resume a");

    let line = r#"KTESIO_USAGE {"sequence":0,"input_tokens":1,"output_tokens":1,"model":"other"}"#;
    let run = format!("run --budget-dollars 1 --set model=gpt-4o -- echo '{line}'; sleep 600");
    assert!(tendle.fails(&run, 7, "model_unpriced").contains("'other'"));
}

#[test]
fn a_spent_pool_or_a_lowered_limit_freezes_a_reporting_program_at_once() {
    let tendle = Tendle::new();
    tendle.ok("budget set shared --tokens 100");
    for (name, flags) in [
        ("quiet", "--pool shared --set budget.breach_action=block"),
        ("alone", ""),
        ("last", "--pool shared"),
    ] {
        tendle.ok(&format!(
            "run -d --name {name} {flags} -- {}; exec sleep 600",
            usage_line("0", 50, 0)
        ));
        until(|| tendle.counts(name)[0] == 50);
    }
    tendle.ok("wait quiet last --state paused --timeout 30");
    assert_eq!(tendle.show("alone")["state"], "running");
    tendle.ok("config set alone budget.tokens.per_run 50");
    assert_eq!(tendle.show("alone")["state"], "paused");
}

#[test]
fn a_program_that_outruns_a_stopped_daemon_waits_and_loses_no_line() {
    let tendle = Tendle::new();
    let flood = format!(
        "for n in $(seq 60); do {}; head -c 1000000 /dev/zero; echo; echo $n >progress; done",
        usage_line("$n", 1, 0)
    );
    tendle.ok(&format!("run -d --name a -- until [ -e go ]; do sleep 0.02; done; {flood}"));
    tendle.ok("daemon stop");
    fs::write(tendle.path("go"), "").unwrap();
    until(|| tendle.read("progress") == "8\n");
    tendle.ok("wait a");
    assert_eq!(tendle.counts("a"), [60, 0, 60, 0]);
    let kept: usize = tendle.stored().iter().map(|(_, contents)| contents.len()).sum();
    assert!(kept < 36 << 20, "{kept}");
}
