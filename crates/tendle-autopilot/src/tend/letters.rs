//! Comments and new issues. The forge's client posts none twice.

use tendle_core::{Code, Result};
use tendle_forge::Forge;
use tendle_policy::Action;

use super::gate::{Ask, Gate};
use crate::{
    pilot::Pilot,
    records::{Change, Letter, Progress, Stage},
    situation::Situation,
};

impl Pilot<'_> {
    pub(super) fn send_letters(&self, situation: &Situation) -> Result<()> {
        let Some(forge) = &situation.forge else { return Ok(()) };
        for letter in self.book.open_ones::<Letter>()? {
            let state = match self.send(situation, forge, &letter) {
                Err(error) if error.code == Code::ForgeRefused => {
                    self.host.say(&error.message);
                    Progress::Dropped
                }
                outcome => outcome?,
            };
            self.book.put(&Letter { state, ..letter })?;
        }
        Ok(())
    }

    fn send(&self, situation: &Situation, forge: &Forge, letter: &Letter) -> Result<Progress> {
        if let Some((number, commit)) = &letter.after {
            let change = self.book.get::<Change>(*number)?.unwrap_or_default();
            if !change.pushed.as_ref().is_some_and(|it| self.repository.descends(it, commit)) {
                let is_coming = change.stage <= Stage::Open && !change.is_pushed();
                return Ok(if is_coming { Progress::Open } else { Progress::Dropped });
            }
        }
        let (action, title) = match letter.to {
            Some(number) => (Action::Comment, format!("comment on #{number}")),
            None if !situation.policy.permissions.create_issues => return Ok(Progress::Dropped),
            None => (Action::CreateIssue, format!("open the issue: {}", letter.title)),
        };
        let ask = Ask {
            action,
            title,
            identity: &letter.body,
            change: None,
            detail: &|| Ok(letter.body.clone()),
        };
        match (self.gate(situation, &ask)?, letter.to) {
            (Gate::Waiting(_), _) => return Ok(Progress::Open),
            (Gate::Denied(_), _) => return Ok(Progress::Dropped),
            (Gate::Open, Some(number)) => {
                forge.ensure_comment(number, &letter.body)?;
                self.host.say(&format!("commented on #{number}"));
            }
            (Gate::Open, None) => {
                let number = forge.ensure_issue(&letter.title, &letter.body)?;
                self.host.say(&format!("opened #{number}: {}", letter.title));
            }
        }
        Ok(Progress::Done)
    }
}
