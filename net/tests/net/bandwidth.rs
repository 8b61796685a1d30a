//! Deltas, budgets and priority.

use std::sync::{Arc, Mutex};

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

fn drift(mut all: Query<&mut Transform, With<Tag>>) {
    all.iter_mut().for_each(|transform| transform.translation.y += 0.125);
}

pub fn drifting(rig: &mut Rig, count: u32, x: impl Fn(u32) -> f32) {
    (0..count).for_each(|tag| _ = rig.spawn(tag, x(tag)));
    rig.server.add_systems(Stage::Tick, drift);
}

fn tagged(server: &mut App) -> Vec<Entity> {
    server.run_once(|all: Query<Entity, With<Tag>>| all.iter().collect()).unwrap()
}

fn bytes_in_a_tick(rig: &mut Rig) -> u64 {
    let before = rig.server.resource::<Server>().stats().bytes_sent;
    rig.run(1);
    rig.server.resource::<Server>().stats().bytes_sent - before
}

#[test]
fn a_client_that_outruns_the_history_gets_full_values_and_then_deltas_again() {
    let mut config = ServerConfig::in_memory();
    config.history = Some(STEP * 8);
    let mut rig = Rig::with(1, protocol, config);
    drifting(&mut rig, 100, |_| 0.0);
    // Only the height has ever changed at first. Then every field has.
    for whole_bytes in [440..500, 2000..3000] {
        rig.run(10);
        assert!(bytes_in_a_tick(&mut rig) < 300);
        rig.players[0].link.outage = true;
        rig.run(5);
        assert!(bytes_in_a_tick(&mut rig) < 400);
        rig.run(5);
        rig.players[0].link.outage = false;
        let bytes = bytes_in_a_tick(&mut rig);
        assert!(whole_bytes.contains(&bytes), "{bytes}");
        assert_eq!(rig.mismatches(), 0);
        rig.run(2);
        assert!(bytes_in_a_tick(&mut rig) < 300);
        let rotation = Quat::from_xyzw(0.5, 0.5, 0.5, 0.5);
        let first = tagged(&mut rig.server)[0];
        rig.set(first, Transform { translation: Vec3::ONE, rotation, scale: Vec3::splat(2.0) });
    }
}

#[test]
fn with_bytes_enough_every_change_of_a_mixed_crowd_arrives_in_its_tick() {
    let (mut rig, mut random) = (Rig::new(2), fastrand::Rng::with_seed(1));
    drifting(&mut rig, 700, |tag| tag as f32 / 8.0);
    let crowd = tagged(&mut rig.server);
    for tick in 0..80 {
        rig.look(1, tick as f32, Viewer::within(20.0, 0.0));
        for &entity in &crowd {
            match random.u8(..100) {
                0 => rig.set(entity, at(random.f32() * 90.0)),
                1 | 2 => rig.set(entity, Health(random.f32())),
                3 => rig.set(entity, Label(tick.to_string())),
                4 => rig.set(entity, Owner(rig.players[random.usize(..2)].connection)),
                _ => {}
            }
        }
        rig.players.iter_mut().for_each(|it| it.link.datagram_bytes = random.usize(100..1200));
        // A tick that is lost leaves the next with acknowledgements of two ages.
        let is_lost = random.u8(..8) == 0;
        rig.players[0].link.outage = is_lost;
        rig.run(1);
        assert!(is_lost || rig.mismatches() == 0, "tick {tick}");
    }
}

#[test]
fn a_history_that_does_not_suit_the_send_rate_is_refused() {
    for (history, send_every) in [(Some(ms(100)), 2), (Some(ms(60_000)), 1), (None, 0)] {
        let mut config = ServerConfig::in_memory();
        (config.history, config.send_every) = (history, send_every);
        let refusal =
            new_app(&Threads::new(1).unwrap(), protocol).add_server(config).map(drop).unwrap_err();
        assert!(refusal.to_string().contains("`send_every`"), "{refusal}");
    }
}

#[test]
fn a_lower_send_rate_misses_no_change_and_no_message() {
    let mut config = ServerConfig::in_memory();
    config.send_every = 3;
    let mut rig = Rig::with(1, protocol, config);
    drifting(&mut rig, 10, |_| 0.0);
    for tick in 0..29 {
        rig.server.send(ToClients(To::All, Chat(tick.to_string())));
        rig.run(1);
    }
    assert_eq!((rig.mismatches(), rig.players[0].chats().len()), (0, 29));
    assert_eq!(rig.players[0].stats().received.ticks, 10);
}

#[test]
fn the_budget_follows_the_congestion_window() {
    let mut rig = Rig::new(1);
    drifting(&mut rig, 4000, |_| 0.0);
    rig.players[0].link.conditions.lag = STEP * 4;
    for window_bytes in [4000, 16_000] {
        rig.players[0].link.window_bytes = window_bytes;
        rig.run(2);
        let share = bytes_in_a_tick(&mut rig) as f64 / (window_bytes / 4) as f64;
        assert!((0.75..=1.0).contains(&share), "{share}");
    }
}

/// By tag, how often the first player hears of each of `N` entities in the next ticks.
pub fn count_updates<const N: usize>(rig: &mut Rig, ticks: usize) -> [u32; N] {
    rig.players[0].app.insert_resource(Heard::<Entity>(Vec::new())).listen::<Transform>(
        |entity, _, resources| {
            resources.get_mut::<Heard<Entity>>().unwrap().0.push(entity);
        },
    );
    rig.run(ticks);
    let (mut updates, app) = ([0; N], &mut rig.players[0].app);
    take::<Entity>(app)
        .into_iter()
        .for_each(|entity| updates[app.get::<Tag>(entity).unwrap().0 as usize] += 1);
    updates
}

#[test]
fn short_of_bytes_a_client_still_hears_of_its_own_entity_in_every_tick() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::default().with_bytes_per_second(30 * 600));
    drifting(&mut rig, 1999, |_| 5.0);
    rig.set(rig.players[0].connection, Tag(1999));
    rig.run(200);
    let updates = count_updates::<2000>(&mut rig, 60);
    assert_eq!(updates[1999], 60);
    assert!(updates[..1999].iter().all(|count| (1..20).contains(count)), "{updates:?}");
}

#[test]
fn short_of_bytes_the_rows_of_a_lost_datagram_do_not_wait_for_the_next_lap() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::default().with_bytes_per_second(30 * 300));
    drifting(&mut rig, 2000, |_| 5.0);
    rig.run(400);
    // How many ticks the stalest entity is behind, at its worst.
    let mut worst_lag = |lose_one_in: u32| {
        let lag = |tick: u32| {
            rig.players[0].link.outage = tick % lose_one_in == lose_one_in - 1;
            rig.run(1);
            let lowest = |app: &mut App| {
                let mut all = app.world().query::<(&Transform, &Tag)>();
                all.iter().map(|(place, _)| place.translation.y).fold(f32::MAX, f32::min)
            };
            ((lowest(&mut rig.server) - lowest(&mut rig.players[0].app)) / 0.125) as u32
        };
        (0..100).map(lag).max().unwrap()
    };
    let (clean, lossy) = (worst_lag(u32::MAX), worst_lag(17));
    assert!(clean >= 20 && lossy <= clean + 8, "{clean} {lossy}");
}

#[test]
fn components_that_change_in_part_of_a_crowd_do_not_fill_datagrams_with_columns() {
    fn protocol(app: &mut App) {
        app.replicate::<Flag<0>>();
        app.replicate::<Flag<1>>();
        app.replicate::<Flag<2>>();
        app.replicate::<Flag<3>>();
    }
    #[derive(Clone, Copy, PartialEq, Replicate)]
    struct Flag<const N: u8>(bool);
    fn toss<const N: u8>(time: Res<Time>, mut flags: Query<&mut Flag<N>>) {
        let mut random = fastrand::Rng::with_seed(4 * time.tick().0 + u64::from(N));
        flags.iter_mut().for_each(|flag| flag.0 = random.bool());
    }
    let mut rig = Rig::with(1, protocol, ServerConfig::in_memory());
    for index in 0..1000 {
        let flags = (Flag::<0>(true), Flag::<1>(true), Flag::<2>(true));
        let entity = rig.server.spawn((Replicated::EVERYWHERE, flags.0, flags.1, flags.2));
        // An entity that lacks a component must not be sent it.
        if index % 100 != 0 {
            rig.set(entity, Flag::<3>(true));
        }
    }
    rig.server.add_systems(Stage::Tick, (toss::<0>, toss::<1>, toss::<2>, toss::<3>));
    rig.run(20);
    // A row is its gap and a byte of flags, and one entity in 16 has not changed.
    let bytes = bytes_in_a_tick(&mut rig);
    assert!(bytes < 2100 && rig.mismatches() == 0, "{bytes}");
}

#[test]
fn thinning_spares_the_near_and_updates_the_distant_less_often() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::default());
    drifting(&mut rig, 3, |tag| [5.0, 50.0, 500.0][tag as usize]);
    rig.server.resource_mut::<Server>().set_thinning(true);
    rig.run(20);
    assert_eq!(count_updates(&mut rig, 40), [40, 20, 10]);
}

#[test]
fn a_client_that_comes_after_everyone_has_left_gets_right_deltas() {
    let mut rig = Rig::new(1);
    drifting(&mut rig, 100, |_| 0.0);
    rig.run(20);
    rig.players[0].client().disconnect();
    rig.run(200);
    rig.reconnect(0);
    for _ in 0..20 {
        rig.run(1);
        assert_eq!(rig.mismatches(), 0);
    }
    assert!(bytes_in_a_tick(&mut rig) < 300);
}

#[test]
fn the_only_client_gets_right_deltas_after_a_time_without_its_viewer() {
    let mut rig = Rig::new(1);
    drifting(&mut rig, 100, |_| 0.0);
    rig.run(20);
    rig.server.edit().remove::<Viewer>(rig.players[0].connection).unwrap();
    rig.run(50);
    rig.set(rig.players[0].connection, Viewer::default());
    rig.run(3);
    assert_eq!(rig.mismatches(), 0);
}

#[test]
fn short_of_bytes_the_near_are_fresher_and_nothing_starves() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::default().with_bytes_per_second(30 * 600));
    drifting(&mut rig, 2000, |tag| if tag % 10 == 0 { 5.0 } else { 500.0 });
    rig.run(300);
    let updates = count_updates::<2000>(&mut rig, 120);
    let (near, far): (Vec<_>, Vec<_>) = (0..2000).partition(|tag| tag % 10 == 0);
    let [near, far] =
        [near, far].map(|tags| tags.into_iter().map(|tag| updates[tag]).collect::<Vec<_>>());
    let (least_far, most_far) = (*far.iter().min().unwrap(), *far.iter().max().unwrap());
    assert!(
        least_far >= 5 && *near.iter().min().unwrap() >= 3 * most_far,
        "{least_far} {most_far} {near:?}"
    );
}

#[test]
fn snapshots_are_the_same_on_any_number_of_threads() {
    let sent_on = |threads| {
        let mut rig =
            Rig::on(Threads::new(threads).unwrap(), 8, protocol, ServerConfig::in_memory());
        drifting(&mut rig, 2000, |tag| tag as f32 / 10.0);
        let packets = Arc::new(Mutex::new(Vec::new()));
        for player in 0..8 {
            rig.look(player, player as f32 * 20.0, Viewer::within(40.0, 1.0));
            let (link, packets) = (&mut rig.players[player].link, packets.clone());
            link.conditions = Conditions::new(ms(30 * player as u64), ms(20), 0.1);
            link.set_tap(move |_, _, bytes| packets.lock().unwrap().push(bytes.clone()));
        }
        rig.run(30);
        std::mem::take(&mut *packets.lock().unwrap())
    };
    let alone = sent_on(1);
    assert!(alone.len() > 400 && alone == sent_on(3));
}
