//! The server's end: a loopback port that answers those who have the key, once a frame.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::{Duration, Instant};

use hecaton::Error;
use hecaton::prelude::*;

use crate::answer::answer;
use crate::key_file::{KEY_BYTES, KeyFile};
use crate::link::Link;

/// The environment variable that names the file for [`listen_if_asked`], and for the viewer.
pub const VARIABLE: &str = "HECATON_INSPECT";

pub(crate) const MAX_REQUEST_BYTES: usize = 1 << 20;
const MAX_INSPECTORS: usize = 8;
/// Connections that have yet to send a key. One more closes the oldest.
const MAX_STRANGERS: usize = 32;
const KEY_TIMEOUT: Duration = Duration::from_secs(5);

struct Listener {
    socket: TcpListener,
    file: KeyFile,
    strangers: Vec<(Link, Instant)>,
    inspectors: Vec<Link>,
}

/// Calls [`listen`] if the environment variable `HECATON_INSPECT` names a file, and does nothing if not.
pub fn listen_if_asked(app: &mut App) -> Result<(), Error> {
    let file = std::env::var_os(VARIABLE).filter(|file| !file.is_empty());
    file.map_or(Ok(()), |file| listen(app, file))
}

/// Lets an [`Attachment`](crate::Attachment) read and change `app`, if it can read `file`.
///
/// This opens a port on 127.0.0.1, and writes its number and new keys to `file`, which only this user
/// can read. The file is deleted with the app. It fails if another server is using the file, or if
/// that holds anything else.
pub fn listen(app: &mut App, file: impl AsRef<Path>) -> Result<(), Error> {
    let path = file.as_ref();
    let open = || {
        if app.resources().get::<Listener>().is_some() {
            return Err(io::Error::other("this app is listening already"));
        }
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let file = KeyFile::create(path, socket.local_addr()?.port())?;
        Ok(Listener { socket, file, strangers: Vec::new(), inspectors: Vec::new() })
    };
    let listener = { open }().map_err(|cause| {
        Error::Invalid(format!("cannot listen for an inspector at {}: {cause}", path.display()))
    })?;
    tracing::warn!("whoever can read {} can inspect and change this app", path.display());
    app.insert_resource(listener).add_systems(Stage::Receive, answer_inspectors);
    Ok(())
}

fn answer_inspectors(mut edit: Edit, resources: &mut Resources) {
    let Some(listener) = resources.get_mut::<Listener>() else { return };
    listener.admit();
    let mut inspectors = std::mem::take(&mut listener.inspectors);
    inspectors.retain_mut(|link| serve(link, &mut edit, resources).is_ok());
    resources
        .get_mut::<Listener>()
        .into_iter()
        .for_each(|it| it.inspectors.append(&mut inspectors));
}

/// Answers at most one request, and none until the last answer has gone out.
fn serve(link: &mut Link, edit: &mut Edit, resources: &mut Resources) -> io::Result<()> {
    if link.flush()?
        && let Some(line) = link.receive(MAX_REQUEST_BYTES)?
    {
        let report = answer(&serde_json::from_slice(&line)?, edit, resources);
        link.send(&serde_json::to_vec(&report)?)?;
    }
    Ok(())
}

impl Listener {
    /// Whoever sends anything but the key is dropped, and is sent nothing.
    fn admit(&mut self) {
        let arrivals = self.socket.incoming().map_while(Result::ok).take(4 * MAX_STRANGERS);
        let links = arrivals.filter_map(|stream| Link::new(stream).ok());
        self.strangers.extend(links.map(|link| (link, Instant::now())));
        let keys = &self.file.keys;
        for (mut link, since) in std::mem::take(&mut self.strangers) {
            match link.receive(KEY_BYTES) {
                Ok(None) if since.elapsed() < KEY_TIMEOUT => self.strangers.push((link, since)),
                Ok(Some(key))
                    if keys.inspector.is(&key) && self.inspectors.len() < MAX_INSPECTORS =>
                {
                    tracing::info!("an inspector has attached");
                    self.inspectors.extend(link.send(keys.server.as_bytes()).map(|()| link));
                }
                _ => {}
            }
        }
        self.strangers.drain(..self.strangers.len().saturating_sub(MAX_STRANGERS));
    }
}
