//! One call that may block, on a thread of its own.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

/// Dropping it waits for nothing: the call goes on, and its result is dropped.
pub struct Errand<T>(Arc<Mutex<Option<io::Result<T>>>>);

impl<T: Send + 'static> Errand<T> {
    pub fn start(name: &str, call: impl FnOnce() -> io::Result<T> + Send + 'static) -> Self {
        let result = Arc::new(Mutex::new(None));
        let shared = result.clone();
        let run = move || {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call));
            *shared.lock() = Some(outcome.unwrap_or_else(|_| Err(io::Error::other("it panicked"))));
        };
        if let Err(cause) = std::thread::Builder::new().name(name.into()).spawn(run) {
            *result.lock() = Some(Err(cause));
        }
        Self(result)
    }

    /// One whose result is known already.
    pub fn done(result: io::Result<T>) -> Self {
        Self(Arc::new(Mutex::new(Some(result))))
    }

    /// The result, once.
    pub fn poll(&self) -> Option<io::Result<T>> {
        self.0.lock().take()
    }
}
