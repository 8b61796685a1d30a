//! A recording on disk. A thread writes it, so that no frame waits.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use hecaton::profiling::{Recorder, spawn_thread};
use parking_lot::Mutex;

use super::Recording;
use super::format::{self, MAGIC, MAX_BYTES};
use crate::wire::frames::Channel;
use crate::{Content, Error, Protocol};

/// A crash loses no more than this.
const WRITE_INTERVAL: Duration = Duration::from_millis(100);
const MAX_UNWRITTEN_BYTES: usize = 64 << 20;
const MAX_HEADER_BYTES: u64 = 16 << 20;

#[derive(Default)]
struct Pending {
    bytes: Vec<u8>,
    /// Set when nothing more will be taken.
    end: Option<io::Result<()>>,
}

pub struct Writer {
    pub path: PathBuf,
    /// What its header says that the client has.
    content: Option<Content>,
    pending: Arc<Mutex<Pending>>,
    total: u64,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn create(path: &Path, protocol: &Protocol, recorder: &Recorder) -> io::Result<Self> {
        let mut start = Vec::new();
        if let Ok(old) = File::open(path) {
            old.take(MAGIC.len() as u64).read_to_end(&mut start)?;
        }
        if !start.is_empty() && start != MAGIC {
            return Err(io::Error::other("it exists and is not a recording: choose another name"));
        }
        let (mut file, header) = (File::create(path)?, format::header(protocol));
        file.write_all(&header)?;
        let pending = Arc::<Mutex<Pending>>::default();
        let (shared, total) = (pending.clone(), header.len() as u64);
        let thread = spawn_thread("net recording", recorder, move || write(file, &shared))?;
        let (path, content) = (path.to_owned(), protocol.content());
        Ok(Self { path, content, pending, total, thread: Some(thread) })
    }

    /// Whether it is still being written, and names other content than this.
    pub fn is_open_with_other(&self, content: &Option<Content>) -> bool {
        self.thread.is_some() && self.content != *content
    }

    pub fn note(&mut self, time: Duration, channel: Channel, packet: &[u8]) {
        let Pending { bytes, end: end @ None } = &mut *self.pending.lock() else { return };
        let before = bytes.len();
        format::put_packet(time, channel, packet, bytes);
        self.total += (bytes.len() - before) as u64;
        if self.total > MAX_BYTES || before > MAX_UNWRITTEN_BYTES {
            bytes.truncate(before);
            let why =
                if self.total > MAX_BYTES { "it has reached 2 GB" } else { "the disk is too slow" };
            *end = Some(Err(io::Error::other(format!("the recording ends early, because {why}"))));
        }
    }

    /// Writes the rest, and says whether everything was recorded.
    pub fn finish(&mut self) -> Result<(), Error> {
        let Some(thread) = self.thread.take() else { return Ok(()) };
        self.pending.lock().end.get_or_insert(Ok(()));
        thread.thread().unpark();
        let joined = thread.join().map_err(|_| io::Error::other("its writer panicked"));
        let end = self.pending.lock().end.replace(Ok(()));
        joined.and(end.unwrap_or(Ok(()))).map_err(Error::file(&self.path))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.finish().unwrap_or_else(|error| tracing::error!("{error}"));
    }
}

fn write(mut file: File, pending: &Mutex<Pending>) {
    let (mut bytes, mut is_last) = (Vec::new(), false);
    while !is_last {
        std::thread::park_timeout(WRITE_INTERVAL);
        bytes.clear();
        {
            let pending = &mut *pending.lock();
            std::mem::swap(&mut bytes, &mut pending.bytes);
            is_last = pending.end.is_some();
        }
        if let Err(cause) = file.write_all(&bytes) {
            pending.lock().end = Some(Err(cause));
            return;
        }
    }
}

impl Recording {
    pub fn load(path: &Path, protocol: &Protocol, max_replica_bytes: usize) -> io::Result<Self> {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        if file.metadata()?.len() > MAX_BYTES {
            return Err(io::Error::other("it is over 2 GB, which no recording is"));
        }
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        Self::new(bytes, protocol, max_replica_bytes).map_err(io::Error::other)
    }
}

impl Content {
    /// What the client had when it began this recording, if anything.
    pub fn of_recording(path: impl AsRef<Path>) -> Result<Option<Self>, Error> {
        let (path, mut start) = (path.as_ref(), Vec::new());
        let read =
            File::open(path).and_then(|it| it.take(MAX_HEADER_BYTES).read_to_end(&mut start));
        read.map(|_| format::content(&start)).map_err(Error::file(path))
    }
}
