//! What the autopilot keeps. Dollars are whole millionths, as in the API.

mod change;
mod dream;
mod standing;
mod turn;
mod work;

pub use change::{Change, Clash, Letter, Merged, Pull, Stage};
pub use dream::{Draft, Dream, Source, Subject};
pub use standing::{Asked, Bearings, Day, Installed, Mode, Orders, Pace, Standing, today};
pub use turn::{Conversation, Outcome, Recall, Spend, Turn};
pub use work::{Attempts, Epic, Job, JobKind, Progress, Step, Task};

/// Implements `Record` for a type that has a `number`.
macro_rules! numbered {
    ($name:ident, $kind:literal, |$it:ident| $is_open:expr) => {
        impl crate::book::Record for $name {
            const KIND: &str = $kind;

            fn id(&self) -> u64 {
                self.number
            }

            fn is_open(&self) -> bool {
                let $it = self;
                $is_open
            }
        }
    };
}
use numbered;
