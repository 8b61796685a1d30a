//! Turns the signals that would kill a server into an orderly stop, or into errors.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::{consts, flag};

use crate::Error;

/// Makes Ctrl-C, SIGTERM and SIGHUP set `stop`, so that a server can save before it exits.
/// [`launch`](crate::launch()) calls it for its game.
///
/// A second Ctrl-C exits at once, with status 1. The others never do, since a supervisor or a closing
/// terminal may send two. Under `nohup`, SIGHUP stays ignored. A write past the limit on a file's size
/// fails like any other, where SIGXFSZ would kill the process.
pub fn stop_on_signal(stop: &Arc<AtomicBool>) -> Result<(), Error> {
    register(stop).map_err(|cause| Error::Invalid(format!("cannot handle signals: {cause}")))
}

fn register(stop: &Arc<AtomicBool>) -> io::Result<()> {
    let was_asked = Arc::<AtomicBool>::default();
    flag::register_conditional_shutdown(consts::SIGINT, 1, was_asked.clone())?;
    for signal in [consts::SIGINT, consts::SIGTERM] {
        flag::register(signal, was_asked.clone())?;
        flag::register(signal, stop.clone())?;
    }
    #[cfg(unix)]
    {
        if !is_ignored(consts::SIGHUP) {
            flag::register(consts::SIGHUP, stop.clone())?;
        }
        flag::register(consts::SIGXFSZ, Arc::default())?;
    }
    Ok(())
}

#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: it is plain numbers and pointers, for which zero is valid.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: given no new action, the call only writes the present one to `action`.
    unsafe { libc::sigaction(signal, std::ptr::null(), &raw mut action) };
    action.sa_sigaction == libc::SIG_IGN
}
