use std::path::Path;

use tendle_api::{memory::Attach, session::Target};
use tendle_client::grants::Grant;
use tendle_core::{Code, Error, Result, manifest::MemoryKind, memory::Scope};

use super::{DEFAULT_SCOPE, Place, model};
use crate::{
    cli,
    output::{Printer, safe},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// The memory tools, a directory that is offered as memory.dir, or only a note that the agent keeps its own
    #[arg(long, value_name = "recall|filesystem|native")]
    kind: MemoryKind,
}

pub async fn attach(
    Args { name, kind }: Args,
    scope: Option<Scope>,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    let scope = match scope {
        None if kind == MemoryKind::Recall => Some(own_scope(&name, remote).await?),
        named => named,
    };
    let attach = Attach { kind, scope };
    let attached =
        remote.persist(async |client| client.attach_memory(&name, &attach).await).await?;
    if kind == MemoryKind::Recall {
        model::provide(remote, out).await?;
    }
    out.print(&attached, |attached| match (&attach.scope, kind, attached.declared) {
        (Some(scope), ..) => format!("{name} reaches the scope {} through `tendle mcp`; an agent is told so at its next start\n", safe(scope.as_str())),
        (_, MemoryKind::Native, _) => format!("{name} keeps its own memory\n"),
        (.., true) => format!("{name} gets {} at its next start\n", safe(&attached.dir)),
        (.., false) => format!("made {}, but {name} is not told of it: its adapter does not map memory.dir\n", safe(&attached.dir)),
    })
}

/// That of the session's own folder, wherever this command is run.
async fn own_scope(name: &Target, remote: &Remote) -> Result<Scope> {
    let instance = remote.persist(async |client| client.show(name).await).await?.instance;
    let folder = match instance.workspace {
        Some(_) => remote.persist(async |client| client.destination(name).await).await?.original,
        // An adapter works in its home, which says nothing.
        None if remote.server.is_some()
            || Path::new(&instance.directory).starts_with(&remote.home.0) =>
        {
            return Ok(Place::find(None)?.scope);
        }
        None => Some(instance.directory),
    };
    let Some(folder) = folder else { return DEFAULT_SCOPE.parse() };
    if !remote.withheld([Grant::Folder(folder.clone())])?.is_empty() {
        let message = format!("session '{name}' did not come from a folder of this machine");
        return Err(Error::new(Code::Usage, message, "name a scope with `--scope`"));
    }
    let place = Place::of(Some(folder.as_ref()), None);
    place
        .map(|it| it.scope)
        .map_err(|error| Error { hint: "name one with `--scope`".into(), ..error })
}

pub async fn detach(name: Target, remote: &Remote, out: Printer) -> Result<()> {
    let detached = remote.persist(async |client| client.detach_memory(&name).await).await?;
    out.print(&detached, |_| format!("detached the memory of {name}; its files stay\n"))
}
