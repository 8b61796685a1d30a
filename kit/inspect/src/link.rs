//! Lines over a TCP connection, with no call that waits.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

pub(crate) struct Link {
    stream: TcpStream,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
}

impl Link {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, incoming: Vec::new(), outgoing: Vec::new() })
    }

    /// `line` has no line end in it.
    pub fn send(&mut self, line: &[u8]) -> io::Result<()> {
        self.outgoing.extend(line.iter().chain(b"\n"));
        self.flush().map(drop)
    }

    /// Writes what the socket takes, and returns whether that was all.
    pub fn flush(&mut self) -> io::Result<bool> {
        while !self.outgoing.is_empty() {
            match self.stream.write(&self.outgoing) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => drop(self.outgoing.drain(..written)),
                Err(error) if is_for_now(&error) => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// The next line, if all of it has come. It never holds more than `max_bytes` and a line end.
    pub fn receive(&mut self, max_bytes: usize) -> io::Result<Option<Vec<u8>>> {
        let room = (max_bytes + 1).saturating_sub(self.incoming.len());
        let read = (&self.stream).take(room as u64).read_to_end(&mut self.incoming);
        if let Some(end) = self.incoming.iter().position(|&byte| byte == b'\n') {
            return Ok(Some(self.incoming.drain(..=end).take(end).collect()));
        }
        match read {
            _ if self.incoming.len() > max_bytes => {
                Err(io::Error::other(format!("a message is over {max_bytes} bytes")))
            }
            Ok(_) => Err(io::Error::other("it closed the connection")),
            Err(error) if is_for_now(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn is_for_now(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
