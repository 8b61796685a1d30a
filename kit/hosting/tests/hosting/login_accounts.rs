//! Logins with an ID token, against a mock OpenID Connect provider.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Instant, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hecaton_hosting::Error;
use hecaton_hosting::login::{self, Endpoint, Proof, account_name};
use hecaton_net::Identity;
use parking_lot::Mutex;
use ring::rand::SystemRandom;
use ring::signature::{self as schemes, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use ring::{digest, hmac};
use serde_json::{Value, json};

use crate::eventually;
use crate::login_mocks::*;

/// A signing key. Its tokens are made here, and not by the crate that checks them.
struct Signer {
    header: Value,
    jwk: Value,
    sign: Box<dyn Fn(&[u8]) -> Vec<u8>>,
}

impl Signer {
    fn new(id: &str, algorithm: &str) -> Self {
        let random = SystemRandom::new();
        let rsa = |scheme: &'static dyn schemes::RsaEncoding| {
            let key = include_bytes!("fixtures/mock-provider-rsa.der");
            let (key, random) = (RsaKeyPair::from_pkcs8(key).unwrap(), random.clone());
            let public = schemes::RsaPublicKeyComponents::<Vec<u8>>::from(key.public());
            let [n, e] = [public.n, public.e].map(|it| BASE64.encode(it));
            Self::with(id, algorithm, json!({ "kty": "RSA", "n": n, "e": e }), move |message| {
                let mut signature = vec![0; 256];
                key.sign(scheme, &random, message, &mut signature).unwrap();
                signature
            })
        };
        let ecdsa = |scheme, curve: &str| {
            let (key, random) = (EcdsaKeyPair::generate_pkcs8(scheme, &random), random.clone());
            let key = EcdsaKeyPair::from_pkcs8(scheme, key.unwrap().as_ref(), &random).unwrap();
            let point = &key.public_key().as_ref()[1..];
            let (x, y) = point.split_at(point.len() / 2);
            let jwk =
                json!({ "kty": "EC", "crv": curve, "x": BASE64.encode(x), "y": BASE64.encode(y) });
            Self::with(id, algorithm, jwk, move |it| key.sign(&random, it).unwrap().as_ref().into())
        };
        match algorithm {
            "RS256" => rsa(&schemes::RSA_PKCS1_SHA256),
            "RS384" => rsa(&schemes::RSA_PKCS1_SHA384),
            "RS512" => rsa(&schemes::RSA_PKCS1_SHA512),
            "PS256" => rsa(&schemes::RSA_PSS_SHA256),
            "PS384" => rsa(&schemes::RSA_PSS_SHA384),
            "PS512" => rsa(&schemes::RSA_PSS_SHA512),
            "ES256" => ecdsa(&schemes::ECDSA_P256_SHA256_FIXED_SIGNING, "P-256"),
            "ES384" => ecdsa(&schemes::ECDSA_P384_SHA384_FIXED_SIGNING, "P-384"),
            _ => {
                let key = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
                let jwk =
                    json!({ "kty": "OKP", "crv": "Ed25519", "x": BASE64.encode(key.public_key()) });
                Self::with(id, algorithm, jwk, move |it| key.sign(it).as_ref().into())
            }
        }
    }

    fn hmac(id: &str, secret: &[u8]) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
        let jwk = json!({ "kty": "oct", "k": BASE64.encode(secret) });
        Self::with(id, "HS256", jwk, move |it| hmac::sign(&key, it).as_ref().into())
    }

    fn with(
        id: &str,
        alg: &str,
        mut jwk: Value,
        sign: impl Fn(&[u8]) -> Vec<u8> + 'static,
    ) -> Self {
        jwk["kid"] = id.into();
        Self { header: json!({ "alg": alg, "kid": id, "typ": "JWT" }), jwk, sign: Box::new(sign) }
    }

    fn token(&self, claims: &Value) -> String {
        let message = [&self.header, claims].map(|it| BASE64.encode(it.to_string())).join(".");
        format!("{message}.{}", BASE64.encode((self.sign)(message.as_bytes())))
    }
}

struct Provider {
    server: WebServer,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    /// With none it is down, and while this is locked it hangs.
    keys: Mutex<Option<Vec<Value>>>,
    discoveries: AtomicUsize,
}

impl Provider {
    fn start(identity: Option<&Identity>, signers: &[&Signer]) -> Self {
        let state = Arc::<State>::default();
        let shared = state.clone();
        let server = WebServer::start(identity, move |url, path, _| {
            shared.discoveries.fetch_add(path.contains("well-known").into(), SeqCst);
            let about = json!({ "issuer": url, "jwks_uri": format!("{url}/keys?v=2") });
            match (path, &*shared.keys.lock()) {
                ("/.well-known/openid-configuration", Some(_)) => response("200 OK", about),
                ("/keys?v=2", Some(keys)) => response("200 OK", json!({ "keys": keys })),
                _ => response("500 Down", ""),
            }
        });
        let provider = Self { server, state };
        provider.publish(signers);
        provider
    }

    /// Lists these keys, after two that cannot be used.
    fn publish(&self, signers: &[&Signer]) {
        let unusable = [json!({ "kty": "future" }), json!(7)].into_iter();
        *self.state.keys.lock() =
            Some(unusable.chain(signers.iter().map(|it| it.jwk.clone())).collect());
    }

    fn endpoint(&self, toml: &str) -> Endpoint {
        start(&format!("issuer = '{}'\nclient_id = 'coins'\n{toml}", self.server.url))
    }

    /// Good claims, with `changes`. A null removes one.
    fn claims(&self, changes: Value) -> Value {
        let mut claims =
            json!({ "iss": self.server.url, "sub": "1", "aud": "coins", "exp": now() + 600 });
        let all = claims.as_object_mut().unwrap();
        all.extend(changes.as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        claims
    }

    fn token(&self, signer: &Signer) -> String {
        signer.token(&self.claims(json!({})))
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn log_in(endpoint: &Endpoint, token: &str) -> Result<String, Error> {
    let answer = login::ask(endpoint.url(), &Proof::id_token(&format!("{token}\r\n")))?;
    Ok(answer.token.name().into())
}

#[track_caller]
fn assert_refused(outcome: Result<String, Error>, part: &str) {
    let Err(Error::Login { cause, retry_after, .. }) = outcome else { panic!("{outcome:?}") };
    assert!(cause.contains(part), "{cause}");
    assert_eq!(retry_after.is_some(), cause.contains("try again"), "{cause}");
}

#[test]
fn each_public_key_algorithm_is_checked() {
    let all = "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 EdDSA".split(' ');
    let signers = Vec::from_iter(all.map(|algorithm| Signer::new(algorithm, algorithm)));
    let provider = Provider::start(None, &Vec::from_iter(&signers));
    let endpoint = provider.endpoint("");
    for signer in &signers {
        let token = provider.token(signer);
        assert_eq!(log_in(&endpoint, &token).unwrap(), account_name(&provider.server.url, "1"));
        let other = signer.token(&provider.claims(json!({ "sub": "2" })));
        let mixed = [other.rsplit_once('.').unwrap().0, token.rsplit_once('.').unwrap().1];
        assert_refused(log_in(&endpoint, &mixed.join(".")), "not signed");
    }
    assert_eq!(provider.state.discoveries.load(SeqCst), 1);
    assert_eq!(post(&endpoint, &guest("Ada", SECRET)).status, 403, "guests are off by default");
}

#[test]
fn an_account_is_its_issuer_and_subject_for_ever() {
    assert_eq!(account_name("https://id.example", "248289761001"), "NobleFalcon@akfckgv219tehw1r");
    let many = String::from_iter((0..1000).map(|subject| account_name("i", &subject.to_string())));
    let hash = BASE64.encode(digest::digest(&digest::SHA256, many.as_bytes()));
    assert_eq!(hash, "i7IGaSh8vao11wbfw9CE9PxtVZhsJ8g4IF_xJ6qV2ck", "no word may change");

    let signer = Signer::new("a", "ES256");
    let provider = Provider::start(None, &[&signer]);
    let name = |claims| log_in(&provider.endpoint(""), &signer.token(&provider.claims(claims)));
    let ada = name(json!({ "name": "Ada", "email": "ada@id.test" })).unwrap();
    assert_eq!(name(json!({ "name": "Lady Ada", "email": "new@id.test" })).unwrap(), ada);
    assert_ne!(name(json!({ "sub": "2", "name": "Ada", "email": "ada@id.test" })).unwrap(), ada);
}

#[test]
fn each_claim_is_checked() {
    let signer = Signer::new("a", "ES256");
    let provider = Provider::start(None, &[&signer]);
    let endpoint = provider.endpoint("");
    let with = |changes| log_in(&endpoint, &signer.token(&provider.claims(changes)));
    for (changes, cause) in [
        (json!({ "iss": "https://other.test" }), "another provider"),
        (json!({ "iss": [provider.server.url] }), "no ID token"),
        (json!({ "aud": "other" }), "another game"),
        (json!({ "aud": [] }), "another game"),
        (json!({ "aud": ["coins", "other"], "azp": "other" }), "another game"),
        (json!({ "exp": now() - 120 }), "expired"),
        (json!({ "exp": "never" }), "no ID token"),
        (json!({ "nbf": now() + 300 }), "not valid yet"),
        (json!({ "sub": "" }), "no ID token"),
    ] {
        assert_refused(with(changes), cause);
    }
    for claim in ["iss", "sub", "aud", "exp"] {
        assert_refused(with(json!({ claim: null })), "no ID token");
    }
    with(json!({ "aud": ["coins", "other"], "azp": "coins", "nbf": now() + 30 })).unwrap();
}

#[test]
fn a_token_cannot_choose_how_it_is_checked() {
    let [mut rsa, mut encrypting] = ["rsa", "enc"].map(|id| Signer::new(id, "RS256"));
    (rsa.jwk["alg"], encrypting.jwk["use"]) = ("RS256".into(), "enc".into());
    let (mut curve, shared) = (Signer::new("ed", "EdDSA"), Signer::hmac("oct", b"listed"));
    let provider = Provider::start(None, &[&rsa, &encrypting, &curve, &shared]);
    let public = BASE64.decode(curve.jwk["x"].as_str().unwrap()).unwrap();
    let unsigned = Signer::with("rsa", "none", json!({}), |_| Vec::new());
    let endpoint = provider.endpoint("");
    for signer in [&unsigned, &shared, &Signer::hmac("ed", &public)] {
        assert_refused(log_in(&endpoint, &provider.token(signer)), "no ID token");
    }
    log_in(&endpoint, &provider.token(&rsa)).unwrap();
    curve.header["typ"] = "at+JWT".into();
    assert_refused(log_in(&endpoint, &provider.token(&curve)), "no ID token");

    for signer in [&encrypting, &Signer::new("rsa", "PS256"), &Signer::new("ed", "ES256")] {
        assert_refused(log_in(&provider.endpoint(""), &provider.token(signer)), "not signed");
    }
}

#[test]
fn a_new_key_works_at_once_and_unknown_ones_do_not_hammer_the_provider() {
    let [old, new] = ["old", "new"].map(|id| Signer::new(id, "ES256"));
    let provider = Provider::start(None, &[&old]);
    let endpoint = provider.endpoint("");
    log_in(&endpoint, &provider.token(&old)).unwrap();
    provider.publish(&[&new]);
    log_in(&endpoint, &provider.token(&new)).unwrap();

    let start = Instant::now();
    for signer in (0..20).map(|id| Signer::new(&id.to_string(), "ES256")).chain([old]) {
        log_in(&endpoint, &provider.token(&signer)).unwrap_err();
    }
    let allowed = 2 + start.elapsed().as_secs() as usize / 5;
    assert!(provider.state.discoveries.load(SeqCst) <= allowed);
}

#[test]
fn keys_outlast_an_outage_and_one_that_is_withdrawn_stops_working() {
    let [old, new] = ["old", "new"].map(|id| Signer::new(id, "ES256"));
    let provider = Provider::start(None, &[&old]);
    let endpoint = provider.endpoint("refresh_keys_s = 1\naddress_per_minute = 100000");
    let token = provider.token(&old);
    log_in(&endpoint, &token).unwrap();

    *provider.state.keys.lock() = None;
    let refusal = || log_in(&endpoint, &provider.token(&new)).unwrap_err().to_string();
    eventually(|| refusal().contains("cannot reach the provider"));
    log_in(&endpoint, &token).unwrap();
    provider.publish(&[&new]);
    eventually(|| log_in(&endpoint, &token).is_err());
    log_in(&endpoint, &provider.token(&new)).unwrap();
}

#[test]
fn a_provider_that_hangs_holds_up_only_the_logins_that_need_it() {
    let [known, new] = ["known", "new"].map(|id| Signer::new(id, "ES256"));
    let provider = Provider::start(None, &[&known]);
    let endpoint = provider.endpoint("guests = true");
    let [known, new] = [known, new].map(|signer| provider.token(&signer));
    log_in(&endpoint, &known).unwrap();

    let _hang = provider.state.keys.lock();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| log_in(&endpoint, &new));
        eventually(|| provider.state.discoveries.load(SeqCst) == 2);
        log_in(&endpoint, &known).unwrap();
        assert_eq!(post(&endpoint, &guest("Ada", SECRET)).status, 200);
        drop(provider.endpoint(""));
        assert!(!waiting.is_finished(), "nor do a start and a stop wait for it");
        assert_refused(waiting.join().unwrap(), "cannot reach the provider");
    });
}

#[test]
fn keys_are_taken_only_from_the_issuer_and_only_over_trusted_https() {
    let (own, signer) = (Certified::new("127.0.0.1"), Signer::new("a", "ES256"));
    let trusting = format!("issuer_authority = '{}'", own.roots.display());
    let provider = Provider::start(Some(&own.identity), &[&signer]);
    log_in(&provider.endpoint(&trusting), &provider.token(&signer)).unwrap();
    assert_refused(log_in(&provider.endpoint(""), &provider.token(&signer)), "cannot reach");

    let plain = Provider::start(None, &[&signer]);
    let (secure, clear) = (&provider.server.url, &plain.server.url);
    for (other_name, keys, works) in [("", secure, true), ("/x", secure, false), ("", clear, false)]
    {
        let keys = format!("{keys}/keys?v=2");
        let server = WebServer::start(Some(&own.identity), move |url, _, _| {
            response("200 OK", json!({ "issuer": format!("{url}{other_name}"), "jwks_uri": keys }))
        });
        let issuer = Provider { server, state: Arc::default() };
        assert_eq!(log_in(&issuer.endpoint(&trusting), &issuer.token(&signer)).is_ok(), works);
    }
}
