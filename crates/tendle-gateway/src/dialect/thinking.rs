//! A request's budget for thinking, which has to stay below its output limit.

use tendle_core::Result;

use crate::object::Object;

const MINIMUM_THINKING: u64 = 1024;
const MINIMUM_ANSWER: u64 = 256;
/// The lowest output limit of a request that has such a budget.
pub const MINIMUM_LIMIT: u64 = MINIMUM_THINKING + MINIMUM_ANSWER;

/// The object that holds it, and its name in there.
pub struct Thinking(&'static str, &'static str);

pub const ANTHROPIC: Thinking = Thinking("thinking", "budget_tokens");
pub const OPENROUTER: Thinking = Thinking("reasoning", "max_tokens");

impl Thinking {
    /// One that cannot be read is the provider's to refuse, and costs no more than the limit.
    fn budget(&self, body: &Object) -> Option<u64> {
        body.child(self.0).ok()?.count(self.1).ok()?
    }

    pub fn is_in(&self, body: &Object) -> bool {
        self.budget(body).is_some()
    }

    pub fn fit(&self, body: &mut Object, limit: u64) -> Result<()> {
        if self.budget(body).is_some_and(|budget| budget >= limit) {
            let mut holder = body.child(self.0)?;
            holder.set(self.1, (limit / 2).max(MINIMUM_THINKING).to_string());
            body.set(self.0, holder.render());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        dialect::{Chat, Dialect, Responses},
        prices::Host,
    };

    #[test]
    fn openrouters_reasoning_stays_below_a_lowered_limit() {
        for dialect in [&Chat::Completion as &dyn Dialect, &Responses::Creation] {
            let mut body = Object::parse(&r#"{"reasoning":{"max_tokens":8000}}"#.into()).unwrap();
            assert_eq!(dialect.inspect(&mut body).unwrap().minimum, MINIMUM_LIMIT);
            let budgets = [9000, 3000, MINIMUM_LIMIT].map(|limit| {
                dialect.limit_output(&mut body, limit, Host::Other).unwrap();
                OPENROUTER.budget(&body).unwrap()
            });
            assert_eq!(budgets, [8000, 1500, 1024]);
        }
    }
}
