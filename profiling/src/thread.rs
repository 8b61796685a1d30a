//! Threads that have the same name in Tracy, in traces and in the operating system.

use std::io;
use std::thread::{Builder, JoinHandle};

use crate::{Recorder, tracy};

/// Tells Tracy the name that this thread was spawned with, now or whenever it starts.
pub fn name_thread() {
    tracy::owe_thread_name();
}

/// Starts a named thread whose zones go to `recorder`.
pub fn spawn_thread<T: Send + 'static>(
    name: &str,
    recorder: &Recorder,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let recorder = recorder.clone();
    Builder::new().name(name.replace('\0', " ")).spawn(move || {
        name_thread();
        let _entered = recorder.enter();
        work()
    })
}
