use std::{
    env,
    io::Cursor,
    path::{Path, PathBuf},
};

use serde_json::json;
use tendle_api::{
    changes::Destination,
    exec::{Access, Exec},
    session::Target,
};
use tendle_client::{exec::pipe, grants::Grant};
use tendle_core::{Code, Context, Error, Name, Result};
use tendle_workspace::{Branch, Original, Outcome, Receipt, quoted};

use crate::{
    cli,
    output::{Printer, notice, safe, table},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// Make a git branch of the session's work, and leave your files as they are
    #[arg(long, value_name = "B")]
    branch: Option<String>,
    /// Where the original is now, if it has moved or the session was run from another machine
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

/// A session, and the folder that its workspace is a copy of.
struct Pair<'a> {
    target: Target,
    name: Name,
    root: &'a Path,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let Destination { id, instance: name, original, .. } =
        remote.persist(async |client| client.destination(&args.name).await).await?;
    let Some(original) = original else {
        let message = format!("session '{name}' began empty, so it has no original to apply to");
        let hint = format!("fetch its files with `tendle cp {name}:PATH DESTINATION`");
        return Err(Error::new(Code::Unsupported, message, hint));
    };
    let root = match args.into {
        Some(named) => named.canonicalize().doing(format_args!("find {}", named.display()))?,
        None if remote.withheld([Grant::Folder(original.clone())])?.is_empty() => original.into(),
        None => {
            let message = format!(
                "the server says that session '{name}' is a copy of {}, which this machine never sent it",
                quoted(original.as_ref())
            );
            let hint = format!("name the folder yourself, with `tendle apply {name} --into DIR`");
            return Err(Error::new(Code::NotPermitted, message, hint));
        }
    };
    let pair = Pair { target: Target::Id(id), name, root: &root };
    match args.branch {
        Some(branch) => make_branch(pair, &branch, remote, out).await,
        None => merge(pair, remote, out).await,
    }
}

async fn merge(Pair { target, name, root }: Pair<'_>, remote: &Remote, out: Printer) -> Result<()> {
    let original = Original::lock(root, &name)?;
    if let Some(receipt) = original.recover()? {
        settle(&original, receipt, remote).await?;
    }
    let set = remote.changes(&target).await?;
    let home = env::var_os("HOME").map(PathBuf::from);
    let outcomes = original.apply(&set, home.as_deref(), &remote.home.0)?;
    if !set.changes.is_empty() {
        settle(&original, Receipt { id: set.header.id, span: set.header.span }, remote).await?;
    }
    let file = |it: &Outcome| json!({"path": it.path.to_string_lossy(), "status": it.status, "merged": it.is_merged});
    let files: Vec<_> = outcomes.iter().filter(|_| out.json).map(file).collect();
    let document =
        json!({"schema_version": 1, "instance": name, "workspace": root, "files": files});
    out.print(&document, |_| {
        let row = |it: &Outcome| {
            let status = if it.is_merged { "merged".into() } else { it.status.to_string() };
            vec![status, quoted(&it.path)]
        };
        match outcomes.is_empty() {
            true => format!("{} has all the changes of {name}\n", quoted(root)),
            false => table(outcomes.iter().map(row)),
        }
    })
}

/// Tells the daemon what the original has, and only then drops the receipt.
async fn settle(original: &Original, Receipt { id, span }: Receipt, remote: &Remote) -> Result<()> {
    match remote.persist(async |client| client.mark_applied(&Target::Id(id), span).await).await {
        // The session or that state of it is gone. From an older base, the merge skips what is here.
        Err(error)
            if [Code::NotFound, Code::Conflict, Code::CheckpointDamaged].contains(&error.code) => {}
        Err(error) => {
            let message =
                format!("the files were changed, but that was not recorded: {}", error.message);
            return Err(Error { message, ..error });
        }
        Ok(_) => {}
    }
    original.finish()
}

async fn make_branch(pair: Pair<'_>, name: &str, remote: &Remote, out: Printer) -> Result<()> {
    let branch = Branch::prepare(pair.root, name, &pair.name)?;
    let (known, packed) = (Cursor::new(branch.input()?), remote.spool()?);
    let exec =
        Exec { command: branch.command("/workspace"), access: Access::Read, ..Exec::default() };
    let (exit, said) = pipe(remote, &pair.target, &exec, known, &packed).await?;
    if exit.code() != 0 {
        let (session, said) = (&pair.name, said.replace('\n', "; "));
        let message = format!("git cannot pack the work of session '{session}': {said:.600}");
        let hint = format!("run `tendle apply {session}` without --branch");
        return Err(Error::new(Code::Io, message, hint));
    }
    said.lines().for_each(|line| notice(&format!("git in the session says: {line}")));
    let commit = branch.create(packed)?;
    let dangling = branch.dangling_submodules(&commit)?;
    for path in dangling.iter().filter(|_| !out.json) {
        notice(&format!(
            "the branch points the submodule {} at a commit that was not brought; \
             `tendle apply {}` without --branch brings its files",
            quoted(path),
            pair.name
        ));
    }
    let dangling: Vec<_> = dangling.iter().map(|path| path.to_string_lossy()).collect();
    let document = json!({
        "schema_version": 1, "instance": pair.name, "workspace": pair.root,
        "branch": name, "commit": commit, "dangling_submodules": dangling,
    });
    out.print(&document, |_| format!("made the branch {} at {commit:.12}\n", safe(name)))
}
