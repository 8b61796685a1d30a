//! What Tracy shows besides zones: plots, messages and frame marks.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use tracy_client::{FrameName, PlotName};

use crate::label::MAX_LABELS;
use crate::tracy;

/// Adds a point to the Tracy plot with a literal name.
#[macro_export]
macro_rules! plot {
    ($name:literal, $value:expr) => {{
        static PLOT: ::std::sync::LazyLock<$crate::Plot> =
            ::std::sync::LazyLock::new(|| $crate::Plot::new($name));
        PLOT.add($value)
    }};
}

/// Tracy tells plots and frame sets apart by the address of their name, so each is made once.
fn intern<T: Copy>(table: &Mutex<BTreeMap<String, T>>, name: &str, make: fn(String) -> T) -> T {
    let mut table = table.lock();
    let is_full = table.len() >= MAX_LABELS - 1 && !table.contains_key(name);
    let name = if is_full { "(too many names)" } else { name };
    *table.entry(name.to_owned()).or_insert_with(|| make(tracy::safe_name(name)))
}

/// A Tracy plot whose name is known only at run time. [`plot!`](crate::plot!) is for literals.
#[derive(Clone, Copy)]
pub struct Plot(PlotName);

impl std::fmt::Debug for Plot {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Plot").finish_non_exhaustive()
    }
}

impl Plot {
    /// The plot called `name`. A process keeps 8192 names; later ones share one plot.
    pub fn new(name: &str) -> Self {
        static PLOTS: Mutex<BTreeMap<String, PlotName>> = Mutex::new(BTreeMap::new());
        Self(intern(&PLOTS, name, PlotName::new_leak))
    }

    /// Adds a point at the present time.
    pub fn add(self, value: f64) {
        if let Some(client) = tracy::client() {
            client.plot(self.0, value);
        }
    }
}

/// A row of frames in Tracy. The default is the main row. It is for the engine, and may change.
#[doc(hidden)]
#[derive(Clone, Copy, Default)]
pub struct FrameSet(Option<FrameName>);

impl FrameSet {
    /// A further row, for a second loop in the process. The name is kept for the process's life.
    pub fn new(name: &str) -> Self {
        static SETS: Mutex<BTreeMap<String, FrameName>> = Mutex::new(BTreeMap::new());
        Self(Some(intern(&SETS, name, FrameName::new_leak)))
    }

    /// Ends one frame and begins the next.
    pub fn mark(self) {
        let Some(client) = tracy::client() else { return };
        match self.0 {
            Some(name) => client.secondary_frame_mark(name),
            None => client.frame_mark(),
        }
    }
}

/// Puts `text` on this thread's Tracy timeline, cut to 4096 bytes.
pub fn message(text: &str) {
    if let Some(client) = tracy::client() {
        client.message(&text[..text.floor_char_boundary(4096)], 0);
    }
}
