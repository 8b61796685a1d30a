//! All that is not predicted happens at the shown tick.

use super::*;

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Stamp(u64);
#[derive(Clone, Debug, PartialEq, Replicate)]
struct About(Entity);
#[derive(Clone, Debug, PartialEq, Replicate)]
struct News;

fn bed() -> Testbed {
    settled_with(|app| {
        app.replicate::<Stamp>();
        app.replicate::<Parent>();
        app.message::<About>();
        app.message::<News>();
        app.on_client(record::<FromServer<About>>).on_client(record::<FromServer<News>>);
    })
}

/// Lets `change` be part of the server's next tick, and checks that it shows in the first frame at that tick.
fn assert_shows_in_time(
    bed: &mut Testbed,
    change: impl FnOnce(&mut App),
    mut has_shown: impl FnMut(&mut App) -> bool,
) {
    change(&mut bed.server);
    let due = (tick(&bed.server) + 1) as f64;
    loop {
        bed.step().unwrap();
        let is_due = bed.client(0).resource::<Timeline>().shown() >= due;
        assert_eq!(has_shown(bed.client(0)), is_due);
        if is_due {
            return;
        }
    }
}

#[test]
fn arrivals_values_components_messages_and_departures_wait_for_it() {
    let (mut bed, mut entity) = (bed(), Entity::DANGLING);
    let spawn =
        |app: &mut App| entity = app.spawn((Replicated::NEARBY, Transform::IDENTITY, Stone));
    assert_shows_in_time(&mut bed, spawn, |app| count::<Stone>(app) == 1);
    let seen = bed.replica(0, entity).unwrap();
    for stamp in [Some(Stamp(1)), Some(Stamp(2)), None] {
        let set = |app: &mut App| app.edit().set(entity, stamp.as_ref());
        assert_shows_in_time(&mut bed, set, |app| app.get(seen) == stamp.as_ref());
    }
    let tell = |app: &mut App| _ = app.send(ToClients(To::All, About(entity)));
    assert_shows_in_time(&mut bed, tell, |app| {
        !crate::rig::take::<FromServer<About>>(app).is_empty()
    });
    let despawn = |app: &mut App| app.edit().despawn(entity).unwrap();
    assert_shows_in_time(&mut bed, despawn, |app| !app.edit().contains(seen));
}

#[test]
fn a_message_that_names_nothing_waits_for_nothing() {
    let mut bed = bed();
    let entity = bed.server.spawn((Replicated::NEARBY, Transform::IDENTITY));
    bed.server.send(ToClients(To::All, About(entity))).send(ToClients(To::All, News));
    let due = (tick(&bed.server) + 1) as f64;
    bed.run_until(|bed| !crate::rig::take::<FromServer<News>>(bed.client(0)).is_empty()).unwrap();
    assert!(bed.client(0).resource::<Timeline>().shown() < due - 0.5);
}

#[test]
fn a_message_that_waits_still_comes_before_the_disconnect() {
    let mut bed = bed();
    let (player, entity) = (character(&mut bed, 0).0, bed.server.spawn((Replicated::NEARBY,)));
    bed.server
        .send(ToClients(To::All, About(entity)))
        .resource::<Server>()
        .disconnect(player, "bye");
    bed.run(ms(500)).unwrap();
    assert_eq!(crate::rig::take::<FromServer<About>>(bed.client(0)).len(), 1);
}

#[test]
fn a_new_parent_moves_nothing_on_screen() {
    for (is_own, teleports) in [(false, false), (false, true), (true, false)] {
        let mut bed = bed();
        let mut at_sea = Transform::from_xyz(100.0, 0.0, 0.0);
        at_sea.rotate_y(1.0);
        let ship = bed.server.spawn((Replicated::EVERYWHERE, at_sea));
        let barrel = bed.server.spawn((Replicated::EVERYWHERE, Transform::from_xyz(1.0, 0.0, 0.0)));
        let cargo = if is_own { character(&mut bed, 0).0 } else { barrel };
        bed.run(ms(500)).unwrap();
        let seen = bed.replica(0, cargo).unwrap();
        let before = shown(bed.client(0), seen);
        for is_aboard in [true, false] {
            let shift = move |mut commands: Commands| {
                match is_aboard {
                    true => commands.attach(cargo, ship, Keep::World),
                    false => commands.detach(cargo, Keep::World),
                }
                teleports.then(|| commands.teleport(cargo));
            };
            bed.server.run_once(shift).unwrap();
            for _ in 0..60 {
                bed.step().unwrap();
                // The ship's turn arrives rounded, and it is 100 m away.
                assert!(shown(bed.client(0), seen).distance(before) < 0.2);
            }
            assert_eq!(bed.client(0).get::<Parent>(seen).is_some(), is_aboard);
        }
    }
}

#[test]
fn one_that_is_shown_with_its_second_parent_at_once_is_not_carried_on_from_the_first() {
    let mut bed = bed();
    let ship = bed.server.spawn((Replicated::EVERYWHERE, Transform::from_xyz(100.0, 0.0, 0.0)));
    bed.run(ms(500)).unwrap();
    let barrel = bed.server.spawn((Replicated::EVERYWHERE, Transform::IDENTITY, Stone));
    (0..FRAMES_A_TICK).for_each(|_| bed.step().unwrap());
    let board = move |mut commands: Commands| commands.attach(barrel, ship, Keep::World);
    bed.server.run_once(board).unwrap();
    (0..FRAMES_A_TICK).for_each(|_| bed.step().unwrap());
    // Both ticks are on their way, and arrive together when they are overdue.
    for is_cut_off in [true, false] {
        bed.link(0).outage = is_cut_off;
        for _ in 0..60 {
            bed.step().unwrap();
            let seen = bed.replica(0, barrel);
            assert!(seen.is_none_or(|seen| shown(bed.client(0), seen).x.abs() < 0.1));
        }
    }
    assert_eq!(count::<Parent>(bed.client(0)), 1);
}

#[test]
fn a_move_that_arrives_together_with_a_new_parent_is_not_carried_on_in_it() {
    let mut bed = bed();
    let ship = bed.server.spawn((Replicated::EVERYWHERE, Transform::from_xyz(100.0, 0.0, 0.0)));
    let barrel = bed.server.spawn((Replicated::EVERYWHERE, Transform::IDENTITY, Drift(Vec3::Z)));
    bed.run(ms(500)).unwrap();
    let board = move |mut commands: Commands| commands.attach(barrel, ship, Keep::World);
    bed.server.run_once(board).unwrap();
    (0..FRAMES_A_TICK).for_each(|_| bed.step().unwrap());
    let seen = bed.replica(0, barrel).unwrap();
    for is_cut_off in [true, false] {
        bed.link(0).outage = is_cut_off;
        for _ in 0..60 {
            bed.step().unwrap();
            assert!(shown(bed.client(0), seen).x.abs() < 0.1);
        }
    }
    assert_eq!(count::<Parent>(bed.client(0)), 1);
}

#[test]
fn one_that_leaves_a_predicted_parent_as_that_departs_does_not_jump() {
    let mut bed = bed();
    let stone = bed.server.spawn((
        Replicated::EVERYWHERE,
        Transform::IDENTITY,
        Stone,
        PredictedWithin::SIGHT,
    ));
    let fly = bed.server.spawn((Replicated::EVERYWHERE, Transform::IDENTITY, Parent(stone)));
    bed.run(ms(2000)).unwrap();
    bed.server.run_once(move |mut commands: Commands| commands.detach(fly, Keep::World)).unwrap();
    bed.server.edit().despawn(stone).unwrap();
    let seen = bed.replica(0, fly).unwrap();
    for _ in 0..120 {
        let before = shown(bed.client(0), seen);
        bed.step().unwrap();
        assert!(shown(bed.client(0), seen).distance(before) < 0.2);
    }
}

#[test]
fn a_hierarchy_of_many_datagrams_comes_and_goes_whole_under_loss() {
    let mut bed = bed();
    bed.conditions = link(150, 40, 0.3);
    for _ in 0..3 {
        let mut members =
            vec![bed.server.spawn((Replicated::NEARBY, Transform::IDENTITY, Stamp(0)))];
        for at in 1..200 {
            let part = (
                Replicated::NEARBY,
                Transform::IDENTITY,
                Stamp(at as u64),
                Parent(members[at / 3]),
            );
            members.push(bed.server.spawn(part));
        }
        for wanted in [200, 0] {
            bed.run_until(|bed| {
                let (parts, links) =
                    (count::<Stamp>(bed.client(0)), count::<Parent>(bed.client(0)));
                assert!(
                    [(0, 0), (200, 199)].contains(&(parts, links)),
                    "{parts} with {links} links"
                );
                parts == wanted
            })
            .unwrap();
            let _ = bed.server.edit().despawn(members[0]);
        }
    }
}

/// A link that loses three datagrams in ten, each with only a few rows.
fn narrow_and_lossy(bed: &mut Testbed) {
    bed.conditions = link(150, 0, 0.3);
    bed.link(0).datagram_bytes = 400;
}

#[test]
fn a_new_child_does_not_stand_in_for_one_that_is_late() {
    let mut bed = bed();
    let spawn = |bed: &mut Testbed| bed.server.spawn((Replicated::EVERYWHERE, Transform::IDENTITY));
    let barrels = [(); 60].map(|()| spawn(&mut bed));
    bed.run(ms(1000)).unwrap();
    narrow_and_lossy(&mut bed);
    for round in 1..=8 {
        let ships = barrels.map(|_| spawn(&mut bed));
        for ship in ships {
            let mast = spawn(&mut bed);
            bed.server.edit().insert(mast, (Parent(ship), Stone)).unwrap();
            bed.server.edit().insert(ship, (Stamp(0),)).unwrap();
        }
        (0..FRAMES_A_TICK).for_each(|_| bed.step().unwrap());
        for (barrel, ship) in barrels.into_iter().zip(ships) {
            bed.server.edit().insert(barrel, (Parent(ship),)).unwrap();
        }
        bed.run_until(|bed| {
            let (ships, masts) = (count::<Stamp>(bed.client(0)), count::<Stone>(bed.client(0)));
            assert_eq!(ships, masts);
            ships == round * barrels.len()
        })
        .unwrap();
    }
}

#[test]
fn a_teleport_moves_nobody_who_left_before_it_or_boards_after_it_under_loss() {
    let mut bed = bed();
    let ship = bed.server.spawn((Replicated::EVERYWHERE, Transform::IDENTITY));
    // These keep the rows of the two in different datagrams.
    for _ in 0..300 {
        bed.server.spawn((Replicated::EVERYWHERE, Transform::IDENTITY, Drift(Vec3::X)));
    }
    let barrel = bed.server.spawn((Replicated::EVERYWHERE, Transform::IDENTITY));
    bed.run(ms(1000)).unwrap();
    narrow_and_lossy(&mut bed);
    let seen = bed.replica(0, barrel).unwrap();
    for tick in 0..90 {
        let change = move |mut places: Query<&mut Transform>, mut commands: Commands| match tick % 6
        {
            0 => commands.attach(barrel, ship, Keep::World),
            2 => commands.detach(barrel, Keep::World),
            4 => {
                places.get_mut(ship).unwrap().translation.x += 10.0;
                commands.teleport(ship);
            }
            _ => {}
        };
        bed.server.run_once(change).unwrap();
        for _ in 0..FRAMES_A_TICK {
            bed.step().unwrap();
            assert!(shown(bed.client(0), seen).length() < 0.1, "in tick {tick}");
        }
    }
    let ship = bed.replica(0, ship).unwrap();
    bed.run_until(|bed| shown(bed.client(0), ship).x == 150.0).unwrap();
}

#[test]
fn an_armed_player_is_teleported_at_once_while_a_crowd_takes_all_the_bytes() {
    let mut bed = bed();
    let (player, own) = character(&mut bed, 0);
    for _ in 0..400 {
        bed.server.spawn((Replicated::EVERYWHERE, Transform::IDENTITY, Drift(Vec3::X)));
    }
    bed.server.spawn((Replicated::NEARBY, Transform::IDENTITY, Parent(player)));
    bed.run(ms(1000)).unwrap();
    let viewer = Viewer::within(100.0, 0.0).with_bytes_per_second(6000);
    bed.server.edit().insert(player, (viewer,)).unwrap();
    bed.run(ms(500)).unwrap();
    for x in [10.0, 20.0, 30.0] {
        bed.server.edit().get_mut::<Transform>(player).unwrap().translation.x = x;
        bed.server.run_once(move |mut commands: Commands| commands.teleport(player)).unwrap();
        bed.run(ms(150)).unwrap();
        assert_eq!(shown(bed.client(0), own).x, x);
    }
}
