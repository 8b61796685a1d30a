//! Mobs wander, and chase and fight the players that they notice. In an empty zone they sleep.

use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_net::{Connection, Replicated};

use super::walking::heading_of;
use super::{BLADE_M, Gait, Health, Kind, MOB, PLAYER, Rules, Script, Steer};

const NOTICE_M: f32 = 10.0;
/// A mob stands still this close to its prey.
const ARRIVED_M: f32 = 0.3;
/// In a town it keeps its distance, which looks better and leaves fewer mobs moving.
const ARRIVED_IN_TOWN_M: f32 = 1.5;
/// Each mob looks around once in this many ticks.
const LOOK_TICKS: u64 = 8;
const ATTACK_TICKS: u64 = 2 * super::TICK_HZ as u64;
/// At least this many wake in a tick.
const LEAST_WOKEN: u32 = 256;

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

/// A mob with no `Steer` matches no other system. They wake over a second, which spares one tick the
/// whole cost.
pub fn wake_mobs(
    (players, rules): (Query<&Connection>, Res<Rules>),
    (asleep, awake): (
        Query<Entity, (With<Mob>, Without<Steer>)>,
        Query<Entity, (With<Mob>, With<Steer>)>,
    ),
    mut commands: Commands,
) {
    if players.iter().next().is_some() {
        let share = rules.mobs.div_ceil(super::TICK_HZ).max(LEAST_WOKEN) as usize;
        asleep.iter().take(share).for_each(|mob| commands.insert(mob, (Steer::default(),)));
    } else {
        awake.iter().for_each(|mob| commands.remove::<Steer>(mob));
    }
}

pub fn steer_mobs(
    (time, index, rules): (Res<Time>, Res<SpatialIndex>, Res<Rules>),
    mut mobs: Query<(Entity, &Transform, &mut Mob, &mut Steer)>,
    healths: Query<&Health>,
) {
    let is_standing = |player| healths.get(player).is_some_and(|health| health.0 > 0);
    let arrived = if rules.town { ARRIVED_IN_TOWN_M } else { ARRIVED_M };
    mobs.par_for_each(|(entity, transform, mob, steer)| {
        let own_time = time.tick().0 + u64::from(entity.id());
        let is_ready = own_time.is_multiple_of(ATTACK_TICKS);
        if own_time.is_multiple_of(LOOK_TICKS) {
            let here = transform.translation;
            let is_near =
                |prey| index.position(prey).is_some_and(|at| at.distance(here) < NOTICE_M);
            let nearest = || Some(index.nearest(here, NOTICE_M, PLAYER, is_standing)?.entity);
            mob.prey = mob.prey.filter(|&prey| is_standing(prey) && is_near(prey)).or_else(nearest);
        }
        let way = mob.prey.and_then(|prey| Some(index.position(prey)? - transform.translation));
        let chase = |way: Vec3| {
            let has_arrived = way.length() < arrived && way.dot(transform.forward()) > 0.0;
            let gait = if has_arrived { Gait::Idle } else { Gait::Walk };
            Steer { heading: heading_of(way), gait, attack: is_ready && way.length() < BLADE_M }
        };
        *steer = way.map_or_else(|| mob.wander.next(), chase);
    });
}
