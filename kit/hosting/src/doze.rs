//! Slows a zone that nobody is in.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::{NetApp, Server};

/// Short enough for a login not to notice, and for the zone to stay healthy and keep its lease.
const DOZING_TICK: Duration = Duration::from_millis(250);

/// A server's plugin that slows its [`Clock`] to four ticks a second once nobody has been connected
/// for `wait`. The game's time slows with it, until the tick after somebody connects.
pub fn doze_when_empty(wait: Duration) -> impl FnOnce(&mut App) {
    let mut empty_for = Duration::ZERO;
    // While it dozes, the speed to go back to.
    let mut waking_speed = None;
    let doze = move |time: Res<Time>, server: Res<Server>, mut clock: ResMut<Clock>| {
        if server.stats().clients + server.stats().waiting > 0 {
            empty_for = Duration::ZERO;
            if let Some(speed) = waking_speed.take() {
                clock.set_speed(speed);
            }
        } else if empty_for < wait {
            empty_for += time.delta();
        } else if waking_speed.is_none() {
            let (speed, slow) = (clock.speed(), clock.step().div_duration_f64(DOZING_TICK));
            waking_speed = Some(speed);
            clock.set_speed(speed.min(slow));
        }
    };
    move |app| _ = app.on_server(move |app| _ = app.add_systems(Stage::Frame, doze.named("doze")))
}
