//! CPU time and memory, as Linux reports them. Elsewhere they are unknown.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

/// Some of this process's threads.
pub struct ThreadSet(BTreeSet<PathBuf>);

impl ThreadSet {
    pub fn all() -> Self {
        let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        Self(threads.map(|thread| thread.path()).collect())
    }

    /// The threads that have started since this set was taken.
    pub fn started_since(&self) -> Self {
        Self(&Self::all().0 - &self.0)
    }

    /// Their time on a core so far, in the kernel too.
    pub fn cpu_time(&self) -> Option<Duration> {
        let time = |thread: &PathBuf| {
            let figures = fs::read_to_string(thread.join("schedstat")).ok()?;
            figures.split(' ').next()?.parse().ok().map(Duration::from_nanos)
        };
        self.0.iter().filter_map(time).reduce(|sum, time| sum + time)
    }
}

pub fn resident_mb() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}
