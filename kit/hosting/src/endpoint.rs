//! Answers `GET /metrics`, from one thread that no slow client can hold up.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::Host;

const POLL: Duration = Duration::from_millis(20);
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REQUEST_BYTES: usize = 8192;
/// One more closes the oldest.
const MAX_CONNECTIONS: usize = 32;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves a [`Host`]'s metrics until it is dropped.
#[derive(Debug)]
pub struct MetricsEndpoint {
    address: SocketAddr,
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl MetricsEndpoint {
    pub(crate) fn start(host: Host, address: SocketAddr) -> io::Result<Self> {
        let (listener, (stop, stopped)) = (TcpListener::bind(address)?, mpsc::channel());
        listener.set_nonblocking(true)?;
        let (address, mut open) = (listener.local_addr()?, Vec::new());
        let serve = move || {
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                let new = listener.incoming().map_while(Result::ok).take(MAX_CONNECTIONS);
                open.extend(new.filter_map(Exchange::new));
                open.retain_mut(|exchange| exchange.advance(&host));
                open.drain(..open.len().saturating_sub(MAX_CONNECTIONS));
            }
        };
        let thread = std::thread::Builder::new().name("metrics".into()).spawn(serve)?;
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

struct Exchange {
    stream: TcpStream,
    began: Instant,
    request: Vec<u8>,
    /// What is left of it to write.
    response: Option<Vec<u8>>,
}

impl Exchange {
    fn new(stream: TcpStream) -> Option<Self> {
        stream.set_nonblocking(true).ok()?;
        Some(Self { stream, began: Instant::now(), request: Vec::new(), response: None })
    }

    /// Goes as far as it can without waiting, and returns whether there is more to do.
    fn advance(&mut self, host: &Host) -> bool {
        let blocked = self.exchange(host).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        blocked && self.began.elapsed() < TIMEOUT
    }

    fn exchange(&mut self, host: &Host) -> io::Result<()> {
        while self.response.is_none() {
            let mut chunk = [0; 1024];
            match self.stream.read(&mut chunk)? {
                0 => return Ok(()),
                count => self.request.extend_from_slice(&chunk[..count]),
            }
            self.response = respond(&self.request, host);
        }
        while let Some(left) = self.response.as_mut().filter(|left| !left.is_empty()) {
            let written = self.stream.write(left)?;
            left.drain(..written);
        }
        Ok(())
    }
}

/// `None` while the request is incomplete.
fn respond(bytes: &[u8], host: &Host) -> Option<Vec<u8>> {
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    let parsed = request.parse(bytes);
    let target = (request.method, request.path.and_then(|path| path.split('?').next()));
    let (status, kind, body) = match (parsed.map(|status| status.is_complete()), target) {
        (Ok(false), _) if bytes.len() < MAX_REQUEST_BYTES => return None,
        (Ok(true), (Some("GET"), Some("/metrics"))) => ("200 OK", OPEN_METRICS, host.metrics()),
        (Ok(true), _) => ("404 Not Found", "text/plain", "use GET /metrics\n".into()),
        _ => ("400 Bad Request", "text/plain", "use GET /metrics, within 8 kB\n".into()),
    };
    let head =
        format!("Content-Type: {kind}\r\nContent-Length: {}\r\nConnection: close", body.len());
    Some(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").into())
}
