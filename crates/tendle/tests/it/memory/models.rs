//! Recall by meaning.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use serde_json::{Value, json};

use crate::support::*;

const FRUIT: [&str; 3] = ["apple", "banana", "cherry"];

/// Its model knows a fruit by its initial. `mode` turns the axes, and above 2 adds some. 0 fails on bananas.
fn endpoint(tendle: &Tendle, mode: &Arc<AtomicUsize>) -> Provider {
    let mode = mode.clone();
    let provider = Provider::start(move |request, wire| {
        let (body, mode) =
            (serde_json::from_slice::<Value>(&request.body).unwrap(), mode.load(Relaxed));
        let texts = body["input"].as_array().unwrap();
        if mode == 0 && texts.contains(&json!("banana")) {
            return wire.reply(500, "", b"no bananas");
        }
        let embed = |(index, text): (usize, &Value)| {
            let fruit = "abc".find(&text.as_str().unwrap()[..1]).unwrap_or(3);
            let mut vector = vec![0.1; 4 + mode / 3];
            vector[(fruit + mode.max(1)) % 4] = 1.0;
            json!({"index": index, "embedding": vector})
        };
        wire.json(&json!({"data": texts.iter().enumerate().rev().map(embed).collect::<Vec<_>>()}));
    });
    tendle.add_key("local", "openai", &format!("{}/v1", provider.url), SECRET);
    tendle.ok("memory model --endpoint fruit --key local");
    provider
}

fn import_fruit(tendle: &Tendle) -> Value {
    tendle.import("", &FRUIT.map(|text| json!({"text": text}).to_string()).join("\n"))
}

fn knows_fruit(tendle: &Tendle) -> bool {
    ["ax", "bx", "cx"].iter().zip(FRUIT).all(|(cue, fruit)| tendle.recalled("-k 1", cue) == [fruit])
}

#[test]
fn the_default_model_finds_an_entry_that_shares_no_word_with_the_cue() {
    let tendle = Tendle::new();
    let texts = [
        "Invoices are emailed monthly",
        "Deploys go through staging first",
        "Lunch starts at noon",
    ];
    texts.iter().for_each(|text| drop(tendle.remember(text)));
    assert!(tendle.recalled("", "billing").is_empty());
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/models");
    std::os::unix::fs::symlink(&models, tendle.home.join("models")).unwrap();
    assert_eq!(tendle.recalled("-k 1", "billing"), [texts[0]]);
    tendle.memory("write --scope other", "postgres");
    assert!(tendle.why_nothing("", "postgres").contains("the scope other"));
    tendle.memory("model --folder", models.join("e5-small-v2").to_str().unwrap());
    assert_eq!(tendle.json("memory reindex")["meaning"]["pending"], 0);
    assert_eq!(tendle.recalled("-k 1", "releasing software"), [texts[1]]);
    assert!(!tendle.output("memory model --folder .").status.success());
}

#[test]
fn a_failed_download_leaves_keywords_and_is_not_repeated_at_once() {
    let (mut tendle, hub) = (Tendle::new(), Provider::start(|_, wire| wire.reply(404, "", b"")));
    tendle.variables =
        vec![("HF_HUB_OFFLINE", "0".into()), ("HF_ENDPOINT", hub.url.clone().into())];
    tendle.remember("needle");
    assert_eq!(tendle.recalled("", "needle"), ["needle"]);
    let asked = hub.count();
    assert!(text(&tendle.output("memory recall needle").stderr).contains("keywords only"));
    assert!(asked > 0 && hub.count() == asked);
}

#[test]
fn an_entry_that_the_model_fails_on_is_stored_and_gets_its_vector_later() {
    let (tendle, mode) = (Tendle::new(), Arc::new(AtomicUsize::new(0)));
    let provider = endpoint(&tendle, &mode);
    let imported = import_fruit(&tendle);
    assert_eq!((&imported["added"], &imported["meaning"]["pending"]), (&3.into(), &1.into()));
    assert_eq!(tendle.recalled("-k 1", "banana"), ["banana"]);
    mode.store(1, Relaxed);
    until(|| tendle.json("memory model")["meaning"]["pending"] == 0);
    assert!(knows_fruit(&tendle));
    assert_eq!(provider.last().headers["authorization"], format!("Bearer {SECRET}"));
}

#[test]
fn another_model_of_any_width_is_noticed_and_reindexed() {
    let (tendle, mode) = (Tendle::new(), Arc::new(AtomicUsize::new(1)));
    let _provider = endpoint(&tendle, &mode);
    import_fruit(&tendle);
    for next in 1..=3 {
        mode.store(next, Relaxed);
        until(|| knows_fruit(&tendle));
    }
}

#[test]
fn embeddings_on_a_stored_key_are_in_the_ledger_and_stop_at_the_pool_of_all() {
    let provider = Provider::start(|request, wire| {
        let data =
            vec![json!({"embedding": [1.0]}); request.json()["input"].as_array().unwrap().len()];
        wire.json(&json!({"data": data, "usage": {"prompt_tokens": 1000, "total_tokens": 1000}}));
    });
    let tendle = Tendle::new();
    tendle.add_key("paid", "openai", &format!("{}/v1", provider.url), SECRET);
    tendle.ok("memory model --endpoint text-embedding-3-small --key paid");
    import_fruit(&tendle);
    let calls = provider.count();
    tendle.ok("daemon restart");
    let rows = tendle.json("usage --by session")["rows"].take();
    assert_eq!(json!([rows[0]["group"], rows[0]["dollars"]]), json!(["(memory)", 20 * calls]));

    let refusal = |line| text(&tendle.output(line).stderr).to_owned();
    tendle.ok("budget set all --dollars 1");
    assert!(refusal("memory model --endpoint fruit --key paid").contains("no known price"));
    tendle.ok(&format!("budget set all --tokens {}", 1000 * calls));
    assert_eq!(tendle.recalled("", "banana"), ["banana"]);
    assert!(refusal("memory reindex").contains("tendle budget raise all"));
    assert_eq!(provider.count(), calls);
    tendle.ok("budget raise all --tokens 100000");
    tendle.ok("memory reindex");
}
