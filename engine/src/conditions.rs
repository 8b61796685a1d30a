//! Common conditions for [`run_if`](crate::IntoSystems::run_if).
//!
//! ```
//! # use hecaton::prelude::*;
//! # use std::time::Duration;
//! # fn regenerate() {} fn play_music() {}
//! struct Boss;
//! struct Paused;
//!
//! App::new()
//!     .add_systems(Stage::Tick, regenerate.run_if(every(Duration::from_secs(1))))
//!     .add_systems(Stage::Frame, play_music.run_if(either(any_with::<Boss>, not(resource_exists::<Paused>))));
//! ```

use std::time::Duration;

use hecs::{Component, Entity};

use crate::system::logic::{Alternatives, Negated};
use crate::time::Periods;
use crate::{EventReader, IntoSystem, Local, Query, Res, Resource, State, States, Time, With};

/// True while the app has the resource `T`.
pub fn resource_exists<T: Resource>(resource: Option<Res<T>>) -> bool {
    resource.is_some()
}

/// True while some entity has the component `T`.
pub fn any_with<T: Component>(entities: Query<Entity, With<T>>) -> bool {
    !entities.is_empty()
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
pub fn every(period: Duration) -> impl Fn(Res<Time>, Local<Periods>) -> bool + Clone {
    move |time, mut last| {
        let periods = |at: Duration| (at + time.rounding()).as_nanos() / period.as_nanos().max(1);
        let now = periods(time.elapsed());
        if time.is_replay() {
            return periods(time.elapsed().saturating_sub(time.delta())) != now;
        }
        std::mem::replace(&mut last.0, now) != now
    }
}

/// True when `condition` is false.
pub fn not<M, A: IntoSystem<M, Output = bool> + Clone>(condition: A) -> Negated<A> {
    Negated(condition)
}

/// True when `a` or `b` is. Both are always asked. To need both, call `run_if` twice.
pub fn either<M, N, A, B>(a: A, b: B) -> Alternatives<A, B>
where
    A: IntoSystem<M, Output = bool> + Clone,
    B: IntoSystem<N, Output = bool> + Clone,
{
    Alternatives(a, b)
}
