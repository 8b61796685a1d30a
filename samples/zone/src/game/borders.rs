//! A player who walks off the east or west edge goes on in the next zone.

use hecaton::prelude::*;
use hecaton_hosting::Travel;
use hecaton_persistence::Character;

use super::{CENTRE, Reach};

/// How far inside the next zone a player arrives.
const ARRIVAL_M: f32 = 2.0;

/// The zones to the west and to the east.
pub struct Borders(pub [Option<String>; 2]);

pub fn cross_borders(
    borders: Res<Borders>,
    players: Query<(Entity, &Transform, &Reach), With<Character>>,
    mut commands: Commands,
) {
    for (player, place, &Reach(reach)) in &players {
        let east = place.translation.x - CENTRE.x;
        let next = borders.0[usize::from(east > 0.0)].as_ref();
        if let Some(next) = next.filter(|_| east.abs() > reach) {
            let arrival = place.translation.with_x(CENTRE.x - (reach - ARRIVAL_M).copysign(east));
            commands.hand_off(player, next, (place.with_translation(arrival),));
        }
    }
}
