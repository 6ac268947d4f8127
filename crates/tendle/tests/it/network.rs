//! The ways into and out of a sandbox. Every server here is the test's own, on loopback.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    process::Stdio,
};

use crate::support::*;

fn server() -> (Provider, u16) {
    let server = Provider::start(|_, wire| wire.reply(200, "", b"welcome"));
    let port = server.url.rsplit(':').next().unwrap().parse().unwrap();
    (server, port)
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn through_proxy(puppet: &Puppet, host: &str) -> String {
    puppet.ask(&format!(r"http ${{http_proxy##*:}} 'GET http://{host}/ HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n'"))
}

#[test]
fn a_host_is_refused_with_the_command_that_allows_it() {
    each_user(|tendle| {
        let ((server, port), puppet) = (server(), tendle.puppet("a", ""));
        let (host, command) =
            (format!("localhost:{port}"), format!("tendle allow a localhost:{port}"));
        let refusal = through_proxy(&puppet, &host);
        assert!(refusal.contains(" 403 ") && refusal.contains(&command), "{refusal}");
        until(|| tendle.ok("logs a").matches(&command).count() > 1);
        assert_eq!((server.count(), tendle.events("host.refused").len()), (0, 1));

        tendle.ok(command.trim_start_matches("tendle "));
        let directly = format!(r"http {port} 'GET / HTTP/1.1\r\n\r\n'");
        assert!(
            through_proxy(&puppet, &host).ends_with("welcome")
                && puppet.ask(&directly).ends_with("welcome")
        );
        tendle.ok("park a");
        tendle.ok("wake a");
        tendle.kill_daemon();
        assert!(
            through_proxy(&puppet, &host).ends_with("welcome")
                && puppet.ask(&directly).ends_with("welcome")
        );

        tendle.ok("config unset a network.allow");
        assert!(
            through_proxy(&puppet, &host).contains(" 403 ")
                && !puppet.ask(&directly).contains("welcome")
        );
    });
}

#[test]
fn a_wildcard_never_reaches_this_machine() {
    let (tendle, (server, port)) = (Tendle::saving(), server());
    let puppet = tendle.puppet("a", "--allow-host *");
    for host in ["localhost", "127.0.0.1", "[::ffff:127.0.0.1]"] {
        assert!(through_proxy(&puppet, &format!("{host}:{port}")).contains(" 403 "), "{host}");
    }
    assert_eq!(server.count(), 0);
    let ask = r#"bash -c 'exec 3<>/dev/tcp/127.0.0.1/61078; printf "CONNECT localhost:1 HTTP/1.1\r\n\r\n" >&3; read'"#;
    let mut exec =
        tendle.command(&format!("exec a -- {ask}")).stdin(Stdio::piped()).spawn().unwrap();
    let shown = BufReader::new(exec.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(shown.contains("tendle allow a localhost:1"), "{shown}");
    exec.wait().unwrap();
    tendle.fails("allow a http://", 1, "invalid_value");
    tendle.fails("run --isolation none --set network.allow=localhost -- true", 5, "unsupported");
}

#[test]
fn a_published_port_is_open_while_the_session_runs() {
    let (tendle, port) = (Tendle::saving(), free_port());
    // The egress proxy is a server that every sandbox has.
    let flags = format!("--publish {port}:61078");
    tendle.puppet("a", &flags);
    let status = || {
        let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
        stream.write_all(b"CONNECT localhost:1 HTTP/1.1\r\n\r\n").unwrap();
        Some(Message::read(stream).status())
    };
    assert_eq!(status(), Some(403));
    assert!(
        tendle
            .fails(&format!("run {flags} -- true"), 1, "start_failed")
            .contains("cannot publish port")
    );
    tendle.ok(&format!("config set a network.publish {port}:61077"));
    assert_eq!(status(), Some(403));
    tendle.ok(&format!("config set a network.publish {port}:61078"));
    tendle.ok("fork a --name b");
    tendle.ok("park a");
    assert_eq!(status(), None);
    tendle.ok("wake a");
    assert_eq!(status(), Some(403));
    tendle.ok("restore a 1");
    assert_eq!(status(), Some(403));
}
