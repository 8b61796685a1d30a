//! A system whose return value becomes an event.

use crate::system::config::Config;
use crate::system::function::unbuilt;
use crate::type_key::TypeKey;
use crate::{EventWriter, IntoSystem, Param, Resource, Systems};

struct Sending<F>(F);

impl<M, F: IntoSystem<M, Output: Resource>> IntoSystem<(M,)> for Sending<F> {
    type Params = (F::Params, EventWriter<'static, F::Output>);
    type Output = ();

    fn call<'a>(&'a mut self, (params, mut events): Param<'a, Self::Params>) {
        events.send(self.0.call(params));
    }
}

impl Systems {
    /// A system that sends what `system` returns as an event, so that a plugin can ask a game for a value.
    ///
    /// ```
    /// # use hecaton::{Systems, prelude::*};
    /// struct Wind(f32);
    ///
    /// App::new()
    ///     .add_systems(Stage::Tick, Systems::sending(|time: Res<Time>| Wind(time.delta_secs())))
    ///     .add_systems(Stage::Tick, |mut winds: EventReader<Wind>| assert!(winds.read()[0].0 > 0.0))
    ///     .tick()?;
    /// # Ok::<(), hecaton::Error>(())
    /// ```
    pub fn sending<M: 'static, F: IntoSystem<M, Output: Resource>>(system: F) -> Self {
        Self(vec![Config::new(TypeKey::of::<F>(), unbuilt(Sending(system), |()| Ok(true)))])
    }
}
