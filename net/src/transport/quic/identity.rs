//! A server's certificate, and the fingerprint by which clients know it.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, io};

use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::certificate::{Certificate, FINGERPRINT, Files, KEY_SET};
use super::renewal::{Renewal, Running};
use crate::Error;
use crate::key_files::read_generated;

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
///
/// One that came from files follows them, on a thread of its own, and so do its clones. New connections
/// get a renewed certificate within about a second. If that is broken, has expired or does not go with
/// the key, the old one stays and the log says why.
#[derive(Clone)]
pub struct Identity {
    present: Arc<Mutex<Certificate>>,
    is_from_authority: bool,
    _renewal: Option<Running>,
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Identity({})", self.fingerprint())
    }
}

impl Identity {
    /// A new one, with a random P-256 key.
    pub fn generate() -> Result<Self, Error> {
        let [key, certificate] = generate()?;
        let present = Arc::new(Certificate::new(vec![certificate], key).map_err(unmade)?.into());
        Ok(Self { present, is_from_authority: false, _renewal: None })
    }

    /// The one in `folder`, which is made on first use: `certificate.der`, `key.der` (PKCS #8,
    /// readable by this user only) and `fingerprint.txt`, the one file that clients need. It fails,
    /// and changes nothing, if the key or the certificate is damaged, has gone missing or has expired.
    pub fn load_or_create(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        KEY_SET.ensure(folder, generate)?;
        Self::follow(Files::Folder(folder.into()))
    }

    /// One that an authority issued, from the PEM files of its chain and its key. Clients can then
    /// use [`Trust::public`](crate::Trust::public). It fails if that has expired, or is not valid yet.
    pub fn from_pem(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, Error> {
        Self::follow(Files::Pem { chain: chain.as_ref().into(), key: key.as_ref().into() })
    }

    fn follow(files: Files) -> Result<Self, Error> {
        let is_from_authority = matches!(files, Files::Pem { .. });
        let renewal = Renewal::new(files, SystemTime::now())?;
        let present = renewal.present.clone();
        Ok(Self { present, is_from_authority, _renewal: Some(renewal.start()?) })
    }

    /// A key that follows from the present certificate's, and so outlives the process.
    pub(super) fn secret(&self) -> ring::hmac::Key {
        self.present.lock().secret.clone()
    }

    /// What clients must be given to trust its present certificate.
    pub fn fingerprint(&self) -> Fingerprint {
        self.present.lock().fingerprint
    }

    /// Whether it came [from PEM files](Self::from_pem), so that clients may know it by its name.
    pub fn is_from_authority(&self) -> bool {
        self.is_from_authority
    }

    /// Gives a TLS server the present certificate at each handshake. It never reads the disk.
    #[doc(hidden)]
    pub fn resolver(&self) -> Arc<dyn ResolvesServerCert> {
        Arc::new(Resolver(self.clone()))
    }

    pub(crate) fn server_config(&self) -> Result<quinn_proto::ServerConfig, hecaton::BoxError> {
        super::settings::server(self.resolver())
    }
}

#[derive(Debug)]
struct Resolver(Identity);

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.0.present.lock().certified.clone())
    }
}

/// A new key, and a certificate that it has signed, both in DER.
fn generate() -> Result<[Vec<u8>; 2], Error> {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(unmade)?;
    let subject = rcgen::CertificateParams::new([super::settings::SERVER_NAME.to_owned()]);
    let certificate = subject.and_then(|subject| subject.self_signed(&key)).map_err(unmade)?;
    Ok([key.serialize_der(), certificate.der().to_vec()])
}

fn unmade(cause: impl fmt::Display) -> Error {
    Error::Invalid(format!("cannot make a certificate: {cause}"))
}
