//! The daemon dies, and the disk fills.

use std::{
    collections::HashMap,
    fs,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    thread,
    time::Duration,
};

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// Ends the load even if the test fails, so that its threads can be joined.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn a_hundred_kills_under_load_lose_and_double_nothing() {
    let provider = Provider::start(|request, wire| {
        wire.begin_stream();
        wire.words("hello");
        thread::sleep(Duration::from_millis(request.json()["seed"].as_u64().unwrap() % 20));
        wire.event(usage(100, 10));
        wire.end_stream();
    });
    let tendle = Tendle::with_keys(&provider);
    let flags = "--budget-dollars 1000 --set cost.rate.input=1 --set cost.rate.output=1";
    let gateways = ["a", "b"].map(|name| tendle.session(name, flags));
    let reporter = format!(
        "n=0; until [ -e end ]; do n=$((n+1)); {}; sleep 0.005; done; echo $n >lines",
        usage_line("$n", 1, 2)
    );
    tendle.ok(&format!("run -d --name reporter {flags} -- {reporter}"));
    let pids = || ["a", "b", "reporter"].map(|name| tendle.pid(name));
    let (pids_before, is_over, numbers) = (pids(), AtomicBool::new(false), AtomicU64::new(0));
    let numbered =
        || std::iter::from_fn(|| (!is_over.load(Relaxed)).then(|| numbers.fetch_add(1, Relaxed)));

    let (answered, runs) = thread::scope(|scope| {
        // Each call names a model of its own, by which the ledger can be asked for it.
        let call = |gateway: &Gateway, number: u64| {
            let model = format!("call-{number}");
            gateway
                .chat(json!({"model": model, "seed": number, "stream": true}))
                .text()
                .contains("[DONE]")
                .then_some(model)
        };
        let callers = gateways.iter().cycle().take(8);
        let callers: Vec<_> = callers
            .map(|gateway| {
                scope.spawn(move || numbered().filter_map(|n| call(gateway, n)).collect::<Vec<_>>())
            })
            .collect();
        let runner = scope.spawn(|| {
            let run = |number: &u64| {
                assert_eq!(
                    tendle.ok(&format!("run -- echo {number} | tee -a runs")),
                    format!("{number}\n")
                )
            };
            numbered().inspect(run).map(|number| format!("{number}\n")).collect::<String>()
        });
        let ending = Ending(&is_over);
        for round in 0..100 {
            let seen = provider.count();
            until(|| provider.count() > seen + round % 7);
            tendle.kill_daemon();
        }
        drop(ending);
        (
            callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect::<Vec<_>>(),
            runner.join().unwrap(),
        )
    });

    assert_eq!(pids(), pids_before);
    assert_eq!(tendle.read("runs"), runs);
    assert_eq!(
        tendle.json("list")["instances"].as_array().unwrap().len(),
        3 + runs.lines().count()
    );
    fs::write(tendle.path("end"), "").unwrap();
    tendle.ok("wait reporter");
    let lines: u64 = tendle.read("lines").trim().parse().unwrap();
    assert_eq!(tendle.counts("reporter"), [lines, 2 * lines, lines, 0]);

    let counted = tendle.counts("a")[2] + tendle.counts("b")[2];
    let database = tendle.database();
    let mut query = database.prepare("SELECT model, basis FROM calls").unwrap();
    let rows: Vec<(String, String)> =
        query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
    let ledger: HashMap<_, _> = rows.iter().cloned().collect();
    assert_eq!(
        (ledger.len(), ledger.len() as u64),
        (rows.len(), counted),
        "each call is charged once"
    );
    for request in provider.requests() {
        assert!(
            ledger.contains_key(request.json()["model"].as_str().unwrap()),
            "{}",
            request.text()
        );
    }
    assert!(
        answered.iter().all(|model| ledger[model] == "metered"),
        "a call that was answered is exact"
    );
    let estimated = rows.iter().filter(|(_, basis)| basis == "estimated").count();
    assert!(estimated > 0 && !answered.is_empty(), "the kills met no open call");
    println!(
        "{} received, {} in the ledger, {estimated} estimated, {} runs, {lines} lines",
        provider.count(),
        rows.len(),
        runs.lines().count()
    );
}

#[test]
fn on_a_full_disk_a_raise_is_either_refused_or_made() {
    let mut tendle = Tendle::new();
    let disk = SmallDisk::under(&mut tendle, 4);
    tendle.ok("budget set night --tokens 1000");
    tendle.ok("run -d --pool night -- sleep 600");
    disk.fill(0);
    let raise = || tendle.output("budget raise night --tokens 1").status.success();
    let made = std::iter::repeat_with(raise).take(1000).take_while(|is_made| *is_made).count();
    assert!(made < 1000);
    tendle.kill_daemon();
    disk.empty();
    assert_eq!(tendle.json("budget list")["budgets"][0]["limit"], 1000 + made);
    drop(tendle);
    disk.end();
}

/// Has the session `a` report 30 tokens on a full disk. It does `then` once there is a file `more`.
fn overflow_the_journal(tendle: &Tendle, disk: &SmallDisk, then: &str) {
    // Each model is a change of its own, so these are small in the spool and large in the journal.
    let line = r#"KTESIO_USAGE {"sequence":%d,"model":"m%d","input_tokens":1,"output_tokens":0}\n"#;
    let many: String = (1..=30).map(|n| line.replace("%d", &n.to_string())).collect();
    let [full, more] = ["full", "more"].map(|it| format!("until [ -e {it} ]; do sleep 0.02; done"));
    tendle.ok(&format!("run -d --name a -- {full}; printf '{many}'; {more}; {then}"));
    // The database's log starts empty, and so has no room to spare.
    tendle.ok("daemon stop");
    tendle.ok("daemon start");
    disk.fill(0);
    fs::write(tendle.path("full"), "").unwrap();
    until(|| tendle.counts("a")[0] == 30);
}

#[test]
fn a_program_that_starts_as_a_full_disk_clears_is_adopted() {
    let mut tendle = Tendle::new();
    let disk = SmallDisk::under(&mut tendle, 4);
    overflow_the_journal(&tendle, &disk, "rm more");
    let keeper = keeper_of(tendle.pid("a"));
    fs::write(tendle.path("more"), "").unwrap();
    until(|| tendle.state("a") == "stopped");
    // It is slow to leave, as one with a large sandbox is.
    signal(keeper, Signal::STOP);
    disk.empty();
    until(|| tendle.output("budget set filler --tokens 1").status.success());
    let mut start = tendle.command("start a").spawn().unwrap();
    thread::sleep(Duration::from_millis(300));
    signal(keeper, Signal::CONT);
    assert!(start.wait().unwrap().success());
    until(|| !is_alive(keeper));
    let pid = tendle.pid("a");
    tendle.ok("config set a label.synced 1");
    tendle.kill_daemon();
    assert_eq!((tendle.state("a"), tendle.pid("a")), ("running".into(), pid));
    drop(tendle);
    disk.end();
}

#[test]
fn usage_that_found_no_room_is_not_skipped_after_a_kill() {
    let mut tendle = Tendle::new();
    let disk = SmallDisk::under(&mut tendle, 4);
    let one = usage_line("31", 1, 0);
    overflow_the_journal(&tendle, &disk, &format!("{one}; sleep 600"));
    fs::write(tendle.path("more"), "").unwrap();
    until(|| tendle.counts("a")[0] == 31);
    tendle.kill_daemon();
    disk.empty();
    tendle.ok("stop a");
    assert_eq!(tendle.counts("a")[0], 31);
    drop(tendle);
    disk.end();
}

#[test]
fn a_full_disk_refuses_calls_clearly_and_loses_nothing() {
    let latch = Latch::default();
    let held = latch.clone();
    let provider = Provider::start(move |request, wire| {
        if request.json()["user"] == "slow" {
            held.pass();
        }
        wire.json(&usage(100, 10));
    });
    let mut tendle = Tendle::new();
    let disk = SmallDisk::under(&mut tendle, 4);
    tendle.add_key("openai", "openai", &provider.url, SECRET);
    let gateway = tendle.session("a", "--budget-dollars 100");
    let report = format!(
        "until [ -e full ]; do sleep 0.02; done; for n in $(seq 500); do {}; done; echo $$ >reported",
        usage_line("$n", 1, 0)
    );
    tendle.ok(&format!("run -d --name reporter -- {report}"));
    let (daemon, slow) = (tendle.daemon_pid(), gateway.begin(json!({"user": "slow"})));
    until(|| provider.count() == 1);

    disk.fill(0);
    let refused = std::iter::repeat_with(|| gateway.chat(json!({})))
        .take(1000)
        .find(|reply| reply.status() != 200);
    assert!(refused.unwrap().refusal(507, "disk_full").contains("the disk is full"));
    tendle.fails("run -- true", 1, "disk_full");
    latch.open();
    assert_eq!(Message::read(slow).status(), 200, "an open call ends as usual");
    fs::write(tendle.path("full"), "").unwrap();
    tendle.pid_in("reported");

    disk.empty();
    until(|| gateway.chat(json!({})).status() == 200);
    tendle.ok("wait reporter");
    assert_eq!(tendle.daemon_pid(), daemon);
    tendle.ok("events");

    // A daemon starts on a full disk too.
    tendle.ok("daemon stop");
    disk.fill(0);
    let calls = provider.count() as u64;
    assert_eq!(
        [tendle.counts("a"), tendle.counts("reporter")],
        [[100 * calls, 10 * calls, calls, 0], [500, 0, 500, 0]]
    );
    drop(tendle);
    disk.end();
}
