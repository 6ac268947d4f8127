//! Calls that do not end well are charged exactly once.

use std::{io::Read, net::TcpListener, sync::mpsc};

use serde_json::json;

use crate::support::*;

/// A provider that streams 300 bytes, then usage, then the end, and stops before step `pause_at`.
fn pausing(pause_at: usize, latch: &Latch, reached: mpsc::Sender<()>) -> Provider {
    let latch = latch.clone();
    let steps: [fn(&mut Wire); 4] = [
        |w| w.begin_stream(),
        |w| w.words(&"x".repeat(300)),
        |w| w.event(usage(1000, 77)),
        |w| w.end_stream(),
    ];
    Provider::start(move |_, wire| {
        steps[..pause_at].iter().for_each(|step| step(wire));
        reached.send(()).unwrap();
        latch.pass();
        steps[pause_at..].iter().for_each(|step| step(wire));
    })
}

#[test]
fn a_client_that_hangs_up_is_charged_once_and_exactly_if_usage_arrives() {
    for (moment, pause_at, goes_on, [output, estimated]) in [
        ("before the first byte", 0, false, [500, 1]),
        ("midway", 2, false, [500, 1]),
        ("just before usage", 2, true, [77, 0]),
        ("just after it", 3, false, [77, 0]),
    ] {
        let (latch, (reached, arrival)) = (Latch::default(), mpsc::channel());
        let provider = pausing(pause_at, &latch, reached);
        let tendle = Tendle::with_keys(&provider);
        let mut stream = tendle
            .session("a", "--budget-dollars 1")
            .begin(json!({"stream": true, "max_tokens": 500}));
        arrival.recv().unwrap();
        if pause_at > 0 {
            stream.read_exact(&mut [0; 300]).unwrap();
        }
        drop(stream);
        if goes_on {
            latch.open();
        }
        assert_eq!(tendle.counts("a")[1..], [output, 1, estimated], "{moment}");
        latch.open();
    }
}

#[test]
fn a_whole_reply_is_awaited_after_its_client_has_gone_since_it_is_billed_anyway() {
    let provider = Provider::start(|_, wire| {
        std::thread::sleep(std::time::Duration::from_millis(1500));
        wire.json(&usage(12, 3456));
    });
    let tendle = Tendle::with_keys(&provider);
    let stream = tendle.session("a", "").begin(json!({}));
    until(|| provider.count() == 1);
    drop(stream);
    assert_eq!(tendle.counts("a"), [12, 3456, 1, 0]);
}

#[test]
fn a_stream_that_breaks_is_a_failure_and_an_estimate() {
    let provider = Provider::start(|_, wire| {
        wire.begin_stream();
        wire.words("half a sent");
    });
    let tendle = Tendle::with_keys(&provider);
    let reply = tendle.session("a", "").chat(json!({"stream": true}));
    assert!(
        !reply.is_whole
            && reply.text().contains("half a sent")
            && reply.text().contains("upstream_failed"),
        "{reply:?}"
    );
    assert_eq!(tendle.counts("a")[1..], [1024, 1, 1]);
    assert_eq!(tendle.usage("a")["estimate_label"], "estimated");
}

#[test]
fn garbage_and_stalls_are_clear_errors() {
    let never = Latch::default();
    let provider =
        Provider::start(move |request, wire| match request.json()["user"].as_str().unwrap() {
            "not http" => wire.raw(b"\x00\xffSSH-2.0\r\n\r\n"),
            "html" => wire.reply(
                200,
                "content-type: text/html\r\n",
                b"<html>Sign in to the hotel's network",
            ),
            "half json" => wire.reply(200, "", b"{\"usage\": {"),
            "redirect" => wire.reply(307, "location: /elsewhere\r\n", b""),
            "silence" => never.pass(),
            "silent stream" => (wire.begin_stream(), never.pass()).1,
            _ => wire.json(&usage(1, 1)),
        });
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-dollars 1 --set metering.stall_timeout=1");
    for (kind, cause) in [
        ("not http", "invalid HTTP"),
        ("html", "not JSON"),
        ("half json", "not the JSON"),
        ("redirect", "redirects"),
    ] {
        let said = gateway.chat(json!({"user": kind})).refusal(502, "upstream_failed");
        assert!(said.contains(cause), "{kind}: {said}");
    }
    gateway.chat(json!({"user": "silence"})).refusal(504, "upstream_stalled");
    let stream = gateway.chat(json!({"user": "silent stream", "stream": true}));
    assert!(!stream.is_whole && stream.text().contains("sent nothing for 1 s"), "{stream:?}");
    assert_eq!(gateway.chat(json!({"user": "well"})).status(), 200);
    // The redirect is the one that cannot have been billed.
    assert_eq!(tendle.counts("a")[2..], [6, 5]);
}

#[test]
fn an_error_or_an_absent_provider_costs_nothing() {
    let provider = Provider::start(|_, wire| {
        wire.reply(429, "retry-after: 7\r\n", br#"{"error":"slow down"}"#)
    });
    let tendle = Tendle::with_keys(&provider);
    let reply = tendle.session("a", "--budget-dollars 1").chat(json!({}));
    assert_eq!(
        (reply.status(), &reply.headers["retry-after"][..], reply.json()),
        (429, "7", json!({"error": "slow down"}))
    );

    // Bound and not listening, so the port stays ours and refuses.
    let socket = rustix::net::socket(
        rustix::net::AddressFamily::INET,
        rustix::net::SocketType::STREAM,
        None,
    )
    .unwrap();
    rustix::net::bind(&socket, &"127.0.0.1:0".parse::<std::net::SocketAddr>().unwrap()).unwrap();
    let closed = TcpListener::from(socket);
    tendle.add_key("absent", "openai", &format!("http://{}", closed.local_addr().unwrap()), SECRET);
    let said = tendle.session("b", "--key absent").chat(json!({})).refusal(502, "upstream_failed");
    assert!(said.contains("refused"), "{said}");
    assert_eq!([tendle.counts("a"), tendle.counts("b")], [[0; 4]; 2]);
}

#[test]
fn after_a_mix_of_endings_and_a_restart_the_counter_equals_the_ledger() {
    let never = Latch::default();
    let provider =
        Provider::start(move |request, wire| match request.json()["seed"].as_u64().unwrap() % 4 {
            0 => wire.json(&usage(100, 10)),
            1 => wire.reply(500, "", b"{}"),
            2 => wire.begin_stream(),
            _ => never.pass(),
        });
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-tokens 1000000");
    let calls: Vec<_> = (0..40)
        .map(|seed| gateway.begin(json!({"seed": seed, "max_tokens": 50, "stream": seed % 4 > 1})))
        .collect();
    until(|| provider.count() == 40);
    // Half of the stuck calls are cancelled, and the rest are open when the daemon dies.
    let kept: Vec<_> = calls.into_iter().take(20).collect();
    until(|| tendle.json("usage a")["usage"]["open_calls"] == 5);
    tendle.kill_daemon();
    drop(kept);

    let counted = tendle.counts("a");
    assert_eq!(counted[2..], [30, 20]);
    let sums = "SELECT sum(input), sum(output), sum(basis != 'rejected'), sum(basis = 'estimated'),
        (SELECT count(*) FROM open_calls) FROM calls";
    let ledger = tendle.database().query_row(sums, [], |row| {
        Ok([0, 1, 2, 3, 4].map(|at| row.get_unwrap::<_, u32>(at) as u64))
    });
    assert_eq!(ledger.unwrap()[..], [&counted[..], &[0]].concat());
    assert_eq!(tendle.counts("a"), counted);
}

#[test]
fn an_error_inside_a_good_status_costs_nothing_and_shows_no_key() {
    let provider = Provider::start(|request, wire| {
        let error = json!({"type": "error", "error": {"message": format!("overloaded: {SECRET}")}});
        if request.json()["stream"] == true {
            wire.begin_stream();
            wire.event(error);
            wire.chunk(b"");
        } else {
            wire.reply(200, &format!("x-echo: {SECRET}\r\n"), error.to_string().as_bytes());
        }
    });
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "");
    for route in [Gateway::CHAT, "POST /anthropic/v1/messages", "POST /openai/v1/responses"] {
        for stream in [true, false] {
            let reply = gateway.call(route, &json!({"stream": stream}));
            assert!(reply.is_whole && reply.text().contains("overloaded: ***"), "{reply:?}");
            assert!(!format!("{:?}", reply.headers).contains(SECRET));
        }
    }
    assert_eq!(tendle.counts("a"), [0; 4]);
}
