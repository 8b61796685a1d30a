//! Makes each token work once.
//!
//! A key remembers the tokens that were used since some moment: in its folder, or else in memory.
//! A token that was issued before that moment may have been used unseen, and is refused. For that to
//! hold, no token is honoured before the time at which it says that it was issued.

use std::collections::BTreeSet;
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::path::Path;
use std::time::SystemTime;

use parking_lot::Mutex;

use super::record::{self, Receipt, Record};
use super::token::{DEFAULT_LIFETIME, Stamp, unix_micros, unix_seconds};
use crate::key_files::make_private_folder;
use crate::{Cause, Disconnect, Error};

/// The most tokens that have been used and have yet to expire.
pub const MAX_USED: usize = 1 << 20;
/// How far an issuer's clock may be ahead of the server's.
const MAX_SKEW_US: u64 = 10_000_000;

/// Why a token with a good signature is refused.
#[derive(Clone, Copy)]
pub enum Refusal {
    Expired { seconds_ago: u64 },
    Used,
    OlderThanRecord,
    FromTheFuture,
    Undated,
    TooMany,
    Unrecorded,
}

impl From<Refusal> for Disconnect {
    fn from(refusal: Refusal) -> Self {
        let (cause, detail) = match refusal {
            Refusal::Expired { seconds_ago } => {
                let detail =
                    format!("the connect token expired {seconds_ago} s ago: get a new token");
                return Self::new(Cause::TokenExpired, detail);
            }
            Refusal::Used => {
                (Cause::TokenReplayed, "the connect token has been used already: get a new token")
            }
            Refusal::OlderThanRecord => (
                Cause::TokenReplayed,
                "the connect token is older than the server's record, so it may have been used \
                 already: get a new token",
            ),
            Refusal::FromTheFuture => (
                Cause::TokenInvalid,
                "the connect token was issued in the server's future: set the clocks of the server \
                 and the issuer",
            ),
            Refusal::Undated => (
                Cause::TokenInvalid,
                "this server has no folder for used tokens, so it takes a token of version 1 only in \
                 its last five minutes: get a token of version 2",
            ),
            Refusal::TooMany => {
                (Cause::Full, "the server has had too many logins: try again later")
            }
            Refusal::Unrecorded => {
                (Cause::Refused, "the server cannot record logins now: try again later")
            }
        };
        Self::new(cause, detail)
    }
}

/// What is left to wait for before a token counts.
#[derive(Default)]
pub struct Spending {
    issued_us: Option<u64>,
    receipt: Option<Receipt>,
}

impl Spending {
    pub fn waits_for_disk(&self) -> bool {
        self.receipt.as_ref().is_some_and(|receipt| receipt.get().is_none())
    }

    pub fn outcome(&self, now: SystemTime) -> Option<Result<(), Refusal>> {
        let recorded = self.receipt.as_ref().map_or(Some(Ok(())), |it| it.get().copied())?;
        (recorded.is_err() || self.issued_us <= Some(unix_micros(now))).then_some(recorded)
    }

    /// Whether there is nothing.
    pub fn is_done(&self, now: SystemTime) -> bool {
        self.receipt.is_none() && self.outcome(now).is_some()
    }
}

/// What a key and its copies remember.
pub struct UsedTokens {
    /// When it began to, in Unix microseconds.
    since_us: u64,
    store: Mutex<Store>,
}

enum Store {
    /// Each token's expiry and nonce.
    Memory(BTreeSet<(u64, [u8; 16])>),
    /// A key that only issues tokens never opens its record.
    Unopened(Box<Path>),
    Disk(Record),
}

impl UsedTokens {
    pub fn in_memory(since_us: u64) -> Self {
        Self { since_us, store: Store::Memory(BTreeSet::new()).into() }
    }

    pub fn in_folder(folder: &Path) -> Self {
        let store = Store::Unopened(folder.into()).into();
        Self { since_us: unix_micros(SystemTime::now()), store }
    }

    /// Gets ready for a server. It waits for the disk.
    pub fn open(&self) -> Result<(), Error> {
        let store = &mut *self.store.lock();
        let Store::Unopened(folder) = store else { return Ok(()) };
        let record = folder.join(record::FOLDER);
        let opened =
            make_private_folder(folder).and_then(|()| Record::open(&record, self.since_us));
        *store = match opened {
            Ok(record) => Store::Disk(record),
            Err(cause) if matches!(cause.kind(), ReadOnlyFilesystem | PermissionDenied) => {
                tracing::info!(
                    folder = record.display().to_string(),
                    "used tokens cannot be written down, so those from before this start are refused"
                );
                Store::Memory(BTreeSet::new())
            }
            Err(cause) => return Err(Error::file(&record)(cause)),
        };
        Ok(())
    }

    /// Uses a token up. `has_socket` is whether anyone outside the process can reach the server.
    pub fn spend(
        &self,
        mut stamp: Stamp,
        now: SystemTime,
        has_socket: bool,
    ) -> Result<Spending, Refusal> {
        stamp.check_expiry(now)?;
        let latest_us = Some(unix_micros(now) + MAX_SKEW_US);
        if stamp.issued_us > latest_us {
            return Err(Refusal::FromTheFuture);
        }
        let mut store = self.store.lock();
        let used = match &mut *store {
            Store::Disk(record) => {
                let receipt = Some(record.spend(stamp)?);
                return Ok(Spending { issued_us: stamp.issued_us, receipt });
            }
            Store::Unopened(_) => return Err(Refusal::Unrecorded),
            Store::Memory(used) => used,
        };
        // Version 1 has no time of issue. Any will do that is the same at every start.
        if stamp.issued_us.is_none() && has_socket {
            let issued = stamp.expires.saturating_sub(DEFAULT_LIFETIME.as_secs());
            stamp.issued_us = Some(issued.saturating_mul(1_000_000));
            if stamp.issued_us > latest_us {
                return Err(Refusal::Undated);
            }
        }
        stamp.check_issued_since(self.since_us)?;
        while used.first().is_some_and(|&(expires, _)| expires < unix_seconds(now)) {
            used.pop_first();
        }
        if used.len() == MAX_USED {
            Err(Refusal::TooMany)
        } else if !used.insert((stamp.expires, stamp.nonce)) {
            Err(Refusal::Used)
        } else {
            Ok(Spending { issued_us: stamp.issued_us, receipt: None })
        }
    }
}

impl Stamp {
    pub(super) fn check_expiry(&self, now: SystemTime) -> Result<(), Refusal> {
        match unix_seconds(now).saturating_sub(self.expires) {
            0 => Ok(()),
            seconds_ago => Err(Refusal::Expired { seconds_ago }),
        }
    }

    pub(super) fn check_issued_since(&self, since_us: u64) -> Result<(), Refusal> {
        match self.issued_us {
            Some(issued_us) if issued_us < since_us => Err(Refusal::OlderThanRecord),
            _ => Ok(()),
        }
    }
}
