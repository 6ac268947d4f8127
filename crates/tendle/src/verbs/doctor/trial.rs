//! Finds out what this machine can do by doing it: a program is run, parked and woken.

use std::{
    io::{self, BufRead, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    time::Duration,
};

use tendle_api::{
    Client,
    checkpoint::Extent,
    run::{Follow, Run, Sandbox, Send},
    session::{Remove, Target},
    status::{Check, Verdict},
};
use tendle_core::{
    Code, Error, Name, Result,
    output::{Frame, Stream},
    sandbox::{HOME, SHM, TMP, WORKSPACE},
};
use tendle_keeper::sandbox::INIT;
use tendle_snapshot::Listing;
use tokio::time::timeout;

use super::not_run;
use crate::{caller::Caller, output::Printer, remote::Remote, verbs::run::sandbox::upload};

const PATIENCE: Duration = Duration::from_secs(30);

/// Answers each line with the first. That lies in a TCP connection meanwhile, since agents have
/// those, and a kernel or CRIU may manage everything else.
pub fn canary() -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (mut sender, (mut receiver, _)) =
        (TcpStream::connect(listener.local_addr()?)?, listener.accept()?);
    let mut lines = io::stdin().lock().lines();
    let mut secret = lines.next().transpose()?.unwrap_or_default().into_bytes();
    loop {
        sender.write_all(&secret)?;
        io::stdout().write_all(&[&secret[..], b"\n"].concat())?;
        secret.fill(0);
        if lines.next().is_none() {
            return Ok(());
        }
        receiver.read_exact(&mut secret)?;
    }
}

pub async fn checks(remote: &Remote) -> Vec<Check> {
    let id = tendle_api::random_id();
    let (target, secret) = (Target::Id(id), id.to_string());
    let started = async {
        let mut listing = Listing::default();
        [WORKSPACE, HOME, TMP, SHM]
            .iter()
            .for_each(|top| listing.add_directory(top.as_ref(), 0o700));
        let files = upload(listing, "doctor".as_ref(), remote, Printer { json: true }).await?;
        let run = Run {
            id: Some(id),
            name: Some(Name::resembling(&format!("doctor-{id}"))),
            command: vec![INIT.into(), "canary".into()],
            directory: "/".into(),
            start: Caller::of(remote).start(&Default::default())?,
            sandbox: Some(Sandbox {
                additions_of: None,
                files,
                workspace: "/workspace".into(),
                is_copy: false,
                mounts: Vec::new(),
            }),
            uses_toolbox: remote.server.is_some(),
            ..Run::default()
        };
        let mut client = remote.live().await?;
        client.run(&run).await.map(|_| client)
    };
    let mut client = match started.await {
        Ok(client) => client,
        Err(error)
            if matches!(error.code, Code::BudgetSpent | Code::NoKey | Code::LimitReached) =>
        {
            return not_run(&["sandbox", "checkpoints"], &error.message);
        }
        Err(error) => {
            let sandbox = Check::of("sandbox", Err::<&str, _>(error));
            return [sandbox]
                .into_iter()
                .chain(not_run(&["checkpoints"], "there is no sandbox"))
                .collect();
        }
    };
    let outcome = timeout(PATIENCE, park_and_wake(&mut client, &target, &secret, remote)).await;
    let _ = remote
        .persist(async |client| client.remove(&target, Remove { force: true, delete: true }).await)
        .await;
    let checkpoints = match outcome.unwrap_or_else(|_| Err(forgetful())) {
        Err(error) if matches!(error.code, Code::MemoryNotSaved | Code::WakeFailed) => {
            let cause = error.message.split_once(": ").map_or(&*error.message, |(_, cause)| cause);
            Check::new("checkpoints", Verdict::Warning, format!("hold files only: {cause}"))
                .with_hint(tendle_engine::INSTALL_CRIU)
        }
        outcome => Check::of(
            "checkpoints",
            outcome.map(|()| "hold memory: a program was parked, woken, and remembered"),
        ),
    };
    vec![Check::new("sandbox", Verdict::Ok, "a program ran in one"), checkpoints]
}

async fn park_and_wake(
    client: &mut Client,
    target: &Target,
    secret: &str,
    remote: &Remote,
) -> Result<()> {
    let mut reader = remote.live().await?;
    let mut output = reader.output(target, Follow::default()).await?;
    let mut ask = async |client: &mut Client, text: &str| {
        client.send_text(target, &Send { text: text.into() }).await?;
        while let Some(frames) = output.next().await? {
            if Frame::all(&frames)
                .any(|it| it.stream == Stream::Out && it.payload.starts_with(secret.as_bytes()))
            {
                return Ok(());
            }
        }
        Err(forgetful())
    };
    ask(client, secret).await?;
    client.park(target, Extent::default()).await?;
    client.resume(target, Extent::default()).await?;
    ask(client, "again").await
}

fn forgetful() -> Error {
    Error::new(Code::WakeFailed, "the trial program did not answer", "")
}
