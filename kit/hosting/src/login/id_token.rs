//! Checks an ID token, as section 3.1.3.7 of OpenID Connect Core says.

use std::time::Duration;

use hyper::StatusCode;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation};
use serde::Deserialize;
use serde_json::Value;

use super::provider::Provider;
use super::settings::{Settings, invalid};
use super::wire::Refusal;
use super::{names, signatures, tls};
use crate::Error;

/// How far the provider's clock may be from the server's.
const LEEWAY_S: u64 = 60;
/// The other tokens that a provider signs for a client, by their `typ`.
const OTHER_TYPES: [&str; 2] = ["at+jwt", "logout+jwt"];

const MALFORMED: &str = "that is no ID token";
const FOR_ANOTHER: &str = "your ID token is for another game";
const NOT_SIGNED: &str = "your ID token is not signed by this server's provider";

/// The accounts of one provider.
pub struct Accounts {
    issuer: String,
    client_id: String,
    provider: Provider,
}

#[derive(Deserialize)]
struct Claims {
    iss: String,
    sub: String,
    aud: Value,
    /// The client that it was issued to.
    azp: Option<String>,
}

impl Accounts {
    /// Those that the settings name, if any. It does not wait for the provider.
    pub fn start(settings: &Settings) -> Result<Option<Self>, Error> {
        let Some((issuer, client_id)) = settings.provider()? else { return Ok(None) };
        let roots = tls::roots(settings.issuer_authority.as_deref())
            .map_err(|cause| invalid("issuer_authority", cause))?;
        let refresh = Duration::from_secs(settings.refresh_keys_s.get().into());
        let provider = Provider::start(issuer, roots, refresh)?;
        signatures::install();
        Ok(Some(Self { issuer: issuer.into(), client_id: client_id.into(), provider }))
    }

    /// The name of the character whose account `token` proves.
    pub async fn identify(&self, token: &str) -> Result<String, Refusal> {
        let refuse = |cause| Refusal::new(StatusCode::FORBIDDEN, format!("{cause}: sign in again"));
        let header = parse_header(token).ok_or_else(|| refuse(MALFORMED))?;
        let key = self.provider.key_for(&header).await?.ok_or_else(|| refuse(NOT_SIGNED))?;

        // The key was chosen to fit the algorithm, so a token cannot use it for another.
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        rules.set_issuer(&[&self.issuer]);
        rules.set_audience(&[&self.client_id]);
        (rules.leeway, rules.validate_nbf) = (LEEWAY_S, true);
        let decoded = jsonwebtoken::decode::<Claims>(token, &key, &rules);
        let Claims { iss, sub, aud, azp } =
            decoded.map_err(|it| refuse(explain(it.kind())))?.claims;

        let is_shared = aud.as_array().is_some_and(|audiences| audiences.len() > 1);
        if is_shared && azp.as_ref() != Some(&self.client_id) {
            return Err(refuse(FOR_ANOTHER));
        }
        if sub.is_empty() {
            return Err(refuse(MALFORMED));
        }
        Ok(names::account_name(&iss, &sub))
    }
}

/// The header of an ID token with a public-key signature. jsonwebtoken has no algorithm `none`.
pub fn parse_header(token: &str) -> Option<Header> {
    let header = jsonwebtoken::decode_header(token).ok()?;
    let kind = header.typ.as_deref().unwrap_or_default().to_ascii_lowercase();
    let is_other = OTHER_TYPES.contains(&kind.trim_start_matches("application/"));
    (header.alg.family() != AlgorithmFamily::Hmac && !is_other).then_some(header)
}

fn explain(fault: &ErrorKind) -> &'static str {
    match fault {
        ErrorKind::InvalidSignature => NOT_SIGNED,
        ErrorKind::InvalidIssuer => "your ID token is from another provider",
        ErrorKind::InvalidAudience => FOR_ANOTHER,
        ErrorKind::ExpiredSignature => "your ID token has expired",
        ErrorKind::ImmatureSignature => "your ID token is not valid yet",
        _ => MALFORMED,
    }
}
