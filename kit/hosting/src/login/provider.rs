//! Keeps an OpenID Connect provider's signing keys up to date.
//!
//! A thread of its own fetches them: at the start, at each refresh, and when a token names a key that
//! is not known, as after a rotation. Anybody can write such a token, so that is done at most once in
//! [`PAUSE`]. Only the logins that need the result wait for a fetch.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use hyper::StatusCode;
use jsonwebtoken::jwk::{Jwk, KeyAlgorithm, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use ureq::tls::RootCerts;

use super::url::Url;
use super::wire::Refusal;
use crate::Error;

/// Between two fetches that tokens ask for, and after a failure.
const PAUSE: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a login waits for a fetch.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long keys outlast their provider's last answer.
const MAX_AGE: Duration = Duration::from_secs(24 * 3600);
const MAX_DOCUMENT_BYTES: u64 = 256 << 10;

pub struct Provider {
    state: watch::Sender<State>,
    /// Asks for a fetch. Dropping it ends the thread, which nothing waits for.
    wake: SyncSender<()>,
}

struct State {
    keys: Vec<Key>,
    fetched_at: Instant,
    is_fetching: bool,
    is_failing: bool,
    /// When a token may next ask for a fetch.
    next_demand: Instant,
}

pub struct Key {
    id: Option<String>,
    algorithm: Option<KeyAlgorithm>,
    public: DecodingKey,
}

impl Provider {
    pub fn start(issuer: &str, roots: RootCerts, refresh: Duration) -> Result<Self, Error> {
        let (now, (wake, woken)) = (Instant::now(), mpsc::sync_channel(1));
        let state = watch::Sender::new(State {
            keys: Vec::new(),
            fetched_at: now,
            is_fetching: true,
            is_failing: false,
            next_demand: now,
        });
        let (issuer, shared) = (issuer.to_owned(), state.clone());
        let run = move || follow(&issuer, &roots, refresh, &shared, &woken);
        match std::thread::Builder::new().name("login keys".into()).spawn(run) {
            Ok(_) => Ok(Self { state, wake }),
            Err(cause) => Err(Error::System(format!("cannot start a thread: {cause}"))),
        }
    }

    /// The key for a token with this header, or `None` if the provider has just said that it has none.
    pub async fn key_for(&self, header: &Header) -> Result<Option<DecodingKey>, Refusal> {
        if let Some(key) = self.state.borrow().find(header) {
            return Ok(Some(key));
        }
        let later = |cause| Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, cause, PAUSE);
        let down = || later("the server cannot reach the provider of your account");
        let is_fetching = self.demand_fetch();
        let mut updates = self.state.subscribe();
        let settled = tokio::time::timeout(PATIENCE, updates.wait_for(|state| !state.is_fetching));
        let Ok(Ok(state)) = settled.await else { return Err(down()) };
        match state.find(header) {
            None if state.is_failing => Err(down()),
            None if !is_fetching => Err(later("the server does not know your ID token's key yet")),
            found => Ok(found),
        }
    }

    /// Starts a fetch if one may start, and returns whether one is under way.
    fn demand_fetch(&self) -> bool {
        let (now, mut is_fetching) = (Instant::now(), false);
        self.state.send_modify(|state| {
            if !state.is_fetching && now >= state.next_demand {
                (state.is_fetching, state.next_demand) = (true, now + PAUSE);
                let _ = self.wake.try_send(());
            }
            is_fetching = state.is_fetching;
        });
        is_fetching
    }
}

impl State {
    /// A token need not name its key if the provider has only one.
    fn find(&self, header: &Header) -> Option<DecodingKey> {
        let fits = |key: &&Key| {
            (header.kid.is_none() || header.kid == key.id)
                && key.public.family() == header.alg.family()
                && key.algorithm.is_none_or(|only| only == header.alg.into())
        };
        let key = self.keys.iter().find(fits).filter(|_| self.fetched_at.elapsed() < MAX_AGE)?;
        Some(key.public.clone())
    }
}

fn follow(
    issuer: &str,
    roots: &RootCerts,
    refresh: Duration,
    state: &watch::Sender<State>,
    woken: &Receiver<()>,
) {
    // Each fault is logged once.
    let mut known_fault = None;
    loop {
        let fetched = fetch(issuer, roots);
        let fault = fetched.as_ref().err().cloned();
        state.send_modify(|state| {
            (state.is_fetching, state.is_failing) = (false, fault.is_some());
            if let Ok(keys) = fetched {
                (state.keys, state.fetched_at) = (keys, Instant::now());
            }
        });
        match &fault {
            _ if fault == known_fault => {}
            Some(error) => tracing::warn!(issuer, error, "cannot fetch the login provider's keys"),
            None => tracing::info!(issuer, "the login provider answers again"),
        }
        let pause = if fault.is_some() { PAUSE.min(refresh) } else { refresh };
        known_fault = fault;
        if woken.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
        state.send_modify(|state| state.is_fetching = true);
    }
}

/// OpenID Connect Discovery, section 4.
fn fetch(issuer: &str, roots: &RootCerts) -> Result<Vec<Key>, String> {
    #[derive(Deserialize)]
    struct Configuration {
        issuer: String,
        jwks_uri: String,
    }

    let is_https = Url::parse(issuer)?.is_https;
    let get = |url: &str| -> hecaton::Result<Vec<u8>> {
        let parsed = Url::parse(url)?;
        if is_https && !parsed.is_https {
            return Err("an issuer with HTTPS must serve its keys with HTTPS".into());
        }
        let mut response = parsed.agent(roots.clone(), REQUEST_TIMEOUT).get(url).call()?;
        if response.status() != StatusCode::OK {
            return Err(format!("it answers {}", response.status()).into());
        }
        Ok(response.body_mut().with_config().limit(MAX_DOCUMENT_BYTES).read_to_vec()?)
    };

    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let found = get(&url).and_then(|json| Ok(serde_json::from_slice::<Configuration>(&json)?));
    let Configuration { issuer: own_name, jwks_uri } =
        found.map_err(|cause| format!("{url}: {cause}"))?;
    if own_name != issuer {
        return Err(format!("it calls itself {own_name:?}: `issuer` must be exactly that"));
    }
    let keys = get(&jwks_uri).and_then(|json| Ok(parse_keys(&json)?));
    keys.map_err(|cause| format!("{jwks_uri:?}: {cause}"))
}

/// The public signing keys of a JWK set. Any other member is skipped, as RFC 7517 asks.
pub fn parse_keys(json: &[u8]) -> serde_json::Result<Vec<Key>> {
    #[derive(Deserialize)]
    struct Set {
        keys: Vec<Value>,
    }

    let parse = |member| {
        let jwk = Jwk::deserialize(member).ok()?;
        let public = DecodingKey::from_jwk(&jwk).ok()?;
        let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
        let key = Key { id: jwk.common.key_id, algorithm: jwk.common.key_algorithm, public };
        (signs && key.public.family() != AlgorithmFamily::Hmac).then_some(key)
    };
    Ok(serde_json::from_slice::<Set>(json)?.keys.into_iter().filter_map(parse).collect())
}
