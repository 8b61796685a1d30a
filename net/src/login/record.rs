//! The record of used tokens on a disk, and the thread that writes it.
//!
//! Each used token is an empty file, named by its expiry and its nonce. Only one caller can create a
//! file, so any number of servers and processes share a record with no lock, and a crash cannot leave
//! half an entry. The file `since` says from when the record is complete. It also holds the time at
//! which its folder was made, so that a copy, which lacks whatever was used later, starts again.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use super::stamp::{MAX_USED, Refusal, Stamp, unix_micros, unix_seconds};
use crate::key_files::{sync_folder, write_whole};

pub const FOLDER: &str = "used-tokens";
const SINCE: &str = "since";
const VERSION: u64 = 1;
/// The most tokens that wait for the disk.
const MAX_WAITING: usize = 8192;
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// It is set once a token is on the disk, or has been refused.
pub type Receipt = Arc<OnceLock<Result<(), Refusal>>>;

/// Makes the record if there is none, complete from `now_us`. Returns from when it is complete.
pub fn begin(record: &Path, now_us: u64) -> io::Result<u64> {
    make_folder(record)?;
    let made_us = record.metadata()?.created().map_or(0, unix_micros);
    let stored = fs::read(record.join(SINCE)).unwrap_or_default();
    if let (&[version, since_us, folder_us], []) = stored.as_chunks()
        && [version, folder_us].map(u64::from_le_bytes) == [VERSION, made_us]
    {
        return Ok(u64::from_le_bytes(since_us));
    }
    let fields = [VERSION, now_us, made_us].map(u64::to_le_bytes);
    write_whole(record, SINCE, fields.as_flattened()).map(|()| now_us)
}

fn make_folder(record: &Path) -> io::Result<()> {
    match fs::create_dir(record) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made,
    }
}

/// The way to a record's thread, which ends when this is dropped.
pub struct Record(SyncSender<(Stamp, Receipt)>);

impl Record {
    /// It fails if the record cannot be written. A new one is complete from `now_us`.
    pub fn open(record: &Path, now_us: u64) -> io::Result<Self> {
        make_folder(record)?;
        // In a container, this also takes the folder out of the image, and so shows it to be a copy.
        tempfile::NamedTempFile::new_in(record)?;
        begin(record, now_us)?;
        let (sender, requests) = mpsc::sync_channel(MAX_WAITING);
        let writer = Writer { record: record.into(), count: 0, swept: None };
        std::thread::Builder::new().name("used tokens".into()).spawn(|| writer.run(requests))?;
        Ok(Self(sender))
    }

    /// It never waits.
    pub fn spend(&self, stamp: Stamp) -> Result<Receipt, Refusal> {
        let receipt = Receipt::default();
        self.0.try_send((stamp, receipt.clone())).map_err(|_| Refusal::Unrecorded)?;
        Ok(receipt)
    }
}

struct Writer {
    record: PathBuf,
    /// The tokens that the last sweep left, and those added here since.
    count: usize,
    swept: Option<Instant>,
}

impl Writer {
    fn run(mut self, requests: Receiver<(Stamp, Receipt)>) {
        let mut was_failing = false;
        while let Ok(first) = requests.recv() {
            let batch = std::iter::once(first).chain(requests.try_iter().take(MAX_WAITING));
            let (stamps, receipts): (Vec<_>, Vec<_>) = batch.unzip();
            let written = self.write(&stamps);
            if let (Err(error), false) = (&written, was_failing) {
                let (folder, error) = (self.record.display().to_string(), error.to_string());
                tracing::error!(folder, error, "logins are refused until tokens can be recorded");
            }
            was_failing = written.is_err();
            for (at, receipt) in receipts.iter().enumerate() {
                let outcome = written.as_ref().map_or(Err(Refusal::Unrecorded), |all| all[at]);
                receipt.get_or_init(|| outcome);
            }
        }
    }

    fn write(&mut self, stamps: &[Stamp]) -> io::Result<Vec<Result<(), Refusal>>> {
        make_folder(&self.record)?;
        if self.swept.is_none_or(|swept| swept.elapsed() > SWEEP_INTERVAL) {
            self.sweep()?;
        }
        let added = stamps.iter().map(|stamp| self.add(stamp)).collect::<io::Result<Vec<_>>>()?;
        // These come after, as a file may have been free only because it had been swept or removed.
        let now = SystemTime::now();
        let since_us = begin(&self.record, unix_micros(now))?;
        sync_folder(&self.record)?;
        let judge = |(added, stamp): (Result<(), Refusal>, &Stamp)| {
            added.and(stamp.check_expiry(now)).and(stamp.check_issued_since(since_us))
        };
        Ok(added.into_iter().zip(stamps).map(judge).collect())
    }

    fn add(&mut self, stamp: &Stamp) -> io::Result<Result<(), Refusal>> {
        if self.count >= MAX_USED {
            return Ok(Err(Refusal::TooMany));
        }
        let name = format!("{}-{:032x}", stamp.expires, u128::from_be_bytes(stamp.nonce));
        match fs::File::create_new(self.record.join(name)) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(Err(Refusal::Used)),
            created => created.inspect(|_| self.count += 1).map(|_| Ok(())),
        }
    }

    /// Removes the tokens that have expired, and counts the rest.
    fn sweep(&mut self) -> io::Result<()> {
        let now = unix_seconds(SystemTime::now());
        self.count = 0;
        for entry in fs::read_dir(&self.record)? {
            let name = entry?.file_name();
            match name.to_str().and_then(|name| name.split_once('-')?.0.parse::<u64>().ok()) {
                // Another process may get there first.
                Some(expires) if expires < now => _ = fs::remove_file(self.record.join(&name)),
                Some(_) => self.count += 1,
                None => {}
            }
        }
        self.swept = Some(Instant::now());
        Ok(())
    }
}
