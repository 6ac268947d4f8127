//! A team's server: which one a command means, and with which token.

mod address;
mod dial;
mod patience;
mod watched;

use std::{
    env,
    sync::{Arc, Mutex, atomic::AtomicBool},
    time::{Duration, Instant},
};

use tendle_api::{Client, Origin};
use tendle_core::{Code, Error, Result};

pub use self::address::Address;
use self::watched::Watched;
use crate::{home::Home, logins::Logins};

pub const VARIABLE: &str = "TENDLE_SERVER";
pub const TOKEN_VARIABLE: &str = "TENDLE_TOKEN";
pub const PATIENCE_VARIABLE: &str = "TENDLE_RECONNECT_SECS";
/// In place of a URL, the daemon of this machine.
pub const LOCAL: &str = "local";

#[derive(Clone)]
pub enum Token {
    None,
    Login { account: String, token: String },
    Variable(String),
}

#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    address: Address,
    token: Token,
    patience: Duration,
    heard: Mutex<Instant>,
    has_served: AtomicBool,
}

/// An empty variable is an unset one.
pub fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    Some(value).filter(|value| !value.is_empty())
}

impl Server {
    pub fn new(address: Address, token: Token) -> Result<Self> {
        let invalid = |_| {
            let message = format!("{PATIENCE_VARIABLE} is not a whole number of seconds");
            Error::new(Code::Usage, message, "set it as in 60, or unset it")
        };
        let seconds = variable(PATIENCE_VARIABLE).map(|text| text.parse()).transpose();
        let patience = seconds.map_err(invalid)?.map_or(patience::UNDER_WAY, Duration::from_secs);
        let (heard, has_served) = (Instant::now().into(), false.into());
        Ok(Self(Arc::new(Shared { address, token, patience, heard, has_served })))
    }

    /// `flag`, or else the environment, or else the last login. `None` is this machine.
    pub fn chosen(home: &Home, flag: Option<&str>) -> Result<Option<Self>> {
        let in_environment = variable(VARIABLE);
        let named = match flag.or(in_environment.as_deref()) {
            Some(LOCAL) => return Ok(None),
            named => named.map(str::parse::<Address>).transpose()?,
        };
        // A token that stands beside one server's address is not for another.
        let is_its_own = |address: &Address| {
            in_environment.as_ref().is_none_or(|text| text.parse().as_ref() == Ok(address))
        };
        if let Some((address, token)) =
            named.clone().filter(is_its_own).zip(variable(TOKEN_VARIABLE))
        {
            return Self::new(address, Token::Variable(token)).map(Some);
        }
        let logins = Logins::read(home)?;
        let address = match (named, &logins.default) {
            (Some(address), _) => address,
            (None, Some(default)) => default.parse()?,
            (None, None) => return Ok(None),
        };
        let token = logins.of(&address).cloned().map_or(Token::None, |login| Token::Login {
            account: login.account,
            token: login.token,
        });
        Self::new(address, token).map(Some)
    }

    pub fn address(&self) -> &Address {
        &self.0.address
    }

    pub fn token(&self) -> &Token {
        &self.0.token
    }

    pub fn secret(&self) -> Option<&str> {
        match &self.0.token {
            Token::None => None,
            Token::Login { token, .. } | Token::Variable(token) => Some(token),
        }
    }

    pub(crate) fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            (VARIABLE, self.address().to_string()),
            (TOKEN_VARIABLE, self.secret().unwrap_or_default().into()),
            (PATIENCE_VARIABLE, self.0.patience.as_secs().to_string()),
        ]
    }

    fn origin(&self) -> Origin {
        let (address, token) = (self.address(), self.secret().map(Into::into));
        Origin { authority: address.authority(), prefix: address.prefix.clone(), token }
    }

    pub async fn connect(&self) -> Result<Client> {
        let wire = Watched::new(dial::dial(self.address()).await?, self.clone());
        Ok(Client::over(wire).await?.at(self.origin()))
    }

    /// Only this side knows the address that was used, and where the token came from.
    pub fn explain(&self, Error { code, message, hint }: Error) -> Error {
        let address = self.address();
        match (code, self.token()) {
            (Code::Unreachable | Code::ServerUnreachable, _) => {
                let hint = match code {
                    Code::Unreachable => {
                        "run `tendle doctor`, and check whether the command took effect"
                    }
                    _ => &hint,
                };
                Error::new(
                    Code::ServerUnreachable,
                    format!("cannot reach {address}: {message}"),
                    hint,
                )
            }
            (Code::DaemonMismatch, _) => {
                let message = format!("cannot work with {address}: {message}");
                Error::new(code, message, "run `tendle doctor`, which says which one to update")
            }
            (Code::NotSignedIn, Token::None) => {
                let message = format!("you are not signed in to {address}");
                Error::new(code, message, format!("run `tendle login {address}`"))
            }
            (Code::NotSignedIn, Token::Login { .. }) => {
                Error::new(code, message, format!("run `tendle login {address}`"))
            }
            (Code::NotSignedIn, Token::Variable(_)) => {
                let hint = format!(
                    "put a new token in {TOKEN_VARIABLE}, or unset it and run `tendle login {address}`"
                );
                Error::new(code, message, hint)
            }
            _ => Error { code, message, hint },
        }
    }
}
