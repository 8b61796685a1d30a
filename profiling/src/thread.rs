//! Threads that have the same name in Tracy, in traces and in the operating system.

use std::io;
use std::thread::{Builder, JoinHandle};

use crate::{Recorder, tracy};

/// Starts a named thread whose zones go to `recorder`.
pub fn spawn_thread<T: Send + 'static>(
    name: &str,
    recorder: &Recorder,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let recorder = recorder.clone();
    Builder::new().name(name.replace('\0', " ")).spawn(move || {
        tracy::name_thread();
        let _entered = recorder.enter();
        work()
    })
}
