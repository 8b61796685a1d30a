//! A certificate chain with its key and its dates, and the files that it is read from.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hecaton::BoxError;
use ring::hmac;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_cert::der::Decode;
use x509_cert::time::Validity;

use super::{Fingerprint, settings};
use crate::Error;
use crate::key_files::{KeySet, read_bytes, warn_if_exposed, write_whole};

const CERTIFICATE: &str = "certificate.der";
const KEY: &str = "key.der";
pub const FINGERPRINT: &str = "fingerprint.txt";
pub const KEY_SET: KeySet<2> = KeySet {
    files: [KEY, CERTIFICATE],
    trace: FINGERPRINT,
    cost: "every client needs a new fingerprint",
};

/// A chain and a key that go together.
#[derive(Clone, Debug)]
pub struct Certificate {
    pub certified: Arc<CertifiedKey>,
    pub fingerprint: Fingerprint,
    pub secret: hmac::Key,
    /// That of the chain's first, which is the server's own.
    validity: Validity,
}

impl Certificate {
    /// Both are in DER, and the chain is not empty.
    pub fn new(chain: Vec<Vec<u8>>, key: Vec<u8>) -> Result<Self, BoxError> {
        let fingerprint = Fingerprint::of(&chain[0]);
        let validity = x509_cert::Certificate::from_der(&chain[0])
            .map_err(|cause| format!("the certificate cannot be read: {cause}"))?
            .tbs_certificate
            .validity;
        let secret = hmac::Key::new(hmac::HMAC_SHA256, &key);
        let chain = chain.into_iter().map(Into::into).collect();
        let certified = CertifiedKey::from_der(chain, key.try_into()?, &settings::provider())?;
        Ok(Self { certified: certified.into(), fingerprint, secret, validity })
    }

    /// When it expires, as a date in UTC.
    pub fn expiry(&self) -> String {
        self.validity.not_after.to_string()
    }

    /// `None` once it has expired.
    pub fn time_left(&self, now: SystemTime) -> Option<Duration> {
        self.validity.not_after.to_unix_duration().checked_sub(since_1970(now))
    }

    fn check_dates(&self, now: SystemTime) -> Result<(), String> {
        let Validity { not_before, not_after } = self.validity;
        let (fault, fix) = match self.time_left(now) {
            None => ("has expired", "renew it"),
            Some(_) if since_1970(now) < not_before.to_unix_duration() => {
                ("is not valid yet", "use one that is")
            }
            Some(_) => return Ok(()),
        };
        Err(format!(
            "the certificate {fault}, as it is for {not_before} to {not_after}: {fix}, or correct \
             this machine's clock"
        ))
    }
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// Where a certificate is kept.
pub enum Files {
    /// A data folder, with one that the server made.
    Folder(PathBuf),
    /// One that an authority issued.
    Pem { chain: PathBuf, key: PathBuf },
}

/// The bytes of the chain's file, and of the key's.
pub type Contents = [Vec<u8>; 2];

impl Files {
    /// The chain's file, and the key's.
    pub fn paths(&self) -> [PathBuf; 2] {
        match self {
            Self::Folder(folder) => [folder.join(CERTIFICATE), folder.join(KEY)],
            Self::Pem { chain, key } => [chain.clone(), key.clone()],
        }
    }

    pub fn read(&self) -> Result<Contents, Error> {
        let [chain, key] = self.paths();
        Ok([read_bytes(&chain)?, read_bytes(&key)?])
    }

    /// Checks what was read. If that is good, a folder's `fingerprint.txt` is made to match it.
    pub fn accept(&self, [chain, key]: &Contents, now: SystemTime) -> Result<Certificate, Error> {
        let [chain_path, key_path] = self.paths();
        let blame = |path: &Path, what: String| Error::file(path)(io::Error::other(what));
        let certificate = match self {
            Self::Folder(folder) => {
                Certificate::new(vec![chain.clone()], key.clone()).map_err(|cause| {
                    let what = format!("it or {KEY} is damaged, or they are no pair ({cause})");
                    KEY_SET.damaged(folder, CERTIFICATE, what)
                })?
            }
            Self::Pem { .. } => {
                let key =
                    PrivateKeyDer::from_pem_slice(hecaton::text::decode_lossy(key).as_bytes())
                        .map_err(|cause| {
                            blame(
                                &key_path,
                                format!("it holds no private key in PEM form: {cause}"),
                            )
                        })?;
                Certificate::new(parse_pem(chain, &chain_path)?, key.secret_der().into()).map_err(
                    |cause| {
                        let what = format!("it does not go with {}: {cause}", chain_path.display());
                        blame(&key_path, what)
                    },
                )?
            }
        };
        certificate.check_dates(now).map_err(|what| blame(&chain_path, what))?;
        if let Self::Folder(folder) = self {
            write_fingerprint(folder, certificate.fingerprint)?;
        }
        warn_if_exposed(&key_path);
        Ok(certificate)
    }
}

fn write_fingerprint(folder: &Path, own: Fingerprint) -> Result<(), Error> {
    let written = Fingerprint::load(folder).ok();
    if written != Some(own) {
        write_whole(folder, FINGERPRINT, format!("{own}\n").as_bytes())
            .map_err(Error::file(&folder.join(FINGERPRINT)))?;
        if let Some(old) = written {
            tracing::warn!(%old, new = %own, "the certificate has changed: tell the clients");
        }
    }
    Ok(())
}

/// The certificates of a PEM file, of which there is at least one.
pub fn read_certificates(path: &Path) -> Result<Vec<Vec<u8>>, Error> {
    parse_pem(&read_bytes(path)?, path)
}

fn parse_pem(bytes: &[u8], path: &Path) -> Result<Vec<Vec<u8>>, Error> {
    let text = hecaton::text::decode_lossy(bytes);
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes())
        .map(|certificate| certificate.map(|der| der.to_vec()))
        .collect();
    let none = || Error::file(path)(io::Error::other("it holds no certificates in PEM form"));
    all.ok().filter(|all| !all.is_empty()).ok_or_else(none)
}
