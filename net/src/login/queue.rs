//! The clients that have said who they are, and wait to be let in.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::used::Spending;
use super::{Connection, Token, TokenKey};
use crate::{Cause, Disconnect, Zone};

/// Numbers logins in the order in which they came.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoginId(u64);

/// A client that waits to be let in. It has no entity, and has been sent nothing.
#[derive(Debug)]
pub struct Applicant {
    connection: Connection,
    verdict: Option<Result<(), Disconnect>>,
    is_held: bool,
    /// Its place among those who have no answer, from 1. It is 0 until it has been counted.
    pub(crate) place: usize,
    /// Until its token counts. The game does not see it before then.
    unproven: Option<Spending>,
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
        self.verdict = Some(Err(Disconnect::new(Cause::Refused, reason)));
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
    pub(crate) is_screened: bool,
    pub(crate) is_full: bool,
    last_id: u64,
    applicants: BTreeMap<LoginId, Applicant>,
}

hecaton::opaque_debug!(Logins);

impl Logins {
    /// Those that have no answer yet, in the order in which they came.
    pub fn waiting(&mut self) -> impl Iterator<Item = &mut Applicant> {
        let proven = self.applicants.values_mut().filter(|applicant| applicant.unproven.is_none());
        proven.filter(|applicant| applicant.verdict.is_none() && !applicant.is_held)
    }

    /// Says whether those who wait do so for lack of room. While they do, one whose time runs out is
    /// told that the server is [full](Cause::Full).
    pub fn set_full(&mut self, is_full: bool) {
        self.is_full = is_full;
    }

    /// Checks a client's hello, and queues its login. With a `key`, it needs a token that the key
    /// signed. Without, a token proves nothing, and only its route counts.
    pub(crate) fn apply(
        &mut self,
        (name, text): (&str, &str),
        (key, own): (Option<&TokenKey>, Option<&Zone>),
        has_socket: bool,
    ) -> Result<LoginId, Disconnect> {
        let token =
            text.parse::<Token>().ok().filter(|it| key.is_none_or(|key| key.has_signed(it)));
        let zone = token.as_ref().map_or("", Token::zone).to_owned();
        if own.is_some_and(|own| !own.accepts(&zone)) {
            return Err(Disconnect::new(Cause::TokenInvalid, "the token is for another zone"));
        }
        let (connection, unproven) = match key {
            Some(key) => {
                let token = token.ok_or_else(|| invalid(text))?;
                let spending = key.used.spend(token.stamp, SystemTime::now(), has_socket)?;
                let name = token.name().to_owned();
                (Connection { name, claims: token.claims, zone }, Some(spending))
            }
            None => (Connection { name: name.to_owned(), claims: String::new(), zone }, None),
        };
        super::check_name(&connection.name).map_err(|fix| Disconnect::new(Cause::Refused, fix))?;
        self.last_id += 1;
        let (id, verdict) = (LoginId(self.last_id), (!self.is_screened).then_some(Ok(())));
        let applicant = Applicant { connection, verdict, is_held: false, place: 0, unproven };
        self.applicants.insert(id, applicant);
        Ok(id)
    }

    /// Moves on those whose token has now been recorded, or refused.
    pub(crate) fn poll_tokens(&mut self) {
        for applicant in self.applicants.values_mut() {
            match applicant.unproven.as_ref().and_then(|it| it.outcome(SystemTime::now())) {
                None => continue,
                Some(Ok(())) => {}
                Some(Err(refusal)) => applicant.verdict = Some(Err(refusal.into())),
            }
            applicant.unproven = None;
        }
    }

    /// Gives each applicant that has no answer its place.
    pub(crate) fn count_places(&mut self) {
        let unanswered = self.applicants.values_mut().filter(|it| it.verdict.is_none());
        unanswered.zip(1..).for_each(|(applicant, place)| applicant.place = place);
    }

    /// An applicant whose token counts, and who has not been refused.
    pub(crate) fn proven(&self, id: LoginId) -> Option<&Applicant> {
        let applicant = self.applicants.get(&id).filter(|it| it.unproven.is_none());
        applicant.filter(|it| !matches!(it.verdict, Some(Err(_))))
    }

    pub(crate) fn waits_for_disk(&self) -> bool {
        self.applicants.values().flat_map(|it| &it.unproven).any(Spending::waits_for_disk)
    }

    pub(crate) fn take_verdict(&mut self, id: LoginId) -> Option<Result<Connection, Disconnect>> {
        let applicant = self.applicants.get_mut(&id).filter(|it| it.unproven.is_none())?;
        applicant.is_held = false;
        let verdict = applicant.verdict.take()?;
        let connection = self.applicants.remove(&id)?.connection;
        Some(verdict.map(|()| connection))
    }

    pub(crate) fn withdraw(&mut self, id: LoginId) {
        self.applicants.remove(&id);
    }
}

fn invalid(token: &str) -> Disconnect {
    let what = match token {
        "" => "this server needs a connect token",
        _ => "the connect token is damaged, or not for this server",
    };
    Disconnect::new(Cause::TokenInvalid, format!("{what}: get a new token"))
}
