//! The thread that follows a certificate's files, and warns before it expires.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::certificate::{Certificate, Contents, Files};
use crate::Error;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const WARNING_DAYS: u32 = 14;

/// Dropping it ends the thread.
pub type Running = Sender<Infallible>;

/// It compares the files' bytes, and not their times, which a copy or a swap of links may keep.
pub struct Renewal {
    files: Files,
    pub present: Arc<Mutex<Certificate>>,
    /// The files as of the present certificate, and as of the last look.
    loaded: Contents,
    seen: Option<Contents>,
    /// Why the files were last refused, which is logged once.
    refusal: Option<String>,
    warned: Option<SystemTime>,
}

impl Renewal {
    /// Loads the first certificate.
    pub fn new(files: Files, now: SystemTime) -> Result<Self, Error> {
        let loaded = files.read()?;
        let present = Arc::new(files.accept(&loaded, now)?.into());
        Ok(Self { files, present, seen: Some(loaded.clone()), loaded, refusal: None, warned: None })
    }

    pub fn start(mut self) -> Result<Running, Error> {
        let ((running, stop), span) = (mpsc::channel(), tracing::Span::current());
        let failed = Error::file(&self.files.paths()[0]);
        let follow = move || {
            let _span = span.entered();
            while stop.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
                self.look(SystemTime::now());
            }
        };
        std::thread::Builder::new().name("certificate".into()).spawn(follow).map_err(failed)?;
        Ok(running)
    }

    fn look(&mut self, now: SystemTime) {
        let read = self.files.read();
        // Two looks must agree, as a chain that is half written can be a shorter one that parses.
        let before = std::mem::replace(&mut self.seen, read.as_ref().ok().cloned());
        if before == self.seen {
            let refusal = read.and_then(|it| self.renew(it, now)).err().map(|it| it.to_string());
            if let Some(error) = refusal.as_ref().filter(|_| refusal != self.refusal) {
                tracing::error!(error, "the certificate is not reloaded, and the old one stays");
            }
            self.refusal = refusal;
        }
        self.warn_of_expiry(now);
    }

    /// What is refused is tried again at each look, as it may only be early.
    fn renew(&mut self, contents: Contents, now: SystemTime) -> Result<(), Error> {
        if contents != self.loaded {
            let new = self.files.accept(&contents, now)?;
            let (fingerprint, expires) = (new.fingerprint.to_string(), new.expiry());
            *self.present.lock() = new;
            (self.loaded, self.warned) = (contents, None);
            tracing::info!(fingerprint, expires, "reloaded the certificate");
        }
        Ok(())
    }

    fn warn_of_expiry(&mut self, now: SystemTime) {
        let present = self.present.lock().clone();
        let left = present.time_left(now);
        if left > Some(DAY * WARNING_DAYS) || self.warned.is_some_and(|last| now < last + DAY) {
            return;
        }
        self.warned = Some(now);
        let (file, expires) = (self.files.paths()[0].display().to_string(), present.expiry());
        match left {
            Some(_) => tracing::warn!(file, expires, "the certificate expires soon: renew it"),
            None => tracing::error!(file, expires, "the certificate has expired: renew it"),
        }
    }
}

#[cfg(all(test, feature = "launch"))]
mod tests {
    use std::io::{Read, Seek};
    use std::path::Path;

    use rcgen::{CertificateParams, KeyPair, date_time_ymd};

    use super::*;

    /// Writes one that is valid for these days of January 2030.
    fn write(folder: &Path, [first, last]: [u8; 2]) {
        let (key, mut about) = (KeyPair::generate().unwrap(), CertificateParams::default());
        [about.not_before, about.not_after] = [first, last].map(|day| date_time_ymd(2030, 1, day));
        std::fs::write(folder.join("certificate.der"), about.self_signed(&key).unwrap().der())
            .unwrap();
        std::fs::write(folder.join("key.der"), key.serialize_der()).unwrap();
    }

    /// Looks every six hours in these days, and returns the log.
    fn follow(renewal: &mut Renewal, days: std::ops::Range<u8>) -> String {
        let mut log = tempfile::tempfile().unwrap();
        let subscriber = tracing_subscriber::fmt().with_writer(log.try_clone().unwrap()).finish();
        tracing::subscriber::with_default(subscriber, || {
            for day in days.map(day) {
                (0..4).for_each(|quarter| renewal.look(day + DAY / 4 * quarter));
            }
        });
        let mut text = String::new();
        log.rewind().and_then(|()| log.read_to_string(&mut text)).unwrap();
        text
    }

    fn day(day: u8) -> SystemTime {
        SystemTime::from(date_time_ymd(2030, 1, day)) + Duration::from_secs(1)
    }

    #[test]
    fn it_warns_daily_and_takes_an_early_replacement_when_that_is_due() {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), [1, 20]);
        let mut renewal = Renewal::new(Files::Folder(folder.path().into()), day(1)).unwrap();
        assert_eq!(follow(&mut renewal, 1..6), "");
        assert_eq!(follow(&mut renewal, 6..20).matches("expires soon").count(), 14);

        write(folder.path(), [23, 31]);
        let log = follow(&mut renewal, 20..23);
        let counts = ["has expired", "is not valid yet"].map(|text| log.matches(text).count());
        assert_eq!(counts, [3, 1], "{log}");
        assert!(follow(&mut renewal, 23..24).contains("reloaded the certificate"));
        assert_eq!(renewal.present.lock().expiry(), "2030-01-31T00:00:00Z");
    }
}
