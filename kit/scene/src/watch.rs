//! Loads files again, in the background, when they have been saved.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use hecaton::Pool;
use parking_lot::Mutex;

const LOOK_EVERY: Duration = Duration::from_millis(150);

/// Some files, each with its time and length, which tell when it has been written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FileTimes(Vec<(PathBuf, Option<(SystemTime, u64)>)>);

impl FileTimes {
    /// Adds a file, which need not exist. Do so before reading it, and no write is missed.
    pub fn add(&mut self, path: impl Into<PathBuf>) {
        let path = path.into();
        let time = path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok();
        self.0.push((path, time));
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend_from_slice(&more.0);
    }

    /// The same files, as they are now.
    pub fn now(&self) -> Self {
        let mut now = Self::default();
        self.0.iter().for_each(|(path, _)| now.add(path));
        now
    }
}

/// Follows some files. It waits until two looks in a row find them the same, so it seldom reads
/// one that is half written.
pub(crate) struct Watch<T> {
    /// A look that is under way has the only clone, and holds the lock.
    state: Arc<Mutex<State<T>>>,
    looked: Instant,
}

struct State<T> {
    /// The files as of the last load, and as of the last look.
    loaded: FileTimes,
    seen: FileTimes,
    result: Option<T>,
}

impl<T: Send + 'static> Watch<T> {
    pub fn new(files: FileTimes) -> Self {
        let state = State { loaded: files.clone(), seen: files, result: None };
        Self { state: Arc::new(Mutex::new(state)), looked: Instant::now() }
    }

    /// Call it in each frame. It never waits. Once the files have changed it runs `load` on `pool`,
    /// and a later call returns the result. It goes on following the same files, so make a new watch
    /// for a result that came from others.
    pub fn poll(&mut self, pool: &Pool, load: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let result = Arc::get_mut(&mut self.state)?.get_mut().result.take();
        if result.is_none() && self.looked.elapsed() >= LOOK_EVERY {
            self.looked = Instant::now();
            let state = self.state.clone();
            pool.spawn(move || state.lock().look(load));
        }
        result
    }
}

impl<T> State<T> {
    fn look(&mut self, load: impl FnOnce() -> T) {
        let now = self.loaded.now();
        if now == self.seen && now != self.loaded {
            self.loaded = now.clone();
            self.result = Some(load());
        }
        self.seen = now;
    }
}
