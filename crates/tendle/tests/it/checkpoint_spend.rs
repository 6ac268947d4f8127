//! Where checkpoints and budgets meet.

use crate::support::*;

fn with_key(provider: &Provider) -> Tendle {
    let tendle = Tendle::saving();
    tendle.add_key("openai", "openai", &provider.url, SECRET);
    tendle
}

#[test]
fn a_busy_writer_loses_no_write_to_any_kind_of_park() {
    let (tendle, spend) = (Tendle::saving(), |sequence| usage_line(sequence, 100, 0));
    tendle.ok("budget set pool --tokens 200");
    let puppet = tendle.puppet("a", "--budget-tokens 100 --pool pool");
    let writer = |pause| {
        format!(
            "(n=$(wc -l <file); until [ -e end ]; do echo $((++n)); {pause}; done >>file; rm end) & :"
        )
    };
    let finish = "touch end; wait; seq $(wc -l <file) | cmp - file && [ -s file ] && echo whole";
    puppet.ask(&format!("touch file; {}", writer(":")));
    tendle.ok("park a");
    tendle.ok("wake a");
    for (sequence, raise) in [("1", "a --tokens 1000"), ("2", "pool --tokens 1000")] {
        puppet.begin(&spend(sequence));
        tendle.ok("wait a --state parked");
        tendle.fails("wake a", 7, "budget_spent");
        tendle.ok(&format!("budget raise {raise} --resume"));
    }
    assert_eq!(puppet.ask(finish), "whole");

    puppet.ask(&writer("read -t 0.1 <> <(:)"));
    tendle.ok("config set a park.idle 1");
    tendle.ok("wait a --state parked");
    tendle.ok("config unset a park.idle");
    tendle.ok("wake a");
    assert_eq!(puppet.ask(finish), "whole");
    assert_eq!(tendle.checkpoints("a", "cause"), ["park", "budget", "budget", "idle"]);
}

#[test]
fn a_call_that_a_budget_holds_is_answered_after_the_park() {
    each_user(|tendle| {
        let provider = Provider::fixed(990, 10);
        tendle.add_key("openai", "openai", &provider.url, SECRET);
        let puppet = tendle.puppet("a", "--budget-tokens 1000");
        puppet.ask("call");
        let held = puppet.begin("call");
        tendle.ok("wait a --state parked");
        tendle.ok("daemon stop");
        assert!(tendle.ok("status").contains("tendle budget raise a"));
        assert_eq!((tendle.state("a"), provider.count()), ("parked".into(), 1));
        tendle.ok("budget raise a --tokens 5000 --resume");
        assert!(puppet.output(&held).contains("prompt_tokens"));
        assert_eq!(tendle.counts("a"), [1980, 20, 2, 0]);
    });
}

#[test]
fn a_park_waits_a_bounded_time_for_an_open_stream_which_is_charged_once() {
    let latch = Latch::default();
    let held = latch.clone();
    let provider = Provider::start(move |_, wire| {
        wire.begin_stream();
        wire.words("begun");
        held.pass();
        wire.event(usage(100, 10));
        wire.end_stream();
    });
    let tendle = with_key(&provider);
    let [patient, hasty] = [("patient", 60.0), ("hasty", 0.1)].map(|(name, seconds)| {
        tendle.puppet(name, &format!("--set park.wait_for_calls={seconds}"))
    });
    let marks = [&patient, &hasty].map(|puppet| puppet.begin(r#"call ',"stream":true'"#));
    until(|| {
        ["patient", "hasty"].iter().all(|name| tendle.ok(&format!("logs {name}")).contains("begun"))
    });
    let mut parking = tendle.command("park patient").spawn().unwrap();
    tendle.ok("park hasty");
    assert_eq!(tendle.state("patient"), "running");
    latch.open();
    assert!(parking.wait().unwrap().success());

    tendle.ok("wake patient hasty");
    assert!(
        patient.output(&marks[0]).contains("[DONE]") && !hasty.output(&marks[1]).contains("[DONE]")
    );
    assert_eq!(
        (tendle.counts("patient"), tendle.counts("hasty")[2], provider.count()),
        ([100, 10, 1, 0], 1, 2)
    );
    assert!(hasty.ask(r#"call ',"stream":true'"#).contains("[DONE]"));
}

#[test]
fn spend_never_falls_and_a_rewound_program_pays_again() {
    let tendle = Tendle::saving();
    let puppet = tendle.puppet("a", "--budget-tokens 100");
    puppet.token();
    tendle.ok("save a");
    puppet.begin(&usage_line("1", 100, 0));
    tendle.ok("wait a --state parked");
    assert_eq!(
        tendle.json("restore a 1")["instance"]["state"],
        "parked",
        "a restore lifts no budget"
    );
    tendle.ok("budget raise a --tokens 1000 --resume");
    puppet.ask(&usage_line("1", 100, 0));
    tendle.ok("restore a 1");
    tendle.kill_daemon();
    puppet.ask(&usage_line("1", 100, 0));
    assert_eq!(tendle.counts("a"), [300, 0, 3, 0]);
}

#[test]
fn forks_spend_their_parents_budget_even_once_it_is_removed() {
    let provider = Provider::fixed(990, 10);
    let tendle = with_key(&provider);
    let parent = tendle.puppet("a", "--budget-tokens 3000 --set budget.breach_action=block");
    parent.ask("call");
    tendle.ok("fork a --name loose --budget-tokens 1000000");
    tendle.ok("fork loose --name tight --budget-tokens 1000");
    let [loose, tight] = ["loose", "tight"].map(|name| Puppet::of(&tendle, name));
    assert!(
        tight.ask("call").contains(" 200 ")
            && tight.ask("call").contains("tendle budget raise tight")
    );
    tendle.kill_daemon();
    assert!(loose.ask("call").contains(" 200 "));
    assert!(
        [&parent, &loose]
            .iter()
            .all(|puppet| puppet.ask("call").contains("tendle budget raise a "))
    );
    assert_eq!(["a", "loose", "tight"].map(|name| tendle.counts(name)[2]), [1, 1, 1]);
    assert_eq!(tendle.json("usage")["totals"]["total_input_tokens"], 2970);
    tendle.fails("fork a --name late", 7, "budget_spent");

    tendle.ok("remove a --force");
    assert!(loose.ask("call").contains("tendle budget raise a-forks"));
    tendle.kill_daemon();
    tendle.ok("budget raise a-forks --tokens 1000");
    assert!(loose.ask("call").contains(" 200 ") && loose.ask("call").contains("a-forks"));
    assert_eq!(provider.count(), 4);
}

#[test]
fn a_call_that_has_gone_out_is_not_sent_again_by_a_wake() {
    let latch = Latch::default();
    let held = latch.clone();
    let provider = Provider::start(move |_, wire| {
        held.pass();
        wire.json(&usage(100, 10));
    });
    let tendle = with_key(&provider);
    let puppet = tendle.puppet("a", "--set park.wait_for_calls=0.1");
    let mark = puppet.begin("call");
    until(|| provider.count() == 1);
    tendle.ok("park a");
    latch.open();
    tendle.ok("wake a");
    assert!(!puppet.output(&mark).contains("prompt_tokens"));
    assert_eq!((tendle.counts("a"), provider.count()), ([100, 10, 1, 0], 1));
}
