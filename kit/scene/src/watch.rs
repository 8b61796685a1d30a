//! Loads files again, in the background, when they have been saved.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use ahash::AHashSet;
use hecaton::Pool;
use parking_lot::Mutex;

use crate::error::{Error, Result};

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

/// Counts the times that a [`Watched`] has been loaded. Each app keeps the last that it has seen.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct Version(u64);

/// Makes the value, given the last one. Whether or not it fails, it notes the files that it looked at.
type Load<T> = dyn Fn(Option<&T>, &mut FileTimes) -> Result<T> + Send + Sync;

/// A value that comes from some files, and follows them. Any number of apps can share one, and the
/// files are then looked at and loaded once for all.
pub(crate) struct Watched<T> {
    load: Box<Load<T>>,
    /// It is locked for as long as the disk takes, so a frame never asks for it.
    files: Mutex<Files>,
    latest: Mutex<Latest<T>>,
}

/// The files as of the last load, and as of the last look.
#[derive(Default)]
struct Files {
    loaded: FileTimes,
    seen: FileTimes,
}

struct Latest<T> {
    version: Version,
    /// What the last load that worked gave.
    good: Option<(Version, T)>,
    /// Why the last load failed, if it did.
    failure: Option<Error>,
    looked: Instant,
    /// A look that is under way has the only clone.
    looking: Arc<()>,
}

impl<T: Clone + Send + 'static> Watched<T> {
    /// It reads nothing yet.
    pub fn new(
        load: impl Fn(Option<&T>, &mut FileTimes) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let (version, good, failure, looking) = Default::default();
        let latest = Latest { version, good, failure, looked: Instant::now(), looking };
        Self { load: Box::new(load), files: Mutex::default(), latest: latest.into() }
    }

    /// The value, which is loaded now unless the files are as they were. If they have become broken it is
    /// the last good one, as in the apps that are running, and the next poll has the error.
    pub fn get(&self, seen: &mut Version) -> Result<T> {
        let files = &mut *self.files.lock();
        let is_missing = self.latest.lock().good.is_none();
        if is_missing || files.loaded.now() != files.loaded {
            self.reload(files);
        }
        *seen = Version::default();
        self.latest.lock().news(seen).expect("it has been loaded")
    }

    /// What has been loaded since `seen`. Call it in each frame. It never waits, and looks at the files
    /// on `pool`.
    pub fn poll(self: &Arc<Self>, seen: &mut Version, pool: &Pool) -> Option<Result<T>> {
        let latest = &mut *self.latest.lock();
        if latest.looked.elapsed() >= LOOK_EVERY && Arc::strong_count(&latest.looking) == 1 {
            latest.looked = Instant::now();
            let (this, looking) = (self.clone(), latest.looking.clone());
            pool.spawn(move || {
                this.look();
                drop(looking);
            });
        }
        latest.news(seen)
    }

    /// It waits until two looks in a row find the files the same, so it seldom reads one that is half
    /// written.
    fn look(&self) {
        let files = &mut *self.files.lock();
        let now = files.loaded.now();
        match now == files.seen && now != files.loaded {
            true => self.reload(files),
            false => files.seen = now,
        }
    }

    fn reload(&self, files: &mut Files) {
        let (before, mut times) = (files.loaded.now(), FileTimes::default());
        let old = self.latest.lock().good.clone().map(|(_, old)| old);
        let loaded = (self.load)(old.as_ref(), &mut times);
        if loaded.is_err() {
            // The broken file may be one that this load did not get far enough to name.
            let named = AHashSet::from_iter(times.0.iter().map(|(path, _)| path.clone()));
            times.0.extend(before.0.into_iter().filter(|(path, _)| !named.contains(path)));
        }
        *files = Files { loaded: times.clone(), seen: times };
        let latest = &mut *self.latest.lock();
        latest.version.0 += 1;
        latest.failure = loaded.map(|value| latest.good = Some((latest.version, value))).err();
    }
}

impl<T: Clone> Latest<T> {
    fn news(&self, seen: &mut Version) -> Option<Result<T>> {
        let (version, news) = match &self.good {
            _ if *seen == self.version => return None,
            Some((version, good)) if *version > *seen => (*version, Ok(good.clone())),
            _ => (self.version, Err(self.failure.clone()?)),
        };
        *seen = version;
        Some(news)
    }
}
