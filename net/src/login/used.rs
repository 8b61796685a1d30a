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
use super::stamp::{DEFAULT_LIFETIME, MAX_USED, Refusal, Stamp, unix_micros, unix_seconds};
use crate::Error;
use crate::key_files::make_private_folder;

/// How far an issuer's clock may be ahead of the server's.
const MAX_SKEW_US: u64 = 10_000_000;

/// What is left to wait for before a token counts.
#[derive(Debug)]
pub struct Spending {
    issued_us: Option<u64>,
    receipt: Receipt,
}

impl Spending {
    pub fn waits_for_disk(&self) -> bool {
        self.receipt.get().is_none()
    }

    pub fn outcome(&self, now: SystemTime) -> Option<Result<(), Refusal>> {
        let recorded = *self.receipt.get()?;
        (recorded.is_err() || self.issued_us <= Some(unix_micros(now))).then_some(recorded)
    }
}

/// What a key and its copies remember.
pub struct UsedTokens {
    /// When it began to remember, in Unix microseconds.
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
                return Ok(Spending { issued_us: stamp.issued_us, receipt: record.spend(stamp)? });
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
            Ok(Spending { issued_us: stamp.issued_us, receipt: Receipt::new(Ok(()).into()) })
        }
    }
}
