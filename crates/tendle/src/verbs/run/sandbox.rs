//! What a sandbox gets from the user: the workspace, tools, mounts and hosts.

use std::{
    collections::BTreeMap,
    path::{self, Path, PathBuf},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::SystemTime,
};

use tendle_api::run::{Run, Sandbox};
use tendle_client::grants::Grant;
use tendle_core::{
    Code, Context, Digest, Error, Result,
    agent::Kind,
    config::{ALLOW_KEY, Config, PUBLISH_KEY},
    sandbox::{HOME, Mount, MountKind},
};
use tendle_snapshot::{Listing, Progress};
use tendle_workspace::{Belongings, Gathered, Request, gather};

use super::{text_of, tools};
use crate::{caller::Variables, output::Printer, progress, remote::Remote};

/// Where a workspace is that has no original.
const EMPTY_WORKSPACE: &str = "/workspace";
const NAMED_LEFT_OUT: usize = 5;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Sandbox")]
pub struct Flags {
    /// The folder to copy in [default: the git work tree, or else the current folder]
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Copy this too, though it is ignored or a .env
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    /// Share a path of this host, read-only unless it ends in :rw. No checkpoint holds it
    #[arg(long, value_name = "PATH[:rw]")]
    mount: Vec<String>,
    /// Let it reach a host, such as example.com or '*.example.com'. '*' is the public internet
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<String>,
    /// Make a port inside reachable on this host's loopback
    #[arg(long, value_name = "[HOST_PORT:]PORT")]
    publish: Vec<String>,
}

impl Flags {
    pub fn add_to(&self, config: &mut BTreeMap<String, String>) {
        for (key, items) in [(ALLOW_KEY, &self.allow_host), (PUBLISH_KEY, &self.publish)] {
            let all: Vec<_> = config.remove(key).into_iter().chain(items.iter().cloned()).collect();
            config.extend((!all.is_empty()).then(|| (key.into(), all.join(","))));
        }
    }

    /// Uploads the workspace, and puts `run` in a sandbox on it. Returns what the user should know.
    pub async fn enclose(
        self,
        run: &mut Run,
        env_files: &[PathBuf],
        remote: &Remote,
        out: Printer,
    ) -> Result<Vec<String>> {
        let mut mounts =
            self.mount.iter().map(|flag| mount(flag, remote)).collect::<Result<Vec<_>>>()?;
        let variables = variables_of(run);
        let here = PathBuf::from(&run.directory);
        let Gathered { root, is_copy, mut listing, mut left_out } = gather(Request {
            directory: here.clone(),
            workspace: self.workspace,
            include: self.include,
            home: variables.get("HOME").map(Into::into),
            state_directory: remote.home.0.clone(),
            max_bytes: Config::try_from(run.config.clone())?.settings().max_workspace_bytes,
        })?;
        let not_brought = bring(run, variables.get("HOME"), &mut listing)?;
        let workspace = if is_copy { text_of(root.clone())? } else { EMPTY_WORKSPACE.into() };
        if !is_copy || !here.starts_with(&root) {
            run.directory.clone_from(&workspace);
        }
        if let Some(folder) = left_out.iter().find(|path| here.starts_with(root.join(path))) {
            let message =
                format!("you are in {folder}, which is ignored and so left out of the workspace");
            return Err(Error::new(
                Code::InvalidValue,
                message,
                "add `--include .`, or run the command from another folder",
            ));
        }
        let command = program_of(run);
        let (inside, has_own_tools) = (PathBuf::from(&workspace), !run.uses_toolbox);
        let tools = tokio::task::spawn_blocking(move || {
            has_own_tools.then(|| tools::mounts(&variables, &inside, command.as_deref()))
        });
        let files = upload(listing, &root, remote, out).await?;
        // The user's own come last, and so lie on top.
        mounts.splice(..0, tools.await.doing("look for tools")?.unwrap_or_default());
        remote.grant(is_copy.then(|| Grant::Folder(workspace.clone())))?;
        run.sandbox = Some(Sandbox { files, workspace, is_copy, mounts, additions_of: None });

        left_out.retain(|path| {
            !env_files
                .iter()
                .any(|file| file.canonicalize().is_ok_and(|file| file == root.join(path)))
        });
        let empty = (!is_copy).then(|| {
            format!(
                "{} is not copied, so the workspace starts empty; --workspace DIR copies a folder",
                root.display()
            )
        });
        Ok(empty.into_iter().chain(left_out_notice(&left_out)).chain(not_brought).collect())
    }
}

pub fn variables_of(run: &Run) -> Variables {
    run.start.environment.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect()
}

/// A name, or an absolute path.
pub fn program_of(run: &Run) -> Option<String> {
    run.command.first().map(|command| match command.contains('/') {
        true => Path::new(&run.directory).join(command).to_string_lossy().into(),
        false => command.clone(),
    })
}

/// Fills the home, for an agent with its instruction files and skills. Returns what the user should know.
pub fn bring(run: &Run, home: Option<&String>, listing: &mut Listing) -> Result<Option<String>> {
    // In an empty home, Claude Code insists on a first-time setup that goes round the gateway.
    let settled = br#"{"hasCompletedOnboarding":true}"#.into();
    listing.add_bytes(
        &Path::new(HOME).join(".claude.json"),
        settled,
        0o600,
        SystemTime::UNIX_EPOCH,
    );
    let Some((agent, home)) = run.agent.as_ref().zip(home) else { return Ok(None) };
    let found = Belongings::find(home.as_ref(), &Kind::named(&agent.kind)?.brings);
    for file in found.files {
        let at = Path::new(HOME).join(file.path);
        listing.add_bytes(&at, file.bytes, file.mode, SystemTime::UNIX_EPOCH);
    }
    let paths: Vec<_> = found.left_out.iter().map(|it| format!("~/{}", it.display())).collect();
    Ok((!paths.is_empty()).then(|| {
        format!(
            "not brought along, as private or too large: {}; `tendle cp` copies a file in",
            some_of(&paths)
        )
    }))
}

fn mount(flag: &str, remote: &Remote) -> Result<Mount> {
    let (path, kind) = match flag.strip_suffix(":rw") {
        Some(path) => (path, MountKind::Writable),
        None => (flag.strip_suffix(":ro").unwrap_or(flag), MountKind::ReadOnly),
    };
    if remote.server.is_some() {
        let hint = "give an absolute path of the server; `--include PATH` copies one of yours";
        let relative = || Error::new(Code::Usage, format!("cannot mount {path} on a server"), hint);
        return path
            .starts_with('/')
            .then(|| Mount { path: path.into(), kind })
            .ok_or_else(relative);
    }
    let real = Path::new(path).canonicalize().map_err(|error| {
        Error::new(
            Code::InvalidValue,
            format!("cannot mount {path}: {error}"),
            "give a path of this host; it has the same name inside",
        )
    })?;
    // A program knows it by the name that the user gave, links and all.
    let named = path::absolute(path).ok().filter(|path| path.iter().all(|part| part != ".."));
    Ok(Mount { path: text_of(named.map_or(real, |path| path.components().collect()))?, kind })
}

fn some_of(paths: &[String]) -> String {
    let (named, others) = paths.split_at(paths.len().min(NAMED_LEFT_OUT));
    let more =
        if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    named.join(", ") + &more
}

fn left_out_notice(paths: &[String]) -> Option<String> {
    let variables =
        if paths.first()? == ".env" { "`--env-file .env` passes its variables, and " } else { "" };
    let named = some_of(paths);
    Some(format!("left out of the workspace: {named}; {variables}`--include PATH` adds a path"))
}

pub async fn upload(
    listing: Listing,
    source: &Path,
    remote: &Remote,
    out: Printer,
) -> Result<Digest> {
    let shared = Arc::new((listing, Progress::default()));
    let send = remote.upload(shared.clone(), source);
    let counts = async || Some((shared.1.files.load(Relaxed), shared.1.bytes.load(Relaxed)));
    progress::show("copying the workspace", out, counts, send).await
}
