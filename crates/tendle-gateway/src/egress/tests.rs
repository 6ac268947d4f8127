//! Every server here is the test's own, on loopback, and the only name looked up is `localhost`.

use std::net::SocketAddr;

use futures_util::FutureExt;
use tendle_core::Code;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
    task::JoinHandle,
    time::timeout,
};

use super::*;

const PATIENCE: Duration = Duration::from_secs(20);
const END_OF_HEAD: &str = "\r\n\r\n";

/// A session with one server that it may or may not be allowed.
struct Session {
    name: Name,
    allowed: Mutex<Vec<HostPattern>>,
    refused: Mutex<Vec<String>>,
    server: TcpListener,
    port: u16,
}

impl Policy for Session {
    fn allowed(&self) -> Vec<HostPattern> {
        self.allowed.lock().clone()
    }

    fn session(&self) -> &Name {
        &self.name
    }

    fn refused(&self, target: &str, error: &Error) {
        assert_eq!(error.code, Code::HostRefused);
        self.refused.lock().push(target.into());
    }
}

impl Session {
    async fn allowing(patterns: &[&str]) -> Arc<Self> {
        let (server, address) = listen().await;
        Arc::new(Self {
            name: "bot".parse().unwrap(),
            allowed: Mutex::new(patterns.iter().map(|text| text.parse().unwrap()).collect()),
            refused: Mutex::default(),
            server,
            port: address.port(),
        })
    }

    async fn client(self: &Arc<Self>) -> (Peer, JoinHandle<()>) {
        let (listener, address) = listen().await;
        let client = TcpStream::connect(address).await.unwrap();
        (Peer(client), tokio::spawn(serve(self.clone(), listener.accept().await.unwrap().0)))
    }

    async fn status_of(self: &Arc<Self>, method_and_target: &str) -> String {
        let (mut client, _) = self.client().await;
        client.send(&format!("{method_and_target} HTTP/1.1\r\n\r\n")).await;
        client.read_through("\r\n").await.trim_end().replace("HTTP/1.1 ", "")
    }

    async fn accept(&self) -> Peer {
        Peer(timeout(PATIENCE, self.server.accept()).await.unwrap().unwrap().0)
    }

    fn was_dialled(&self) -> bool {
        self.server.accept().now_or_never().is_some()
    }
}

async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

struct Peer(TcpStream);

impl Peer {
    async fn send(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).await.unwrap();
    }

    async fn read_through(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(end) {
            text.push(timeout(PATIENCE, self.0.read_u8()).await.expect(&text).expect(&text).into());
        }
        text
    }

    async fn read_until_closed(&mut self) -> String {
        let mut text = String::new();
        timeout(PATIENCE, self.0.read_to_string(&mut text)).await.unwrap().unwrap();
        text
    }
}

#[tokio::test]
async fn a_host_is_reachable_only_once_allowed() {
    let session = Session::allowing(&[]).await;
    let target = format!("localhost:{}", session.port);
    let request = format!("POST http://{target}/ HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
    let command = format!("tendle allow bot {target}");
    let (mut client, _) = session.client().await;
    client.send(&request).await;
    let head = client.read_through(END_OF_HEAD).await;
    assert!(head.starts_with("HTTP/1.1 403 ") && head.contains("host_refused"), "{head}");
    assert!(head.lines().next().unwrap().ends_with(&command), "{head}");
    assert!(client.read_through("\n").await.contains(&command));
    assert!(!session.was_dialled());
    assert_eq!(*session.refused.lock(), [&*target]);

    session.allowed.lock().push(target.parse().unwrap());
    client.send(&request).await;
    session.accept().await.read_through("\r\n\r\nhi").await;
}

#[test]
fn a_name_that_is_not_allowed_is_never_looked_up() {
    // A look-up is the only thing that would make this runtime start a thread.
    let threads = Arc::new(Mutex::new(0));
    let counter = threads.clone();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().on_thread_start(move || *counter.lock() += 1);
    runtime.build().unwrap().block_on(async {
        for (pattern, lookups) in [("127.0.0.1", 0), ("localhost", 1)] {
            let session = Session::allowing(&[pattern]).await;
            session.status_of(&format!("CONNECT localhost:{}", session.port)).await;
            assert_eq!(*threads.lock(), lookups);
        }
    });
}

#[tokio::test]
async fn a_wildcard_never_leads_to_loopback_however_it_is_spelt() {
    let session = Session::allowing(&["*"]).await;
    for host in "localhost LOCALHOST. 127.0.0.1 [::ffff:7f00:1] 127.1 0x7f000001".split(' ') {
        let target = format!("{host}:{}", session.port);
        for request in [format!("CONNECT {target}"), format!("GET http://{target}/")] {
            let status = session.status_of(&request).await;
            assert!(status.starts_with("403 "), "{request}: {status}");
        }
    }
    assert!(!session.was_dialled());
}

#[test]
fn the_machine_knows_an_address_of_its_own() {
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    assert!(dial::is_own(socket.local_addr().unwrap()));
}

#[test]
fn a_refusal_offers_a_whole_web_site_but_one_port_of_anything_else() {
    for (refusal, target, offered) in [
        (Refusal::NotAllowed, "Example.com.:443", "example.com"),
        (Refusal::NotAllowed, "example.com:22", "example.com:22"),
        (Refusal::NotAllowed, "localhost:80", "localhost:80"),
        (Refusal::NotAllowed, "[::1]:443", "'[::1]:443'"),
        (Refusal::NotPublic, "example.com:443", "example.com:443"),
    ] {
        let pattern = refusal.pattern_to_allow(&Target::parse(target, 80).unwrap());
        let hint = refusal.error(&"bot".parse().unwrap(), &pattern).hint;
        assert!(hint.ends_with(&format!("tendle allow bot {offered}")), "{hint}");
    }
}

#[tokio::test]
async fn a_host_that_is_not_plain_is_never_repeated() {
    let session = Session::allowing(&[]).await;
    for host in ["$(word)", "a;word", "--word", "a'word", "word@localhost", "word:99999"] {
        let status = session.status_of(&format!("GET http://{host}/")).await;
        assert!(status.starts_with("403 ") && !status.contains("word"), "{status}");
    }
    assert!(session.refused.lock().is_empty());
}

#[tokio::test]
async fn only_a_proxy_request_of_bounded_size_is_taken() {
    let session = Session::allowing(&["localhost"]).await;
    let target = format!("localhost:{}", session.port);
    assert!(session.status_of("GET /").await.starts_with("400 "));
    assert!(session.status_of(&format!("GET https://{target}/")).await.starts_with("400 "));
    let (mut client, _) = session.client().await;
    let endless = format!("CONNECT {target} HTTP/1.1\r\nA: {}", "a".repeat(BUFFER_BYTES));
    client.send(&endless).await;
    assert!(client.read_through("\r\n").await.contains(" 431 "));
    assert!(!session.was_dialled());
}

#[tokio::test]
async fn a_server_that_is_down_is_a_failure_and_not_a_refusal() {
    let session = Session::allowing(&["127.0.0.1"]).await;
    let unready = tokio::net::TcpSocket::new_v4().unwrap();
    unready.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let down = unready.local_addr().unwrap();
    let status = session.status_of(&format!("CONNECT {down}")).await;
    assert!(status.starts_with(&format!("502 tendle: cannot reach {down}")), "{status}");
    assert!(session.refused.lock().is_empty());

    let (target, up) = (Target::parse("localhost", 80).unwrap(), session.server.local_addr());
    dial::connect(&target, vec![down, up.unwrap()]).await.expect("the next address is tried");
}

#[tokio::test]
async fn a_tunnel_carries_early_bytes_and_closes_one_direction_at_a_time() {
    // Python sends HTTP/1.0 here.
    for version in ["1.0", "1.1"] {
        let session = Session::allowing(&["localhost"]).await;
        let (mut client, _) = session.client().await;
        client.send(&format!("CONNECT localhost:{} HTTP/{version}\r\n\r\nea", session.port)).await;
        assert!(client.read_through(END_OF_HEAD).await.contains(" 200 "));
        client.send("rly").await;
        client.0.shutdown().await.unwrap();
        let mut server = session.accept().await;
        assert_eq!(server.read_until_closed().await, "early");
        server.send("late").await;
        drop(server);
        assert_eq!(client.read_until_closed().await, "late");
    }
}

#[tokio::test]
async fn a_plain_request_streams_to_its_target_without_the_headers_of_this_hop() {
    let session = Session::allowing(&["localhost"]).await;
    let target = format!("localhost:{}", session.port);
    let (mut client, _) = session.client().await;
    let headers = "Host: dropped\r\nProxy-Authorization: dropped\r\nConnection: X-Hop\r\n\
                   X-Hop: dropped\r\nX-Kept: 1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked";
    client.send(&format!("PUT http://{target}?a=b HTTP/1.1\r\n{headers}\r\n\r\n2\r\nup\r\n")).await;
    let mut server = session.accept().await;
    let seen = server.read_through("\r\nup\r\n").await;
    assert!(seen.starts_with("PUT /?a=b HTTP/1.1\r\n") && seen.contains("X-Kept: 1"), "{seen}");
    assert!(seen.contains(&format!("Host: {target}\r\n")), "{seen}");
    assert!(!seen.contains("dropped") && !seen.contains("Content-Length"), "{seen}");
    client.send("0\r\n\r\n").await;
    server.read_through(END_OF_HEAD).await;

    server.send("HTTP/1.0 200 OK\r\nKeep-Alive: dropped\r\n\r\ndown").await;
    let seen = client.read_through("down").await;
    assert!(seen.starts_with("HTTP/1.1 200 OK") && !seen.contains("dropped"), "{seen}");
    drop(server);
    client.read_through("0\r\n\r\n").await;
}

#[tokio::test]
async fn dropping_a_connection_closes_all_that_it_opened() {
    for start in ["CONNECT ", "GET http://"] {
        let session = Session::allowing(&["localhost"]).await;
        let (mut client, serving) = session.client().await;
        client.send(&format!("{start}localhost:{} HTTP/1.1\r\n\r\n", session.port)).await;
        let mut server = session.accept().await;
        if start != "CONNECT " {
            server.read_through(END_OF_HEAD).await;
        }
        server.send("HTTP/1.1 200 OK\r\n\r\nunfinished").await;
        client.read_through("unfinished").await;
        serving.abort();
        server.read_until_closed().await;
        client.read_until_closed().await;
    }
}
