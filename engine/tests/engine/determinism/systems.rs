//! The same graph as real systems.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;
use hecaton::{CommandStats, Systems};

use super::model::{first_row, hash_of};
use super::{Kind, POPULATION, Spec, mix};

struct Name(u64);
#[derive(Clone, PartialEq)]
struct V<const COLUMN: usize>(u64);
struct Total<const WHICH: usize>(u64);
struct Event(u64);

/// What one system saw that the model does not define: entity ids, row order and float sums. It is
/// outside the world, so it adds no edge to the graph.
#[derive(Clone, Default)]
struct Witness(Arc<AtomicU64>);

impl Witness {
    fn saw(&self, value: u64) {
        self.0.store(mix(self.0.load(Relaxed), value), Relaxed);
    }
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub world_hash: u64,
    /// In the order of the world's rows.
    entities: Vec<Entity>,
    witnesses: Vec<u64>,
    skipped: u64,
}

/// Enough work that the jobs and loops are shared between threads.
fn slowly(value: u64) -> u64 {
    std::hint::black_box((0..60).fold(value, mix));
    value
}

fn system<const A: usize, const B: usize, const T: usize>(spec: Spec, seen: Witness) -> Systems {
    let mut runs = 0;
    let mut next_salt = move || {
        runs += 1;
        mix(spec.salt, runs)
    };
    match spec.kind {
        Kind::Mix => (move |mut all: Query<(&mut V<A>, &V<B>)>| {
            let salt = next_salt();
            all.par_for_each(|(a, b)| a.0 = slowly(mix(mix(a.0, salt), b.0)));
        })
        .into_systems(),
        Kind::Sum => (move |mut all: Query<&V<A>>, mut total: ResMut<Total<T>>| {
            let sum = all.par_reduce(|a| slowly(a.0), u64::wrapping_add);
            total.0 = mix(total.0, sum.unwrap_or(0));
            let rounded = all.par_reduce(|a| slowly(a.0) as f32, |x, y| x + y);
            seen.saw(rounded.map_or(0, f32::to_bits).into());
        })
        .into_systems(),
        Kind::Spread => (move |mut all: Query<&mut V<A>, Without<V<B>>>, total: Res<Total<T>>| {
            let salt = next_salt();
            for a in all.iter_mut().filter(|a| slowly(mix(a.0, salt)) % 32 < 16) {
                a.0 = mix(mix(a.0, salt), total.0);
            }
        })
        .into_systems(),
        Kind::Spawn => (move |mut commands: Commands| {
            let salt = next_salt();
            for name in (0..salt % 24).map(|nth| slowly(mix(salt, nth))) {
                let parts = (Name(name), V::<A>(mix(name, 1)), V::<B>(mix(name, 2)));
                seen.saw(commands.spawn(parts).to_bits().get());
            }
        })
        .into_systems(),
        Kind::Despawn => (move |mut all: Query<(Entity, &V<A>)>,
                                mut doomed: Local<Gather<Entity>>,
                                mut commands: Commands| {
            let salt = next_salt();
            all.par_gather(&mut doomed, |(entity, a), doomed| {
                doomed.extend(slowly(mix(a.0, salt)).is_multiple_of(32).then_some(entity));
            });
            doomed.drain().for_each(|entity| commands.despawn(entity));
        })
        .into_systems(),
        Kind::Toggle => (move |all: Query<(Entity, &V<A>)>, mut commands: Commands| {
            let salt = next_salt();
            for (entity, dice) in all.iter().map(|(entity, a)| (entity, mix(a.0, salt))) {
                match dice % 32 {
                    0 => commands.insert(entity, (V::<B>(dice),)),
                    1 => commands.remove::<V<B>>(entity),
                    _ => {}
                }
            }
        })
        .into_systems(),
        Kind::Send => (move |all: Query<(&Name, &V<A>)>, mut events: EventWriter<Event>| {
            let salt = next_salt();
            let rolls =
                crate::harness::sorted(all.iter().map(|(name, a)| (name.0, mix(a.0, salt))));
            events.send_all(rolls.iter().filter(|roll| roll.1 % 32 == 0).map(|roll| Event(roll.1)));
        })
        .into_systems(),
        Kind::Receive => (|mut events: EventReader<Event>, mut total: ResMut<Total<T>>| {
            total.0 = events.read().iter().map(|event| event.0).fold(total.0, mix);
        })
        .into_systems(),
        Kind::Watch => (move |changes: Changes<V<A>>, mut total: ResMut<Total<T>>| {
            total.0 = mix(total.0, changes.changed().map(|(_, a)| a.0).fold(0, u64::wrapping_add));
            changes.added().for_each(|(entity, _)| seen.saw(entity.to_bits().get()));
            for gone in changes.removed() {
                seen.saw(
                    mix(gone.entity.to_bits().get(), gone.value.0) ^ u64::from(gone.despawned),
                );
            }
        })
        .into_systems(),
        Kind::Exclusive => (move |world: &mut World| {
            let (salt, mut doomed) = (next_salt(), Vec::new());
            for (entity, a) in world.query_mut::<(Entity, &mut V<A>)>() {
                match mix(a.0, salt) % 32 {
                    0 => doomed.push(entity),
                    1..8 => a.0 = mix(a.0, salt),
                    _ => {}
                }
            }
            doomed.into_iter().for_each(|entity| world.despawn(entity).unwrap());
        })
        .into_systems(),
    }
}

pub(super) fn build(app: &mut App, specs: &[Spec]) {
    for name in 0..POPULATION {
        let ([a, b, c, d], mut parts) = (first_row(name), EntityBuilder::new());
        a.map(|a| parts.add(V::<0>(a)));
        b.map(|b| parts.add(V::<1>(b)));
        c.map(|c| parts.add(V::<2>(c)));
        d.map(|d| parts.add(V::<3>(d)));
        app.spawn(parts.add(Name(name)).build());
    }
    let mut witnesses = Vec::new();
    for chain in specs.chunk_by(|_, next| next.after_previous) {
        let systems = chain.iter().map(|&spec| {
            let seen = Witness::default();
            witnesses.push(seen.clone());
            let system = match spec.pair {
                (0, 1) => system::<0, 1, 0>(spec, seen),
                (1, 2) => system::<1, 2, 1>(spec, seen),
                (2, 3) => system::<2, 3, 0>(spec, seen),
                (3, 0) => system::<3, 0, 1>(spec, seen),
                _ => system::<1, 0, 1>(spec, seen),
            };
            let odd = |time: Res<Time>| time.tick().0 % 2 == 1;
            if spec.odd_ticks_only { system.run_if(odd).into_systems() } else { system }
        });
        app.add_systems(
            chain[0].stage,
            systems.reduce(|a, b| (a, b).chain().into_systems()).unwrap(),
        );
    }
    app.insert_resource(Total::<0>(0)).insert_resource(Total::<1>(0)).insert_resource(witnesses);
}

pub fn outcome(app: &mut App) -> Outcome {
    let entities: Vec<_> = app.world().iter().map(|found| found.entity()).collect();
    let row = |&entity: &Entity| {
        let row = [
            app.get::<V<0>>(entity).map(|v| v.0),
            app.get::<V<1>>(entity).map(|v| v.0),
            app.get::<V<2>>(entity).map(|v| v.0),
            app.get::<V<3>>(entity).map(|v| v.0),
        ];
        (app.get::<Name>(entity).expect("an id that nobody spawned is alive").0, row)
    };
    let totals = [app.resource::<Total<0>>().0, app.resource::<Total<1>>().0];
    Outcome {
        world_hash: hash_of(&entities.iter().map(row).collect(), totals),
        witnesses: app.resource::<Vec<Witness>>().iter().map(|seen| seen.0.load(Relaxed)).collect(),
        skipped: app.resource::<CommandStats>().skipped,
        entities,
    }
}
