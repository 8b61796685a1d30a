//! Entities that a client makes ahead of the server.

use super::*;

fn stones(app: &mut App) -> Vec<Entity> {
    app.run_once(|all: Query<Entity, With<Stone>>| all.iter().collect()).unwrap()
}

/// Throws, and returns the one stone that the client has a tick later.
fn throw(bed: &mut Testbed) -> Entity {
    bed.set_input(0, Controls { throw: true, ..Controls::default() });
    (0..=FRAMES_A_TICK).for_each(|_| bed.step().unwrap());
    let [stone] = stones(bed.client(0))[..] else { panic!("not one stone") };
    stone
}

#[test]
fn a_predicted_spawn_is_there_at_once_and_becomes_the_servers() {
    let mut bed = settled(link(200, 0, 0.0));
    bed.join("Bob").unwrap();
    let stone = throw(&mut bed);
    assert_eq!(stones(&mut bed.server), []);
    for _ in 0..240 {
        let before = place(bed.client(0), stone).z;
        bed.step().unwrap();
        assert_eq!(stones(bed.client(0)), [stone]);
        assert!((0.0..0.4).contains(&(before - place(bed.client(0), stone).z)));
    }
    let [real] = stones(&mut bed.server)[..] else { panic!("not one stone") };
    assert_eq!(bed.replica(0, real), Some(stone));
    assert_eq!(predictions(&mut bed).rollbacks, 0);
    assert_eq!(stones(bed.client(1)).len(), 1);

    bed.server.edit().despawn(real).unwrap();
    bed.run(ms(300)).unwrap();
    assert_eq!([stones(bed.client(0)), stones(bed.client(1))], [[], []]);
}

#[test]
fn a_replay_across_a_spawn_keeps_the_entity_and_moves_it() {
    let mut bed = settled(link(200, 0, 0.0));
    let (entity, _) = character(&mut bed, 0);
    bed.server.edit().insert(entity, (Transform::from_xyz(5.0, 0.0, 0.0),)).unwrap();
    let stone = throw(&mut bed);
    assert_eq!(place(bed.client(0), stone).x, 0.0);
    bed.run(ms(1000)).unwrap();
    assert_eq!((stones(bed.client(0)), place(bed.client(0), stone).x), (vec![stone], 5.0));
    assert_eq!(predictions(&mut bed).rollbacks, 1);
}

#[test]
fn a_spawn_that_the_server_did_not_make_goes_away() {
    let mut bed = settled(link(200, 0, 0.0));
    let (entity, _) = character(&mut bed, 0);
    bed.server.edit().insert(entity, (Stones(0),)).unwrap();
    throw(&mut bed);
    bed.run(ms(1000)).unwrap();
    assert_eq!((stones(bed.client(0)), predictions(&mut bed).wrong_spawns), (vec![], 1));
}

#[test]
fn a_disconnection_takes_unconfirmed_spawns_with_it() {
    let mut bed = settled(link(200, 0, 0.0));
    throw(&mut bed);
    bed.client(0).resource_mut::<Client>().disconnect();
    bed.run(ms(50)).unwrap();
    assert_eq!(stones(bed.client(0)), []);
}

#[test]
fn a_plain_spawn_of_a_replicated_entity_is_shown_once() {
    let drop_stone = |all: Query<&Controls>, mut commands: Commands| {
        for _ in all.iter().filter(|it| it.hop) {
            commands.spawn((Replicated::EVERYWHERE, Stone));
        }
    };
    let mut bed = settled_with(move |app| _ = app.shared(drop_stone));
    let (player, _) = character(&mut bed, 0);
    bed.server.edit().insert(player, (Drift(Vec3::Z),)).unwrap();
    hop(&mut bed);
    let mut seen =
        Vec::from_iter((0..120).map(|_| bed.step().map(|()| stones(bed.client(0))).unwrap()));
    seen.dedup();
    let real = stones(&mut bed.server)[0];
    assert_eq!(seen, [vec![], vec![bed.replica(0, real).unwrap()]]);
}
