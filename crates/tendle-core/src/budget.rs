//! Limits, and what is said when one is reached.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Code, Error, Money, Name, money::MAX_COUNT};

crate::words! {
    pub enum Unit {
        Tokens = "tokens",
        Dollars = "dollars",
    }
}

crate::words! {
    /// The stretch of time that a limit covers.
    pub enum Window {
        Run = "run",
        Day = "day",
        Total = "total",
    }
}

crate::words! {
    #[derive(Default)]
    pub enum BreachAction {
        #[default]
        Pause = "pause",
        Stop = "stop",
        Warn = "warn",
        Block = "block",
    }
}

/// Something measured in both units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    pub tokens: u64,
    pub money: Money,
}

impl Amount {
    pub fn get(self, unit: Unit) -> u64 {
        match unit {
            Unit::Tokens => self.tokens,
            Unit::Dollars => self.money.0,
        }
    }
}

impl Window {
    /// How it is spelt in config and JSON keys.
    pub fn in_keys(self) -> &'static str {
        match self {
            Window::Run => "per_run",
            Window::Day => "per_day",
            Window::Total => "cumulative",
        }
    }
}

impl Unit {
    /// Reads a quantity as a user types it.
    pub fn parse(self, text: &str) -> Result<u64, String> {
        match self {
            Self::Tokens => (text.parse().ok().filter(|count| *count <= MAX_COUNT))
                .ok_or_else(|| "expected a whole number, such as 200000".into()),
            Self::Dollars => text.parse().map(|money: Money| money.0),
        }
    }

    /// The inverse of [`Self::parse`].
    pub fn typed(self, quantity: u64) -> String {
        match self {
            Self::Tokens => quantity.to_string(),
            Self::Dollars => Money(quantity).decimal(),
        }
    }

    pub fn show(self, quantity: u64) -> String {
        match self {
            Self::Tokens => format!("{quantity} tokens"),
            Self::Dollars => Money(quantity).to_string(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub unit: Unit,
    pub window: Window,
    /// Tokens, or billionths of a dollar.
    pub quantity: u64,
}

impl Limit {
    pub fn same_kind(&self, other: &Self) -> bool {
        (self.unit, self.window) == (other.unit, other.window)
    }

    pub fn config_key(&self) -> String {
        format!("budget.{}.{}", self.unit, self.window.in_keys())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.unit.show(self.quantity))?;
        match self.window {
            Window::Total => Ok(()),
            window => write!(f, " a {window}"),
        }
    }
}

/// A limit of a session or pool, and how much of it is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// The session or pool that has the limit.
    pub holder: Name,
    pub is_pool: bool,
    /// The pool is an account's credit.
    #[serde(default)]
    pub is_credit: bool,
    pub limit: Limit,
    pub spent: u64,
}

impl Standing {
    pub fn left(&self) -> u64 {
        self.limit.quantity.saturating_sub(self.spent)
    }

    pub fn has_reached(&self, percent: u64) -> bool {
        u128::from(self.spent) * 100 >= u128::from(self.limit.quantity) * u128::from(percent)
    }

    pub fn lacks(&self, needs: Amount) -> bool {
        self.left() < needs.get(self.limit.unit).max(1)
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_credit {
            return write!(
                f,
                "the account has {} of credit left",
                self.limit.unit.show(self.left())
            );
        }
        let kind = if self.is_pool { "pool" } else { "session" };
        let spent = self.limit.unit.show(self.spent);
        write!(f, "{kind} '{}' has spent {spent} of its budget of {}", self.holder, self.limit)
    }
}

/// Why a budget does not let a session go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Breach {
    /// A limit is spent, or has less left than the next call `needs`.
    Limit { standing: Standing, needs: Amount },
    /// A limit in dollars cannot be kept, because the model has no price.
    /// `is_configured`: the config chose the model, and so can choose another.
    Unpriced { session: Name, model: String, is_configured: bool },
}

impl Breach {
    pub fn standing(&self) -> Option<&Standing> {
        match self {
            Self::Limit { standing, .. } => Some(standing),
            Self::Unpriced { .. } => None,
        }
    }

    /// That only ever parks a session, whatever its breach action.
    pub fn is_of_credit(&self) -> bool {
        self.standing().is_some_and(|standing| standing.is_credit)
    }

    /// The cause, and the commands that remove it. `paused` names a session to resume afterwards.
    pub fn error(&self, paused: Option<&Name>) -> Error {
        let resume =
            paused.map(|name| format!(", then `tendle resume {name}`")).unwrap_or_default();
        match self {
            Self::Limit { standing, needs } => {
                let Standing { holder, limit: Limit { unit, window, quantity }, spent, .. } =
                    standing;
                let (mut message, needs) = (standing.to_string(), needs.get(*unit));
                if standing.left() > 0 {
                    message += &format!(", and the next call needs {}", unit.show(needs));
                }
                if standing.is_credit {
                    let hint = format!("see `tendle credit show` for how to add some{resume}");
                    return Error::new(Code::BudgetSpent, message, hint);
                }
                // As much again, in as many steps as it takes to leave some room.
                let step = (*quantity).max(if *unit == Unit::Dollars { 10_000_000 } else { 1000 });
                let short = spent
                    .saturating_add(needs)
                    .saturating_add(step / 4)
                    .saturating_sub(*quantity)
                    .max(1);
                let more = unit.typed(short.div_ceil(step).saturating_mul(step));
                let per = match window {
                    Window::Total => String::new(),
                    window => format!(" --per {window}"),
                };
                let hint =
                    format!("run `tendle budget raise {holder} --{unit} {more}{per}`{resume}");
                Error::new(Code::BudgetSpent, message, hint)
            }
            Self::Unpriced { session, model, is_configured } => {
                let set = format!("tendle config set {session}");
                let name = if *is_configured {
                    format!("name the model with `{set} model MODEL`")
                } else {
                    "check the model's name".into()
                };
                Error::new(
                    Code::Unpriced,
                    format!(
                        "model '{model}' has no known price, so a dollar budget cannot be kept"
                    ),
                    format!(
                        "{name}, or give its dollars per million tokens with both `{set} cost.rate.input D` and `{set} cost.rate.output D`{resume}"
                    ),
                )
            }
        }
    }
}
