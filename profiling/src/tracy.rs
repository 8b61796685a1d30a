//! Starts the Tracy client, which does nothing and opens no port until it is asked to.
//!
//! Before it has started, no call may reach it. So the rest of the crate gets it from [`client`].

use std::cell::Cell;
use std::ffi::c_int;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::num::NonZeroU16;
use std::sync::Once;
use std::time::Duration;

use parking_lot::Mutex;
use tracy_client::Client;

const PORT_VARIABLE: &str = "TRACY_PORT";
/// Tracy aborts on a name of 64 kB, and on Windows overruns a buffer with a thread's name of 256 bytes.
const MAX_NAME_BYTES: usize = 255;
/// Tracy's thread sends every 10 ms, and the profiler then asks it for the names that are new.
const LINGER_AT_EXIT: Duration = Duration::from_millis(250);

thread_local! {
    /// Whether Tracy has yet to be told this thread's name.
    static OWES_NAME: Cell<bool> = const { Cell::new(false) };
}

// SAFETY: this is the C library's signature, and any such function may be given to it.
unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// Opens Tracy's port on loopback, for the rest of the process. The first call takes about 0.3 s, and
/// later ones do nothing. Zones, plots and threads from before the call appear like any others.
///
/// Any user of this machine can connect, and can then read the process's memory.
///
/// The port is the one in `TRACY_PORT`, or else the first that is free from 8086 to 8105. With that
/// variable set, the first [`Recorder`](crate::Recorder) or [`Label`](crate::Label) makes this call.
///
/// # Errors
/// If the feature `tracy` is off, or `TRACY_PORT` is not a free port.
pub fn start_tracy() -> io::Result<()> {
    static STARTING: Mutex<()> = Mutex::new(());
    if !cfg!(feature = "tracy") {
        let text = "this build has no Tracy: build it with the feature `tracy`";
        return Err(io::Error::new(ErrorKind::Unsupported, text));
    }
    let _starting = STARTING.lock();
    if !Client::is_running() {
        check_port()?;
        Client::start();
        atexit(linger);
    }
    Ok(())
}

/// Whether [`start_tracy`] has succeeded.
pub fn is_tracy_started() -> bool {
    cfg!(feature = "tracy") && Client::is_running()
}

/// Looks at `TRACY_PORT`, once in a process.
pub(crate) fn start_if_asked() {
    static LOOKED: Once = Once::new();
    let mut started = Ok(());
    LOOKED.call_once(|| started = asked_port().map_or(Ok(()), |_| start_tracy()));
    // A log's own code may make a label, so this is outside the `Once`.
    started.unwrap_or_else(|error| tracing::warn!("{error}"));
}

fn asked_port() -> Option<String> {
    let text = std::env::var_os(PORT_VARIABLE).filter(|text| !text.is_empty())?;
    Some(text.to_string_lossy().into_owned())
}

/// Tracy says nothing if it cannot listen, and takes what is not a number for its default port.
fn check_port() -> io::Result<()> {
    let Some(text) = asked_port() else { return Ok(()) };
    let port = text.trim().parse::<NonZeroU16>().map_err(|_| {
        let text = format!("{PORT_VARIABLE} is {text:?}: set it to a port from 1 to 65535");
        io::Error::new(ErrorKind::InvalidInput, text)
    })?;
    TcpListener::bind((Ipv4Addr::LOCALHOST, port.get())).map(drop).map_err(|cause| {
        let text = format!("Tracy cannot listen on {port} ({cause}): set another {PORT_VARIABLE}");
        io::Error::new(cause.kind(), text)
    })
}

/// Lets the last events reach the profiler. Tracy's own shutdown would too, but it frees memory that
/// threads which are still running use.
extern "C" fn linger() {
    if Client::is_connected() {
        std::thread::sleep(LINGER_AT_EXIT);
    }
}

/// The client, while a profiler is connected.
#[inline]
pub(crate) fn client() -> Option<Client> {
    let client = Client::is_connected().then(Client::running)??;
    if OWES_NAME.get() {
        send_thread_name(&client);
    }
    Some(client)
}

/// Tells Tracy the name that this thread was spawned with, now or whenever it starts.
pub fn name_thread() {
    OWES_NAME.set(true);
}

#[cold]
fn send_thread_name(client: &Client) {
    OWES_NAME.set(false);
    if let Some(name) = std::thread::current().name() {
        client.set_thread_name(&safe_name(name));
    }
}

/// `name`, as Tracy can take it: short, and with no NUL.
pub(crate) fn safe_name(name: &str) -> String {
    name[..name.floor_char_boundary(MAX_NAME_BYTES)].replace('\0', " ")
}
