//! Interned zone names.

use std::collections::BTreeMap;
use std::panic::Location;

use parking_lot::Mutex;
use tracy_client::SpanLocation;

use crate::tracy;

/// The most distinct names in a process. Later ones share the last, [`OVERFLOW`].
pub(crate) const MAX_LABELS: usize = 8192;
const OVERFLOW: &str = "(too many zone names)";

/// Tracy keeps pointers to names for the life of the process, so this table is process-wide.
static LABELS: Mutex<BTreeMap<&str, Label>> = Mutex::new(BTreeMap::new());

struct Site {
    name: &'static str,
    index: u16,
    location: SpanLocation,
    /// What `location` points to, held here so that leak checkers find it without Tracy too.
    _tracy_text: [&'static str; 3],
}

/// The name of a zone. [`zone!`](crate::zone!) makes one for a literal; make your own for a name
/// that is known only at run time, and keep it.
#[derive(Clone, Copy)]
pub struct Label(&'static Site);

impl Label {
    /// Interns `name`. A process holds 8192 names; later ones are reported under one shared name.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        tracy::start_if_asked();
        let mut labels = LABELS.lock();
        let full = labels.len() >= MAX_LABELS - 1 && !labels.contains_key(name);
        let name = if full { OVERFLOW } else { name };
        if let Some(&label) = labels.get(name) {
            return label;
        }
        let caller = Location::caller();
        let shown = tracy::safe_name(name);
        // Tracy's constructor drops the last three bytes of the function name.
        let tracy_text = [format!("{shown}::S"), shown, caller.file().to_owned()];
        let _tracy_text = tracy_text.map(|text| &*(text + "\0").leak());
        let [function, zone, file] = _tracy_text;
        let location = tracy_client::internal::make_span_location(
            function.trim_end_matches('\0'),
            zone.as_ptr(),
            file.as_ptr(),
            caller.line(),
        );
        let (name, index): (&'static str, _) = (name.to_owned().leak(), labels.len() as u16);
        let label = Self(Box::leak(Box::new(Site { name, index, location, _tracy_text })));
        labels.insert(name, label);
        label
    }

    /// The text that was interned.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub(crate) fn index(self) -> u16 {
        self.0.index
    }

    pub(crate) fn location(self) -> &'static SpanLocation {
        &self.0.location
    }

    /// Every name, by index.
    pub(crate) fn names() -> Vec<&'static str> {
        let labels = LABELS.lock();
        let mut names = vec![""; labels.len()];
        for label in labels.values() {
            names[usize::from(label.index())] = label.name();
        }
        names
    }
}

impl std::fmt::Debug for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name().fmt(f)
    }
}
