//! Follows the API's streams, and finds them again when they break.

use std::time::Duration;

use tendle_api::{Client, Lines, session::Target, transcript};
use tendle_client::{launcher, remote::Remote};
use tendle_core::{Code, Context, Error, Id, Result};
use tokio::{sync::Notify, task::spawn_blocking, time::sleep};

use crate::{app::App, mail::Mail};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE_WHILE_STOPPED: Duration = Duration::from_secs(15);

#[derive(Clone, PartialEq)]
pub enum Link {
    Connecting,
    Up,
    Lost(String),
    /// By the user, so it is not for us to start.
    Stopped,
    /// Trying again would not help.
    Refused(Error),
}

impl Link {
    /// What is wrong, and what happens next.
    pub fn trouble(&self) -> Option<String> {
        match self {
            Self::Connecting | Self::Up => None,
            Self::Lost(cause) => Some(format!("Reconnecting: {cause}")),
            Self::Stopped => Some("The daemon is stopped. /daemon start starts it.".into()),
            Self::Refused(error) => Some(format!("{error}. Ctrl-L tries again.")),
        }
    }
}

fn may_pass(error: &Error) -> bool {
    matches!(error.code, Code::Unreachable | Code::ServerUnreachable | Code::RateLimited)
}

fn ended() -> Error {
    Error::new(Code::Unreachable, "the connection has ended", "try again")
}

/// Starts no daemon.
pub async fn client(remote: &Remote) -> Result<Client> {
    remote.connect_if_running().await?.ok_or_else(ended)
}

/// A daemon that has died leaves its socket, and one that was stopped does not.
fn is_stopped(remote: &Remote) -> bool {
    remote.server.is_none() && !remote.home.socket().exists()
}

/// On a thread, so that keys work meanwhile.
async fn launch(remote: &Remote) -> Result<()> {
    let (home, program) = (remote.home.clone(), launcher::program()?);
    let launching = spawn_blocking(move || launcher::connect_or_start(&home, program).map(drop));
    launching.await.doing("start the daemon")?
}

/// Paces the attempts to open a stream.
struct Patience(Duration);

impl Patience {
    async fn pause(&mut self, longest: Duration) {
        sleep(self.0.min(longest)).await;
        self.0 = (self.0 * 2).min(longest);
    }

    /// Returns why the stream has ended. `apply` is told which document is the first.
    async fn relay<T: serde::de::DeserializeOwned + 'static>(
        &mut self,
        open: impl Future<Output = Result<Lines<T>>>,
        mail: &Mail,
        apply: fn(&mut App, T, bool),
    ) -> Error {
        let relay = async {
            let (mut lines, mut is_first) = (open.await?, true);
            while let Some(documents) = lines.next().await? {
                let each = documents.into_iter().enumerate();
                mail.send(move |app| each.for_each(|(at, it)| apply(app, it, is_first && at == 0)))
                    .await;
                (is_first, self.0) = (false, FIRST_PAUSE);
            }
            Ok(())
        };
        relay.await.err().unwrap_or_else(ended)
    }
}

pub async fn follow_fleet(remote: Remote, nudge: &Notify, mail: Mail) {
    let (mut patience, mut is_first, mut said) = (Patience(FIRST_PAUSE), true, Link::Connecting);
    loop {
        let may_start = std::mem::take(&mut is_first) || !is_stopped(&remote);
        if remote.server.is_none()
            && may_start
            && let Err(error) = launch(&remote).await
        {
            return mail.send(|app| app.link = Link::Refused(error)).await;
        }
        let open = async {
            let lines = client(&remote).await?.fleet().await?;
            said = Link::Up;
            Ok(lines)
        };
        let error = remote.explain(patience.relay(open, &mail, App::on_fleet).await);
        let link = match error {
            _ if is_stopped(&remote) => Link::Stopped,
            error if may_pass(&error) => Link::Lost(error.message),
            error => return mail.send(|app| app.link = Link::Refused(error)).await,
        };
        if link != said {
            said = link.clone();
            mail.send(|app| app.link = link).await;
        }
        let longest =
            if said == Link::Stopped { LONGEST_PAUSE_WHILE_STOPPED } else { LONGEST_PAUSE };
        tokio::select! {
            () = patience.pause(longest) => {}
            () = nudge.notified() => patience.0 = FIRST_PAUSE,
        }
    }
}

pub async fn follow_transcript(remote: Remote, session: Id, mail: Mail) {
    let (mut patience, session) = (Patience(FIRST_PAUSE), Target::Id(session));
    loop {
        let query = transcript::Query { before: None, follow: true };
        let open = async { client(&remote).await?.transcript(&session, query).await };
        match patience.relay(open, &mail, App::on_page).await {
            error if may_pass(&error) => {
                mail.send(App::on_transcript_lost).await;
                patience.pause(LONGEST_PAUSE).await;
            }
            // The fleet tells of these.
            Error { code: Code::NotFound | Code::NotSignedIn, .. } => return,
            error => return mail.send(move |app| app.warn(&error)).await,
        }
    }
}

pub async fn earlier_page(remote: &Remote, session: Id, before: u64) -> Result<transcript::Page> {
    let query = transcript::Query { before: Some(before), follow: false };
    let mut lines = client(remote).await?.transcript(&Target::Id(session), query).await?;
    lines.next().await?.and_then(|mut pages| pages.pop()).ok_or_else(ended)
}
