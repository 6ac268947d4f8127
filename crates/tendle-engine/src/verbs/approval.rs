//! Requests that wait for a person.

use tendle_api::{
    Version,
    approval::{Approval, Decide, Decided, List, Query},
    config::Allow,
    session::Target,
};
use tendle_core::{
    Code, Error, Name, Owner, Result,
    agent::{self, Decision, Desk, Rule, Scene, ToolKind},
    config::{AUTOPILOT_KEY, RULE_PREFIX},
    event::EventKind,
};
use tendle_store::SessionRecord;

use crate::{Engine, session::Order};

pub(super) fn present(session: &Name, approval: &agent::Approval) -> Approval {
    let agent::Approval { id, at, tool } = approval;
    let (id, session, at) = (id.clone(), session.clone(), at.to_string());
    let detail = tool.particulars();
    Approval {
        id,
        session,
        kind: tool.kind,
        summary: tool.summary(),
        title: tool.title.clone(),
        forms: tendle_transcript::diff_forms(&detail),
        detail,
        is_cut: tool.is_partial(),
        at,
    }
}

fn not_waiting(id: &str) -> Error {
    let message =
        format!("no request '{id}' is waiting: it has been decided, or has ended with its turn");
    Error::new(Code::NotFound, message, "run `tendle approvals`")
}

impl Engine {
    pub fn approvals(&self, caller: Owner, Query { session }: Query) -> Result<List> {
        let sessions = match session {
            Some(name) => {
                let session = self.find(caller, &Target::Name(name))?;
                // A plain sandbox can ask for hosts, and any session can have gates.
                let record = session.record();
                let has_gates = record.config.values().contains_key(AUTOPILOT_KEY)
                    || !session.desk().approvals.is_empty();
                if record.sandbox.is_none() && !has_gates {
                    session.require_agent()?;
                }
                vec![session]
            }
            None => self.sessions_of(caller),
        };
        let mut approvals = Vec::new();
        for session in sessions {
            approvals
                .extend(session.desk().approvals.iter().map(|it| present(&session.scope.name, it)));
        }
        approvals.sort_by(|a, b| {
            (a.kind == ToolKind::Host, &a.at).cmp(&(b.kind == ToolKind::Host, &b.at))
        });
        Ok(List { schema_version: Version, approvals })
    }

    /// `process` is the one that asks, if it is on this machine.
    pub async fn decide(
        &self,
        caller: Owner,
        process: Option<u32>,
        id: &str,
        Decide { allow, always }: Decide,
    ) -> Result<Decided> {
        let mut sessions = self.sessions_of(caller).into_iter();
        let found = sessions
            .find_map(|it| Some((it.desk().approvals.iter().find(|it| it.id == id)?.clone(), it)));
        let (approval, session) = found.ok_or_else(|| not_waiting(id))?;
        let (name, leader) = (&session.scope.name, session.view.borrow().pid);
        if process
            .zip(leader)
            .is_some_and(|(process, leader)| tendle_keeper::tree::is_beside(process, leader))
        {
            let message = format!("session '{name}' cannot decide its own requests");
            return Err(Error::new(Code::NotPermitted, message, "run this outside the session"));
        }
        // A host is never asked for just once: the program would only ask again.
        let is_host = approval.tool.kind == ToolKind::Host;
        let rules = match if is_host { !allow } else { always } {
            true => Rule::exactly(allow, &approval.tool).ok_or_else(|| {
                Error::new(
                    Code::Unsupported,
                    "no rule can name this request exactly",
                    "leave out --always",
                )
            })?,
            false => Vec::new(),
        };
        let (own_id, by, person) = (approval.id.clone(), self.person(caller), self.person(caller));
        let decide = move |desk: &mut Desk, scene: &mut Scene| match desk
            .approvals
            .iter()
            .any(|it| it.id == own_id)
        {
            true => desk.decide(&own_id, allow, &person, scene),
            false => Err(not_waiting(&own_id)),
        };
        session.ask(Order::Desk(Box::new(decide))).await?;
        let target = Target::Id(session.scope.session);
        if is_host && allow {
            self.allow(caller, &target, Allow { hosts: approval.tool.subjects.clone() }).await?;
        } else if !rules.is_empty() {
            let added = rules.clone();
            self.edit_config(caller, &target, Box::new(move |record| add_rules(record, &added)))
                .await?;
        }
        let decision = if allow { Decision::Approved } else { Decision::Denied };
        Ok(Decided {
            schema_version: Version,
            approval: present(name, &approval),
            decision,
            by,
            rules,
        })
    }
}

fn add_rules(record: &mut SessionRecord, rules: &[String]) -> Result<(EventKind, String)> {
    for rule in rules {
        let mut keys = (1_u64..).map(|number| format!("{RULE_PREFIX}always-{number}"));
        let key =
            keys.find(|key| record.config.values().get(key).is_none_or(|known| known == rule));
        record.config = record.config.with(&key.unwrap_or_default(), Some(rule))?;
    }
    Ok((EventKind::ConfigChanged, format!("added the rule {:.200}", rules.join(", "))))
}
