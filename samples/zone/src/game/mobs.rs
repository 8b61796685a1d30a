//! Mobs wander, and chase and fight the players that they notice. In an empty zone they sleep.

use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_collision::Character;
use hecaton_navigation::{Agent, Navigation, Status};
use hecaton_net::{Connection, Replicated};

use super::walking::heading_of;
use super::{BLADE_M, Gait, Health, Kind, MOB, PLAYER, Reach, Rules, Script, Steer};

const NOTICE_M: f32 = 10.0;
/// A mob stands still this close to its prey.
const ARRIVED_M: f32 = 0.3;
/// In a throng or a level it keeps its distance, which looks better and leaves fewer mobs moving.
const ARRIVED_APART_M: f32 = 1.5;
/// An agent that is slower than this counts as standing.
const STANDING_M_PER_S: f32 = 0.3;
/// Each mob looks around once in this many ticks.
const LOOK_TICKS: u64 = 8;
const ATTACK_TICKS: u64 = 2 * super::TICK_HZ as u64;
/// At least this many wake in a tick.
const LEAST_WOKEN: u32 = 256;

pub struct Mob {
    wander: Script,
    prey: Option<Entity>,
}

pub fn spawn_mobs(
    (rules, navigation): (Res<Rules>, Option<Res<Navigation>>),
    (mut is_done, mut commands): (Local<bool>, Commands),
) {
    if std::mem::replace(&mut *is_done, true) {
        return;
    }
    let mut random = fastrand::Rng::with_seed(rules.seed);
    for _ in 0..rules.mobs {
        let mob = Mob { wander: Script::new(random.u64(..), 0.1), prey: None };
        let (body, reach) = rules.settle(navigation.as_ref().map(|it| it.mesh()), &mut random);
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
        for mob in asleep.iter().take(share) {
            match rules.ground {
                Some(_) => commands.insert(mob, (Steer::default(), agent())),
                None => commands.insert(mob, (Steer::default(),)),
            }
        }
    } else {
        for mob in &awake {
            commands.remove::<Steer>(mob);
            commands.remove::<Agent>(mob);
        }
    }
}

fn agent() -> Agent {
    let Character { radius, height } = Character::default();
    let mut agent = Agent::default().with_size(radius, height);
    agent.stop_within = ARRIVED_APART_M - 2.0 * radius;
    agent
}

pub fn steer_mobs(
    (time, index, rules): (Res<Time>, Res<SpatialIndex>, Res<Rules>),
    mut mobs: Query<(Entity, &Transform, &mut Mob, &mut Steer)>,
    healths: Query<&Health>,
) {
    let is_standing = |player| healths.get(player).is_some_and(|health| health.0 > 0);
    let arrived =
        if rules.staging.throng || rules.ground.is_some() { ARRIVED_APART_M } else { ARRIVED_M };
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

/// In a level, a mob is an agent. It keeps the gait that it has chosen, and finds its own heading.
pub fn lead_mobs(
    (time, navigation): (Res<Time>, Option<Res<Navigation>>),
    mut mobs: Query<(Entity, (&Mob, &Steer, &Health), (&Transform, &Reach), &mut Agent, &mut Gait)>,
) {
    let Some(mesh) = navigation.as_ref().map(|it| it.mesh()) else { return };
    mobs.par_for_each(|(entity, (mob, steer, health), (place, reach), agent, gait)| {
        let pace = if steer.gait == Gait::Run { Gait::Run } else { Gait::Walk };
        agent.speed = if health.0 > 0 { pace.m_per_s() } else { 0.0 };
        let is_on_its_way =
            matches!(agent.status(), Status::Moving | Status::Blocked | Status::OnLink(_));
        match mob.prey {
            _ if health.0 == 0 => agent.stop(),
            Some(prey) => agent.follow(prey),
            None if steer.gait == Gait::Idle => agent.stop(),
            None if is_on_its_way && agent.destination().is_some() => {}
            None => {
                let mut random =
                    fastrand::Rng::with_seed(time.tick().0 << 32 | u64::from(entity.id()));
                reach
                    .stroll(place.translation, mesh, &mut random)
                    .into_iter()
                    .for_each(|it| agent.go_to(it));
            }
        }
        *gait = if agent.velocity().length() > STANDING_M_PER_S { pace } else { Gait::Idle };
    });
}
