//! Signed, expiring connect tokens. docs/networking.md gives the format.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};

use super::record;
use super::stamp::{DEFAULT_LIFETIME, Stamp, unix_micros, unix_seconds};
use super::used::UsedTokens;
use crate::Error;
use crate::key_files::{KeySet, read_generated, warn_if_exposed};

const FILE: &str = "token.key";
const KEY_SET: KeySet<1> =
    KeySet { files: [FILE], trace: record::FOLDER, cost: "no earlier token works" };
const VERSION: u8 = 3;
const KEY_BYTES: usize = 32;
const TAG_BYTES: usize = 32;
const MAX_ZONE_BYTES: usize = 255;
const MAX_CLAIMS_BYTES: usize = 4096;
const MAX_TEXT_BYTES: usize = 8192;

fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map(|()| bytes).map_err(|_| Error::Invalid("the system gives no random numbers".into()))
}

/// The secret that a server shares with whatever issues its tokens. There is no default one.
///
/// A key remembers its used tokens, for all of its clones. One that was [loaded](Self::load) writes
/// them in its folder, so they stay used after a restart. One that was parsed, or whose folder cannot
/// be written, refuses the tokens that were issued before then.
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
pub struct TokenKey {
    secret: [u8; KEY_BYTES],
    /// The secret and the name that [`for_server`](Self::for_server) made it from.
    origin: Option<Arc<([u8; KEY_BYTES], String)>>,
    pub(crate) used: Arc<UsedTokens>,
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("TokenKey(..)")
    }
}

/// From the text of a `token.key`.
impl std::str::FromStr for TokenKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let used = UsedTokens::in_memory(unix_micros(SystemTime::now()));
        Self::parse(text, used).ok_or_else(|| {
            Error::Invalid(format!("that is no token key: copy the server's {FILE}"))
        })
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    let text = hecaton::text::decode_lossy(text.as_bytes());
    let text = text.trim();
    BASE64.decode((text.len() <= MAX_TEXT_BYTES).then_some(text)?).ok()
}

impl TokenKey {
    /// A new, random one.
    pub fn generate() -> Result<Self, Error> {
        // It never leaves this process, so no use of it goes unseen.
        Ok(Self { secret: random()?, origin: None, used: UsedTokens::in_memory(0).into() })
    }

    fn parse(text: &str, used: UsedTokens) -> Option<Self> {
        Some(Self { secret: decode(text)?.try_into().ok()?, origin: None, used: used.into() })
    }

    /// Reads the `token.key` in `folder`. A server records used tokens beside it, in `used-tokens`.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let path = folder.join(FILE);
        let key = Self::parse(&read_generated(&path)?, UsedTokens::in_folder(folder));
        warn_if_exposed(&path);
        key.ok_or_else(|| KEY_SET.damaged(folder, FILE, "it holds no token key"))
    }

    /// The same, but it makes the file on first use, readable by this user only. It fails if the
    /// folder has lost a key that it once had.
    pub fn load_or_create(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let line = |secret: [u8; KEY_BYTES]| [format!("{}\n", BASE64.encode(secret)).into_bytes()];
        KEY_SET.ensure(folder, || random().map(line))?;
        let key = Self::load(folder)?;
        // Tokens from now on are then good at a later first start, which reports any failure.
        let _ = record::begin(&folder.join(record::FOLDER), unix_micros(SystemTime::now()));
        Ok(key)
    }

    /// The same key, with its used tokens recorded in `folder`. It is for a key that was parsed, or
    /// that is on a read-only mount, so that a token from before a restart still works once.
    #[must_use]
    pub fn with_folder(&self, folder: impl AsRef<Path>) -> Self {
        Self { used: UsedTokens::in_folder(folder.as_ref()).into(), ..self.clone() }
    }

    /// A key of its own for one of many servers, so that a token for that one opens no other.
    ///
    /// If `name` is that of the server's [`Zone`](crate::Zone), a client that it
    /// [sends on](crate::Server::send_on) gets a token for the key with the other zone's name.
    #[must_use]
    pub fn for_server(&self, name: &str) -> Self {
        // No token begins with a zero.
        let tag = hmac::sign(&self.hmac(), &[&[0], name.as_bytes()].concat());
        let secret = std::array::from_fn(|at| tag.as_ref()[at]);
        let origin = Some(Arc::new((self.secret, name.to_owned())));
        Self { secret, origin, used: self.used.clone() }
    }

    /// The key of the zone `other`, given that this is the key of the zone `own`.
    pub(crate) fn of_sibling(&self, own: &str, other: &str) -> Self {
        match self.origin.as_deref() {
            Some((secret, name)) if name == own && !other.is_empty() => {
                Self { secret: *secret, ..self.clone() }.for_server(other)
            }
            _ => self.clone(),
        }
    }

    /// A token that lets one client in once.
    pub fn issue(&self, ticket: &Ticket) -> Result<Token, Error> {
        let Ticket { name, zone, claims, expires } = ticket;
        super::check_name(name).map_err(Error::Invalid)?;
        if claims.len() > MAX_CLAIMS_BYTES || zone.len() > MAX_ZONE_BYTES {
            return Err(Error::Invalid(format!(
                "a token's claims must be within {MAX_CLAIMS_BYTES} bytes, and its zone within \
                 {MAX_ZONE_BYTES}"
            )));
        }
        let (expires, issued_us) = (unix_seconds(*expires), unix_micros(SystemTime::now()));
        let (times, nonce) = ([expires, issued_us].map(u64::to_le_bytes), random::<16>()?);
        let mut bytes = [&[VERSION][..], times.as_flattened(), &nonce].concat();
        for text in [name, zone] {
            bytes.push(text.len() as u8);
            bytes.extend_from_slice(text.as_bytes());
        }
        bytes.extend_from_slice(claims.as_bytes());
        bytes.extend_from_slice(hmac::sign(&self.hmac(), &bytes).as_ref());
        let stamp = Stamp { expires, issued_us: Some(issued_us), nonce };
        Ok(Token { bytes, name: name.clone(), zone: zone.clone(), claims: claims.clone(), stamp })
    }

    pub(super) fn has_signed(&self, token: &Token) -> bool {
        let (body, tag) = token.bytes.split_at(token.bytes.len() - TAG_BYTES);
        hmac::verify(&self.hmac(), body, tag).is_ok()
    }

    fn hmac(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, &self.secret)
    }
}

/// What a [`Token`] is to say.
#[derive(Clone, Debug)]
pub struct Ticket {
    name: String,
    zone: String,
    claims: String,
    expires: SystemTime,
}

impl Ticket {
    /// Lets `name` in within the next five minutes.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            zone: String::new(),
            claims: String::new(),
            expires: SystemTime::now() + DEFAULT_LIFETIME,
        }
    }

    /// The same, with its five minutes counted from now.
    pub(crate) fn renewed(&self) -> Self {
        self.clone().expiring_at(SystemTime::now() + DEFAULT_LIFETIME)
    }

    /// Good until then.
    #[must_use]
    pub fn expiring_at(self, expires: SystemTime) -> Self {
        Self { expires, ..self }
    }

    /// Good only at the [`Zone`](crate::Zone) with this route, of up to 255 bytes.
    #[must_use]
    pub fn for_zone(self, route: &str) -> Self {
        Self { zone: route.to_owned(), ..self }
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
    zone: String,
    pub(super) claims: String,
    pub(super) stamp: Stamp,
}

impl Token {
    /// The name that it is for.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The route of the zone that it is for, or nothing if it names none.
    pub fn zone(&self) -> &str {
        &self.zone
    }

    fn parse(text: &str) -> Option<Self> {
        let bytes = decode(text)?;
        let (body, _) = bytes.split_last_chunk::<TAG_BYTES>()?;
        let (&version, rest) = body.split_first()?;
        let (&expires, rest) = rest.split_first_chunk()?;
        let (issued_us, rest) = match version {
            1 => (None, rest),
            2..=VERSION => {
                rest.split_first_chunk().map(|(&at, rest)| (Some(u64::from_le_bytes(at)), rest))?
            }
            _ => return None,
        };
        let (&nonce, rest) = rest.split_first_chunk()?;
        let (name, rest) = split_text(rest)?;
        let (zone, rest) = if version < 3 { (String::new(), rest) } else { split_text(rest)? };
        let claims = str::from_utf8(rest).ok()?.to_owned();
        let stamp = Stamp { expires: u64::from_le_bytes(expires), issued_us, nonce };
        Some(Self { bytes, name, zone, claims, stamp })
    }
}

/// The text after a byte with its length, and what follows.
fn split_text(bytes: &[u8]) -> Option<(String, &[u8])> {
    let (&length, rest) = bytes.split_first()?;
    let (text, rest) = rest.split_at_checked(length.into())?;
    Some((str::from_utf8(text).ok()?.to_owned(), rest))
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
