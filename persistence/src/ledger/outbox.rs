//! Changes on their way to the database: coalesced, cut into a batch, and sent until acknowledged.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashMap;
use hecaton::Tick;

use crate::messages::{Batch, Progress};
use crate::persist::{Column, Dirty};
use crate::{Error, Persist, StableId};

const DEFAULT_INTERVAL: Duration = Duration::from_millis(500);
const FIRST_RETRY: Duration = Duration::from_millis(50);
const SLOWEST_RETRY: Duration = Duration::from_secs(2);

struct InFlight {
    batch: Arc<Batch>,
    /// `None` while the database has it.
    send_at: Option<Duration>,
    retry_delay: Duration,
    failure: Option<Error>,
}

pub(crate) struct Outbox {
    pub interval: Duration,
    columns: AHashMap<&'static str, Box<dyn Column>>,
    /// The tick that the columns are complete for. `None` while one is being collected, and so also
    /// after a panic in the middle of that.
    collected: Option<Tick>,
    last_cut: Duration,
    in_flight: Option<InFlight>,
    durable: Progress,
    /// Why the latest batch lacks a value.
    left_out: Option<Error>,
}

impl Outbox {
    pub fn new(durable: Progress) -> Self {
        Self {
            interval: DEFAULT_INTERVAL,
            columns: AHashMap::new(),
            collected: None,
            last_cut: Duration::ZERO,
            in_flight: None,
            durable,
            left_out: None,
        }
    }

    pub fn begin_tick(&mut self) {
        self.collected = None;
    }

    pub fn column<T: Persist>(&mut self) -> &mut Dirty<T> {
        let column = self.columns.entry(T::NAME).or_insert_with(|| Box::<Dirty<T>>::default());
        (&mut **column as &mut dyn Any).downcast_mut().expect("a saved name has one type")
    }

    pub fn end_tick(&mut self, tick: Tick) {
        self.collected = Some(tick);
    }

    pub fn durable_tick(&self) -> Tick {
        self.durable.tick
    }

    pub fn failure(&self) -> Option<&Error> {
        self.in_flight.as_ref().and_then(|sent| sent.failure.as_ref()).or(self.left_out.as_ref())
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_none()
    }

    pub(super) fn is_due(&self, now: Duration, hurry: bool) -> bool {
        let waited = now.saturating_sub(self.last_cut) >= self.interval;
        self.is_idle() && self.collected.is_some() && (hurry || waited)
    }

    /// Makes a batch of every change, if there is any or `even_if_empty`.
    pub(super) fn cut(
        &mut self,
        created: Vec<(StableId, Arc<str>)>,
        even_if_empty: bool,
        now: Duration,
    ) {
        let (number, tick) = (self.durable.batch + 1, self.collected.unwrap_or_default());
        let mut batch = Batch { number, tick, created, ..Batch::default() };
        let drained = self.columns.values_mut().map(|column| column.drain_into(&mut batch));
        let left_out = drained.filter_map(Result::err).inspect(|e| tracing::error!("{e}")).last();
        if even_if_empty
            || left_out.is_some()
            || !batch.rows.is_empty()
            || !batch.created.is_empty()
        {
            // In the order of the database's key, and of no map.
            batch.rows.sort_unstable_by_key(|row| (row.entity, row.component));
            (self.last_cut, self.left_out) = (now, left_out);
            self.in_flight = Some(InFlight {
                batch: Arc::new(batch),
                send_at: Some(now),
                retry_delay: FIRST_RETRY,
                failure: None,
            });
        }
    }

    pub(super) fn poll(&mut self, now: Duration) -> Option<Arc<Batch>> {
        let in_flight = self.in_flight.as_mut()?;
        in_flight.send_at.take_if(|at| *at <= now).map(|_| in_flight.batch.clone())
    }

    /// Returns whether the batch is now durable.
    pub(super) fn handle_saved(&mut self, result: Result<(), Error>, now: Duration) -> bool {
        let Some(in_flight) = &mut self.in_flight else { return false };
        if let Err(error) = result {
            if in_flight.failure.as_ref() != Some(&error) {
                tracing::error!("saving failed, and will be tried again: {error}");
            }
            in_flight.failure = Some(error);
            in_flight.send_at = Some(now + in_flight.retry_delay);
            in_flight.retry_delay = SLOWEST_RETRY.min(2 * in_flight.retry_delay);
            return false;
        }
        if in_flight.failure.is_some() {
            tracing::info!("saving has resumed");
        }
        (self.durable.batch, self.durable.tick) = (in_flight.batch.number, in_flight.batch.tick);
        self.in_flight = None;
        true
    }
}
