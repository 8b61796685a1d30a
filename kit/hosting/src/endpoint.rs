//! Answers `GET /metrics`.

pub(crate) mod http;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::CONTENT_TYPE;
use hyper::{Method, Request, Response, StatusCode};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Metrics = Arc<dyn Fn() -> String + Send + Sync>;

/// Serves a [`Host`](crate::Host)'s metrics until it is dropped.
#[derive(Debug)]
pub struct MetricsEndpoint(http::Server);

impl MetricsEndpoint {
    pub(crate) fn start(address: SocketAddr, metrics: Metrics) -> io::Result<Self> {
        let timeout = Duration::from_secs(5);
        let config = http::Config { name: "metrics", max_connections: 32, timeout, tls: None };
        let handler = move |request, _| std::future::ready(respond(&request, &metrics));
        http::Server::start(address, config, handler).map(Self)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.0.address()
    }
}

fn respond<B>(request: &Request<B>, metrics: &Metrics) -> Response<String> {
    let (status, kind, body) = match (request.method(), request.uri().path()) {
        (&Method::GET, "/metrics") => (StatusCode::OK, OPEN_METRICS, metrics()),
        _ => (StatusCode::NOT_FOUND, "text/plain", "use GET /metrics\n".into()),
    };
    let response = Response::builder().status(status).header(CONTENT_TYPE, kind);
    response.body(body).expect("the headers are constants")
}
