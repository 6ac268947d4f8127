use std::{
    ffi::OsStr,
    io::{self, Read, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde_json::json;
use tendle_api::{
    exec::{Access, Exec},
    session::Target,
};
use tendle_client::exec::pipe;
use tendle_core::{Code, Context, Error, Name, Result};
use tendle_workspace::{Copied, pack, quoted, unpack};
use tokio::task::spawn_blocking;

use crate::{
    output::{Printer, notice},
    remote::Remote,
};

/// Each script finds its path in `$path`.
const LOCATE: &str = r#"cd /workspace || exit
case $1 in '~' | '~/'*) path=$HOME${1#?} ;; /*) path=$1 ;; *) path=./$1 ;; esac"#;
const PROBE: &str =
    r#"if [ -d "$path" ]; then echo folder; elif [ -e "$path" ]; then echo file; fi"#;
/// `$2` is the entry to send. GNU tar warns and exits 1 if a change time moves while it reads,
/// which an overlay's folders do by themselves.
const SEND: &str = r#"export TAR_OPTIONS=--warning=no-file-changed
if [ "$2" = . ]; then tar -cf - -C "$path" .; else tar -chf - -C "${path%/*}/" "./$2"; fi
[ $? -le 1 ]"#;
const RECEIVE: &str = r#"exec tar -xpof - -C "$path""#;
const MAX_NOTICES: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder, here or as NAME:PATH in a session
    #[arg(value_name = "SRC")]
    source: PathBuf,
    /// The same, on the other side
    #[arg(value_name = "DST")]
    destination: PathBuf,
}

/// A path in a session. Only programs inside ever resolve it.
struct Inside<'a> {
    session: Name,
    path: &'a str,
}

#[derive(PartialEq)]
enum Found {
    Folder,
    File,
    Nothing,
}

pub async fn execute(
    Args { source, destination }: Args,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    let copied = match (Inside::parse(&source), Inside::parse(&destination)) {
        (Some(source), None) => copy_out(source, &destination, remote).await?,
        (None, Some(destination)) => copy_in(&source, destination, remote).await?,
        _ => {
            let hint =
                "write NAME:PATH on one side, and ./ before a path of yours that has a colon";
            return Err(Error::new(Code::Usage, "cp needs a session on exactly one side", hint));
        }
    };
    let Copied { files, bytes, left_out } = copied;
    if !out.json && !left_out.is_empty() {
        let named: Vec<_> = left_out.iter().take(MAX_NOTICES).map(|path| quoted(path)).collect();
        let more = if left_out.len() > MAX_NOTICES { " and more" } else { "" };
        notice(&format!("left out {}{more}", named.join(", ")));
    }
    let left_out: Vec<_> = left_out.iter().map(|path| path.to_string_lossy()).collect();
    let document =
        json!({"schema_version": 1, "files": files, "bytes": bytes, "left_out": left_out});
    out.print(&document, |_| String::new())
}

async fn copy_out(source: Inside<'_>, destination: &Path, remote: &Remote) -> Result<Copied> {
    let own_name = own_name(source.path.as_ref());
    let asked = match source.probe(remote).await? {
        Found::Folder => ".".into(),
        Found::File => source.path.rsplit('/').next().unwrap_or_default().to_owned(),
        Found::Nothing => return Err(source.missing()),
    };
    let (folder, name) = match destination.is_dir() {
        true => (destination, own_name),
        // A session may have made the link, so it is not followed. It may be /dev/stdout, so it stays.
        false if destination.is_symlink() => {
            let message = format!("{} is a symlink", quoted(destination));
            let hint = format!(
                "name the file that it leads to, or print with `tendle exec {} -- cat PATH`",
                source.session
            );
            return Err(Error::new(Code::Usage, message, hint));
        }
        false => split(destination, asked == "."),
    };
    if !folder.is_dir() {
        return Err(missing(folder));
    }
    let (reader, writer) = io::pipe().doing("make a pipe")?;
    let (entry, folder, name) = (asked.clone(), folder.to_owned(), name.to_owned());
    let unpacking = spawn_blocking(move || unpack(reader, entry.as_ref(), &folder, &name));
    let sent = source.run(remote, Access::Read, SEND, &asked, io::empty(), writer).await;
    match (sent, unpacking.await.doing("unpack the files")?) {
        // An unpacker that gives up breaks the pipe, which is not the cause.
        (Err(Error { code: Code::Io, .. }), Err(error)) => Err(error),
        (sent, copied) => sent.and(copied),
    }
}

async fn copy_in(source: &Path, destination: Inside<'_>, remote: &Remote) -> Result<Copied> {
    let real = match source.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(missing(source)),
        outcome => outcome.doing(format_args!("find {}", source.display()))?,
    };
    let (folder, name) = match destination.probe(remote).await? {
        Found::Folder => (destination, own_name(source)),
        _ => {
            let (folder, name) = split(destination.path.as_ref(), real.is_dir());
            let folder = Inside { path: folder.to_str().unwrap_or_default(), ..destination };
            if folder.probe(remote).await? != Found::Folder {
                return Err(folder.missing());
            }
            (folder, name)
        }
    };
    let (reader, writer) = io::pipe().doing("make a pipe")?;
    let (name, state) = (name.to_owned(), remote.home.0.clone());
    let packing = spawn_blocking(move || pack(&real, &name, &state, writer));
    folder.run(remote, Access::Write, RECEIVE, "", reader, io::sink()).await?;
    packing.await.doing("pack the files")?
}

/// What a copy is called in an existing folder. `.` means that the folder takes its contents.
fn own_name(source: &Path) -> &Path {
    let is_whole = source.as_os_str().as_bytes().ends_with(b"/.") || source == Path::new("~");
    source.file_name().filter(|_| !is_whole).unwrap_or(OsStr::new(".")).as_ref()
}

/// The folder and the name of a copy that goes to no existing folder.
fn split(destination: &Path, is_folder: bool) -> (&Path, &Path) {
    let wants_folder = destination.as_os_str().as_bytes().ends_with(b"/");
    match destination.parent().zip(destination.file_name()) {
        Some((folder, name)) if is_folder || !wants_folder => {
            (if folder.as_os_str().is_empty() { ".".as_ref() } else { folder }, name.as_ref())
        }
        _ => (destination, ".".as_ref()),
    }
}

fn missing(path: &Path) -> Error {
    Error::new(Code::NotFound, format!("cannot find {}", quoted(path)), "check the path")
}

impl<'a> Inside<'a> {
    fn parse(argument: &'a Path) -> Option<Self> {
        let (name, path) = argument.to_str()?.split_once(':')?;
        Some(Self { session: name.parse().ok()?, path })
    }

    fn missing(&self) -> Error {
        let Self { session, path } = self;
        let message = format!("cannot find {} in session '{session}'", quoted(path.as_ref()));
        Error::new(
            Code::NotFound,
            message,
            "check the path; a relative one starts at the workspace",
        )
    }

    async fn probe(&self, remote: &Remote) -> Result<Found> {
        // The session decides how much its shell prints.
        let mut answer = [0; 8];
        self.run(remote, Access::Read, PROBE, "", io::empty(), &mut answer[..]).await?;
        Ok(match &answer {
            b"folder\n\0" => Found::Folder,
            b"file\n\0\0\0" => Found::File,
            _ => Found::Nothing,
        })
    }

    async fn run(
        &self,
        remote: &Remote,
        access: Access,
        script: &str,
        argument: &str,
        input: impl Read + Send + 'static,
        output: impl Write,
    ) -> Result<()> {
        let Self { session, path } = self;
        let command = ["/bin/sh", "-c", &format!("{LOCATE}\n{script}"), "cp", path, argument];
        let exec = Exec { command: command.map(Into::into).into(), access, ..Exec::default() };
        let (exit, said) =
            pipe(remote, &Target::Name(session.clone()), &exec, input, output).await?;
        let said = said.replace('\n', "; ");
        if exit.code() != 0 {
            let message = format!("the copy failed in session '{session}': {said:.600}");
            return Err(Error::new(Code::Io, message, "fix the cause, then try again"));
        }
        if !said.is_empty() {
            notice(&format!("{said:.600}"));
        }
        Ok(())
    }
}
