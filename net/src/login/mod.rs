//! Who may come in: `token` proves a name, `used` and `record` make it work once, and `queue` is
//! where a client waits for the game's answer.

mod connection;
mod queue;
mod record;
mod stamp;
mod token;
mod used;

pub use connection::Connection;
pub(crate) use queue::LoginId;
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
    // `escape_debug` spells out the characters that have no shape, such as a zero-width space.
    let is_visible = |c: char| !c.is_whitespace() && c.escape_debug().len() <= 2;
    if name.len() > MAX_NAME_BYTES || !name.contains(is_visible) || name.contains(char::is_control)
    {
        let rules = "that is not blank and has no control character";
        return Err(format!("use a name of 1 to {MAX_NAME_BYTES} bytes {rules}"));
    }
    Ok(())
}
