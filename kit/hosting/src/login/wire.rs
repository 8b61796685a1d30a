//! The JSON that a client and an endpoint exchange.

use std::time::Duration;

use hyper::StatusCode;
use serde::{Deserialize, Serialize};

pub const PATH: &str = "/login";
/// Of a request's body, and of a response's.
pub const MAX_BODY_BYTES: usize = 16 << 10;

/// A request. It holds a secret, so it has no `Debug`.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Attempt {
    Guest { name: String, secret: String },
    IdToken(String),
}

/// The response to one that succeeds.
#[derive(Deserialize, Serialize)]
pub struct Admission {
    pub name: String,
    pub address: String,
    pub fingerprint: Option<String>,
    pub token: String,
}

/// The response to any other.
#[derive(Deserialize, Serialize)]
pub struct Refusal {
    /// A sentence for the player. It never quotes the request.
    pub error: String,
    #[serde(skip)]
    pub status: StatusCode,
    #[serde(skip)]
    pub retry_after_s: Option<u64>,
}

impl Refusal {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { error: error.into(), status, retry_after_s: None }
    }

    /// One that may be over after `wait`.
    pub fn for_now(status: StatusCode, cause: &str, wait: Duration) -> Self {
        let seconds = (wait.as_secs_f64().ceil() as u64).max(1);
        let error = format!("{cause}: try again in {seconds} s");
        Self { error, status, retry_after_s: Some(seconds) }
    }
}
