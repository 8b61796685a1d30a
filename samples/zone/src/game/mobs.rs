//! Mobs wander, and chase and fight the players that they notice. In an empty zone they sleep.

use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_net::{Connection, Replicated};

use super::walking::heading_of;
use super::{BLADE_M, Gait, Health, Kind, MOB, PLAYER, Rules, Script, Steer};

const NOTICE_M: f32 = 10.0;
/// A mob stands still this close to its prey.
const ARRIVED_M: f32 = 1.5;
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
        commands.spawn((Replicated::NEARBY, Kind::Mob, MOB, body, Gait::Idle, reach, mob));
    }
}

/// A mob with no `Steer` matches no other system.
pub fn wake_mobs(
    players: Query<&Connection>,
    (asleep, awake): (
        Query<Entity, (With<Mob>, Without<Steer>)>,
        Query<Entity, (With<Mob>, With<Steer>)>,
    ),
    mut commands: Commands,
) {
    if players.iter().next().is_some() {
        asleep.iter().for_each(|mob| commands.insert(mob, (Steer::default(),)));
    } else {
        awake.iter().for_each(|mob| commands.remove::<Steer>(mob));
    }
}

pub fn steer_mobs(
    (time, index): (Res<Time>, Res<SpatialIndex>),
    mut mobs: Query<(Entity, &Transform, &mut Mob, &mut Steer)>,
    healths: Query<&Health>,
) {
    let is_standing = |player| healths.get(player).is_some_and(|health| health.0 > 0);
    mobs.par_for_each(|(entity, transform, mob, steer)| {
        let looks = (time.tick().0 + u64::from(entity.id())).is_multiple_of(LOOK_TICKS);
        if looks {
            let nearest = index.nearest(transform.translation, NOTICE_M, PLAYER, is_standing);
            mob.prey = nearest.map(|player| player.entity);
        }
        let way = mob.prey.and_then(|prey| Some(index.position(prey)? - transform.translation));
        let chase = |way: Vec3| {
            let has_arrived = way.length() < ARRIVED_M && way.dot(transform.forward()) > 0.0;
            let gait = if has_arrived { Gait::Idle } else { Gait::Walk };
            Steer { heading: heading_of(way), gait, attack: looks && way.length() < BLADE_M }
        };
        *steer = way.map_or_else(|| mob.wander.next(), chase);
    });
}
