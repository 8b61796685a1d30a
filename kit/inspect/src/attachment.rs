//! The inspector's end of a connection to a server.

use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hecaton::Error;

use crate::key_file::{KEY_BYTES, Key, Keys};
use crate::link::Link;
use crate::listener::MAX_REQUEST_BYTES;
use crate::messages::{Report, Request};

/// How often the same request is put again.
const REPEAT: Duration = Duration::from_millis(100);
/// Loopback connects at once, unless the server's queue is full.
const CONNECT_TIMEOUT: Duration = Duration::from_millis(250);
const MAX_REPORT_BYTES: usize = 64 << 20;

/// A connection to a server on this machine that [listens](crate::listen).
pub struct Attachment {
    file: PathBuf,
    link: Link,
    /// The key that the server has yet to send. Nothing is asked before that.
    expected: Option<Key>,
    /// The last request without its changes and its eye, and when it was sent.
    asked: Option<(Request, Instant)>,
    is_waiting: bool,
}

hecaton::opaque_debug!(Attachment);

impl Attachment {
    /// Connects to the server that wrote `file`.
    pub fn new(file: impl AsRef<Path>) -> Result<Self, Error> {
        let file = file.as_ref();
        let connect = || {
            let keys = Keys::of_server(file)?;
            let address = (Ipv4Addr::LOCALHOST, keys.port).into();
            let mut link = Link::new(TcpStream::connect_timeout(&address, CONNECT_TIMEOUT)?)?;
            link.send(keys.inspector.as_bytes())?;
            let expected = Some(keys.server);
            Ok(Self { file: file.into(), link, expected, asked: None, is_waiting: false })
        };
        connect().map_err(|cause| failure(file, cause))
    }

    /// Call it in each frame. It never waits, and returns a report when one has come.
    ///
    /// One request is under way at a time. The next is sent, and its changes taken, as soon as it
    /// differs from the last in more than its eye, or else after 100 ms. After an error, make a new
    /// attachment.
    pub fn poll(&mut self, request: &mut Request) -> Result<Option<Report>, Error> {
        self.exchange(request).map_err(|cause| failure(&self.file, cause))
    }

    fn exchange(&mut self, request: &mut Request) -> io::Result<Option<Report>> {
        self.link.flush()?;
        if let Some(expected) = &self.expected {
            match self.link.receive(KEY_BYTES)? {
                None => return Ok(None),
                Some(key) if expected.is(&key) => self.expected = None,
                Some(_) => return Err(io::Error::other("another program has its port")),
            }
        }
        if self.is_waiting {
            let line = self.link.receive(MAX_REPORT_BYTES)?;
            self.is_waiting = line.is_none();
            return Ok(line.map(|line| serde_json::from_slice(&line)).transpose()?);
        }
        let blind = |request: &Request| Request { eye: None, ..request.clone() };
        if self
            .asked
            .as_ref()
            .is_none_or(|(last, at)| *last != blind(request) || at.elapsed() >= REPEAT)
        {
            let line = serde_json::to_vec(&request.take())?;
            if line.len() > MAX_REQUEST_BYTES {
                return Err(io::Error::other(format!(
                    "a request is over {MAX_REQUEST_BYTES} bytes"
                )));
            }
            self.link.send(&line)?;
            (self.asked, self.is_waiting) = (Some((blind(request), Instant::now())), true);
        }
        Ok(None)
    }
}

fn failure(file: &Path, cause: io::Error) -> Error {
    Error::Invalid(format!("cannot inspect the server of {}: {cause}", file.display()))
}
