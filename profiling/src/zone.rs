//! A timed scope.

use crate::clock::Timestamp;
use crate::{Label, recorder, tracy};

/// Times the rest of the enclosing scope under a literal name.
#[macro_export]
macro_rules! zone {
    ($name:literal) => {
        let _zone = {
            static LABEL: ::std::sync::LazyLock<$crate::Label> =
                ::std::sync::LazyLock::new(|| $crate::Label::new($name));
            $crate::Zone::begin(*LABEL)
        };
    };
}

/// An open zone, which ends when it is dropped. Zones on one thread must nest.
#[must_use = "a zone ends when it is dropped"]
pub struct Zone {
    label: Label,
    start: Option<Timestamp>,
    _tracy: Option<tracy_client::Span>,
}

impl Zone {
    /// Opens a zone now.
    #[inline]
    pub fn begin(label: Label) -> Self {
        Self::begin_at(label, Timestamp::now())
    }

    /// Opens a zone at a time already read, so that back-to-back zones read the clock once each.
    #[inline]
    #[doc(hidden)]
    pub fn begin_at(label: Label, start: Timestamp) -> Self {
        let tracy = tracy::client().map(|client| client.span(label.location(), 0));
        Self { label, start: Some(start), _tracy: tracy }
    }

    /// Ends the zone and returns the time at which it ended.
    #[inline]
    #[doc(hidden)]
    pub fn end(mut self) -> Timestamp {
        self.close()
    }

    #[inline]
    fn close(&mut self) -> Timestamp {
        let end = Timestamp::now();
        if let Some(start) = self.start.take() {
            recorder::record(self.label, start, end);
        }
        end
    }
}

impl Drop for Zone {
    #[inline]
    fn drop(&mut self) {
        if self.start.is_some() {
            self.close();
        }
    }
}
