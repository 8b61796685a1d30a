//! Who may come in: `token` proves a name, `used` and `record` make it work once, and `queue` is
//! where a client waits for the game's answer.

mod queue;
mod record;
mod token;
mod used;

pub(crate) use queue::Turn;
pub use queue::{Applicant, Logins};
pub use token::{Ticket, Token, TokenKey};

use crate::wire::MAX_NAME_BYTES;

/// What a client logs in with: a [`Token`], or just a name for a server that needs none.
#[derive(Clone)]
pub struct Credentials {
    pub(crate) name: String,
    pub(crate) token: String,
}

hecaton::opaque_debug!(Credentials);

impl From<&str> for Credentials {
    fn from(name: &str) -> Self {
        name.to_owned().into()
    }
}

impl From<String> for Credentials {
    fn from(name: String) -> Self {
        Self { name, token: String::new() }
    }
}

impl From<&String> for Credentials {
    fn from(name: &String) -> Self {
        name.as_str().into()
    }
}

impl From<Token> for Credentials {
    fn from(token: Token) -> Self {
        Self { name: token.name().to_owned(), token: token.to_string() }
    }
}

fn check_name(name: &str) -> Result<(), String> {
    match (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        true => Ok(()),
        false => {
            Err(format!("use a name of 1 to {MAX_NAME_BYTES} bytes with no control character"))
        }
    }
}
