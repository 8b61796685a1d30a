//! Signed, expiring connect tokens. docs/networking.md gives the format.

use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fmt, fs, io};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};

use crate::Error;
use crate::key_files::{read_servers, write_whole};

const FILE: &str = "token.key";
const VERSION: u8 = 1;
const KEY_BYTES: usize = 32;
const TAG_BYTES: usize = 32;
const MAX_CLAIMS_BYTES: usize = 4096;
const MAX_TEXT_BYTES: usize = 8192;
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);

pub(super) fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map(|()| bytes).map_err(|_| Error::Invalid("the system gives no random numbers".into()))
}

/// The secret that a server shares with whatever issues its tokens. There is no default one.
///
/// ```
/// # use hecaton_net::*;
/// let key = TokenKey::generate()?;
/// let mut config = ServerConfig::in_memory();
/// config.tokens = Some(key.clone());
///
/// // A login service sends this text to the player, whose client parses it and connects.
/// let text = key.issue(&Ticket::new("Ada").with_claims("admin"))?.to_string();
/// assert_eq!(text.parse::<Token>()?.name(), "Ada");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct TokenKey([u8; KEY_BYTES]);

impl fmt::Debug for TokenKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("TokenKey(..)")
    }
}

/// From the text of a `token.key`.
impl std::str::FromStr for TokenKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bytes = decode(text).and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or_else(|| {
            Error::Invalid(format!("that is no token key: copy the server's {FILE}"))
        })
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    let text = text.trim_start_matches('\u{feff}').trim();
    BASE64.decode((text.len() <= MAX_TEXT_BYTES).then_some(text)?).ok()
}

impl TokenKey {
    /// A new, random one.
    pub fn generate() -> Result<Self, Error> {
        random().map(Self)
    }

    /// Reads the `token.key` in `folder`.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let path = folder.as_ref().join(FILE);
        read_servers(&path)?.parse().map_err(io::Error::other).map_err(Error::file(&path))
    }

    /// The same, but it makes the file on first use, readable by this user only.
    pub fn load_or_create(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let path = folder.join(FILE);
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        if !path.try_exists().map_err(Error::file(&path))? {
            let line = format!("{}\n", BASE64.encode(Self::generate()?.0));
            write_whole(&path, line.as_bytes(), true).map_err(Error::file(&path))?;
        }
        Self::load(folder)
    }

    /// A key of its own for one of many servers, so that a token for that one opens no other.
    #[must_use]
    pub fn for_server(&self, name: &str) -> Self {
        // No token begins with a zero.
        let tag = hmac::sign(&self.hmac(), &[&[0], name.as_bytes()].concat());
        Self(std::array::from_fn(|at| tag.as_ref()[at]))
    }

    /// A token that lets one client in once.
    pub fn issue(&self, ticket: &Ticket) -> Result<Token, Error> {
        let Ticket { name, claims, expires } = ticket;
        super::check_name(name).map_err(Error::Invalid)?;
        if claims.len() > MAX_CLAIMS_BYTES {
            return Err(Error::Invalid(format!(
                "a token's claims must be within {MAX_CLAIMS_BYTES} bytes"
            )));
        }
        let (expires, nonce) = (unix_seconds(*expires), random::<16>()?);
        let head = [&[VERSION][..], &expires.to_le_bytes(), &nonce, &[name.len() as u8]].concat();
        let mut bytes = [&head, name.as_bytes(), claims.as_bytes()].concat();
        bytes.extend_from_slice(hmac::sign(&self.hmac(), &bytes).as_ref());
        Ok(Token { bytes, name: name.clone(), claims: claims.clone(), expires, nonce })
    }

    pub(super) fn has_signed(&self, token: &Token) -> bool {
        let (body, tag) = token.bytes.split_at(token.bytes.len() - TAG_BYTES);
        hmac::verify(&self.hmac(), body, tag).is_ok()
    }

    fn hmac(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, &self.0)
    }
}

/// What a [`Token`] is to say.
#[derive(Clone, Debug)]
pub struct Ticket {
    name: String,
    claims: String,
    expires: SystemTime,
}

impl Ticket {
    /// Lets `name` in within the next five minutes.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            claims: String::new(),
            expires: SystemTime::now() + DEFAULT_LIFETIME,
        }
    }

    /// Good until then.
    #[must_use]
    pub fn expiring_at(self, expires: SystemTime) -> Self {
        Self { expires, ..self }
    }

    /// With up to 4096 bytes for the server's game. The player can read them, but not change them.
    #[must_use]
    pub fn with_claims(self, claims: &str) -> Self {
        Self { claims: claims.to_owned(), ..self }
    }
}

/// Proof of a player's name, for one connection. It prints and parses as one word. Keep it from logs.
#[derive(Clone)]
pub struct Token {
    bytes: Vec<u8>,
    name: String,
    pub(super) claims: String,
    pub(super) expires: u64,
    pub(super) nonce: [u8; 16],
}

impl Token {
    /// The name that it is for.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn parse(text: &str) -> Option<Self> {
        let bytes = decode(text)?;
        let (body, _) = bytes.split_last_chunk::<TAG_BYTES>()?;
        let (&expires, rest) = body.strip_prefix(&[VERSION])?.split_first_chunk()?;
        let (&nonce, rest) = rest.split_first_chunk()?;
        let (&len, rest) = rest.split_first()?;
        let (name, claims) = str::from_utf8(rest).ok()?.split_at_checked(len.into())?;
        let (name, claims) = (name.to_owned(), claims.to_owned());
        Some(Self { bytes, name, claims, expires: u64::from_le_bytes(expires), nonce })
    }
}

impl std::str::FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text)
            .ok_or_else(|| Error::Invalid("that is no connect token: copy all of it".into()))
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&BASE64.encode(&self.bytes))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Token(for {:?})", self.name)
    }
}
