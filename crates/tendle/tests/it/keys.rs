//! Which key a call goes out on, and where a key never shows.

use std::{fs, os::unix::fs::MetadataExt};

use serde_json::json;

use crate::support::*;

#[test]
fn the_bound_key_replaces_whatever_the_program_sends() {
    let provider = Provider::fixed(1, 1);
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "");
    let own = "authorization: Bearer mine\r\nx-api-key: mine\r\nx-goog-api-key: mine\r\napi-key: mine\r\n";
    for (route, header, value) in [
        (Gateway::CHAT, "authorization", format!("Bearer {SECRET}")),
        ("POST /anthropic/v1/messages", "x-api-key", SECRET.into()),
        ("POST /gemini/v1beta/models/m:generateContent?key=mine", "x-goog-api-key", SECRET.into()),
    ] {
        Message::read(gateway.open(route, own, b"{}"));
        let sent = provider.last();
        assert_eq!(sent.headers[header], value);
        let all = format!("{sent:?}");
        assert!(!all.contains("mine") && !all.contains(&gateway.token), "{all}");
    }
}

#[test]
fn a_call_goes_out_on_the_bound_key_and_no_other() {
    let (first, second, tendle) = (Provider::fixed(1, 1), Provider::fixed(1, 1), Tendle::new());
    tendle.add_key("first", "openai", &first.url, "key-one");
    let said = text(&tendle.output("run -- true").stderr);
    assert!(said.contains("bound key 'first', the only one stored for openai"), "{said}");

    tendle.add_key("second", "openai", &second.url, "key-two");
    let gateway = tendle.session("a", "");
    assert!(
        gateway.chat(json!({})).refusal(402, "no_key_bound").contains("`tendle key bind a KEY`")
    );
    tendle.ok("key bind a second");
    gateway.chat(json!({}));
    assert_eq!(second.last().headers["authorization"], "Bearer key-two");

    assert!(
        tendle
            .with_input("key add second --provider openai --replace", b"\xef\xbb\xbf key-three\r\n")
            .status
            .success()
    );
    gateway.chat(json!({}));
    assert_eq!(second.last().headers["authorization"], "Bearer key-three");

    tendle.ok("key remove second");
    assert!(
        gateway.chat(json!({})).refusal(402, "no_key_bound").contains("`tendle key bind a first`")
    );
    assert_eq!((first.count(), tendle.counts("a")[2]), (0, 2));
}

#[test]
fn a_secret_is_never_shown_or_stored_in_the_clear() {
    let provider = Provider::start(|request, wire| {
        wire.reply(401, "", format!("bad key: {:?}", request.headers).as_bytes())
    });
    let tendle = Tendle::with_keys(&provider);
    let rejected = tendle.session("a", "").chat(json!({})).text();
    assert!(rejected.contains("Bearer ****"), "{rejected}");
    let seen = tendle.ok(&format!(
        "run --name b --env COPY=x{SECRET} --set agent.ALSO={SECRET} -- env; echo {SECRET}"
    ));
    assert!(seen.contains("COPY=xtendle-stand-in-key"), "{seen}");

    let commands = [
        "key list",
        "key list --json",
        "list --json",
        "show b",
        "events --json",
        "logs b",
        "config get b",
    ];
    for shown in commands.map(|line| tendle.ok(line)).into_iter().chain([seen]) {
        assert!(!shown.contains(SECRET), "{shown}");
    }
    for (path, contents) in tendle.stored() {
        assert!(!contents.contains(SECRET), "{path:?}");
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn key_env_binds_the_callers_keys_and_leaves_stand_ins() {
    let (provider, mut tendle) = (Provider::fixed(1, 1), Tendle::new());
    tendle.fails("run --key env -- true", 1, "no_key_bound");
    tendle.variables.extend([
        ("ANTHROPIC_AUTH_TOKEN", SECRET.into()),
        ("ANTHROPIC_BASE_URL", format!("{}/proxy/", provider.url).into()),
    ]);
    tendle
        .session("unasked", "")
        .call("POST /anthropic/v1/messages", &json!({}))
        .refusal(402, "no_key_bound");

    for (name, flags) in [("a", "--key env"), ("b", "--env ANTHROPIC_AUTH_TOKEN")] {
        let gateway = tendle.session(name, flags);
        tendle.kill_daemon();
        gateway.call("POST /anthropic/v1/messages", &json!({}));
        let sent = provider.last();
        assert_eq!(sent.first_line, "POST /proxy/v1/messages HTTP/1.1");
        assert_eq!(
            (&sent.headers["authorization"], sent.headers.get("x-api-key")),
            (&format!("Bearer {SECRET}"), None)
        );
        let environment = text(&fs::read(format!("/proc/{}/environ", tendle.pid(name))).unwrap());
        assert!(
            !environment.contains(SECRET)
                && environment.contains("ANTHROPIC_API_KEY=tendle-stand-in-key")
        );
        tendle.ok(&format!("remove --force {name}"));
    }
    assert_eq!(provider.count(), 2);
    assert_eq!(
        tendle.database().query_row("SELECT count(*) FROM keys", [], |row| row.get(0)),
        Ok(0)
    );
}

#[test]
fn an_env_file_passes_its_variables_and_binds_its_keys() {
    let (provider, mut tendle) = (Provider::fixed(1, 1), Tendle::new());
    let address = format!("OPENAI_BASE_URL={}/v1\r\n", provider.url);
    fs::write(
        tendle.path(".env"),
        format!("\u{feff}export OPENAI_API_KEY=\"{SECRET}\"\r\n{address}GREETING='hi there'\r\n"),
    )
    .unwrap();
    assert_eq!(
        tendle.ok("run --env-file .env -- echo $GREETING $OPENAI_API_KEY"),
        "hi there tendle-stand-in-key\n"
    );
    tendle.session("a", "--env-file .env").chat(json!({}));
    assert_eq!(provider.last().headers["authorization"], format!("Bearer {SECRET}"));

    // A file's address never gets a key from elsewhere.
    tendle.add_key("stored", "openai", &format!("{}/stored", provider.url), SECRET);
    tendle.variables.extend([
        ("OPENAI_API_KEY", SECRET.into()),
        ("OPENAI_BASE_URL", format!("{}/caller", provider.url).into()),
    ]);
    fs::write(tendle.path(".env"), address).unwrap();
    tendle.session("b", "--key env --env-file .env").chat(json!({}));
    assert_eq!(
        (&provider.last().first_line[..9], provider.last().headers.get("authorization")),
        ("POST /v1/", None)
    );
    fs::write(tendle.path(".env"), "COPY=${OPENAI_API_KEY}").unwrap();
    tendle.fails("run --env-file .env -- true", 1, "invalid_value");
    tendle.fails("run --env-file missing -- true", 3, "not_found");
}

#[test]
fn a_bad_key_is_refused_and_nothing_is_stored() {
    let tendle = Tendle::new();
    for (flags, secret, exit) in [
        ("k --provider openai", "", 1),
        ("k --provider openai", "two words", 1),
        ("k --provider openai", "line\nx-injected: 1", 1),
        ("k --provider openai --base-url localhost:1", "s", 1),
        ("k --provider openai --base-url http://user:password@localhost:1", "s", 1),
        ("k --provider openai", "OPENAI_API_KEY=sk-1", 1),
        ("k --provider anthropic --base-url http://localhost:1/v1/", "s", 1),
        ("k --provider opnai", "s", 2),
        ("env --provider openai", "s", 2),
    ] {
        let output = tendle.with_input(&format!("key add {flags}"), secret.as_bytes());
        assert_eq!(output.status.code(), Some(exit), "{flags}: {}", text(&output.stderr));
    }
    assert_eq!(tendle.json("key list")["keys"], json!([]));
    tendle.fails("run --key missing -- true", 3, "not_found");
}
