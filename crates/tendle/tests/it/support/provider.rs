//! A model provider on loopback that does what a test tells it to.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex},
    thread,
};

use serde_json::{Value, json};

use super::Message;

/// A Chat reply, or the last chunk of one.
pub fn usage(input: u64, output: u64) -> Value {
    json!({"choices": [], "usage": {"prompt_tokens": input, "completion_tokens": output}})
}

/// The provider's end of one call. Dropping it closes the connection.
pub struct Wire<'a>(&'a mut dyn Write);

impl Wire<'_> {
    pub fn raw(&mut self, bytes: &[u8]) {
        let _ = self.0.write_all(bytes).and_then(|()| self.0.flush());
    }

    pub fn reply(&mut self, status: u16, headers: &str, body: &[u8]) {
        let head = format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}content-length: {}\r\n\r\n",
            body.len()
        );
        self.raw(&[head.as_bytes(), body].concat());
    }

    pub fn json(&mut self, body: &Value) {
        self.reply(200, "content-type: application/json\r\n", body.to_string().as_bytes());
    }

    pub fn begin_stream(&mut self) {
        self.raw(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n");
    }

    pub fn chunk(&mut self, bytes: &[u8]) {
        self.raw(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat());
    }

    pub fn event(&mut self, data: impl std::fmt::Display) {
        self.chunk(format!("data: {data}\n\n").as_bytes());
    }

    pub fn words(&mut self, text: &str) {
        self.event(json!({"choices": [{"delta": {"content": text}}]}));
    }

    pub fn end_stream(&mut self) {
        self.event("[DONE]");
        self.chunk(b"");
    }
}

pub trait Duplex: Read + Write {}
impl<T: Read + Write> Duplex for T {}

pub struct Provider {
    pub url: String,
    requests: Arc<Mutex<Vec<Message>>>,
}

impl Provider {
    pub fn start(script: impl Fn(&Message, &mut Wire) + Send + Sync + 'static) -> Self {
        Self::behind("http", |stream| Box::new(stream), script)
    }

    /// Answers every call with the same usage.
    pub fn fixed(input: u64, output: u64) -> Self {
        Self::start(move |_, wire| wire.json(&usage(input, output)))
    }

    pub fn behind(
        scheme: &str,
        wrap: impl Fn(TcpStream) -> Box<dyn Duplex> + Send + Sync + 'static,
        script: impl Fn(&Message, &mut Wire) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let provider = Self {
            url: format!("{scheme}://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let shared = Arc::new((wrap, script, provider.requests.clone()));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || {
                    let (wrap, script, requests) = &*shared;
                    stream.set_nodelay(true).unwrap();
                    let mut stream = wrap(stream);
                    let request = Message::read(&mut stream);
                    if request.is_whole {
                        requests.lock().unwrap().push(request.clone());
                        script(&request, &mut Wire(&mut stream));
                    }
                });
            }
        });
        provider
    }

    pub fn requests(&self) -> Vec<Message> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    pub fn last(&self) -> Message {
        self.requests().pop().unwrap()
    }
}

/// Holds a provider's script until the test lets it go on.
#[derive(Clone, Default)]
pub struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub fn pass(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |is_open| !*is_open));
    }
}
