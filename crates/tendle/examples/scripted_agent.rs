//! An ACP agent that needs no model: each instruction is a script, with `;;` between its steps.
//!
//! | Step | What it does |
//! |---|---|
//! | `say TEXT` | Says it |
//! | `write PATH TEXT`, `run COMMAND` | Asks, and if it may, does it |
//! | `do COMMAND` | Runs it without asking. Its output is printed as if it were ACP |
//! | `call` | Makes a model call, and like some real agents ignores a refusal |
//! | `history` | Says the earlier instructions of its conversation |
//! | `clock` | Says when its prompt or last answer came, in nanoseconds since 1970 |
//! | `sleep MS` | Does nothing for that long |
//! | `rename` | Gives the conversation a new id |
//! | `wait` | Waits until it is cancelled |
//! | `end REASON`, `fail`, `exit CODE` | Ends the turn with that stop reason or an error, or itself |

use std::{
    env, fs,
    io::{self, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::{self, Command, Stdio},
    thread,
    time::{Duration, UNIX_EPOCH},
};

use serde_json::{Value, json};

#[derive(Default)]
struct Agent {
    conversation: String,
    history: String,
    requests: u64,
    is_cancelled: bool,
    heard_at: Duration,
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    println!("{message}");
}

fn receive() -> Value {
    let line = io::stdin().lines().next().unwrap_or_else(|| process::exit(0));
    serde_json::from_str(&line.expect("stdin is text")).expect("each line is JSON")
}

fn main() {
    let mut agent = Agent::default();
    loop {
        let request = receive();
        let (Some(method), id) = (request["method"].as_str(), &request["id"]) else { continue };
        if !id.is_null() {
            send(match agent.answer(method, &request["params"]) {
                Ok(result) => json!({"id": id, "result": result}),
                Err(error) => {
                    json!({"id": id, "error": {"code": -32603, "message": error.to_string()}})
                }
            });
        }
    }
}

impl Agent {
    fn file(&self) -> PathBuf {
        env::home_dir().unwrap_or_default().join(format!(".conversation-{}", self.conversation))
    }

    fn answer(&mut self, method: &str, params: &Value) -> io::Result<Value> {
        match method {
            "initialize" => {
                Ok(json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}))
            }
            "session/new" => {
                self.conversation = env::var("TENDLE_SESSION_ID").unwrap_or_default();
                Ok(json!({"sessionId": self.conversation}))
            }
            "session/load" => {
                self.conversation = params["sessionId"].as_str().unwrap_or_default().into();
                self.history = fs::read_to_string(self.file())?;
                self.say(&format!("replayed {}", self.history));
                Ok(json!({}))
            }
            "session/prompt" => {
                let script =
                    params["prompt"][0]["text"].as_str().and_then(|text| text.lines().last());
                self.play(script.unwrap_or_default()).map(|reason| json!({"stopReason": reason}))
            }
            _ => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    fn play<'a>(&mut self, script: &'a str) -> io::Result<&'a str> {
        self.is_cancelled = false;
        self.heard_at = UNIX_EPOCH.elapsed().unwrap_or_default();
        for step in script.split(";;").map(str::trim) {
            match step.split_once(' ').unwrap_or((step, "")) {
                ("say", text) => self.say(text),
                ("write", rest) => {
                    let (path, text) = rest.split_once(' ').unwrap_or((rest, ""));
                    let (path, text) = (std::path::absolute(path)?, format!("{text}\n"));
                    let diff = json!({"type": "diff", "path": path, "oldText": fs::read_to_string(&path).ok(), "newText": text});
                    self.with_leave(
                        json!({"kind": "edit", "title": "Write", "content": [diff]}),
                        || fs::write(path, text),
                    )?;
                }
                ("run", command) => self.with_leave(
                    json!({"kind": "execute", "title": "Run", "rawInput": {"command": command}}),
                    || shell(command),
                )?,
                ("do", command) => shell(command)?,
                ("call", _) => call()?,
                ("history", _) => self.say(&self.history),
                ("clock", _) => self.say(&self.heard_at.as_nanos().to_string()),
                ("sleep", ms) => thread::sleep(Duration::from_millis(ms.parse().unwrap_or(0))),
                ("rename", _) => {
                    fs::remove_file(self.file())?;
                    self.conversation += "-renamed";
                    self.say("renamed");
                }
                ("wait", _) => while !self.note_cancel(&receive()) {},
                ("end", reason) => return Ok(reason),
                ("exit", code) => process::exit(code.parse().unwrap_or(1)),
                _ => return Err(io::Error::other(format!("cannot {step}"))),
            }
            if self.is_cancelled {
                return Ok("cancelled");
            }
        }
        self.history += &format!("[{script}]");
        fs::write(self.file(), &self.history).map(|()| "end_turn")
    }

    fn note_cancel(&mut self, message: &Value) -> bool {
        self.is_cancelled |= message["method"] == "session/cancel";
        self.is_cancelled
    }

    fn update(&self, update: Value) {
        send(
            json!({"method": "session/update", "params": {"sessionId": self.conversation, "update": update}}),
        );
    }

    fn say(&self, text: &str) {
        self.update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}));
    }

    /// The request itself has only the call's id, as the protocol allows.
    fn with_leave(
        &mut self,
        mut call: Value,
        act: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        self.requests += 1;
        let id = format!("call-{}", self.requests);
        (call["sessionUpdate"], call["toolCallId"]) = ("tool_call".into(), id.clone().into());
        self.update(call);
        let options = ["allow_always", "allow_once", "reject_once"]
            .map(|kind| json!({"optionId": format!("{kind}!"), "name": kind, "kind": kind}));
        let params = json!({"sessionId": self.conversation, "toolCall": {"toolCallId": id}, "options": options});
        send(
            json!({"id": self.requests, "method": "session/request_permission", "params": params}),
        );
        let answer = loop {
            let message = receive();
            self.note_cancel(&message);
            if message["id"] == self.requests {
                break message;
            }
        };
        self.heard_at = UNIX_EPOCH.elapsed().unwrap_or_default();
        let may = answer["result"]["outcome"]["optionId"] == "allow_once!";
        may.then(act).transpose()?;
        self.update(json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": if may { "completed" } else { "failed" }}));
        Ok(())
    }
}

fn shell(command: &str) -> io::Result<()> {
    Command::new("/bin/sh").args(["-c", command]).stdin(Stdio::null()).status().map(drop)
}

fn call() -> io::Result<()> {
    let url = env::var("OPENAI_BASE_URL").map_err(io::Error::other)?;
    let (address, path) = url.trim_start_matches("http://").split_once('/').unwrap_or_default();
    let body = r#"{"model":"gpt-4o","max_tokens":10,"messages":[]}"#;
    let head = format!(
        "POST /{path}/chat/completions HTTP/1.1\r\nhost: x\r\nconnection: close\r\ncontent-length: {}",
        body.len()
    );
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    stream.read_to_end(&mut Vec::new()).map(drop)
}
