//! An agent whose transcript finds no room.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use rustix::process::Signal;

use crate::support::*;

const LENGTHENING_TURNS: usize = 30;

#[test]
fn on_a_full_disk_an_instruction_is_refused_or_run_once() {
    let mut tendle = Tendle::saving();
    let disk = SmallDisk::under(&mut tendle, 200);
    let agent = tendle.agent("a", "");
    agent.reply("say before");
    disk.fill(0);
    let mut attempts =
        std::iter::repeat_with(|| agent.told("", "say during")).take(200).enumerate();
    let (accepted, refusal) = attempts.find(|(_, it)| !it.status.success()).unwrap();
    assert!(text(&refusal.stderr).contains("disk is full"));
    disk.empty();
    until(|| agent.told("", "say after").status.success());
    while agent.rest() == "failed" {
        tendle.ok("queue resume a --finding full");
    }
    let (log, states) = (agent.log(), agent.states());
    assert_eq!(
        (log.matches("\n  during").count(), states.len() - 2),
        (accepted, accepted),
        "{log}"
    );
    assert_eq!(states.last().unwrap(), "succeeded");
    drop(tendle);
    disk.end();
}

fn padded(bytes: usize) -> String {
    format!("sleep 0 {} ;; sleep 0", " ".repeat(bytes))
}

/// Makes it long enough to be used again, so it is not what runs out.
fn lengthen_the_databases_log(agent: &Agent) {
    (0..LENGTHENING_TURNS).for_each(|_| _ = agent.reply(&padded(100_000)));
}

#[test]
fn an_instruction_runs_only_once_the_transcript_has_found_room_for_it() {
    let mut tendle = Tendle::saving();
    let disk = SmallDisk::under(&mut tendle, 200);
    let agent = tendle.agent("a", "--isolation none");
    lengthen_the_databases_log(&agent);
    disk.fill(0);
    let tell = || agent.told("", &padded(600)).status.success();
    let accepted = std::iter::repeat_with(tell).take(20).take_while(|is_told| *is_told).count();
    tendle.kill_daemon();
    disk.empty();
    until(|| agent.states().iter().all(|state| state == "succeeded"));
    assert_eq!(agent.log().matches("> sleep 0").count(), LENGTHENING_TURNS + accepted);
    drop(tendle);
    disk.end();
}

fn sentence() -> String {
    "z".repeat(10_000)
}

/// The agent says that many sentences once the file `go` is there, and then makes `said`.
fn prepare_speech(tendle: &Tendle, agent: &Agent, sentences: usize) {
    let [ready, go, said] = ["ready", "go", "said"].map(|name| tendle.path(name));
    let update = r#"{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"%s\\n"}}}}\n"#;
    agent.tell(&format!(
        "do touch {ready:?}; until [ -e {go:?} ]; do sleep 0.01; done; \
         for _ in $(seq {sentences}); do printf '{update}' {}; done; touch {said:?}",
        sentence()
    ));
    until(|| ready.exists());
}

fn sentences_in_log(agent: &Agent) -> usize {
    let sentence = sentence();
    agent.log().lines().filter(|line| line.trim() == sentence).count()
}

fn folder_of(tendle: &Tendle) -> PathBuf {
    tendle.home.join("sessions").join(tendle.show("a")["id"].as_str().unwrap())
}

fn turns_spooled(spool: &Path) -> usize {
    let segments = fs::read_dir(spool).unwrap().map(|it| fs::read(it.unwrap().path()).unwrap());
    segments.map(|bytes| String::from_utf8_lossy(&bytes).matches("stopReason").count()).sum()
}

/// The keeper has room for the agent's words, and the disk is full by the time the daemon reads them.
fn words_find_no_room(sentences: usize, meanwhile: fn(&Tendle)) {
    let mut tendle = Tendle::saving();
    let disk = SmallDisk::under(&mut tendle, 200);
    let agent = tendle.agent("a", "--isolation none");
    lengthen_the_databases_log(&agent);
    prepare_speech(&tendle, &agent, sentences);
    let spool = disk.outside(&folder_of(&tendle).join("acp"));
    let daemon = tendle.daemon_pid().unwrap();
    signal(daemon, Signal::STOP);
    fs::write(tendle.path("go"), "").unwrap();
    until(|| tendle.path("said").exists());
    until(|| turns_spooled(&spool) > LENGTHENING_TURNS);
    disk.fill(0);
    signal(daemon, Signal::CONT);
    assert_eq!(agent.rest(), "ready");
    assert!(sentences_in_log(&agent) < sentences);
    meanwhile(&tendle);
    disk.empty();
    until(|| sentences_in_log(&agent) >= sentences);
    // The database notices by itself that there is room.
    until(|| agent.told("--wait", "say after").status.success());
    assert_eq!(sentences_in_log(&agent), sentences);
    drop(tendle);
    disk.end();
}

#[test]
fn megabytes_of_words_wait_for_room() {
    words_find_no_room(300, |_| {});
}

#[test]
fn words_that_wait_for_room_outlast_the_daemon() {
    words_find_no_room(2, |tendle| {
        // By then the database has it on record that they were read.
        thread::sleep(Duration::from_millis(1200));
        tendle.kill_daemon();
    });
}

/// A keeper can go on where the transcript cannot, since it frees room by dropping old output.
fn break_the_transcript(tendle: &Tendle) -> impl FnOnce() {
    let transcript = folder_of(tendle).join("spool");
    let aside = transcript.with_file_name("aside");
    tendle.ok("daemon stop");
    fs::rename(&transcript, &aside).unwrap();
    tendle.ok("daemon start");
    || fs::rename(aside, transcript).unwrap()
}

#[test]
fn an_agent_gets_only_so_far_ahead_of_its_transcript() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "--isolation none");
    prepare_speech(&tendle, &agent, 1000);
    let mend = break_the_transcript(&tendle);
    fs::write(tendle.path("go"), "").unwrap();
    thread::sleep(Duration::from_secs(3));
    assert!(!tendle.path("said").exists());
    tendle.ok("daemon restart");
    mend();
    assert_eq!((agent.rest(), sentences_in_log(&agent)), ("ready".into(), 1000));
}

#[test]
fn an_agent_that_has_said_much_starts_again_while_its_transcript_is_behind() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "--isolation none");
    prepare_speech(&tendle, &agent, 1000);
    fs::write(tendle.path("go"), "").unwrap();
    agent.rest();
    let mend = break_the_transcript(&tendle);
    tendle.ok("stop a");
    tendle.ok("start a");
    assert_eq!(agent.rest(), "ready");
    mend();
    until(|| agent.told("--wait", "say back").status.success());
    assert_eq!(sentences_in_log(&agent), 1000);
}
