//! Feeds both decoders real traffic with random damage. `FUZZ_SEEDS=FIRST..END` runs more.

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton_net::internal::Direction;
use hecaton_net::*;

use crate::allocation::LARGEST;
use crate::lists::Shelf;
use crate::rig::*;
use crate::simulator::for_seeds;

const MAX_REPLICA_BYTES: usize = 1 << 20;

fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len().max(1));
        let awkward = [0, 1, 255, 0x7fc0_0000, 0x7f80_0000, i32::MAX as u32, u32::MAX, 70_000];
        let word = awkward[random.usize(..awkward.len())].to_le_bytes();
        match random.u8(..12) {
            _ if bytes.is_empty() => bytes.extend((0..random.u8(..)).map(|_| random.u8(..))),
            0..4 => bytes[at] ^= 1 << random.u8(..8),
            4..6 => bytes[at] = random.u8(..),
            6..8 => bytes[at..].iter_mut().zip(word).for_each(|(byte, new)| *byte = new),
            8 => bytes[at & !3..].iter_mut().zip(word).for_each(|(byte, new)| *byte = new),
            9 => bytes[at] = bytes[random.usize(..bytes.len())],
            10 => _ = bytes.splice(at..at, word),
            _ => bytes.truncate(at),
        }
    }
}

/// Returns why the damage ended each connection that it did.
fn fuzz(threads: &Threads, seed: u64, direction: Direction) -> Vec<String> {
    let game = |app: &mut App| _ = app.add_plugin(protocol).replicate::<Shelf>();
    let (mut random, mut rig) =
        (Rng::with_seed(seed), Rig::on(threads.clone(), 2, game, ServerConfig::in_memory()));
    let check = |mut sparks: EventReader<FromClient<Spark>>| {
        assert!(sparks.read().iter().all(|it| it.message.1.is_finite()))
    };
    rig.server.add_systems(Stage::Tick, check);
    rig.players[1].client().config.max_replica_bytes = MAX_REPLICA_BYTES;
    let crowd: Vec<_> = (0..12).map(|tag| rig.spawn(tag, 0.0)).collect();
    rig.players[1].client().disconnect();
    rig.run(1);
    LARGEST.set(0);
    let mut endings = Vec::new();
    for tick in 0..100 {
        if let Some(reason) = ended(&rig.players[1].app) {
            endings.extend((tick > 0).then(|| reason.to_string()));
            let (mut link, mut random) = (rig.link(), random.fork());
            link.set_tap(move |to, _, bytes| {
                if to == direction && random.u8(..3) == 0 {
                    damage(bytes, &mut random);
                }
            });
            rig.players[1].client().connect_in_memory(&mut link, "1");
            rig.players[1].link = link;
        }
        for &entity in &crowd {
            let other = crowd[random.usize(..crowd.len())];
            match random.u8(..24) {
                0 => rig.set(entity, Label("é".repeat(random.usize(..4).pow(6)))),
                1 => rig.set(entity, Target(other)),
                2 if other.id() < entity.id() => rig.set(entity, Parent(other)),
                3 => rig.set(
                    entity,
                    if random.bool() { Replicated::PRIVATE } else { Replicated::NEARBY },
                ),
                4..8 => rig.set(entity, Health(random.f32() * 3e38)),
                _ => rig.set(entity, at(tick as f32 + random.f32())),
            }
        }
        for &entity in &crowd[..3] {
            let shelf: Shelf = rig.server.get(entity).cloned().unwrap_or_default();
            rig.set(entity, shelf.edited(&mut random));
        }
        rig.server
            .send(ToClients(To::All, Chat("héllo".into())))
            .send(ToClients(To::All, Spark(crowd[0], 1.0)));
        rig.players[1]
            .app
            .send(ToServer(Chat("héllo".into())))
            .send(ToServer(Spark(Entity::DANGLING, 1.0)));
        rig.run(1);
        let world = rig.players[1].app.world();
        assert!(world.query_mut::<&Health>().into_iter().all(|health| health.0.is_finite()));
        assert!(world.query_mut::<&Transform>().into_iter().all(|it| it.to_affine().is_finite()));
    }
    // A list that is within the limit may have room for as much again.
    assert!(LARGEST.get() <= 2 * MAX_REPLICA_BYTES, "{} bytes at once", LARGEST.get());
    assert_eq!(
        Truth::of(&rig.server).client_mismatches(&mut rig.players[0].app),
        0,
        "the honest one"
    );
    endings
}

#[test]
fn no_bytes_from_a_server_harm_a_client() {
    assert!(
        for_seeds("FUZZ_SEEDS", 0..100, |threads, seed| fuzz(threads, seed, Direction::ToClient)
            .len())
            > 0
    );
}

#[test]
fn the_damage_reaches_patches() {
    let threads = Threads::new(1).unwrap();
    let mut endings = (0..100).flat_map(|seed| fuzz(&threads, seed, Direction::ToClient));
    assert!(threads.jobs().run(|| endings.any(|reason| reason.contains("patch does not fit"))));
}

#[test]
fn no_bytes_from_a_client_harm_a_server() {
    assert!(
        for_seeds("FUZZ_SEEDS", 0..100, |threads, seed| fuzz(threads, seed, Direction::ToServer)
            .len())
            > 0
    );
}
