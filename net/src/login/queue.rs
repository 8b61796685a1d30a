//! The clients that have said who they are, and wait to be let in.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use super::token::unix_seconds;
use super::{Token, TokenKey};
use crate::{Cause, Connection, Disconnect};

/// The most tokens that have been used and have yet to expire.
const MAX_SPENT: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn(u64);

/// A client that waits to be let in. It has no entity, and has been sent nothing.
#[derive(Debug)]
pub struct Applicant {
    connection: Connection,
    verdict: Option<Result<(), String>>,
    is_held: bool,
}

impl Applicant {
    /// Its name and claims.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Lets it in. [`Joined`](crate::Joined) follows in the next frame.
    pub fn accept(&mut self) {
        self.verdict = Some(Ok(()));
    }

    /// Hides it from the rest of this frame's checks, so that none lets it in while this one waits.
    pub fn hold(&mut self) {
        self.is_held = true;
    }

    /// Turns it away, and tells it why.
    pub fn refuse(&mut self, reason: &str) {
        self.verdict = Some(Err(reason.to_owned()));
    }
}

/// The server's resource for [`NetApp::screen_logins`](crate::NetApp::screen_logins). An applicant
/// may be left for a later frame, up to the [`login_timeout`](crate::ServerConfig::login_timeout).
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_net::*;
/// struct Banned(Vec<String>);
///
/// fn keep_out(banned: Res<Banned>, mut logins: ResMut<Logins>) {
///     for applicant in logins.waiting() {
///         match banned.0.contains(&applicant.connection().name) {
///             true => applicant.refuse("you are banned"),
///             false => applicant.accept(),
///         }
///     }
/// }
/// # App::new().screen_logins(keep_out);
/// ```
#[derive(Default)]
pub struct Logins {
    is_screened: bool,
    turns: u64,
    applicants: BTreeMap<Turn, Applicant>,
    /// Each used token's expiry and nonce.
    spent: BTreeSet<(u64, [u8; 16])>,
}

hecaton::opaque_debug!(Logins);

impl Logins {
    /// Those that have no answer yet, in the order in which they came.
    pub fn waiting(&mut self) -> impl Iterator<Item = &mut Applicant> {
        self.applicants
            .values_mut()
            .filter(|applicant| applicant.verdict.is_none() && !applicant.is_held)
    }

    pub(crate) fn screen(&mut self) {
        self.is_screened = true;
    }

    pub(crate) fn apply(
        &mut self,
        name: &str,
        token: &str,
        key: Option<&TokenKey>,
        now: SystemTime,
    ) -> Result<Turn, Disconnect> {
        let connection = match key {
            Some(key) => self.redeem(token, key, unix_seconds(now))?,
            None => Connection { name: name.to_owned(), claims: String::new() },
        };
        super::check_name(&connection.name).map_err(|fix| Disconnect::new(Cause::Refused, fix))?;
        self.turns += 1;
        let verdict = (!self.is_screened).then_some(Ok(()));
        self.applicants.insert(Turn(self.turns), Applicant { connection, verdict, is_held: false });
        Ok(Turn(self.turns))
    }

    fn redeem(&mut self, text: &str, key: &TokenKey, now: u64) -> Result<Connection, Disconnect> {
        let refuse =
            |cause, what: &str| Err(Disconnect::new(cause, format!("{what}: get a new token")));
        if text.is_empty() {
            return refuse(Cause::TokenInvalid, "this server needs a connect token");
        }
        let Some(token) = text.parse::<Token>().ok().filter(|token| key.has_signed(token)) else {
            return refuse(
                Cause::TokenInvalid,
                "the connect token is damaged, or not for this server",
            );
        };
        while self.spent.first().is_some_and(|&(expires, _)| expires < now) {
            self.spent.pop_first();
        }
        if token.expires < now {
            refuse(
                Cause::TokenExpired,
                &format!("the connect token expired {} s ago", now - token.expires),
            )
        } else if self.spent.len() == MAX_SPENT {
            Err(Disconnect::new(Cause::Full, "the server has had too many logins: try again later"))
        } else if !self.spent.insert((token.expires, token.nonce)) {
            refuse(Cause::TokenReplayed, "the connect token has been used already")
        } else {
            Ok(Connection { name: token.name().to_owned(), claims: token.claims })
        }
    }

    pub(crate) fn take_verdict(&mut self, turn: Turn) -> Option<Result<Connection, Disconnect>> {
        let applicant = self.applicants.get_mut(&turn)?;
        applicant.is_held = false;
        let verdict = applicant.verdict.take()?;
        let connection = self.applicants.remove(&turn)?.connection;
        Some(verdict.map(|()| connection).map_err(|reason| Disconnect::new(Cause::Refused, reason)))
    }

    pub(crate) fn withdraw(&mut self, turn: Turn) {
        self.applicants.remove(&turn);
    }
}
