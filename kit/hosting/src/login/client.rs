//! Asks an endpoint for a way into its server.

use std::path::Path;
use std::time::Duration;

use hecaton_net::{Destination, Fingerprint, Invitation, Token, Trust};
use ureq::http::header::RETRY_AFTER;
use ureq::http::{Response, StatusCode};

use super::address::Address;
use super::url::Url;
use super::wire::{Admission, Attempt, MAX_BODY_BYTES, PATH, Refusal};
use super::{Proof, tls};
use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(10);
/// After a failure that may pass, if the endpoint names no time.
const RETRY_AFTER_S: u64 = 1;
const MAX_RETRY_AFTER_S: u64 = 3600;
const MAX_MESSAGE_CHARS: usize = 300;
const STRANGER: &str = "it is not a game's login endpoint: check the URL";

/// All that a client needs to connect.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The server's `HOST:PORT`.
    pub address: String,
    /// How to recognise it.
    pub trust: Trust,
    /// Good once, for five minutes. It has the character's name.
    pub token: Token,
}

/// Logs in at the [`Endpoint`](super::Endpoint) with this URL, and blocks for up to 10 s.
///
/// It refuses plain HTTP off loopback, and follows no redirect. An [`Error::Login`] can be shown to
/// the player, and says whether to try again.
pub fn ask(url: &str, proof: &Proof) -> Result<Answer, Error> {
    log_in(url, proof, None)
}

/// The same, but it trusts the authorities in a PEM file in place of the public ones, both for the
/// endpoint and for the server.
pub fn ask_with_authority(
    url: &str,
    proof: &Proof,
    authority: impl AsRef<Path>,
) -> Result<Answer, Error> {
    log_in(url, proof, Some(authority.as_ref()))
}

/// A [`Destination`] that logs in at this URL whenever a session needs a token.
pub fn destination(url: &str, proof: Proof) -> Destination {
    let url = url.to_owned();
    Destination::asking(move || {
        let Answer { address, trust, token } = ask(&url, &proof)?;
        Ok(Invitation::new(&address, trust, token))
    })
}

fn log_in(text: &str, proof: &Proof, authority: Option<&Path>) -> Result<Answer, Error> {
    let url = Url::parse(text.trim()).map_err(|cause| Failure::lasting(cause).at(text))?;
    exchange(&url, &proof.attempt(&url)?, authority).map_err(|failure| failure.at(text))
}

pub(super) struct Failure {
    cause: String,
    retry_after_s: Option<u64>,
}

impl Failure {
    fn lasting(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), retry_after_s: None }
    }

    fn passing(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), retry_after_s: Some(RETRY_AFTER_S) }
    }

    fn at(self, url: &str) -> Error {
        let retry_after = self.retry_after_s.map(Duration::from_secs);
        Error::Login { url: url.into(), cause: self.cause, retry_after }
    }
}

fn exchange(url: &Url, attempt: &Attempt, authority: Option<&Path>) -> Result<Answer, Failure> {
    let body = serde_json::to_vec(attempt).map_err(Failure::lasting)?;
    if body.len() > MAX_BODY_BYTES {
        return Err(Failure::lasting("that is too long to be a name or an ID token"));
    }
    let agent = url.agent(tls::roots(authority).map_err(Failure::lasting)?, TIMEOUT);
    let request = agent.post(url.canonical() + PATH).content_type("application/json");
    let (head, mut body) = request.send(body).map_err(explain)?.into_parts();
    // A proxy's page can be longer than any answer, and its status still says what is wrong.
    let body = match body.with_config().limit(MAX_BODY_BYTES as u64).read_to_vec() {
        Err(ureq::Error::BodyExceedsLimit(_)) => Vec::new(),
        read => read.map_err(explain)?,
    };
    interpret(&Response::from_parts(head, &*body), &url.address, authority)
}

pub(super) fn interpret(
    response: &Response<&[u8]>,
    endpoint: &Address,
    authority: Option<&Path>,
) -> Result<Answer, Failure> {
    if response.status() != StatusCode::OK {
        return Err(explain_refusal(response));
    }
    let stranger = || Failure::lasting(STRANGER);
    let admission: Admission = serde_json::from_slice(response.body()).map_err(|_| stranger())?;
    let mut address = Address::parse(&admission.address).ok_or_else(stranger)?;
    if address.ip().is_some_and(|ip| ip.is_unspecified()) {
        address.host.clone_from(&endpoint.host);
    }
    let trust = match (admission.fingerprint, authority) {
        (Some(hex), _) => hex.parse::<Fingerprint>().map_err(|_| stranger())?.into(),
        (None, Some(file)) => Trust::authority(&address.host, file).map_err(Failure::lasting)?,
        (None, None) => Trust::public(&address.host),
    };
    let token = admission.token.parse().map_err(|_| stranger())?;
    Ok(Answer { address: address.to_string(), trust, token })
}

fn explain_refusal(response: &Response<&[u8]>) -> Failure {
    let status = response.status();
    let may_pass = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
    let cause = match serde_json::from_slice::<Refusal>(response.body()) {
        _ if status.is_redirection() => "it redirects elsewhere: ask for the game's new URL".into(),
        // It goes to a terminal, which obeys control characters.
        Ok(Refusal { error, .. }) => {
            error.chars().filter(|it| !it.is_control()).take(MAX_MESSAGE_CHARS).collect()
        }
        Err(_) if may_pass => format!("it answers {status}: try again later"),
        Err(_) => format!("it answers {status}, so {STRANGER}"),
    };
    let named = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let seconds = named.unwrap_or(RETRY_AFTER_S).clamp(RETRY_AFTER_S, MAX_RETRY_AFTER_S);
    Failure { cause, retry_after_s: may_pass.then_some(seconds) }
}

fn explain(error: ureq::Error) -> Failure {
    let tls = match &error {
        ureq::Error::Io(cause) => cause.get_ref().and_then(|cause| cause.downcast_ref()),
        ureq::Error::Rustls(cause) => Some(cause),
        _ => None,
    };
    match (tls, &error) {
        (Some(rustls::Error::InvalidCertificate(cause)), _) => Failure::lasting(format!(
            "its certificate is not trusted ({cause}): use the name that the certificate is for"
        )),
        (Some(cause), _) => {
            Failure::lasting(format!("it does not speak HTTPS ({cause}): check the URL"))
        }
        (_, ureq::Error::Protocol(_)) => Failure::lasting(STRANGER),
        (_, ureq::Error::Timeout(_)) => Failure::passing("it has not answered: try again later"),
        (_, cause) => Failure::passing(format!(
            "it cannot be reached ({cause}): check the URL, and that the server is running"
        )),
    }
}
