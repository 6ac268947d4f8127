//! Just enough HTTP/1.1 to control every byte and every hang-up.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    time::Duration,
};

use serde_json::{Value, json};

use super::text;

/// A request or a response.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub first_line: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    /// False if the connection ended before the body did.
    pub is_whole: bool,
}

impl Message {
    pub fn read(from: impl Read) -> Self {
        let mut message = Self::default();
        message.is_whole = message.fill(&mut BufReader::new(from)).is_ok();
        message
    }

    fn fill(&mut self, reader: &mut impl BufRead) -> io::Result<()> {
        fn line(reader: &mut impl BufRead) -> io::Result<String> {
            reader.lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
        }
        self.first_line = line(reader)?;
        while let Some((name, value)) = line(reader)?.split_once(": ") {
            self.headers.insert(name.to_lowercase(), value.into());
        }
        let is_chunked = self.headers.contains_key("transfer-encoding");
        loop {
            let length = match is_chunked {
                true => u64::from_str_radix(&line(reader)?, 16).unwrap(),
                false => {
                    self.headers.get("content-length").map_or(0, |length| length.parse().unwrap())
                }
            };
            if reader.take(length).read_to_end(&mut self.body)? < length as usize {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if !is_chunked || length == 0 {
                return Ok(());
            }
            line(reader)?;
        }
    }

    /// Zero if no response came.
    pub fn status(&self) -> u16 {
        self.first_line.split(' ').nth(1).map_or(0, |status| status.parse().unwrap())
    }

    pub fn text(&self) -> String {
        text(&self.body)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Checks that the gateway itself refused, and returns what it said.
    #[track_caller]
    pub fn refusal(&self, status: u16, code: &str) -> String {
        let given = self.headers.get("x-tendle-error").map(String::as_str);
        assert_eq!((self.status(), given), (status, Some(code)), "{}", self.text());
        self.json()["error"]["message"].as_str().unwrap().into()
    }
}

/// A Chat request to gpt-4o, which costs $2.50 and $10 a million tokens, with `extra` on top.
pub fn chat(extra: Value) -> Value {
    let mut body =
        json!({"model": "gpt-4o", "messages": [{"role": "user", "content": "Say hello, please."}]});
    body.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    body
}

pub struct Gateway {
    pub address: String,
    pub token: String,
}

impl Gateway {
    pub const CHAT: &str = "POST /openai/v1/chat/completions";

    pub fn at(base_url: &str) -> Self {
        let parts: Vec<_> = base_url.split('/').collect();
        Self { address: parts[2].into(), token: parts[3].into() }
    }

    /// `route` is a method and a path. Each line of `headers` ends in CRLF.
    pub fn request(&self, route: &str, headers: &str, body: &[u8]) -> Vec<u8> {
        let (route, length) = (route.replacen(" /", &format!(" /{}/", self.token), 1), body.len());
        [
            format!(
                "{route} HTTP/1.1\r\nhost: gateway\r\n{headers}content-length: {length}\r\n\r\n"
            )
            .as_bytes(),
            body,
        ]
        .concat()
    }

    /// Sends a request, and leaves the reply unread.
    pub fn open(&self, route: &str, headers: &str, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let _ = stream.write_all(&self.request(route, headers, body));
        stream
    }

    pub fn begin(&self, extra: Value) -> TcpStream {
        self.open(Self::CHAT, "", chat(extra).to_string().as_bytes())
    }

    pub fn call(&self, route: &str, body: &Value) -> Message {
        Message::read(self.open(route, "", body.to_string().as_bytes()))
    }

    pub fn chat(&self, extra: Value) -> Message {
        Message::read(self.begin(extra))
    }
}
