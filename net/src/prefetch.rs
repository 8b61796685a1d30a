//! Asks for memory ahead of its use. A connection's state is touched once a tick, so none is cached.

use std::cell::Cell;

const LINE_BYTES: usize = 64;
/// A core has about 20 lines on their way at most, and some processors drop the requests beyond that.
const LINES_AT_ONCE: usize = 14;
const MAX_SPANS: usize = 32;

/// Some cache lines, which need not be valid.
#[derive(Clone, Copy, Default)]
pub struct Span {
    start: usize,
    lines: usize,
}

impl Span {
    #[inline(always)]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        Self::new(std::ptr::from_ref(value).cast(), size_of_val(value))
    }

    /// Those of `range` that there are.
    #[inline(always)]
    pub fn of_range<T>(items: &[T], range: std::ops::Range<usize>) -> Self {
        Self::of(items.get(range.start..range.end.min(items.len())).unwrap_or_default())
    }

    #[inline(always)]
    pub fn new(start: *const u8, bytes: usize) -> Self {
        let before = if bytes == 0 { 0 } else { start.addr() % LINE_BYTES };
        Self { start: start.addr() - before, lines: (before + bytes).div_ceil(LINE_BYTES) }
    }

    /// Adds it to the end of the thread's list for [`fetch_some`], unless that is full.
    #[inline(always)]
    pub fn want(self) {
        WANTED.with(|list| list.push(self));
    }

    /// Asks for all of it at once.
    #[inline(always)]
    pub fn prefetch(self) {
        for line in 0..self.lines {
            let address = self.start + line * LINE_BYTES;
            hecaton::internal::prefetch(std::ptr::without_provenance::<u8>(address));
        }
    }
}

/// Asks at once for those of `range` that there are.
#[inline(always)]
pub fn prefetch_range<T>(items: &[T], range: std::ops::Range<usize>) {
    Span::of_range(items, range).prefetch();
}

/// Asks for a little more of what this thread [wants](Span::want). Call it between one step of the work
/// and the next.
#[inline]
pub fn fetch_some() {
    WANTED.with(|list| list.take_some(Span::prefetch));
}

/// Forgets what [`fetch_some`] has not got round to.
#[inline(always)]
pub fn want_nothing() {
    WANTED.with(|list| {
        list.next.set(0);
        list.len.set(0);
    });
}

// It is the thread's because QUIC's callbacks take steps too, and cannot be passed anything.
thread_local!(static WANTED: List = const { List::new() });

struct List {
    spans: [Cell<Span>; MAX_SPANS],
    next: Cell<usize>,
    len: Cell<usize>,
}

impl List {
    const fn new() -> Self {
        let spans = [const { Cell::new(Span { start: 0, lines: 0 }) }; MAX_SPANS];
        Self { spans, next: Cell::new(0), len: Cell::new(0) }
    }

    #[inline(always)]
    fn push(&self, span: Span) {
        if let Some(free) = self.spans.get(self.len.get()) {
            free.set(span);
            self.len.update(|len| len + 1);
        }
    }

    #[inline(always)]
    fn take_some(&self, mut ask: impl FnMut(Span)) {
        // The first is apart so that its length is a constant: most steps are within one long span.
        let mut room = self.take(LINES_AT_ONCE, &mut ask);
        while room > 0 {
            room = self.take(room, &mut ask);
        }
    }

    /// Takes up to `room` lines of the next span, and returns the room that is left for others.
    #[inline(always)]
    fn take(&self, room: usize, ask: &mut impl FnMut(Span)) -> usize {
        if self.next.get() == self.len.get() {
            return 0;
        }
        let place = &self.spans[self.next.get() % MAX_SPANS];
        let Span { start, lines } = place.get();
        if lines >= room {
            ask(Span { start, lines: room });
            place.set(Span { start: start + room * LINE_BYTES, lines: lines - room });
            return 0;
        }
        ask(Span { start, lines });
        self.next.update(|next| next + 1);
        room - lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_ask_for_each_wanted_line_once_and_for_few_at_a_time() {
        let list = List::new();
        for (start, bytes) in [(63, 2), (200, 0), (128, 40 * 64), (42 * 64 + 1, 63)] {
            list.push(Span::new(std::ptr::without_provenance(start), bytes));
        }
        let steps = [(); 5].map(|()| {
            let mut lines = Vec::new();
            list.take_some(|span| lines.extend((span.start / LINE_BYTES..).take(span.lines)));
            lines
        });
        assert_eq!(steps, [0..14, 14..28, 28..42, 42..43, 0..0].map(Vec::from_iter));
    }
}
