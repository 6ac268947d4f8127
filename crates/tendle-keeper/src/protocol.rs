//! What a daemon and a keeper say to each other, as [messages](tendle_core::message).
//!
//! The keeper opens each connection with one byte, [`VERSION`], which carries the gateway's
//! listener, and in a sandbox the egress proxy's too. The daemon sends [`Command`]s. The keeper
//! sends its whole [`Status`] whenever it has changed, so a new daemon needs no history.
//!
//! A second socket, [`CHANNELS`], takes connections that each begin with a [`Hello`].

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use tendle_core::{
    Error, Id,
    exec::Size,
    lifecycle::Exit,
    manifest::{Hook, Invocation},
    provider::Secret,
    sandbox::Mount,
};

/// Keepers outlive an upgrade, so a daemon has to speak every released version.
pub const VERSION: u8 = 1;

/// Beside the spool.
pub const CHANNELS: &str = "channels.sock";

/// On a sandbox's own loopback. Programs remember them across a wake, so they never change.
pub const GATEWAY_PORT: u16 = 61_077;
pub const PROXY_PORT: u16 = 61_078;

/// What a command has for stdin, stdout and stderr. Agents that find a pipe on stdin wait for it
/// to close, and leave a terminal alone.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wiring {
    #[default]
    Pipes,
    /// Stdin is for a person who types: it knows Ctrl-D, and takes lines of up to 4,095 bytes.
    TypedInput,
    /// Stdin is a terminal that passes any bytes on as they are.
    RawInput,
    /// All three are the command's controlling terminal.
    Terminal(Size),
}

/// For the program and its descendants together.
#[derive(Clone, Serialize, Deserialize)]
pub struct Limits {
    /// Names the control group.
    pub session: Id,
    pub memory_bytes: Option<u64>,
    pub processes: Option<u64>,
    #[serde(default)]
    pub millicpus: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Spawn {
    pub invocation: Invocation,
    pub directory: String,
    pub umask: u32,
    pub open_files: Option<u64>,
    pub wiring: Wiring,
    /// Written first, by path, with the rights and the view that the command has.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub program: Spawn,
    pub hooks: BTreeMap<Hook, Invocation>,
    /// Replaced in the output before it is spooled.
    pub secrets: Vec<Secret>,
    pub limits: Limits,
}

impl Launch {
    /// Another command that runs as the program does, with its own variables on top.
    pub fn beside(&self, mut invocation: Invocation, wiring: Wiring) -> Spawn {
        let mut environment = self.program.invocation.environment.clone();
        environment.append(&mut invocation.environment);
        invocation.environment = environment;
        Spawn { invocation, wiring, files: BTreeMap::new(), ..self.program.clone() }
    }
}

/// The makings of a sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Enclosure {
    /// The layers of the session's files, and an empty folder on the same file system.
    /// From the top down.
    pub lower: Vec<PathBuf>,
    pub upper: PathBuf,
    pub scratch: PathBuf,
    pub is_read_only: bool,
    /// Where the workspace and the home are inside.
    pub workspace: String,
    pub home: String,
    pub mounts: Vec<Mount>,
    /// Covered wherever a mount would show it.
    pub state_directory: PathBuf,
    /// A copy of the spawner's program, and its arguments.
    pub init: PathBuf,
    pub init_arguments: Vec<String>,
    /// With this, [`Command::Launch`] brings the saved processes back instead of starting any.
    pub image: Option<Image>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub directory: PathBuf,
    pub criu: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Makes a sandbox, whose listeners [`Hello::Listeners`] fetches.
    Enclose(Box<Enclosure>),
    /// For commands that run without a launch.
    Confine(Limits),
    Launch(Box<Launch>),
    /// Starts the ended program again, unless it has had this life already.
    Relaunch {
        life: u32,
    },
    RunHook {
        hook: Hook,
        timeout_ms: u64,
    },
    Freeze,
    Thaw,
    /// Keeps everything still for a save, and writes the image if there is one. The hold ends with
    /// [`Command::LetGo`], or with this connection.
    Hold(Option<Image>),
    LetGo,
    Interrupt,
    Stop {
        grace_ms: u64,
    },
    /// The raw bytes are the program's input from `offset` on. A repeat is applied once.
    /// Without an offset they are added, and not counted.
    Input {
        offset: Option<u64>,
        last: bool,
    },
    /// With `redraw`, the screen is spooled too.
    Resize {
        size: Size,
        redraw: bool,
    },
    Note {
        text: String,
        notice: bool,
    },
    /// Output before this offset may be rotated away.
    Release {
        offset: u64,
    },
    /// Spools what the program has written so far, and counts its unread input.
    Flush,
    /// Brings [`Status::activity`] up to date.
    Measure,
    /// The program's end is on record, so the keeper may go, and its sandbox with it.
    Dismiss,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// How many commands of this connection have taken effect.
    pub handled: u64,
    /// The program's process id, or why it or its sandbox could not start.
    pub launched: Option<Result<u32, Error>>,
    /// Counts from 0.
    pub life: u32,
    /// How each hook ended when it last ran in this life, or `None` while it runs.
    pub hooks: BTreeMap<Hook, Option<Exit>>,
    pub unread_input: u64,
    /// How many bytes the program has printed.
    pub printed: u64,
    /// The offset at which the spool ends.
    pub spooled: u64,
    /// How many numbered bytes of input have been taken.
    pub fed: u64,
    /// Input is still waiting for the program to read.
    pub input_backlog: bool,
    pub input_closed: bool,
    /// Why the last hold wrote no image.
    pub dump_failure: Option<String>,
    pub activity: Activity,
    /// Set once every process is gone and all output is spooled.
    pub exit: Option<Exit>,
}

/// Counts that stand still while a session does nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// In hundredths of a second.
    pub processor_time: u64,
    /// Of input and output.
    pub exchanges: u64,
    pub channels: u64,
    pub open_channels: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hello {
    /// The messages of [`tendle_core::exec`] follow. Once the program is launched, only the
    /// invocation and the wiring count.
    Exec(Box<Spawn>),
    /// The answer is one byte, which carries a new TCP socket of the sandbox's network.
    Socket { is_ipv6: bool },
    /// The same, with those of the greeting.
    Listeners,
}

/// The binary, as a sandbox has it.
pub const TENDLE_INSIDE: &str = "/.tendle/bin/tendle";
