//! An HTTP server on one thread, which no slow client can hold up. A connection has one request.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio_rustls::TlsAcceptor;

const MAX_HEAD_BYTES: usize = 8192;
/// After a failure to accept, as when the process has no file handle left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

pub struct Config {
    /// Its thread's name.
    pub name: &'static str,
    /// One more closes the oldest of the [`Source`] that has most.
    pub max_connections: usize,
    /// For the whole of a connection.
    pub timeout: Duration,
    pub tls: Option<Arc<rustls::ServerConfig>>,
}

/// What a limit counts as one client: an IPv4 address, or a /64 of IPv6, as one home has all of that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Source(IpAddr);

impl From<IpAddr> for Source {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
            v4 => v4,
        })
    }
}

/// Serves until it is dropped.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// `handler` gets each request with its peer's address, and must not block.
    pub fn start<H, F>(address: SocketAddr, config: Config, handler: H) -> io::Result<Self>
    where
        H: Fn(Request<Incoming>, IpAddr) -> F + Clone + Send + 'static,
        F: Future<Output = Response<String>> + Send + 'static,
    {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (address, (stop, stopped)) = (listener.local_addr()?, oneshot::channel());
        let thread = std::thread::Builder::new().name(config.name.into());
        let entered = runtime.enter();
        runtime.spawn(accept(TcpListener::from_std(listener)?, config, handler));
        drop(entered);
        let thread = thread.spawn(move || _ = runtime.block_on(stopped))?;
        Ok(Self { address, running: Some((stop, thread)) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept<H, F>(listener: TcpListener, config: Config, handler: H)
where
    H: Fn(Request<Incoming>, IpAddr) -> F + Clone + Send + 'static,
    F: Future<Output = Response<String>> + Send + 'static,
{
    let mut open = Vec::new();
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (handler, tls) = (handler.clone(), config.tls.clone());
        let connection = async move {
            let stream: Box<dyn Stream> = match tls {
                Some(tls) => Box::new(TlsAcceptor::from(tls).accept(stream).await?),
                None => Box::new(stream),
            };
            let service = service_fn(move |request| {
                let response = handler(request, peer.ip());
                async { Ok::<_, Infallible>(response.await) }
            });
            let mut http = http1::Builder::new();
            http.keep_alive(false).half_close(true).max_buf_size(MAX_HEAD_BYTES);
            http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
        };
        let task = tokio::spawn(tokio::time::timeout(config.timeout, connection));
        open.push((Source::from(peer.ip()), task.abort_handle()));
        open.retain(|(_, task)| !task.is_finished());
        if open.len() > config.max_connections {
            evict(&mut open);
        }
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Closes the oldest connection of the source that has most, so that a flood displaces only itself.
fn evict(open: &mut Vec<(Source, AbortHandle)>) {
    let mut counts = HashMap::<Source, usize>::new();
    open.iter().for_each(|(source, _)| *counts.entry(*source).or_default() += 1);
    let most = counts.values().max();
    if let Some(oldest) = open.iter().position(|(source, _)| counts.get(source) == most) {
        open.remove(oldest).1.abort();
    }
}

/// All of a request's body, or `None` if it is longer than `max_bytes` or is cut off.
pub async fn read_body(mut body: Incoming, max_bytes: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(frame) = std::future::poll_fn(|cx| Pin::new(&mut body).poll_frame(cx)).await {
        bytes.extend_from_slice(&frame.ok()?.into_data().unwrap_or_default());
        if bytes.len() > max_bytes {
            return None;
        }
    }
    Some(bytes)
}
