//! The game, played in memory.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::*;

use super::*;
use crate::game::economy::Gold;

/// What a client has been told.
#[derive(Default)]
struct Told {
    lines: Vec<String>,
    blows: usize,
}

fn note(
    mut chat: EventReader<FromServer<Chat>>,
    mut blows: EventReader<FromServer<Effect>>,
    mut told: ResMut<Told>,
) {
    told.lines.extend(chat.read().iter().map(|line| line.0.text.clone()));
    told.blows += blows.read().len();
}

/// A zone with a player at each of these places, east of its centre.
fn zone(mobs: u32, lag_ms: u64, places: &[f32]) -> (Testbed, Vec<Entity>) {
    let is_server = std::cell::Cell::new(true);
    let game = move |app: &mut App| {
        app.insert_resource(Clock::new(TICK_HZ).unwrap()).add_plugin(protocol);
        crate::terrain::Terrain::Plain.add_to(app);
        app.insert_resource(Intent::default()).insert_resource(Told::default()).client(note);
        if is_server.take() {
            let (ground, staging, paused) = Default::default();
            let rules = Rules { mobs, seed: 1, side_m: 1016.0, ground, staging, paused };
            install(app, rules, Borders([None, None])).unwrap();
        }
    };
    let mut bed = Testbed::new(game).unwrap();
    bed.conditions = Conditions::new(Duration::from_millis(lag_ms), Duration::ZERO, 0.0);
    let mut enter = |&east: &f32| {
        let client = bed.join(format!("at {east}")).unwrap();
        let player = (0..100_000).find_map(|_| {
            bed.step().unwrap();
            // The database keeps real time.
            std::thread::sleep(Duration::from_micros(200));
            bed.connection(client).filter(|&it| bed.server.get::<Name>(it).is_some())
        });
        put(&mut bed, player.unwrap(), Vec3::X * east);
        player.unwrap()
    };
    let players = places.iter().map(&mut enter).collect();
    run(&mut bed, 2.0);
    (bed, players)
}

fn put(bed: &mut Testbed, entity: Entity, offset: Vec3) {
    *bed.server.edit().get_mut(entity).unwrap() = Transform::from_translation(CENTRE + offset);
}

fn run(bed: &mut Testbed, seconds: f32) {
    bed.run(Duration::from_secs_f32(seconds)).unwrap();
}

fn the_mob(bed: &mut Testbed) -> Entity {
    bed.server.run_once(|mobs: Query<Entity, With<mobs::Mob>>| mobs.single().unwrap()).unwrap()
}

fn health(bed: &Testbed, entity: Entity) -> u8 {
    bed.server.get::<Health>(entity).unwrap().0
}

#[test]
fn a_mob_notices_chases_fights_falls_drops_loot_and_comes_back_elsewhere() {
    let (mut bed, players) = zone(1, 100, &[0.0, 25.0, 60.0]);
    let mob = the_mob(&mut bed);
    put(&mut bed, mob, Vec3::Z * -7.0);
    run(&mut bed, 8.0);
    assert!(health(&bed, players[0]) < 100);

    let loot_here = |bed: &mut Testbed| {
        let is_near = |place: &&Transform| place.translation.distance(CENTRE) < 9.0;
        let count = move |all: Query<&Transform, (With<Gold>, Without<Kind>)>| {
            all.iter().filter(is_near).count()
        };
        bed.server.run_once(count).unwrap()
    };
    for left in [66, 32] {
        bed.client(0).resource_mut::<Intent>().0.attack = true;
        run(&mut bed, 1.0);
        assert_eq!(health(&bed, mob), left);
    }
    bed.client(0).resource_mut::<Intent>().0.attack = true;
    let mut before = 0;
    for _ in 0..120 {
        before = if health(&bed, mob) > 0 { loot_here(&mut bed) } else { before };
        bed.step().unwrap();
    }
    assert!(health(&bed, mob) == 0 && loot_here(&mut bed) > before);
    run(&mut bed, 3.0);
    let distance = bed.server.get::<Transform>(mob).unwrap().translation.distance(CENTRE);
    assert!(health(&bed, mob) == 100 && distance > 20.0);

    let [own, near, far] = [0, 1, 2].map(|client| bed.client(client).resource::<Told>().blows);
    assert!(own > 3 && near == own && far == 0, "{own} {near} {far}");
}

#[test]
fn a_swing_hits_a_mob_that_has_run_out_of_reach_since_the_player_saw_it() {
    let (mut bed, _) = zone(0, 200, &[0.0]);
    let start = Transform::from_translation(CENTRE + Vec3::new(-9.0, 0.0, -1.8));
    let east = Steer { heading: heading_of(Vec3::X), gait: Gait::Run, attack: false };
    let start = start.with_rotation(Quat::from_rotation_y(east.heading));
    let mob = bed.server.spawn((
        Replicated::NEARBY,
        Kind::Mob,
        MOB,
        start,
        Gait::Run,
        east,
        Reach(500.0),
    ));
    run(&mut bed, 0.5);
    // As the blade lands, it is seen just past the player.
    let seen = bed.replica(0, mob).unwrap();
    while bed.client(0).get::<Transform>(seen).unwrap().translation.x < CENTRE.x - 1.3 {
        bed.step().unwrap();
    }
    bed.client(0).resource_mut::<Intent>().0.attack = true;
    let steps = (0..240).take_while(|_| (bed.step().unwrap(), health(&bed, mob) == 100).1).count();
    let distance = bed.server.get::<Transform>(mob).unwrap().translation.distance(CENTRE);
    assert!(steps < 240 && distance > BLADE_M + 0.3, "{steps} {distance}");
}

#[test]
fn chat_reaches_only_those_in_range_and_only_if_it_is_fit() {
    let (mut bed, _) = zone(0, 50, &[0.0, 60.0, 300.0]);
    for (text, wait) in [
        ("hello", 0.2),
        ("too soon", 1.0),
        (&"x".repeat(201), 1.0),
        ("\u{1b}[2J", 1.0),
        ("adiós", 1.0),
    ] {
        bed.client(0).send(ToServer(Say(text.into())));
        run(&mut bed, wait);
    }
    let heard = [0, 1, 2].map(|client| bed.client(client).resource::<Told>().lines.join(", "));
    assert_eq!(heard, ["hello, adiós", "hello, adiós", ""]);
}

#[test]
fn a_second_login_takes_the_character_from_the_first() {
    let (mut bed, players) = zone(0, 0, &[40.0]);
    let second = bed.join("at 40").unwrap();
    let place = (0..100_000).find_map(|_| {
        bed.step().unwrap();
        std::thread::sleep(Duration::from_micros(200));
        let own = |all: Query<&Transform, With<Owned>>| all.single().map(|it| it.translation);
        bed.client(second).run_once(own).unwrap()
    });
    assert_eq!((place, bed.server.get::<Kind>(players[0])), (Some(CENTRE + Vec3::X * 40.0), None));
    let status = bed.client(0).resource::<Client>().status();
    assert!(
        matches!(status, Status::Disconnected(why) if why.to_string().contains("somewhere else"))
    );
}

#[test]
fn a_character_bound_for_a_zone_that_is_gone_comes_back_with_its_wounds() {
    let (mut bed, players) = zone(0, 0, &[0.0]);
    bed.server
        .edit()
        .insert(players[0], (Health(7), hecaton_persistence::HandOff::to("gone")))
        .unwrap();
    let was_away = (0..100_000).try_fold(false, |was_away, _| {
        bed.step().unwrap();
        std::thread::sleep(Duration::from_micros(200));
        let is_here = bed.server.get::<hecaton_persistence::Character>(players[0]).is_some();
        if was_away && is_here { Err(()) } else { Ok(!is_here) }
    });
    assert_eq!((was_away, health(&bed, players[0])), (Err(()), 7));
}
