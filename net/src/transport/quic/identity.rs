//! A server's certificate, and the fingerprint by which clients know it.

use std::path::Path;
use std::{fmt, io};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;
use crate::key_files::{
    KeySet, read_bytes, read_generated, read_text, warn_if_exposed, write_whole,
};

const CERTIFICATE: &str = "certificate.der";
const KEY: &str = "key.der";
const FINGERPRINT: &str = "fingerprint.txt";
const KEY_SET: KeySet<2> = KeySet {
    files: [KEY, CERTIFICATE],
    trace: FINGERPRINT,
    cost: "every client needs a new fingerprint",
};

/// The SHA-256 of a server's certificate. It is no secret, and it prints and parses as 64 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub(super) fn of(certificate: &[u8]) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, certificate);
        Self(std::array::from_fn(|at| digest.as_ref()[at]))
    }

    /// Reads the `fingerprint.txt` that [`Identity::load_or_create`] keeps in `folder`.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let path = folder.as_ref().join(FINGERPRINT);
        read_generated(&path)?.parse().map_err(io::Error::other).map_err(Error::file(&path))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl std::str::FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = hecaton::text::decode_lossy(text.as_bytes());
        let digits = text.trim().chars().map(|c| c.to_digit(16));
        match digits.collect::<Option<Vec<_>>>() {
            Some(digits) if digits.len() == 64 => {
                Ok(Self(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8)))
            }
            _ => Err(Error::Invalid(format!(
                "a fingerprint is 64 hex digits: copy the server's {FINGERPRINT}"
            ))),
        }
    }
}

/// A server's certificate and its secret key.
#[derive(Clone)]
pub struct Identity {
    /// Its own certificate, and then those that vouch for it.
    chain: Vec<Vec<u8>>,
    key: Vec<u8>,
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Identity({})", self.fingerprint())
    }
}

impl Identity {
    /// A new one, with a random P-256 key.
    pub fn generate() -> Result<Self, Error> {
        let make = || -> Result<_, rcgen::Error> {
            let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let subject = rcgen::CertificateParams::new([super::settings::SERVER_NAME.to_owned()])?;
            Ok(Self {
                chain: vec![subject.self_signed(&key)?.der().to_vec()],
                key: key.serialize_der(),
            })
        };
        make().map_err(|cause| Error::Invalid(format!("cannot make a certificate: {cause}")))
    }

    /// The one in `folder`, which is made on first use: `certificate.der`, `key.der` (PKCS #8,
    /// readable by this user only) and `fingerprint.txt`, the one file that clients need. It fails,
    /// and changes nothing, if the key or the certificate is damaged or has gone missing.
    pub fn load_or_create(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        KEY_SET.ensure(folder, || Self::generate().map(|new| [new.key, new.chain.concat()]))?;
        let read = |file: &str| read_bytes(&folder.join(file));
        let identity = Self { chain: vec![read(CERTIFICATE)?], key: read(KEY)? };
        identity.server_config().map_err(|cause| {
            let what = format!("it or {KEY} is damaged, or they are no pair ({cause})");
            KEY_SET.damaged(folder, CERTIFICATE, what)
        })?;
        warn_if_exposed(&folder.join(KEY));
        let (written, own) = (Fingerprint::load(folder).ok(), identity.fingerprint());
        if written != Some(own) {
            write_whole(folder, FINGERPRINT, format!("{own}\n").as_bytes())
                .map_err(Error::file(&folder.join(FINGERPRINT)))?;
            if let Some(old) = written {
                tracing::warn!(%old, new = %own, "the certificate has changed: tell the clients");
            }
        }
        Ok(identity)
    }

    /// One that an authority issued, from the PEM files of its chain and its key. Clients can then
    /// use [`Trust::public`](crate::Trust::public).
    pub fn from_pem(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, Error> {
        let (chain, key) = (chain.as_ref(), key.as_ref());
        let failed = |what: String| Error::file(key)(io::Error::other(what));
        let secret = PrivateKeyDer::from_pem_slice(read_text(key)?.as_bytes())
            .map_err(|cause| failed(format!("it holds no private key in PEM form: {cause}")))?;
        let identity = Self { chain: read_certificates(chain)?, key: secret.secret_der().to_vec() };
        identity
            .server_config()
            .map_err(|cause| failed(format!("it does not go with {}: {cause}", chain.display())))?;
        warn_if_exposed(key);
        Ok(identity)
    }

    pub(super) fn secret(&self) -> &[u8] {
        &self.key
    }

    /// What clients must be given to trust it.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.chain[0])
    }

    pub(crate) fn server_config(&self) -> Result<quinn_proto::ServerConfig, hecaton::BoxError> {
        super::settings::server(&self.chain, &self.key)
    }
}

/// The certificates of a PEM file, of which there is at least one.
pub(super) fn read_certificates(path: &Path) -> Result<Vec<Vec<u8>>, Error> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(read_text(path)?.as_bytes())
        .map(|certificate| certificate.map(|der| der.to_vec()))
        .collect();
    let none = || Error::file(path)(io::Error::other("it holds no certificates in PEM form"));
    all.ok().filter(|all| !all.is_empty()).ok_or_else(none)
}
