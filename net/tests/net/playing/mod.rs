//! A small game with input, prediction and interpolation, and the tests that play it.

mod clock;
mod compensation;
mod delay;
mod handover;
mod input;
mod interpolation;
mod nearby;
mod prediction;
mod recording;
mod restoring;
mod shown;
mod spawns;
mod switching;
mod testbed;
mod verdicts;

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::{ms, record};

const SPEED: f32 = 4.3;
const HZ: u32 = 30;
const FRAMES_A_TICK: u32 = 4;

#[derive(Clone, Debug, Default, PartialEq, Input)]
pub struct Controls {
    walk: Vec2,
    #[input(press)]
    hop: bool,
    #[input(press)]
    throw: bool,
    #[input(press)]
    aim: Option<Vec3>,
}

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
struct Hops(u32);

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
struct Stones(u32);

/// Flies along -Z.
#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
struct Stone;

/// The effect of a hop, in the tick that it came in.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Hopped(Tick);

/// The server moves it by this much in a second.
struct Drift(Vec3);

pub fn walking(walk: Vec2) -> Controls {
    Controls { walk, ..Controls::default() }
}

pub fn game(app: &mut App) {
    let mut config = ClientConfig::default();
    config.explain_rollbacks = true;
    app.insert_resource(Clock::new(HZ).unwrap()).insert_resource(config);
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Hops>().predicted();
    app.replicate::<Stones>().predicted();
    app.replicate::<Stone>().predicted();
    app.input(Controls::default).shared((act, fly)).server((welcome, drift));
    app.add_plugin(record::<Hopped>).add_plugin(record::<Mispredicted>);
}

fn welcome(mut joined: EventReader<Joined>, mut commands: Commands) {
    for joined in joined.read() {
        let state = (Transform::IDENTITY, Hops(0), Stones(100), Controls::default());
        commands.insert(joined.client, state);
        commands.insert(joined.client, (Replicated::NEARBY,));
    }
}

fn act(
    time: Res<Time>,
    mut players: Query<(Entity, &Controls, &mut Transform, &mut Hops, &mut Stones)>,
    (mut effects, mut commands): (EventWriter<Hopped>, Commands),
) {
    for (player, controls, place, hops, stones) in &mut players {
        place.translation += controls.walk.extend(0.0).xzy() * SPEED * time.delta_secs();
        if controls.hop {
            hops.0 += 1;
            effects.send(Hopped(time.tick()));
        }
        if controls.throw && stones.0 > 0 {
            stones.0 -= 1;
            commands.spawn_predicted(player, (Stone, *place));
        }
    }
}

fn fly(time: Res<Time>, mut stones: Query<&mut Transform, With<Stone>>) {
    stones.iter_mut().for_each(|place| place.translation.z -= 11.0 * time.delta_secs());
}

fn drift(time: Res<Time>, mut all: Query<(&mut Transform, &Drift)>) {
    all.iter_mut().for_each(|(place, drift)| place.translation += drift.0 * time.delta_secs());
}

fn link(lag_ms: u64, jitter_ms: u64, loss: f64) -> Conditions {
    Conditions::new(ms(lag_ms), ms(jitter_ms), loss)
}

/// A server with one player, whose clock has settled.
fn settled(conditions: Conditions) -> Testbed {
    settled_in(game, conditions, 0)
}

fn settled_in(game: impl Fn(&mut App) + Send + 'static, link: Conditions, seed: u64) -> Testbed {
    let mut bed = Testbed::new(game).unwrap();
    (bed.conditions, bed.seed) = (link, seed);
    bed.server.resource_mut::<Clock>().set_tick(Tick(65_400));
    bed.join("Ada").unwrap();
    bed.run(ms(4000)).unwrap();
    bed
}

/// A player's character, on the server and on its own client.
fn character(bed: &mut Testbed, player: usize) -> (Entity, Entity) {
    let entity = bed.connection(player).unwrap();
    (entity, bed.replica(player, entity).unwrap())
}

/// The game with more in it, and one player at 150 ms.
fn settled_with(more: impl Fn(&mut App) + Send + 'static) -> Testbed {
    settled_in(move |app| more(app.add_plugin(game)), link(150, 0, 0.0), 0)
}

/// Runs for `time` while the server pushes the first player, so that every tick is rolled back.
fn run_in_wind(bed: &mut Testbed, time: std::time::Duration) {
    let (entity, before) = (character(bed, 0).0, predictions(bed).rollbacks);
    bed.server.edit().insert(entity, (Drift(Vec3::Z),)).unwrap();
    bed.run(time).unwrap();
    bed.server.edit().remove::<Drift>(entity);
    assert!(predictions(bed).rollbacks > before + 5);
}

fn hop(bed: &mut Testbed) {
    bed.set_input(0, Controls { hop: true, ..Controls::default() });
}

fn count<T: hecaton::hecs::Component>(app: &mut App) -> usize {
    app.edit().entities_with::<T>().count()
}

fn place(app: &App, entity: Entity) -> Vec3 {
    app.get::<Transform>(entity).unwrap().translation
}

fn shown(app: &App, entity: Entity) -> Vec3 {
    app.get::<GlobalTransform>(entity).unwrap().translation()
}

fn tick(app: &App) -> u64 {
    app.resource::<Clock>().tick().0
}

fn late(bed: &Testbed) -> u64 {
    bed.server.resource::<InputStats>().late
}

fn predictions(bed: &mut Testbed) -> PredictionStats {
    *bed.client(0).resource()
}
