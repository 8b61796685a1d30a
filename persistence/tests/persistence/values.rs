//! Every kind of value comes back as it was.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::Ipv4Addr;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(seeded_values_survive_a_restart, serde_fields_that_json_cannot_hold_survive_a_restart);

#[derive(Clone, Debug, PartialEq, Persist)]
enum Order {
    Rest,
    Walk(Vec3, Option<Option<u8>>),
    Guard { post: Entity, then: Box<Order> },
}

#[derive(Clone, Debug, PartialEq, Persist)]
struct Everything {
    whole: (u64, i64, bool, char),
    small: Vec<f32>,
    large: [f64; 2],
    text: String,
    wait: Duration,
    threat: BTreeMap<Entity, Order>,
    seen: HashSet<i8>,
    #[persist(serde)]
    r#type: Ipv4Addr,
    #[persist(skip)]
    cache: u8,
}

fn random_order(random: &mut fastrand::Rng, post: Entity) -> Order {
    match random.u8(..3) {
        0 => Order::Rest,
        1 => Order::Walk(
            Vec3::splat(random.f32()),
            [None, Some(None), Some(Some(1))][random.usize(..3)],
        ),
        _ => Order::Guard { post, then: Box::new(random_order(random, post)) },
    }
}

fn random_value(seed: u64, post: Entity) -> Everything {
    let random = &mut fastrand::Rng::with_seed(seed);
    let floats = std::iter::repeat_with(|| f32::from_bits(random.u32(..)));
    Everything {
        small: floats
            .filter(|float| !float.is_nan())
            .take(200)
            .chain([0.0, 7.038_531e-26])
            .collect(),
        whole: (random.u64(..), random.i64(..), random.bool(), random.char(..)),
        large: [f64::from_bits(random.u64(..0x7FF << 52)), f64::NEG_INFINITY],
        text: (0..20).map(|_| random.char(..='\u{250}')).chain(":[{".chars()).collect(),
        wait: Duration::new(random.u64(..), random.u32(..1_000_000_000)),
        threat: [(post, random_order(random, post))].into(),
        seen: (0..5).map(|_| random.i8(..)).collect(),
        r#type: random.u32(..).into(),
        cache: 0,
    }
}

fn seeded_values_survive_a_restart(db: &Db) {
    let start = || {
        let mut app = game();
        app.persist::<Everything>().open_saves(&db.location).unwrap().tick().unwrap();
        app
    };
    let mut app = start();
    let post = app.spawn((Saved, Bag));
    for seed in 0..200 {
        app.spawn((Saved, Gold(seed), Everything { cache: 9, ..random_value(seed.into(), post) }));
    }
    app.spawn((Saved, Sword { damage: f32::NAN }));
    app.tick().unwrap();
    drop(app);

    let mut app = start();
    let (post, sword, all) = (app.the::<Bag>(), app.the::<Sword>(), app.all::<Everything>());
    assert!(all.len() == 200 && app.get::<Sword>(sword).unwrap().damage.is_nan());
    for entity in all {
        assert_eq!(app.get(entity), Some(&random_value(app.gold(entity).into(), post)));
    }
}

#[derive(Clone, Debug, PartialEq, Persist)]
struct Foreign {
    #[persist(serde)]
    floats: (f32, Option<f64>, Vec3),
    #[persist(serde)]
    nested: Option<Option<u8>>,
    #[persist(serde)]
    tiles: BTreeMap<(i32, i32), u128>,
    #[persist(serde)]
    notes: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Persist)]
struct Plain(#[persist(serde)] HashMap<u8, Option<u8>>);

fn serde_fields_that_json_cannot_hold_survive_a_restart(db: &Db) {
    let value = Foreign {
        floats: (f32::NAN, Some(f64::NAN), Vec3::new(f32::INFINITY, 0.1, f32::NEG_INFINITY)),
        nested: Some(None),
        tiles: [((1, -2), u128::MAX)].into(),
        notes: [("@ron".into(), "{}".into())].into(),
    };
    let plain = Plain((0..30).map(|key| (key, (key > 9).then_some(key))).collect());
    let start = || {
        let mut app = game();
        app.persist::<Foreign>()
            .persist::<Plain>()
            .open_saves(&db.location)
            .unwrap()
            .tick()
            .unwrap();
        app
    };
    start().insert_resource(value.clone()).insert_resource(plain.clone()).tick_and_flush();
    let app = start();
    assert_eq!(format!("{:?}", app.resource::<Foreign>()), format!("{value:?}"));
    assert_eq!(app.resource::<Plain>(), &plain);
    assert_eq!(db.count("components WHERE value LIKE '%@ron%'"), 1, "what JSON holds stays JSON");
}

#[test]
fn a_map_or_a_set_keeps_every_key_that_is_an_unsaved_entity() {
    #[derive(Clone, PartialEq, Persist)]
    struct Threat(HashMap<Entity, u32>, BTreeSet<Entity>);

    let db = Db::sqlite();
    let start = || {
        let mut app = game();
        app.persist::<Threat>().open_saves(&db.location).unwrap().tick().unwrap();
        app
    };
    let mut app = start();
    let keys = [app.spawn(()), app.spawn(()), app.spawn(()), app.spawn((Saved, Bag))];
    app.insert_resource(Threat(keys.into_iter().zip(1..).collect(), keys.into())).tick().unwrap();
    for added in 5..7 {
        drop(app);
        app = start();
        let (bag, stranger) = (app.the::<Bag>(), app.spawn(()));
        let Threat(map, set) = app.resource_mut();
        assert_eq!(BTreeSet::from_iter(map.values().copied()), (1..added).collect());
        assert_eq!((map[&bag], set.len()), (4, map.len()));
        map.insert(stranger, added);
        set.insert(stranger);
        app.tick().unwrap();
    }
}
