//! An entity goes between the predicted tick and the shown one while other things happen to it.

use super::*;

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Stamp(u64);

const A_FRAME: f32 = SPEED / (HZ * FRAMES_A_TICK) as f32;

/// A player, and a cart that nobody owns: on the server, and on the client.
fn with_cart() -> (Testbed, [Entity; 2]) {
    let stamp = |time: Res<Time>, mut all: Query<&mut Stamp>| {
        all.iter_mut().for_each(|stamp| stamp.0 = time.tick().0);
    };
    let mut bed = settled_with(move |app| {
        app.replicate::<Stamp>();
        app.replicate::<Parent>();
        app.server(stamp);
    });
    let body = (Transform::IDENTITY, Hops(0), Stones(0), Controls::default());
    let cart = bed.server.spawn(body);
    bed.server.edit().insert(cart, (Replicated::EVERYWHERE, Stamp(0))).unwrap();
    bed.run(ms(500)).unwrap();
    let seen = bed.replica(0, cart).unwrap();
    (bed, [cart, seen])
}

fn give(bed: &mut Testbed, entity: Entity, is_given: bool) {
    let owner = Owner(bed.connection(0).unwrap());
    bed.server.edit().set(entity, is_given.then_some(&owner));
}

fn teleport(bed: &mut Testbed, entity: Entity, x: f32) {
    bed.server.edit().insert(entity, (Transform::from_xyz(x, 0.0, 0.0),)).unwrap();
    bed.server.run_once(move |mut commands: Commands| commands.teleport(entity)).unwrap();
}

fn put(bed: &mut Testbed, child: Entity, parent: Option<Entity>) {
    let shift = move |mut commands: Commands| match parent {
        Some(parent) => commands.attach(child, parent, Keep::World),
        None => commands.detach(child, Keep::World),
    };
    bed.server.run_once(shift).unwrap();
}

/// Runs for some ticks, and checks the client after each frame.
fn watch(bed: &mut Testbed, ticks: u32, mut check: impl FnMut(&mut App)) {
    for _ in 0..ticks * FRAMES_A_TICK {
        bed.step().unwrap();
        check(bed.client(0));
    }
}

#[test]
fn one_that_is_taken_away_is_not_owned_once_it_is_not_predicted() {
    let (mut bed, [cart, seen]) = with_cart();
    for is_given in [true, false] {
        give(&mut bed, cart, is_given);
        watch(&mut bed, 20, |app| {
            assert_eq!(app.get::<Owned>(seen).is_some(), app.get::<Predicted>(seen).is_some());
        });
    }
}

#[test]
fn a_teleport_just_before_prediction_begins_or_ends_is_still_a_jump() {
    let (mut bed, [cart, seen]) = with_cart();
    for (x, is_given) in [(100.0, true), (0.0, false)] {
        let mut check = |app: &mut App| assert!((shown(app, seen).x - 50.0).abs().round() == 50.0);
        teleport(&mut bed, cart, x);
        watch(&mut bed, 1, &mut check);
        give(&mut bed, cart, is_given);
        watch(&mut bed, 40, &mut check);
        assert_eq!(shown(bed.client(0), seen).x, x);
    }
}

#[test]
fn a_player_stays_in_place_on_boarding_what_has_just_been_teleported_and_on_leaving_at_once() {
    for leaves in [false, true] {
        let (mut bed, [cart, _]) = with_cart();
        let (player, own) = character(&mut bed, 0);
        let mut check = |app: &mut App| assert!(shown(app, own).length() < 0.1);
        teleport(&mut bed, cart, 100.0);
        for parent in [Some(cart), (!leaves).then_some(cart)] {
            watch(&mut bed, 1, &mut check);
            put(&mut bed, player, parent);
        }
        watch(&mut bed, 20, &mut check);
        assert_eq!(bed.client(0).get::<Parent>(own).is_none(), leaves);
    }
}

#[test]
fn what_a_running_player_picks_up_or_drops_does_not_jump() {
    let (mut bed, [cart, seen]) = with_cart();
    let (player, mut last) = (character(&mut bed, 0).0, Vec3::ZERO);
    bed.set_input(0, walking(Vec2::X));
    for parent in [None, Some(player), None] {
        put(&mut bed, cart, parent);
        watch(&mut bed, 40, |app| {
            let step = std::mem::replace(&mut last, shown(app, seen)).distance(last);
            assert!(step < 2.5 * A_FRAME, "{step}");
        });
    }
    assert!(last.distance(place(&bed.server, cart)) < 0.01 && last.x > 3.0);
}

#[test]
fn one_that_leaves_and_comes_back_predicted_is_never_there_twice() {
    let (mut bed, [cart, _]) = with_cart();
    let mut check = |app: &mut App| assert!(count::<Stamp>(app) <= 1);
    bed.server.edit().insert(cart, (Replicated::PRIVATE,)).unwrap();
    watch(&mut bed, 1, &mut check);
    give(&mut bed, cart, true);
    watch(&mut bed, 20, &mut check);
    assert!(bed.replica(0, cart).is_some());
}

#[test]
fn a_rollback_leaves_what_a_command_has_touched_at_the_shown_tick() {
    let touch = |all: Query<Entity, (With<Stamp>, Everyone)>, mut commands: Commands| {
        all.iter().for_each(|entity| commands.insert(entity, (Stone,)));
    };
    let mut bed = settled_with(move |app| {
        app.replicate::<Stamp>();
        app.shared(touch);
    });
    let cart = bed.server.spawn((Replicated::EVERYWHERE, Stamp(0)));
    bed.run(ms(500)).unwrap();
    let seen = bed.replica(0, cart).unwrap();
    let player = character(&mut bed, 0).0;
    bed.server.edit().insert(player, (Drift(Vec3::Z),)).unwrap();
    let due = tick(&bed.server) + 1;
    bed.server.edit().insert(cart, (Stamp(1),)).unwrap();
    watch(&mut bed, 20, |app| {
        let is_due = app.resource::<Timeline>().shown() >= due as f64;
        assert_eq!(app.get(seen), Some(&Stamp(is_due.into())));
    });
}
