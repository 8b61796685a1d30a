//! Mobs wander, and chase the players that they notice.

use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_net::Replicated;

use super::walking::heading_of;
use super::{Gait, Kind, MOB, PLAYER, Rules, Script, Steer};

const NOTICE_M: f32 = 10.0;
/// A mob stands still this close to its prey.
const ARRIVED_M: f32 = 0.3;
/// In a town it swings from this far, which looks better and leaves fewer mobs moving.
const SWING_M: f32 = 1.5;
/// Each mob looks around once in this many ticks.
const LOOK_TICKS: u64 = 8;

pub struct Mob {
    wander: Script,
    prey: Option<Entity>,
}

pub fn spawn_mobs(rules: Res<Rules>, mut commands: Commands) {
    let mut random = fastrand::Rng::with_seed(rules.seed);
    for _ in 0..rules.mobs {
        let mob = Mob { wander: Script::new(random.u64(..), 0.1), prey: None };
        let (body, reach) = rules.settle(&mut random);
        commands.spawn((
            Replicated::NEARBY,
            Kind::Mob,
            MOB,
            body,
            Gait::Idle,
            Steer::default(),
            reach,
            mob,
        ));
    }
}

pub fn steer_mobs(
    time: Res<Time>,
    (index, rules): (Res<SpatialIndex>, Res<Rules>),
    mut mobs: Query<(Entity, &Transform, &mut Mob, &mut Steer)>,
) {
    mobs.par_for_each(|(entity, transform, mob, steer)| {
        if (time.tick().0 + u64::from(entity.id())).is_multiple_of(LOOK_TICKS) {
            let nearest = index.nearest(transform.translation, NOTICE_M, PLAYER, |_| true);
            mob.prey = nearest.map(|player| player.entity);
        }
        let way = mob.prey.and_then(|prey| Some(index.position(prey)? - transform.translation));
        *steer = match way {
            Some(way) if rules.town && way.length() < SWING_M => {
                Steer { gait: Gait::Attack, ..*steer }
            }
            Some(way) if way.length() < ARRIVED_M => Steer { gait: Gait::Idle, ..*steer },
            Some(way) => Steer { heading: heading_of(way), gait: Gait::Walk },
            None => mob.wander.next(),
        };
    });
}
