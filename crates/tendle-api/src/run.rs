//! Starting a session, and being its stdin and stdout.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{
    Digest, Id, Name, Result,
    exec::Size,
    output::Frame,
    provider::{Credential, Secret},
    sandbox::Mount,
};

use crate::{
    Chunks, Client, Duplex, Version,
    client::document,
    session::{Instance, Show, Target},
};

/// Gives the offset of the first frame of an output stream.
pub const OFFSET_HEADER: &str = "tendle-offset";
pub const MAX_INPUT_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    /// Chosen at random by a client that wants to repeat this request safely.
    pub id: Option<Id>,
    pub name: Option<Name>,
    pub command: Vec<String>,
    pub directory: String,
    pub start: Start,
    /// Without one, the program runs on the host.
    pub sandbox: Option<Sandbox>,
    /// The tools and the agent are the server's. For a known kind, `command` holds only further arguments.
    pub uses_toolbox: bool,
    /// With this, the command is an agent that speaks ACP.
    pub agent: Option<Agent>,
    /// Attaches `recall` memory with this scope.
    pub memory: Option<tendle_core::memory::Scope>,
    pub config: BTreeMap<String, String>,
    pub pools: Vec<Name>,
    pub keys: Vec<Name>,
    /// No stored key is bound unless it is named.
    pub only_named_keys: bool,
    /// Keys for this session alone.
    pub credentials: Vec<Credential>,
    /// The client is going to read the output, so none is rotated away before it has.
    pub foreground: bool,
    pub terminal_input: bool,
    /// Gives the program a terminal of this size, for its output too.
    pub terminal: Option<Size>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sandbox {
    /// The tree that an upload gave.
    pub files: Digest,
    /// Where the workspace is to be inside.
    pub workspace: String,
    /// It has an original at that path, which `apply` can change.
    pub is_copy: bool,
    pub mounts: Vec<Mount>,
    /// What this session had added to its own files by its last checkpoint is added to these.
    #[serde(default)]
    pub additions_of: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub kind: String,
    /// The agent's own executable, if the command is a bridge to it.
    #[serde(default)]
    pub program: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// Another upload from the same source sends only what has changed.
    pub source: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Follow {
    /// The highest number stands for the present end.
    pub offset: u64,
    /// The program does not wait for this reader, which may so miss some output.
    pub lossy: bool,
    /// The stream ends at any park, and not only at a budget's.
    pub until_parked: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resize {
    pub size: Size,
    /// Adds frames to the output that draw the whole screen.
    pub redraw: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Resized {
    pub schema_version: Version<1>,
    /// Where the output had got to just before.
    pub offset: u64,
}

/// What only the client knows.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Start {
    /// The variables that the program is to get. They are stored encrypted, for a restart after a reboot.
    pub environment: BTreeMap<String, Secret>,
    /// By name, what the config's `secret:` values refer to. Only a sandbox's are stored, encrypted.
    pub secrets: BTreeMap<String, Secret>,
    pub umask: Option<u32>,
    /// Only finds out whether it could start, were it stopped.
    pub rehearse: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Send {
    /// A newline is added, unless it ends in one.
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Started {
    pub schema_version: Version<2>,
    pub instance: Instance,
    /// What was decided for the user, such as which key is bound.
    pub notices: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Position {
    pub offset: u64,
    /// Nothing follows.
    pub last: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct InputTaken {
    pub schema_version: Version<1>,
    /// The program takes no more.
    pub closed: bool,
}

/// Output frames, until the session is paused or has ended.
pub struct Output {
    chunks: Chunks,
    /// Where the next frame starts.
    pub offset: u64,
}

impl Output {
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let frames = self.chunks.next(|bytes| Frame::whole_length(bytes)).await?;
        self.offset += frames.as_ref().map_or(0, Bytes::len) as u64;
        Ok(frames)
    }
}

impl Client {
    pub async fn run(&mut self, run: &Run) -> Result<Started> {
        self.post("sessions", run).await
    }

    pub async fn start(&mut self, session: &Target, start: &Start) -> Result<Show> {
        self.post(format_args!("sessions/{session}/start"), start).await
    }

    pub async fn send_text(&mut self, session: &Target, send: &Send) -> Result<Show> {
        self.post(format_args!("sessions/{session}/send"), send).await
    }

    pub async fn upload(self, upload: &Upload) -> Result<Duplex> {
        self.upgrade("uploads", upload).await
    }

    pub async fn resize(&mut self, session: &Target, resize: Resize) -> Result<Resized> {
        self.post(format_args!("sessions/{session}/resize"), resize).await
    }

    /// Adds bytes to the program's input, as if they were typed.
    pub async fn type_in(&mut self, session: &Target, bytes: Vec<u8>) -> Result<InputTaken> {
        let path = format_args!("sessions/{session}/type");
        document(self.send(Method::POST, path, (), bytes.into()).await?).await
    }

    pub async fn output(&mut self, session: &Target, follow: Follow) -> Result<Output> {
        let chunks = self.stream(format_args!("sessions/{session}/output"), follow).await?;
        let given =
            chunks.headers.get(OFFSET_HEADER).and_then(|value| value.to_str().ok()?.parse().ok());
        Ok(Output { chunks, offset: given.unwrap_or(follow.offset) })
    }

    /// Bytes that the program has already been given are skipped.
    pub async fn input(
        &mut self,
        session: &Target,
        position: Position,
        bytes: Vec<u8>,
    ) -> Result<InputTaken> {
        let path = format_args!("sessions/{session}/input");
        document(self.send(Method::POST, path, position, bytes.into()).await?).await
    }

    /// What Ctrl-C does.
    pub async fn interrupt(&mut self, session: &Target) -> Result<Show> {
        self.post(format_args!("sessions/{session}/sigint"), ()).await
    }
}
