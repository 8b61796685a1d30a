//! A token's times and nonce, and the reasons for which they get it refused.

use std::time::{Duration, SystemTime};

use crate::{Cause, Disconnect};

/// The most tokens that have been used and have yet to expire.
pub const MAX_USED: usize = 1 << 20;
/// How long a token is good for, unless its ticket says otherwise.
pub const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);

pub fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

pub fn unix_micros(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

/// When a token is good, and what tells it from all others.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// In Unix seconds.
    pub expires: u64,
    /// In Unix microseconds. Version 1 lacks it.
    pub issued_us: Option<u64>,
    pub nonce: [u8; 16],
}

impl Stamp {
    pub fn check_expiry(&self, now: SystemTime) -> Result<(), Refusal> {
        match unix_seconds(now).saturating_sub(self.expires) {
            0 => Ok(()),
            seconds_ago => Err(Refusal::Expired { seconds_ago }),
        }
    }

    pub fn check_issued_since(&self, since_us: u64) -> Result<(), Refusal> {
        match self.issued_us {
            Some(issued_us) if issued_us < since_us => Err(Refusal::OlderThanRecord),
            _ => Ok(()),
        }
    }
}

/// Why a token with a good signature is refused.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the connect token expired {seconds_ago} s ago: get a new token")]
    Expired { seconds_ago: u64 },
    #[error("the connect token has been used already: get a new token")]
    Used,
    #[error(
        "the connect token is older than the server's record, so it may have been used already: \
         get a new token"
    )]
    OlderThanRecord,
    #[error(
        "the connect token was issued in the server's future: set the clocks of the server and \
         the issuer"
    )]
    FromTheFuture,
    #[error(
        "this server has no folder for used tokens, so it takes a token of version 1 only in its \
         last five minutes: get a token of a later version"
    )]
    Undated,
    #[error("the server has had too many logins: try again later")]
    TooMany,
    #[error("the server cannot record logins now: try again later")]
    Unrecorded,
}

impl From<Refusal> for Disconnect {
    fn from(refusal: Refusal) -> Self {
        let cause = match refusal {
            Refusal::Expired { .. } => Cause::TokenExpired,
            Refusal::Used | Refusal::OlderThanRecord => Cause::TokenReplayed,
            Refusal::FromTheFuture | Refusal::Undated => Cause::TokenInvalid,
            Refusal::TooMany => Cause::Full,
            Refusal::Unrecorded => Cause::Refused,
        };
        Self::new(cause, refusal.to_string())
    }
}
