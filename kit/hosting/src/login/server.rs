//! Answers `POST /login`.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::body::Incoming;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER};
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use parking_lot::Mutex;
use serde_json::json;

use super::address::Address;
use super::id_token::Accounts;
use super::limits::{Limits, forwarded_for};
use super::settings::invalid;
use super::wire::{Admission, Attempt, MAX_BODY_BYTES, PATH, Refusal};
use super::{Gate, Settings, names, tls};
use crate::Error;
use crate::endpoint::http;

const MAX_CONNECTIONS: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(10);
const JSON: &str = "application/json";

/// Logs players in until it is dropped.
#[derive(Debug)]
pub struct Endpoint {
    server: http::Server,
    url: String,
}

impl Endpoint {
    /// Starts it on a thread of its own, and does not wait for the provider.
    ///
    /// It serves HTTPS if the gate's certificate is from an authority, and no proxy ends TLS. With
    /// neither of those it serves plain HTTP, and refuses to listen off loopback.
    pub fn start(settings: &Settings, gate: Gate) -> Result<Self, Error> {
        let Settings { listen, guests, .. } = *settings;
        let (proxies, is_from_authority) =
            (settings.proxies.get(), gate.identity.is_from_authority());
        settings.check()?;
        settings.check_certificate(is_from_authority)?;
        let game = gate.check()?;

        let is_https = is_from_authority && proxies == 0;
        let tls = is_https.then(|| tls::server(&gate.identity));
        let config =
            http::Config { name: "login", max_connections: MAX_CONNECTIONS, timeout: TIMEOUT, tls };
        let limits = Mutex::new(Limits::new(settings, Instant::now()));
        let accounts = Accounts::start(settings)?;
        let service = Arc::new(Service { gate, guests, accounts, proxies, limits });
        let handler = move |request, peer| {
            let service = service.clone();
            async move { respond(service.log_in(request, peer).await) }
        };
        let server = http::Server::start(listen, config, handler)
            .map_err(|cause| invalid("listen", format!("cannot listen on {listen}: {cause}")))?;

        let own = server.address();
        let url = match is_https {
            // The certificate is for the game's name, if it has one.
            true if game.ip().is_none() => {
                format!("https://{}", Address { port: own.port(), ..game })
            }
            true => format!("https://{own}"),
            false => format!("http://{own}"),
        };
        Ok(Self { server, url })
    }

    /// What to [`ask`](super::ask), unless there is a proxy. With HTTPS, it has the gate's host name.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }
}

struct Service {
    gate: Gate,
    guests: bool,
    accounts: Option<Accounts>,
    proxies: u32,
    limits: Mutex<Limits>,
}

impl Service {
    async fn log_in(&self, request: Request<Incoming>, peer: IpAddr) -> Result<Admission, Refusal> {
        // The body is read before any refusal, as closing a socket with unread bytes resets it.
        let (head, body) = request.into_parts();
        let body = http::read_body(body, MAX_BODY_BYTES).await;
        if (&head.method, head.uri.path()) != (&Method::POST, PATH) {
            let error = format!("there is no such page: check the URL. A login is POST {PATH}");
            return Err(Refusal::new(StatusCode::NOT_FOUND, error));
        }
        // A browser lets no page of another origin send this type unasked.
        if !is_json(&head.headers) {
            let error = format!("the Content-Type must be {JSON}");
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
        }
        let source = forwarded_for(&head.headers, self.proxies).unwrap_or(peer).into();
        self.limits.lock().take(source, Instant::now()).map_err(|wait| {
            Refusal::for_now(StatusCode::TOO_MANY_REQUESTS, "there have been too many logins", wait)
        })?;

        let body = body.ok_or_else(|| {
            let error = format!("a request must be whole, and within {MAX_BODY_BYTES} bytes");
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error)
        })?;
        let attempt = serde_json::from_slice(&body).map_err(|_| {
            let error = r#"send {"guest": {"name": TEXT, "secret": TEXT}} or {"id_token": TEXT}"#;
            Refusal::new(StatusCode::BAD_REQUEST, error)
        })?;
        let admitted = self.gate.admit(self.identify(attempt).await?);
        admitted.map_err(|cause| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))
    }

    /// The name of the character that `attempt` has a right to.
    async fn identify(&self, attempt: Attempt) -> Result<String, Refusal> {
        let forbid = |error| Err(Refusal::new(StatusCode::FORBIDDEN, error));
        match (attempt, &self.accounts) {
            (Attempt::Guest { name, secret }, _) if self.guests => {
                names::guest_name(&name, &secret)
                    .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error))
            }
            (Attempt::Guest { .. }, _) => forbid("this server admits no guests: use an account"),
            (Attempt::IdToken(token), Some(accounts)) => accounts.identify(&token).await,
            (Attempt::IdToken(_), None) => forbid("this server has no accounts: join as a guest"),
        }
    }
}

fn is_json(headers: &HeaderMap) -> bool {
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case(JSON))
}

fn respond(outcome: Result<Admission, Refusal>) -> Response<String> {
    let mut head = Response::builder().header(CONTENT_TYPE, JSON).header(CACHE_CONTROL, "no-store");
    let body = match outcome {
        Ok(admission) => {
            tracing::debug!(name = admission.name, "gave out a token");
            json!(admission)
        }
        Err(refusal) => {
            tracing::debug!(error = refusal.error, "refused a token");
            head = head.status(refusal.status);
            if let Some(seconds) = refusal.retry_after_s {
                head = head.header(RETRY_AFTER, seconds);
            }
            json!(refusal)
        }
    };
    head.body(body.to_string()).expect("the headers are constants and a number")
}
