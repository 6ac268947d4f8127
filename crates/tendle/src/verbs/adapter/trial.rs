//! Puts one adapter through what its manifest declares.

use std::time::Duration;

use tendle_api::{
    logs::{Query, Source},
    memory::Attach,
    run::{Send, Start},
    session::{Instance, Stop, Target, Wait},
    status::{Check, Verdict},
};
use tendle_core::{
    Owner, Result,
    config::MEMORY_KEY,
    lifecycle::{Exit, StateName},
    manifest::{Hook, Manifest, MemoryKind, Metering, Support},
};
use tendle_engine::Engine;
use tokio::time::{Instant, sleep};

const ME: Owner = Owner::LOCAL;
/// How long a program has to stay up for a step to count as survived.
const SETTLE: Duration = Duration::from_millis(500);
const LOOK_AGAIN: Duration = Duration::from_millis(20);

pub struct Trial<'a> {
    pub engine: &'a Engine,
    pub session: Target,
    pub manifest: Manifest,
    pub patience: Duration,
}

impl Trial<'_> {
    pub async fn run(&self, start: Start) -> Result<Vec<Check>> {
        let manifest = &self.manifest;
        let mut checks = vec![Check::new(
            "manifest",
            Verdict::Ok,
            format!("valid, of the kind '{}'", manifest.kind),
        )];
        if manifest.deliveries.contains_key(MEMORY_KEY) {
            self.engine
                .attach_memory(
                    ME,
                    &self.session,
                    Attach { kind: MemoryKind::Filesystem, scope: None },
                )
                .await?;
        }
        checks.push(match self.engine.start(ME, &self.session, start).await {
            Ok(_) => self.stays_up().await?,
            Err(error) => Check::of("start", Err::<&str, _>(error)),
        });
        // Input comes first, since it may be what makes the agent call a model.
        if manifest.interaction != Support::Unsupported {
            checks.push(self.if_running("interaction", self.interaction()).await?);
        }
        checks.push(self.metering().await?);
        if manifest.pause != Support::Unsupported {
            checks.push(self.if_running("pause", self.pause()).await?);
        }
        checks.push(self.if_running("stop", self.stop()).await?);
        Ok(checks)
    }

    fn instance(&self) -> Result<Instance> {
        Ok(self.engine.show(ME, &self.session)?.instance)
    }

    async fn if_running(
        &self,
        name: &str,
        check: impl Future<Output = Result<Check>>,
    ) -> Result<Check> {
        if self.instance()?.state != StateName::Running {
            return Ok(Check::new(
                name,
                Verdict::Unknown,
                "not tried, since the program is not running",
            ));
        }
        Ok(check.await.unwrap_or_else(|error| Check::new(name, Verdict::Failed, error.message)))
    }

    /// Whether `condition` comes to hold before patience or the program runs out.
    async fn eventually(&self, condition: impl AsyncFn() -> Result<bool>) -> Result<bool> {
        let deadline = Instant::now() + self.patience;
        loop {
            let is_last = Instant::now() >= deadline || self.instance()?.state.is_idle();
            match condition().await? {
                false if !is_last => sleep(LOOK_AGAIN).await,
                holds => return Ok(holds),
            }
        }
    }

    /// How the program ended, with its last words.
    async fn ending(&self) -> Result<String> {
        let mut reader = self
            .engine
            .logs(ME, &self.session, Query { tail: Some(20), ..Query::default() })
            .await?;
        let mut last = None;
        while let Some(lines) = reader.next().await? {
            last = lines.into_iter().rfind(|line| line.stream != Source::Engine).or(last);
        }
        let words =
            last.map(|line| format!("; its last line was: {:.200}", line.text)).unwrap_or_default();
        Ok(self.instance()?.failed_cause.unwrap_or_else(|| "the program exited with code 0".into())
            + &words)
    }

    async fn stays_up(&self) -> Result<Check> {
        sleep(SETTLE).await;
        Ok(match self.instance()?.state {
            StateName::Running => {
                Check::new("start", Verdict::Ok, "the program started and stayed up")
            }
            StateName::Stopped => Check::new("start", Verdict::Warning, self.ending().await?),
            _ => Check::new("start", Verdict::Failed, self.ending().await?)
                .with_hint("give it the config that it needs with --set"),
        })
    }

    async fn interaction(&self) -> Result<Check> {
        self.engine.send(ME, &self.session, Send { text: "hello".into() }).await?;
        let is_read = self
            .eventually(async || Ok(self.engine.probe(ME, &self.session).await?.unread_input == 0))
            .await?;
        Ok(match is_read {
            true => {
                Check::new("interaction", Verdict::Ok, "the program read a line from its stdin")
            }
            false => Check::new(
                "interaction",
                missed(self.manifest.interaction),
                "the program did not read its stdin",
            )
            .with_hint("read lines from stdin, or declare interaction unsupported"),
        })
    }

    async fn metering(&self) -> Result<Check> {
        self.eventually(async || {
            self.instance().map(|each| each.usage.calls + each.usage.malformed_lines > 0)
        })
        .await?;
        let usage = self.instance()?.usage;
        Ok(match (usage.calls, usage.malformed_lines, self.manifest.metering) {
            (_, malformed @ 1.., _) => Check::new("metering", Verdict::Failed, format!("{malformed} usage lines were malformed"))
                .with_hint(r#"print KTESIO_USAGE {"sequence": 0, "input_tokens": 1, "output_tokens": 1}"#),
            _ if usage.repeated_lines > 0 => Check::new("metering", Verdict::Failed, "usage lines repeat a sequence number, and so do not count").with_hint("give each line a new `sequence`"),
(calls @ 1.., _, source) => Check::new("metering", Verdict::Ok, format!("{source}: {calls} counted")),
            (_, _, Metering::Observed) if !self.manifest.deliveries.contains_key(tendle_core::config::BASE_URL_KEY) => {
                Check::new("metering", Verdict::Failed, "the program is not told the gateway's address")
                    .with_hint(r#"add [config."metering.base_url"] with env = "OPENAI_BASE_URL""#)
            }
            _ => Check::new("metering", Verdict::Unknown, usage.explanation.unwrap_or_else(|| "a call is still open".into()))
                .with_hint("a budget cannot hold an agent that is not metered; if it only needs longer, raise --timeout"),
        })
    }

    /// What is wrong with a declared command's last run, if anything.
    async fn hook_fault(&self, hook: Hook) -> Result<Option<String>> {
        let outcome =
            self.engine.probe(ME, &self.session).await?.hooks.get(&hook).copied().flatten();
        Ok(match outcome {
            _ if !self.manifest.hooks.contains_key(&hook) => None,
            Some(Exit::Code(0)) => None,
            Some(exit) => Some(format!("the {hook} command {exit}")),
            None => Some(format!("the {hook} command did not finish")),
        })
    }

    async fn pause(&self) -> Result<Check> {
        self.engine.pause(ME, &self.session).await?;
        sleep(SETTLE).await;
        self.engine.resume(ME, &self.session, Default::default()).await?;
        sleep(SETTLE).await;
        let fault = match self.instance()?.state {
            StateName::Running => {
                self.hook_fault(Hook::Pause).await?.or(self.hook_fault(Hook::Resume).await?)
            }
            _ => Some(format!("it did not survive a pause: {}", self.ending().await?)),
        };
        Ok(match fault {
            None => {
                Check::new("pause", Verdict::Ok, "the program was frozen, and went on afterwards")
            }
            Some(fault) => Check::new("pause", missed(self.manifest.pause), fault),
        })
    }

    async fn stop(&self) -> Result<Check> {
        self.engine
            .stop(ME, &self.session, Stop { grace_ms: Some(self.patience.as_millis() as u64) })
            .await?;
        let ended = self.engine.wait(ME, &self.session, Wait::default()).await?.instance;
        let was_killed = ended.exit_code == Some(Exit::Signal(9).code());
        Ok(match self.hook_fault(Hook::Stop).await? {
            Some(fault) => Check::new("stop", Verdict::Failed, fault),
            None if was_killed => Check::new("stop", Verdict::Failed, "the program had to be killed")
                .with_hint("exit on SIGTERM, or declare [lifecycle.stop]; if it only needs longer, raise --timeout"),
            None => Check::new("stop", Verdict::Ok, "the program ended when it was asked to"),
        })
    }
}

/// Only a guarantee can be broken.
fn missed(declared: Support) -> Verdict {
    if declared == Support::Guaranteed { Verdict::Failed } else { Verdict::Warning }
}
