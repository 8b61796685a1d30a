//! What values arrive as.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::f32::consts::TAU;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

#[derive(Clone, Debug, PartialEq, Replicate)]
enum Order {
    Rest,
    Go {
        #[replicate(range = -8.0..8.0, bits = 6)]
        to: Vec2,
    },
    Sequence(Vec<Order>, Option<char>),
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Everything<T> {
    numbers: ((u8, i16), (i64, f64)),
    flags: [bool; 3],
    names: Vec<String>,
    order: T,
    #[replicate(angle, bits = 8)]
    facing: f32,
    #[replicate(skip)]
    local: u32,
}

pub fn round_trip<T: Replicate + hecaton::Tracked>(values: &[T]) -> Vec<T> {
    let mut rig = Rig::with(
        1,
        |app| {
            app.replicate::<Tag>();
            app.replicate::<T>();
        },
        ServerConfig::in_memory(),
    );
    let entity = rig.spawn(1, 0.0);
    let arrive = |value: &T| {
        rig.set(entity, value.clone());
        rig.run(1);
        rig.players[0].get(1).unwrap()
    };
    values.iter().map(arrive).collect()
}

#[test]
fn structs_enums_strings_and_lists_arrive() {
    let go = Order::Go { to: Vec2::new(-8.0, 2.25) };
    let nested =
        Order::Sequence(vec![go.clone(), Order::Sequence(vec![Order::Rest], None)], Some('é'));
    let everything = |order| Everything {
        numbers: ((255, -3), (i64::MIN, 0.1)),
        flags: [true, false, true],
        names: vec![String::new(), "Zoë".repeat(100)],
        order,
        facing: TAU / 4.0,
        local: 0,
    };
    let sent = [Order::Rest, go, nested, Order::Rest].map(everything);
    assert_eq!(round_trip(&sent), sent);
    let turned = Everything { facing: -TAU * 0.75, local: 7, ..sent[0].clone() };
    assert_eq!(round_trip(&[turned]), sent[..1]);
}

#[test]
fn maps_sets_tuples_and_times_arrive() {
    #[derive(Clone, Debug, Default, PartialEq, Replicate)]
    struct Pack {
        counts: HashMap<String, u32>,
        slots: BTreeMap<u8, (bool, i8, Option<char>)>,
        seen: (HashSet<u16>, BTreeSet<String>, Duration, u8),
    }
    let full = Pack {
        counts: (0..200).map(|number| (format!("item {number}"), number)).collect(),
        slots: [(9, (true, -1, None)), (2, (false, 5, Some('é')))].into(),
        seen: ([500, 3].into(), [String::new(), "cave".into()].into(), Duration::new(9, 1), 4),
    };
    let sent = [full, Pack::default()];
    assert_eq!(round_trip(&sent), sent);
}

#[test]
fn a_quantised_float_takes_the_nearest_step_within_its_range() {
    let go = |x, y| Order::Go { to: Vec2::new(x, y) };
    let sent = [go(0.13, -0.12), go(7.7, -7.9), go(7.8, 1.0)];
    assert_eq!(round_trip(&sent), [go(0.25, 0.0), go(7.5, -8.0), go(8.0, 1.0)]);
}

#[test]
fn a_float_with_no_range_arrives_exactly() {
    let sent = [1e-40, f32::MAX, -1.5].map(Health);
    assert_eq!(round_trip(&sent), sent);
}

#[test]
fn a_transform_arrives_within_its_precision() {
    let sent = Transform::from_xyz(-5000.3, 0.01, 812.7)
        .with_rotation(Quat::from_scaled_axis(Vec3::new(0.3, -2.0, 1.0)))
        .with_scale(Vec3::new(-1.0, 0.33, 20.0));
    let [identity, got] = round_trip(&[Transform::IDENTITY, sent])[..] else { unreachable!() };
    assert_eq!(identity, Transform::IDENTITY);
    assert!(
        got.translation.abs_diff_eq(sent.translation, 0.004)
            && got.scale.abs_diff_eq(sent.scale, 5e-4)
    );
    assert!(got.rotation.abs_diff_eq(sent.rotation, 1e-3) && got.rotation.is_normalized());
}

#[test]
fn a_value_larger_than_a_datagram_arrives_and_one_over_the_limit_is_named() {
    let sent = [Label("a".repeat(200_000)), Label("b".repeat(5000)), Label("c".into())];
    assert_eq!(round_trip(&sent), sent);
    let mut rig = Rig::new(1);
    rig.server.spawn((Replicated::NEARBY, Label("x".repeat(300_000))));
    assert!(rig.server.tick().unwrap_err().to_string().contains("the Label of entity"));
}

#[test]
fn an_owner_only_component_follows_its_owner() {
    let mut rig = Rig::new(2);
    let chest = rig.spawn(1, 0.0);
    for (owner, gold) in [(0, 5), (0, 6), (1, 7)] {
        rig.set(chest, Owner(rig.players[owner].connection));
        rig.set(chest, Secret(gold));
        rig.run(1);
        for (number, player) in rig.players.iter_mut().enumerate() {
            assert_eq!(player.get(1), (number == owner).then_some(Secret(gold)));
            assert_eq!(player.get(1), (number == owner).then_some(Owned));
        }
    }
}

#[test]
fn a_component_that_is_sent_once_keeps_its_first_value() {
    let mut rig = Rig::new(1);
    let entity = rig.server.spawn((Replicated::NEARBY, Tag(1), Birth(1)));
    rig.run(1);
    rig.set(entity, Birth(2));
    rig.set(entity, Health(1.0));
    rig.join(protocol);
    assert_eq!([0, 1].map(|player| rig.players[player].get(1)), [Some(Birth(1)), Some(Birth(2))]);
}

#[test]
fn a_client_has_a_resource_while_the_server_does() {
    let mut rig =
        Rig::with(1, |app| _ = app.replicate_resource::<Weather>(), ServerConfig::in_memory());
    for weather in [None, Some(Weather(1)), Some(Weather(2)), None, Some(Weather(3))] {
        rig.server.resources().remove::<Weather>();
        weather.iter().for_each(|weather| _ = rig.server.insert_resource(weather.clone()));
        rig.run(1);
        assert_eq!(rig.players[0].app.resources().get(), weather.as_ref());
    }
    rig.players[0].client().disconnect();
    rig.run(1);
    assert_eq!(rig.players[0].app.resources().get::<Weather>(), None);
}

#[test]
fn a_clients_own_resource_stands_in_while_it_lacks_the_servers() {
    let game = |app: &mut App| _ = app.replicate_resource::<Weather>().insert_resource(Weather(0));
    let mut rig = Rig::with(1, game, ServerConfig::in_memory());
    for weather in [None, Some(1), Some(2), None, Some(3)] {
        rig.server.resources().remove::<Weather>();
        weather.iter().for_each(|&weather| _ = rig.server.insert_resource(Weather(weather)));
        rig.run(1);
        assert_eq!(rig.players[0].app.resource::<Weather>().0, weather.unwrap_or(0));
    }
    rig.players[0].client().disconnect();
    rig.run(1);
    assert_eq!(rig.players[0].app.resource::<Weather>().0, 0);
}

#[test]
fn a_child_is_held_only_with_its_parent() {
    let mut rig = Rig::new(1);
    let cart = rig.spawn(1, 10.0);
    rig.server.spawn((Replicated::EVERYWHERE, Tag(2), at(1.0), Parent(cart)));
    for (audience, x) in [
        (Replicated::NEARBY, Some(11.0)),
        (Replicated::PRIVATE, None),
        (Replicated::NEARBY, Some(11.0)),
    ] {
        rig.set(cart, audience);
        rig.run(1);
        let player = &mut rig.players[0];
        assert_eq!(player.get(2), player.find(1).map(Parent));
        assert_eq!(player.get::<GlobalTransform>(2).map(|it| it.translation().x), x);
    }
}

#[test]
fn the_audit_counts_wrong_missing_and_extra() {
    let mut rig = Rig::new(1);
    let [moved, doomed] = [1, 2].map(|tag| rig.spawn(tag, 0.0));
    rig.run(1);
    assert_eq!(rig.mismatches(), 0);
    rig.players[0].link.outage = true;
    rig.set(moved, at(1.0));
    rig.server.edit().despawn(doomed).unwrap();
    rig.spawn(3, 0.0);
    rig.run(1);
    assert_eq!(rig.mismatches(), 3);
    rig.players[0].link.outage = false;
    rig.run(3);
    assert_eq!(rig.mismatches(), 0);
    let own = rig.players[0].find(1).unwrap();
    rig.players[0].app.edit().insert(own, (at(9.0),)).unwrap();
    assert_eq!(rig.mismatches(), 1);
}

/// A change to these bytes is a new version of the format.
#[test]
fn the_wire_format_is_as_recorded() {
    let mut rig = Rig::with(
        0,
        |app| {
            app.replicate::<Tag>();
            app.message::<Chat>();
            app.replicate::<Order>();
            app.replicate::<Transform>();
            app.message::<Order>();
        },
        ServerConfig::in_memory(),
    );
    let (mut link, packets) = (rig.link(), Arc::new(Mutex::new(String::new())));
    let seen = packets.clone();
    link.set_tap(move |direction, channel, bytes| {
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        *seen.lock().unwrap() += &format!("{direction:?} {channel:?} {hex}\n");
    });
    let (mut bot, entity) = (Bot::new(&rig.server.protocol().unwrap(), "Ada"), rig.spawn(0, 0.0));
    bot.send(&Chat("hi".into())).unwrap();
    for tick in 1..=3 {
        link.carry_bot(rig.now, &mut bot);
        rig.set(entity, Tag(1000 + tick));
        if tick == 2 {
            let beyond = Order::Go { to: Vec2::new(8.0, 9.0) };
            rig.set(entity, at(1e5));
            rig.set(entity, beyond.clone());
            rig.server.send(ToClients(To::All, beyond));
        } else if tick == 3 {
            rig.set(entity, Replicated::PRIVATE);
            rig.server.send(ToClients(To::All, Chat("bye".into())));
        }
        rig.run(1);
        link.carry_bot(rig.now, &mut bot);
    }
    let packets = packets.lock().unwrap();
    assert!(packets.lines().eq(include_str!("wire-3.txt").lines()), "{packets}");
}

#[test]
fn a_client_of_an_older_version_is_told_to_update() {
    for (version, packets) in [(1, include_str!("wire-1.txt")), (2, include_str!("wire-2.txt"))] {
        let hex = packets.split_whitespace().nth(2).unwrap();
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        let hello: Vec<_> = (0..hex.len()).step_by(2).map(byte).collect();
        let mut rig = Rig::new(1);
        let mut link = rig.link();
        link.set_tap(move |_, _, bytes| bytes.clone_from(&hello));
        rig.players[0].client().connect_in_memory(&mut link, "Ada");
        rig.players[0].link = link;
        rig.run(2);
        let reason = ended(&rig.players[0].app).unwrap().to_string();
        assert!(reason.contains(&format!("version 3 and the client {version}")), "{reason}");
    }
}

#[test]
fn a_map_or_a_set_keeps_every_key_that_the_client_lacks() {
    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Threat {
        by_foe: HashMap<Entity, (u8, Entity)>,
        teams: BTreeSet<BTreeSet<Entity>>,
        last: Entity,
    }

    let protocol = |app: &mut App| {
        app.replicate::<Tag>();
        app.replicate::<Threat>();
    };
    let mut rig = Rig::with(1, protocol, ServerConfig::in_memory());
    // Two are hidden from the client, and two are not replicated at all.
    let [a, b] = [2, 3].map(|tag| rig.server.spawn((Replicated::PRIVATE, Tag(tag))));
    let foes = [a, b, rig.server.spawn(()), rig.server.spawn(())];
    let threat = Threat {
        by_foe: foes.into_iter().zip(0..).map(|(foe, amount)| (foe, (amount, a))).collect(),
        teams: foes.map(|foe| BTreeSet::from([foe])).into(),
        last: a,
    };
    rig.server.spawn((Replicated::NEARBY, Tag(1), threat));
    for (audience, held) in [(Replicated::PRIVATE, 0), (Replicated::NEARBY, 1)] {
        rig.set(b, audience);
        rig.run(3);
        let player = &mut rig.players[0];
        let Threat { by_foe, teams, last } = player.get(1).unwrap();
        let values = BTreeSet::from_iter(by_foe.values().copied());
        assert_eq!(values, [0, 1, 2, 3].map(|amount| (amount, Entity::DANGLING)).into());
        assert_eq!((teams.len(), last), (4, Entity::DANGLING));
        assert!(by_foe.contains_key(&Entity::DANGLING));
        assert_eq!(by_foe.keys().filter(|&&foe| player.app.world().contains(foe)).count(), held);
        assert!(player.find(3).is_none_or(|b| by_foe[&b].0 == 1));
    }
}
