//! The daemon's own life.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    pin::pin,
    sync::Arc,
};

use tendle_api::{Version, daemon::Status};
use tendle_core::{Code, Context, Error, Result};
use tendle_engine::{Engine, Options};
use tendle_keeper::{heap, process, socket, unlinked};
use tendle_server::{Entrance, Server};
use tokio::{
    io::AsyncReadExt,
    net::{UnixListener, unix::pipe},
    signal::unix::{SignalKind, signal},
    sync::Notify,
};

use super::restart;
use crate::{
    home::Home,
    launcher,
    output::{json_line, to_stdout},
    verbs::version::VERSION,
};

pub async fn execute(home: &Home, launched: bool, supervised: bool) -> Result<()> {
    if !launched && !restart::hold_lock(home)? {
        let hint = "run `tendle daemon stop` first";
        return Err(Error::new(Code::WrongState, "a daemon is running already", hint));
    }
    heap::keep_small();
    restart::reap_inherited();
    let open_files = process::open_files_limit();
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    let mut terminate = signal(SignalKind::terminate()).doing("catch signals")?;
    let mut interrupt = signal(SignalKind::interrupt()).doing("catch signals")?;
    let mut renew =
        signal(SignalKind::from_raw(restart::SIGNAL.as_raw())).doing("catch signals")?;
    let was_stopped = !home.socket().exists();
    let opened = open(home, supervised).await;
    if launched {
        if let Err(error) = &opened {
            to_stdout(&json_line(error))?;
        }
        File::open("/dev/null")
            .and_then(|null| Ok(rustix::stdio::dup2_stdout(null)?))
            .doing("close stdout")?;
    }
    let (server, listener) = opened?;
    server.resume_serving().await;
    server.resume_console(was_stopped).await;
    tokio::spawn(server.clone().serve(listener, rustix::process::geteuid().as_raw()));
    tokio::spawn(shrink_after_work(server.clone()));

    let mut stopped = pin!(async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = server.stop.notified() => {}
        }
    });
    tokio::select! {
        () = &mut stopped => {}
        _ = renew.recv() => tokio::select! {
            // A stop that comes while open calls are ending wins.
            biased;
            () = stopped => {}
            closed = close(&server) => return closed.and_then(|()| restart::become_next(open_files)),
        },
        Ok(()) = until_erased(home) => {
            // Nobody could see or stop these programs any more. The socket may be another daemon's by now.
            server.engine.end_all().await;
            return Ok(());
        }
    }
    let _ = fs::remove_file(home.socket());
    let signed_out = server.close_console().await;
    close(&server).await.and(signed_out.map(drop))
}

async fn shrink_after_work(server: Arc<Server>) {
    loop {
        server.next_lull().await;
        heap::give_back_free_pages();
    }
}

async fn close(server: &Server) -> Result<()> {
    let closed = server.engine.close().await;
    server.entrance.close().await;
    closed
}

async fn open(home: &Home, supervised: bool) -> Result<(Arc<Server>, UnixListener)> {
    let program = launcher::program()?;
    let mut options = Options::new(home.0.clone(), vec![program.into(), "keeper".into()]);
    options.spawner.extend((!supervised).then(|| "--revive".into()));
    options.spawner_environment = launcher::environment(home);
    // Each open call takes two descriptors.
    process::set_open_files_limit(None).doing("raise the limit on open files")?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    let engine = Engine::open(options).await?;

    let listener = socket::listen(&home.socket()).and_then(|listener| {
        listener.set_nonblocking(true)?;
        UnixListener::from_std(listener)
    });
    let status = Status {
        schema_version: Version,
        running: true,
        pid: Some(std::process::id()),
        version: Some(VERSION.into()),
        home: home.0.to_string_lossy().into(),
    };
    Ok((
        Arc::new(Server {
            engine,
            entrance: Entrance::new(home.0.clone()),
            status,
            stop: Notify::new(),
        }),
        listener.doing("listen on the socket")?,
    ))
}

/// Resolves when the state directory is deleted under the daemon.
async fn until_erased(home: &Home) -> io::Result<()> {
    let database = home.0.join(tendle_engine::DATABASE);
    let mut watcher = pipe::Receiver::from_owned_fd_unchecked(unlinked::watch(&database)?)?;
    let ours = fs::metadata(&database)?.ino();
    while fs::metadata(&database).is_ok_and(|now| now.ino() == ours) {
        _ = watcher.read(&mut [0; 256]).await?;
    }
    Ok(())
}
