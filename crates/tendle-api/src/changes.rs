//! What a session has changed in its workspace.

use std::{
    ffi::OsStr,
    io::Write,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{
    Context, Digest, Id, Name, Result,
    output::{Frame, Stream},
};

use crate::{Client, Failure, Version, client::parse, session::Target};

/// The first line of a stream of changes. The old and then the new content of each file follow it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub schema_version: Version<1>,
    pub id: Id,
    pub instance: Name,
    pub workspace: String,
    pub span: Span,
    pub files: Vec<Change>,
}

/// The two states of a session's files that were compared.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Span {
    pub from: Digest,
    pub to: Digest,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// From the top of the workspace.
    pub path: AnyPath,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

/// A file or a symlink, whose content is its target.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    pub is_link: bool,
    pub mode: u32,
    pub size: u64,
}

/// A path in JSON, which has no other room for one that is not UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum AnyPath {
    Text(PathBuf),
    Bytes(Vec<u8>),
}

impl From<&Path> for AnyPath {
    fn from(path: &Path) -> Self {
        match path.to_str() {
            Some(_) => Self::Text(path.into()),
            None => Self::Bytes(path.as_os_str().as_bytes().into()),
        }
    }
}

impl AnyPath {
    pub fn as_path(&self) -> &Path {
        match self {
            Self::Text(path) => path,
            Self::Bytes(bytes) => OsStr::from_bytes(bytes).as_ref(),
        }
    }
}

/// Where a session's changes are to be applied.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Destination {
    pub schema_version: Version<1>,
    pub id: Id,
    pub instance: Name,
    /// The folder that the workspace is a copy of. `None` if it began empty.
    pub original: Option<String>,
}

impl Client {
    /// Writes the stream of changes since the last apply, or else since the workspace was copied.
    pub async fn changes(&mut self, session: &Target, into: &mut impl Write) -> Result<()> {
        let mut body = self.stream(format_args!("sessions/{session}/changes"), ()).await?;
        while let Some(bytes) = body.next(|bytes| Frame::whole_length(bytes)).await? {
            for frame in Frame::all(&bytes) {
                match frame.stream {
                    Stream::Out => into.write_all(frame.payload).doing("keep the changes")?,
                    // A stream that fails ends with the error.
                    _ => return Err(parse::<Failure>(frame.payload)?.error),
                }
            }
        }
        Ok(())
    }

    pub async fn destination(&mut self, session: &Target) -> Result<Destination> {
        self.get(format_args!("sessions/{session}/original"), ()).await
    }

    /// Says that the original has these changes, so that later ones start from them.
    pub async fn mark_applied(&mut self, session: &Target, span: Span) -> Result<Destination> {
        self.post(format_args!("sessions/{session}/original"), span).await
    }
}
