//! Answers `GET /metrics`, from one thread that no slow client can hold up.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REQUEST_BYTES: usize = 8192;
/// One more closes the oldest.
const MAX_CONNECTIONS: usize = 32;
/// After a failure to accept, as when the process has no file handle left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Metrics = Arc<dyn Fn() -> String + Send + Sync>;

/// Serves a [`Host`](crate::Host)'s metrics until it is dropped.
#[derive(Debug)]
pub struct MetricsEndpoint {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl MetricsEndpoint {
    pub(crate) fn start(address: SocketAddr, metrics: Metrics) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (address, (stop, stopped)) = (listener.local_addr()?, oneshot::channel());
        let entered = runtime.enter();
        runtime.spawn(serve(TcpListener::from_std(listener)?, metrics));
        drop(entered);
        let run = move || _ = runtime.block_on(stopped);
        let thread = std::thread::Builder::new().name("metrics".into()).spawn(run)?;
        Ok(Self { address, running: Some((stop, thread)) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for MetricsEndpoint {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn serve(listener: TcpListener, metrics: Metrics) {
    let (mut http, mut open) = (http1::Builder::new(), VecDeque::new());
    http.keep_alive(false).half_close(true).max_buf_size(MAX_REQUEST_BYTES);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let metrics = metrics.clone();
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(respond(&request, &metrics)))
        });
        let connection = http.serve_connection(TokioIo::new(stream), service);
        open.push_back(tokio::spawn(tokio::time::timeout(TIMEOUT, connection)));
        open.retain(|task| !task.is_finished());
        open.drain(..open.len().saturating_sub(MAX_CONNECTIONS)).for_each(|task| task.abort());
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
