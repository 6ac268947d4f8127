use std::{
    fs::File,
    path::{Path, PathBuf},
};

use serde_json::json;
use tendle_backup::{Interrupted, Manifest};
use tendle_core::{Code, Context, Error, Result, shown::size};

use crate::{
    home::Home,
    output::{Printer, notice, safe},
    remote::Remote,
};

#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
pub struct Args {
    /// The archive to write. It holds every key and secret, so keep it private
    #[arg(required = true)]
    file: Option<PathBuf>,
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Fill this machine's state directory, which must be new or empty, from an archive
    Restore { file: PathBuf },
    /// Read a whole archive, and check it against its hash
    Check { file: PathBuf },
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    match args.verb {
        Some(_) if args.file.is_some() => {
            Err(Error::new(Code::Usage, "two files are named", "run `tendle backup --help`"))
        }
        Some(Verb::Restore { file }) => restore(&file, &remote.home, out),
        Some(Verb::Check { file }) => report(&file, &tendle_backup::check(open(&file)?)?, out),
        None => {
            let file = args.file.unwrap_or_default();
            report(&file, &download(&file, remote).await?, out)
        }
    }
}

fn open(file: &Path) -> Result<File> {
    File::open(file).doing(format_args!("open {}", file.display()))
}

/// An earlier archive of that name stays until the new one is known to be whole.
async fn download(file: &Path, remote: &Remote) -> Result<Manifest> {
    if file.symlink_metadata().is_ok_and(|it| !it.is_file()) {
        let message = format!("{} is not a regular file", file.display());
        return Err(Error::new(Code::Usage, message, "name a file to write the archive to"));
    }
    let doing = format!("write {}", file.display());
    let folder = Path::new(".").join(file.parent().unwrap_or(file));
    let draft = tempfile::Builder::new().prefix(".tendle-backup-").tempfile_in(&folder);
    let mut draft = draft.doing(&doing)?;
    let mut client = remote.live().await?;
    tokio::select! {
        received = client.backup(draft.as_file_mut()) => received?,
        // So that the draft, which holds secrets, is deleted.
        Ok(()) = tokio::signal::ctrl_c() => {
            return Err(Error::new(Code::Io, "the backup was interrupted", "run the command again"));
        }
    }
    let manifest = tendle_backup::check(open(draft.path())?)?;
    draft.as_file().sync_all().doing(&doing)?;
    draft.persist(file).doing(&doing)?;
    File::open(folder).and_then(|folder| folder.sync_all()).doing(&doing).map(|()| manifest)
}

fn report(file: &Path, manifest: &Manifest, out: Printer) -> Result<()> {
    let Manifest { at, version, warnings, .. } = manifest;
    let (bytes, file) =
        (file.metadata().doing("measure the backup")?.len(), file.to_string_lossy());
    warnings.iter().for_each(|warning| notice(warning));
    let document = json!({
        "schema_version": 1, "file": file, "bytes": bytes,
        "at": at.to_string(), "version": version, "warnings": warnings,
    });
    out.print(&document, |_| format!("{} is whole: {}, as of {at}\n", safe(&file), size(bytes)))
}

fn restore(file: &Path, home: &Home, out: Printer) -> Result<()> {
    let owner = tendle_keeper::sandbox::file_owner();
    let (Manifest { at, warnings, .. }, interrupted) =
        tendle_backup::restore(open(file)?, &home.0, owner)?;
    warnings.iter().for_each(|warning| notice(warning));
    let entry = |it: &Interrupted| json!({"id": it.id, "name": it.name, "account": it.account, "command": it.command});
    let document = json!({
        "schema_version": 1, "home": home.0.to_string_lossy(), "at": at.to_string(),
        "warnings": warnings, "interrupted": interrupted.iter().map(entry).collect::<Vec<_>>(),
    });
    out.print(&document, |_| {
        let line = |it: &Interrupted| {
            let owner = it.account.as_ref().map_or("its owner", |it| it.as_str());
            format!("{} was running; {owner} brings it back with `{}`\n", it.name, it.command)
        };
        format!("restored {} as of {at}\n", home.0.display())
            + &interrupted.iter().map(line).collect::<String>()
    })
}
