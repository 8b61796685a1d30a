//! Common conditions for [`run_if`](crate::IntoSystems::run_if).
//!
//! ```
//! # use hecaton::prelude::*;
//! # use std::time::Duration;
//! # fn regenerate() {}
//! App::new().add_systems(Stage::Tick, regenerate.run_if(every(Duration::from_secs(1))));
//! ```

use std::time::Duration;

use crate::{EventReader, Local, Res, Resource, State, States, Time};

/// True while the app has the resource `T`.
pub fn resource_exists<T: Resource>(resource: Option<Res<T>>) -> bool {
    resource.is_some()
}

/// True when an `E` has been sent since this was last asked.
pub fn on_event<E: Resource>(mut events: EventReader<E>) -> bool {
    !events.read().is_empty()
}

/// True while the state is `state`.
pub fn in_state<S: States>(state: S) -> impl Fn(Res<State<S>>) -> bool + Clone {
    move |current| *current.get() == state
}

/// True in the first run of each `period` of game time, after the first period.
pub fn every(period: Duration) -> impl Fn(Res<Time>, Local<u128>) -> bool + Clone {
    move |time, mut last| {
        let periods = |at: Duration| (at + time.rounding()).as_nanos() / period.as_nanos().max(1);
        let now = periods(time.elapsed());
        if time.is_replay() {
            return periods(time.elapsed().saturating_sub(time.delta())) != now;
        }
        std::mem::replace(&mut *last, now) != now
    }
}
