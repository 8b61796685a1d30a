//! Swings, blows, falling and getting up. Players and mobs fight by the same rules.

use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_navigation::Navigation;
use hecaton_net::{NetCommands, Past, Replicate, SeenAt, Timeline, To, ToClients};
use hecaton_persistence::Persist;

use super::{Kind, MOB, PLAYER, Reach, Rules, Steer, TICK_HZ};

pub const FULL_HEALTH: u8 = 100;
pub const BLADE_M: f32 = 2.2;
const SWING_TICKS: u64 = 24;
/// The tick of a swing in which it lands.
const LANDING_TICK: u64 = 12;
/// How far a target can have run since its attacker saw it.
const REWIND_M: f32 = 2.5;
const DOWN_TICKS: u64 = 3 * TICK_HZ as u64;
/// A blow is shown to the players this near. In a crush, a tick stops telling of blows once it has
/// sent this many messages.
const EFFECT_M: f32 = 32.0;
const MAX_EFFECTS: usize = 1024;

/// The tick in which a character's last swing began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Swing(Tick);

impl Swing {
    /// The seconds since it began, while it lasts. `own_time` is for the player's own character, which
    /// is ahead of the others.
    pub fn played(&self, timeline: &Timeline, own_time: Option<&Time>) -> Option<f32> {
        let now =
            own_time.map_or(timeline.shown(), |it| it.tick().0 as f64 + f64::from(it.overstep()));
        let ticks = now - self.0.0 as f64;
        let is_swinging = self.0 != Tick(0) && (0.0..SWING_TICKS as f64).contains(&ticks);
        is_swinging.then_some(ticks as f32 / TICK_HZ as f32)
    }
}

/// At 0 a character is down, and can do nothing.
#[derive(Clone, Copy, Debug, PartialEq, Persist, Replicate)]
pub struct Health(pub u8);

impl Default for Health {
    fn default() -> Self {
        Self(FULL_HEALTH)
    }
}

/// Tells those near a character that it was hit.
#[derive(Clone, Copy, Replicate)]
pub struct Effect {
    pub target: Entity,
    pub damage: u8,
}

/// The server's event for a mob that has fallen here.
pub struct Slain(pub Vec3);

pub struct Blow(Effect);

/// The tick in which a character gets up.
pub struct Down(Tick);

impl Down {
    pub fn from_now(time: &Time) -> Self {
        Self(Tick(time.tick().0 + DOWN_TICKS))
    }
}

pub fn swing(time: Res<Time>, mut characters: Query<(&Steer, &Health, &mut Swing)>) {
    for (steer, health, swing) in &mut characters {
        if steer.attack && health.0 > 0 && time.tick().0.abs_diff(swing.0.0) >= SWING_TICKS {
            swing.0 = time.tick();
        }
    }
}

/// A swing hits the nearest enemy that was in front of its attacker, as the attacker saw things.
pub fn land_swings(
    (time, index, past): (Res<Time>, Res<SpatialIndex>, Res<Past<Transform>>),
    mut attackers: Query<(&Swing, &Kind, &Transform, &SeenAt), (With<Steer>, Without<Down>)>,
    healths: Query<&Health>,
    (mut found, mut blows): (Local<Gather<Blow>>, EventWriter<Blow>),
) {
    attackers.par_gather(&mut found, |(swing, kind, place, &seen), found| {
        if swing.0 == Tick(0) || swing.0.0 + LANDING_TICK != time.tick().0 {
            return;
        }
        let ((enemies, damage), seen) =
            (if *kind == Kind::Mob { (PLAYER, 4) } else { (MOB, 34) }, past.at(seen));
        let is_hit = |other| {
            let way = seen.get(other).map(|was| was.translation - place.translation);
            way.is_some_and(|way| way.length() <= BLADE_M && way.dot(place.forward()) >= 0.0)
                && healths.get(other).is_some_and(|health| health.0 > 0)
        };
        let target = index.nearest(place.translation, BLADE_M + REWIND_M, enemies, is_hit);
        found.extend(target.map(|target| Blow(Effect { target: target.entity, damage })));
    });
    blows.send_all(found.drain());
}

pub fn take_blows(
    (time, index, mut blows): (Res<Time>, Res<SpatialIndex>, EventReader<Blow>),
    mut targets: Query<(&mut Health, &Kind, &Transform)>,
    (mut effects, mut slain): (EventWriter<ToClients<Effect>>, EventWriter<Slain>),
    mut commands: Commands,
) {
    let mut sent = 0;
    for &Blow(effect) in blows.read() {
        let standing = targets.get_mut(effect.target).filter(|found| found.0.0 > 0);
        let Some((health, &kind, place)) = standing else { continue };
        health.0 = health.0.saturating_sub(effect.damage);
        if sent < MAX_EFFECTS {
            let near = index.in_radius(place.translation, EFFECT_M, PLAYER).inspect(|_| sent += 1);
            effects.send_all(near.map(|player| ToClients(To::Client(player.entity), effect)));
        }
        if health.0 == 0 {
            commands.insert(effect.target, (Down::from_now(&time),));
            slain.send_all((kind == Kind::Mob).then_some(Slain(place.translation)));
        }
    }
}

/// A player gets up where it fell, and a mob somewhere else.
pub fn get_up(
    (time, rules, navigation): (Res<Time>, Res<Rules>, Option<Res<Navigation>>),
    mut fallen: Query<(Entity, &Down, &Kind, &Reach, &mut Health, &mut Transform)>,
    mut commands: Commands,
) {
    let mut random = fastrand::Rng::with_seed(!rules.seed ^ time.tick().0);
    for (character, _, &kind, reach, health, place) in
        fallen.iter_mut().filter(|it| it.1.0 <= time.tick())
    {
        *health = Health::default();
        commands.remove::<Down>(character);
        if kind == Kind::Mob {
            *place =
                rules.random_place(*reach, navigation.as_ref().map(|it| it.mesh()), &mut random);
            commands.teleport(character);
        }
    }
}
