//! The server: who enters, what hits, and who scores.

use hecaton::prelude::*;
use hecaton_anim::{Animator, OnTick};
use hecaton_collision::{Collider, Footing, Limbs, Solids};
use hecaton_hosting::HostingApp;
use hecaton_net::*;
use hecaton_persistence::{Character, PersistApp};

use crate::fighter::*;
use crate::level::entrance;

/// The moment of a slash at which the blade lands, and how far it reaches.
pub const BLADE_LANDS_S: f32 = 0.41;
const BLADE_M: f32 = 1.2;
const SAFE_TICKS: u64 = 60;
const SLASH_DAMAGE: u8 = 50;
const BOLT_DAMAGE: u8 = 20;

struct Blow {
    from: Entity,
    to: Entity,
    damage: u8,
}

/// The tick in which a fighter last came back. Blows rewound to its old life must not hurt the new.
#[derive(Default)]
struct Reborn(Tick);

/// Counts entrances, so that each is in a new place.
struct Entrances(u32);

pub fn plugin(app: &mut App) {
    app.persist::<Score>().characters((Replicated::EVERYWHERE, Score(0)));
    app.insert_resource(Entrances(0))
        .add_plugin(hecaton_anim::headless_plugin)
        .add_systems(Stage::Tick, (enter, animate, land_slashes, land_bolts, take_blows));
}

fn enter(
    loaded: Changes<Character>,
    (rig, mut entrances): (Res<Rig>, ResMut<Entrances>),
    mut commands: Commands,
) -> Result {
    for (player, character) in loaded.added() {
        let limbs: Vec<_> = hecaton_humanoid::BODY
            .iter()
            .map(|limb| (limb.joint, Collider::capsule_between(Vec3::ZERO, limb.end, limb.radius)))
            .collect();
        let (name, place) = (Name(character.name().into()), entrance(entrances.0));
        commands.insert(player, (name, place, Health(FULL_HEALTH)));
        commands.insert(player, <(Controls, Footing, Pace, Swing, Reload, Reborn)>::default());
        commands.insert(player, (Animator::new(&rig.0), OnTick, Limbs::new(&rig.0, &limbs)?));
        entrances.0 += 1;
    }
    Ok(())
}

/// Whom a ball of `radius` hits first, among the others as `striker` saw them.
fn struck(
    seen: Moment<Limbs>,
    striker: Entity,
    radius: f32,
    from: Vec3,
    way: Vec3,
) -> Option<Entity> {
    let (ball, place) = (Collider::sphere(radius), Transform::from_translation(from));
    let hits = seen.iter().filter(|found| found.0 != striker).filter_map(|(other, limbs)| {
        Some((other, limbs.cast_shape(&ball, &place, way)?.1.distance))
    });
    Some(hits.min_by(|a, b| a.1.total_cmp(&b.1))?.0)
}

fn land_slashes(
    (time, past): (Res<Time>, Res<Past<Limbs>>),
    fighters: Query<(Entity, &Transform, &Swing, &SeenAt)>,
    mut blows: EventWriter<Blow>,
) {
    let landing = BLADE_LANDS_S..BLADE_LANDS_S + time.delta_secs();
    for (from, place, swing, &seen) in &fighters {
        if swing.0.is_some_and(|played| landing.contains(&played)) {
            let (chest, way) = (place.translation + CHEST, place.forward() * BLADE_M);
            let target = struck(past.at(seen), from, 0.4, chest, way);
            blows.send_all(target.map(|to| Blow { from, to, damage: SLASH_DAMAGE }));
        }
    }
}

fn land_bolts(
    (time, past, solids): (Res<Time>, Res<Past<Limbs>>, Res<Solids>),
    (bolts, throwers): (Query<(Entity, &Transform, &Owner), With<Bolt>>, Query<&SeenAt>),
    (mut blows, mut commands): (EventWriter<Blow>, Commands),
) {
    for (bolt, place, &Owner(from)) in &bolts {
        let way = place.forward() * BOLT_M_PER_S * time.delta_secs();
        let (start, seen) =
            (place.translation - way, throwers.get(from).copied().unwrap_or_default());
        let target = struck(past.at(seen), from, 0.1, start, way);
        blows.send_all(target.map(|to| Blow { from, to, damage: BOLT_DAMAGE }));
        if target.is_some() || solids.cast_ray(start, way).is_some() || start.length() > 50.0 {
            commands.despawn(bolt);
        }
    }
}

fn take_blows(
    (time, mut blows, mut entrances): (Res<Time>, EventReader<Blow>, ResMut<Entrances>),
    (mut victims, mut scores): (
        Query<(&mut Health, &mut Transform, &mut Reborn)>,
        Query<&mut Score>,
    ),
    mut commands: Commands,
) {
    for blow in blows.read() {
        let victim = victims.get_mut(blow.to).filter(|it| it.2.0.0 + SAFE_TICKS < time.tick().0);
        let Some((health, place, reborn)) = victim else { continue };
        health.0 = health.0.saturating_sub(blow.damage);
        if health.0 == 0 {
            (health.0, *place, reborn.0) = (FULL_HEALTH, entrance(entrances.0), time.tick());
            entrances.0 += 1;
            commands.teleport(blow.to);
            scores.get_mut(blow.from).into_iter().for_each(|score| score.0 += 1);
        }
    }
}
