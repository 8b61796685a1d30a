//! Who may come in: `token` proves a name, `used` and `record` make it work once, and `queue` is
//! where a client waits for the game's answer.

mod queue;
mod record;
mod stamp;
mod token;
mod used;

pub(crate) use queue::LoginId;
pub use queue::{Applicant, Logins};
pub use token::{Ticket, Token, TokenKey};

use crate::wire::MAX_NAME_BYTES;

/// A client, on the server. Its entity lives as long as the connection: despawn it to end that.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Connection {
    /// 1 to 64 bytes, not blank, with no control character. It is the token's if the server
    /// [needs tokens](crate::ServerConfig::tokens), and otherwise nothing proves it.
    pub name: String,
    /// What its token [says about it](crate::Ticket::with_claims), if anything.
    pub claims: String,
    /// The route of the zone that its token [is for](crate::Ticket::for_zone), if it names one. On a
    /// server that needs no tokens, nothing proves it.
    pub zone: String,
}

/// What a client logs in with: a [`Token`], or just a name for a server that needs none.
#[derive(Clone)]
pub struct Credentials {
    pub(crate) name: String,
    pub(crate) token: String,
}

hecaton::opaque_debug!(Credentials);

impl<Name: Into<String>> From<Name> for Credentials {
    fn from(name: Name) -> Self {
        Self { name: name.into(), token: String::new() }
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
