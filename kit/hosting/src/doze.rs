//! Slows a zone that nobody is in.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::{NetApp, Server};

/// Short enough for a login not to notice, and for the zone to stay healthy and keep its lease.
const DOZING_TICK: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
enum Phase {
    Awake { empty_for: Duration },
    Dozing { waking_speed: f64 },
}

/// A server's plugin that slows its [`Clock`] to four ticks a second once nobody has been connected
/// for `wait`. The game's time slows with it, until the tick after somebody connects.
pub fn doze_when_empty(wait: Duration) -> impl FnOnce(&mut App) {
    let mut phase = Phase::Awake { empty_for: Duration::ZERO };
    let doze = move |time: Res<Time>, server: Res<Server>, mut clock: ResMut<Clock>| {
        let is_empty = server.stats().clients + server.stats().waiting == 0;
        phase = match phase {
            Phase::Awake { empty_for } if is_empty && empty_for >= wait => {
                let (speed, slow) = (clock.speed(), clock.step().div_duration_f64(DOZING_TICK));
                clock.set_speed(speed.min(slow));
                Phase::Dozing { waking_speed: speed }
            }
            Phase::Awake { empty_for } if is_empty => {
                Phase::Awake { empty_for: empty_for + time.delta() }
            }
            Phase::Awake { .. } => Phase::Awake { empty_for: Duration::ZERO },
            Phase::Dozing { .. } if is_empty => return,
            Phase::Dozing { waking_speed } => {
                clock.set_speed(waking_speed);
                Phase::Awake { empty_for: Duration::ZERO }
            }
        };
    };
    move |app| _ = app.on_server(move |app| _ = app.add_systems(Stage::Frame, doze.named("doze")))
}
