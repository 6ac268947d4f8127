//! Installs dependencies once for each state of their files, and runs the check on top of them.

use std::cell::Cell;

use tendle_api::{
    Client, approval, logs,
    run::Run,
    session::{Target, Wait},
};
use tendle_core::{Code, Error, Id, Result, agent::ToolKind};

use super::{Plan, Role};
use crate::{
    pilot::Pilot,
    records::{Installed, Standing},
    situation::Situation,
    text::{line, random_id, tail},
};

const OUTPUT_LINES: u64 = 300;
const OUTPUT_BYTES: usize = 12 << 10;
/// Each argument is a command. None waits for input, and their output stays in order.
const SCRIPT: &str = r#"exec </dev/null 2>&1; for step; do sh -c "$step" || exit; done"#;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Failure {
    pub command: String,
    /// Such as "exited with 1".
    pub ending: String,
    /// Its end.
    pub output: String,
    pub refused_hosts: Vec<String>,
}

impl Failure {
    pub fn summary(&self) -> String {
        format!("`{}` {}", line(&self.command, 200), self.ending)
    }

    pub fn error(&self, what: &str, hint: &str) -> Error {
        let message = format!("{what}: {}", self.summary());
        if !self.refused_hosts.is_empty() {
            // Its output would advise `tendle allow`, for a session that is gone.
            let hosts = self.refused_hosts.join(", ");
            let hint = format!(
                "it asked for {hosts}; run `tendle autopilot setup --allow-hosts`, or add them to network.allow"
            );
            return Error::new(Code::CheckFailed, message, hint);
        }
        let hint = self.closed_port().map_or(hint.into(), |port| {
            format!(
                "a sandbox has a loopback of its own; if it needs port {port} of this machine, add \"localhost:{port}\" to network.allow; or else {hint}"
            )
        });
        let output = tail(&line(&self.output, usize::MAX), 400);
        Error::new(Code::CheckFailed, format!("{message}: {output}"), hint)
    }

    /// One on loopback that its output says was refused. No proxy has seen such a connection.
    fn closed_port(&self) -> Option<u16> {
        let mut refusals = self.output.lines().filter(|it| it.to_lowercase().contains("refused"));
        refusals.find_map(|line| {
            let (_, rest) = line.split_once("127.0.0.1:").or(line.split_once("localhost:"))?;
            rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
        })
    }
}

impl Pilot<'_> {
    /// The session that has the target's dependencies, if it needs any.
    pub fn install(&self, situation: &Situation) -> Result<Result<Option<Id>, Failure>> {
        let Some(setup) = &situation.setup else { return Ok(Ok(None)) };
        let key = self.repository.tree(&situation.target)?.dependencies(setup);
        if let Some(known) = self.book.only::<Standing>()?.installed.filter(|it| it.key == key)
            && self.daemon.show(&Target::Id(known.session))?.is_some()
        {
            return Ok(Ok(Some(known.session)));
        }
        self.begin(&format!("installing dependencies: {setup}"))?;
        let (session, failure) =
            self.run(situation, Role::Install, &situation.target, None, &[setup])?;
        if let Some(failure) = failure {
            return self.daemon.remove(&Target::Id(session)).map(|()| Err(failure));
        }
        self.daemon.call(async |client| client.save(&Target::Id(session)).await)?;
        self.book.update(|it: &mut Standing| it.installed = Some(Installed { key, session }))?;
        Ok(Ok(Some(session)))
    }

    pub fn installed(&self, situation: &Situation) -> Result<Option<Id>> {
        let hint = "mend check.setup, and try it with `tendle autopilot setup`";
        self.install(situation)?
            .map_err(|it| it.error("the dependencies cannot be installed", hint))
    }

    /// In a new sandbox that has nothing of the agent's but `commit`. `None` if it passes.
    pub fn check(&self, situation: &Situation, commit: &str) -> Result<Option<Failure>> {
        let Some(command) = &situation.check else { return Ok(None) };
        let needs = |commit, setup| self.repository.tree(commit).map(|it| it.dependencies(setup));
        // What a commit of an agent's installs is never kept for another.
        let (installed, steps) = match &situation.setup {
            Some(setup) if needs(commit, setup)? != needs(&situation.target, setup)? => {
                (None, vec![setup, command])
            }
            _ => (self.installed(situation)?, vec![command]),
        };
        let shown: Vec<_> = steps.iter().map(|step| step.as_str()).collect();
        self.begin(&format!("checking {commit:.10}: {}", shown.join(" && ")))?;
        let (session, failure) = self.run(situation, Role::Check, commit, installed, &steps)?;
        self.daemon.remove(&Target::Id(session)).map(|()| failure)
    }

    fn run(
        &self,
        situation: &Situation,
        role: Role,
        commit: &str,
        installed: Option<Id>,
        steps: &[&String],
    ) -> Result<(Id, Option<Failure>)> {
        let steps: Vec<_> = steps.iter().map(|step| step.as_str()).collect();
        let command = [&["/bin/sh", "-c", SCRIPT, "sh"], &steps[..]].concat();
        let run = Run {
            command: command.into_iter().map(Into::into).collect(),
            config: [("checkpoint.interval".into(), "off".into())].into(),
            ..Run::default()
        };
        let plan =
            Plan { id: random_id(), role, commit: Some(commit), installed, agent: None, run };
        let started = self.launch(situation, plan)?;
        let (session, limit) = (&Target::Id(started.id), situation.policy.check.timeout);
        let relayed = Cell::new(None);
        let wait = self.daemon.ask(async |client| {
            if self.is_attended {
                self.relay(client, session, &relayed, true).await?;
            }
            client.wait(session, Wait::default()).await
        });
        let ending = match self.daemon.block_on(async { tokio::time::timeout(limit, wait).await }) {
            Ok(ended) => match ended?.instance {
                ended if ended.exit_code == Some(0) => return Ok((started.id, None)),
                ended => {
                    ended.exit_code.map_or("was lost".into(), |it| format!("exited with {it}"))
                }
            },
            Err(_) => self.daemon.end(session).map(|_| format!("was stopped after {limit:?}"))?,
        };
        let query = approval::Query { session: Some(started.name) };
        let asked = self.daemon.call(async |client| client.approvals(&query).await)?.approvals;
        let hosts = asked.into_iter().filter(|it| it.kind == ToolKind::Host).map(|it| it.title);
        let output = self.daemon.call(async |client| last_output(client, session).await)?;
        let command = steps.join(" && ");
        Ok((started.id, Some(Failure { command, ending, output, refused_hosts: hosts.collect() })))
    }
}

async fn last_output(client: &mut Client, session: &Target) -> Result<String> {
    let query = logs::Query { tail: Some(OUTPUT_LINES), ..logs::Query::default() };
    let (mut stream, mut output) = (client.logs(session, query).await?, String::new());
    while let Some(lines) = stream.next().await? {
        let own = lines.into_iter().filter(|it| it.stream != logs::Source::Engine);
        output = tail(&own.fold(output, |all, it| all + &it.text + "\n"), OUTPUT_BYTES);
    }
    Ok(output)
}
