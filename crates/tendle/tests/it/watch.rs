//! The streams that front ends are drawn from.

use std::{collections::BTreeMap, thread, time::Duration};

use serde_json::json;
use tendle_api::{
    Client, Lines,
    fleet::{Cause, Session, Update},
    session::Target,
    transcript::{Line, Page, Query},
};
use tendle_core::{Code, Result, event::EventKind, lifecycle::StateName};
use tokio::{net::UnixStream, runtime::Runtime};

use crate::support::*;

struct Stream<T> {
    runtime: Runtime,
    lines: Lines<T>,
    _client: Client,
}

impl<T: serde::de::DeserializeOwned> Stream<T> {
    fn open(tendle: &Tendle, ask: impl AsyncFnOnce(&mut Client) -> Result<Lines<T>>) -> Self {
        tendle.ok("daemon start");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (lines, _client) = runtime.block_on(async {
            let socket = UnixStream::connect(tendle.path("state/daemon.sock")).await.unwrap();
            let mut client = Client::over(socket).await.unwrap();
            (ask(&mut client).await.unwrap(), client)
        });
        Self { runtime, lines, _client }
    }

    fn next(&mut self) -> Result<Option<Vec<T>>> {
        let next = async { tokio::time::timeout(Duration::from_secs(60), self.lines.next()).await };
        self.runtime.block_on(next).expect("the stream is silent")
    }
}

struct Fleet {
    stream: Stream<Update>,
    sessions: BTreeMap<String, Session>,
    updates: Vec<Update>,
}

impl Fleet {
    fn open(tendle: &Tendle) -> Self {
        let stream = Stream::open(tendle, async |client| client.fleet().await);
        let mut fleet = Self { stream, sessions: BTreeMap::new(), updates: Vec::new() };
        fleet.until(|fleet| !fleet.updates.is_empty());
        fleet
    }

    fn until(&mut self, condition: impl Fn(&Self) -> bool) {
        while !condition(self) {
            for update in self.stream.next().unwrap().unwrap() {
                self.sessions.retain(|_, it| !update.removed.contains(&it.id));
                self.sessions
                    .extend(update.sessions.iter().map(|it| (it.name.to_string(), it.clone())));
                self.updates.push(update);
            }
        }
    }

    fn row(&mut self, name: &str, condition: impl Fn(&Session) -> bool) -> Session {
        self.until(|fleet| fleet.sessions.get(name).is_some_and(&condition));
        self.sessions[name].clone()
    }
}

fn needs(cause: Cause) -> impl Fn(&Session) -> bool {
    move |session| session.needs.first().is_some_and(|need| need.cause == cause)
}

fn transcript(tendle: &Tendle, name: &str, query: Query) -> Stream<Page> {
    let session: Target = name.parse().unwrap();
    Stream::open(tendle, async |client| client.transcript(&session, query).await)
}

fn sketch(line: &Line) -> String {
    let text: String = line.spans.iter().map(|span| span.text.as_str()).collect();
    format!("{} {} {text}", line.role, line.form)
}

fn read_until(stream: &mut Stream<Page>, lines: &mut Vec<String>, wanted: &str) {
    while !lines.iter().any(|line| line == wanted) {
        for page in stream.next().unwrap().unwrap() {
            lines.truncate(if page.is_fresh { 0 } else { lines.len() - page.retract as usize });
            lines.extend(page.lines.iter().map(sketch));
        }
    }
}

#[test]
fn the_fleet_tells_each_need_as_it_arises_and_nothing_of_what_stays_the_same() {
    let tendle = Tendle::sandboxed();
    tendle.ok("run --detach --name quiet -- sleep 600");
    let mut fleet = Fleet::open(&tendle);
    assert_eq!(
        (fleet.sessions["quiet"].summary.as_str(), fleet.updates[0].events.len()),
        ("sh -c sleep 600", 0)
    );

    let agent = tendle.agent("a", "");
    fleet.row("a", |it| it.summary == "It waits for its first instruction.");
    let request = agent.tell("write file text ;; fail").request();
    let asking = fleet.row("a", needs(Cause::Approval));
    assert_eq!(
        (&asking.approvals[0].id, asking.summary.as_str()),
        (&request, "write file text ;; fail")
    );
    assert!(asking.rank < fleet.sessions["quiet"].rank);
    let mut asked = transcript(&tendle, "a", Query { before: None, follow: true });
    read_until(&mut asked, &mut Vec::new(), "note text it asks to edit: file");
    tendle.ok(&format!("approve {request}"));
    assert!(fleet.row("a", needs(Cause::Held)).approvals.is_empty());

    tendle.ok("remove a --force");
    let events =
        |fleet: &Fleet| fleet.updates.iter().flat_map(|it| it.events.clone()).collect::<Vec<_>>();
    fleet.until(|fleet| events(fleet).iter().any(|it| it.kind == EventKind::SessionRemoved));
    fleet.until(|fleet| fleet.sessions.len() == 1);
    let told = events(&fleet);
    let stored = tendle.json_lines("events").into_iter().filter(|it| it["session"] == "a");
    let of_agent = told.iter().filter(|it| it.session_id == Some(asking.id));
    assert!(of_agent.map(|it| json!(it.seq)).eq(stored.map(|it| it["seq"].clone())));
    assert!(fleet.updates[1..].iter().flat_map(|it| &it.sessions).all(|it| it.id == asking.id));
}

#[test]
fn a_row_has_its_spend_and_the_limit_that_holds_it_back() {
    let provider = Provider::fixed(400, 100);
    let tendle = Tendle::with_keys(&provider);
    tendle.ok("budget set shared --tokens 100000");
    let gateway = tendle.session("s", "--budget-tokens 50000 --pool shared");
    let mut fleet = Fleet::open(&tendle);
    gateway.chat(json!({}));
    let own = fleet.row("s", |it| it.spend.calls == 1).budget.unwrap();
    assert_eq!((own.name.as_str(), own.spent, own.limit), ("s", 500, 50_000));
    let whole = &fleet.updates.last().unwrap().whole;
    assert_eq!(
        (whole.today.input_tokens, whole.total.output_tokens, whole.pools[0].spent),
        (400, 100, 500)
    );
    fleet.until(|it| {
        it.updates.iter().flat_map(|it| &it.events).any(|it| it.kind == EventKind::Usage)
    });

    tendle.ok("budget set shared --tokens 500");
    thread::scope(|scope| {
        scope.spawn(|| gateway.chat(json!({})));
        let held = fleet.row("s", needs(Cause::Budget));
        assert_eq!((held.state, held.budget.unwrap().name.as_str()), (StateName::Paused, "shared"));
        tendle.ok("budget raise shared --tokens 90000 --resume");
    });
    assert!(fleet.row("s", |it| it.spend.calls == 2).needs.is_empty());
}

#[test]
fn a_transcript_shows_words_as_they_come_and_goes_on_until_the_session_is_removed() {
    let tendle = Tendle::sandboxed();
    let agent = tendle.agent("a", "--approve sandbox");
    let (mut stream, mut lines) =
        (transcript(&tendle, "a", Query { before: None, follow: true }), Vec::new());
    agent.tell("say **bo ;; wait");
    read_until(&mut stream, &mut lines, "agent text **bo");
    tendle.ok("interrupt a");
    agent.rest();
    tendle.ok("restart a");
    if agent.queue()["held"] == true {
        tendle.ok("queue resume a --finding interrupted");
    }
    agent.tell("say **bo ;; say ld** ;; write file new");
    read_until(&mut stream, &mut lines, "outcome done instruction 2 succeeded");
    for wanted in ["instruction text say **bo ;; wait", "agent text bold", "detail added +new"] {
        assert_eq!(lines.iter().filter(|line| *line == wanted).count(), 1, "{wanted}: {lines:#?}");
    }

    tendle.ok("remove a --force");
    let end = std::iter::repeat_with(|| stream.next()).find(|it| !matches!(it, Ok(Some(_))));
    assert_eq!(end.unwrap().unwrap_err().code, Code::NotFound);
}

#[test]
fn a_long_log_is_read_from_its_end_a_page_at_a_time() {
    let tendle = Tendle::new();
    tendle.ok("run --name long -- seq -f '%060.0f' 40000");
    let (mut query, mut numbers) = (Query::default(), Vec::new());
    loop {
        let page = transcript(&tendle, "long", query).next().unwrap().unwrap().remove(0);
        assert!(page.lines.len() < 1100);
        let lines = page.lines.iter().map(sketch);
        numbers.splice(
            ..0,
            lines.filter_map(|it| it.strip_prefix("stdout code ")?.parse::<u64>().ok()),
        );
        let Some(earlier) = page.earlier else { break };
        query.before = Some(earlier);
    }
    assert!(numbers.into_iter().eq(1..=40_000));
}

#[test]
fn a_flood_is_skipped_and_what_is_shown_has_no_gap() {
    let tendle = Tendle::new();
    tendle.ok("run --detach --name flood -- read go; seq 2000000; exec sleep 600");
    let (mut stream, mut lines) =
        (transcript(&tendle, "flood", Query { before: None, follow: true }), Vec::new());
    tendle.ok("send flood go");
    read_until(&mut stream, &mut lines, "stdout code 2000000");
    let numbers: Vec<u64> =
        lines.iter().filter_map(|it| it.strip_prefix("stdout code ")?.parse().ok()).collect();
    assert!(numbers.len() < 1_000_000 && numbers.windows(2).all(|pair| pair[0] + 1 == pair[1]));
}
