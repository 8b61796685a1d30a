//! A prefab that a client spawns ahead of the server.

use std::time::Duration;

use hecaton_net::*;

use super::*;

const BOLT: &str = r#"(
    components: {
        "Gold": 1000,
        "Speed": 3,
        "Replicated": Private,
        "Primitive": Sphere(radius: 1, color: (1, 1, 1, 1)),
    },
    server: { "Wander": (radius: 5) },
    children: { "glow": () },
)"#;

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    #[input(press)]
    shoot: bool,
}

fn welcome(mut joined: EventReader<Joined>, mut commands: Commands) {
    for joined in joined.read() {
        let player = (Replicated::NEARBY, Transform::IDENTITY, Controls::default());
        commands.insert(joined.client, player);
    }
}

fn shoot(
    players: Query<(Entity, &Controls, &Transform)>,
    prefabs: Res<Prefabs>,
    mut commands: Commands,
) -> Result {
    for (player, _, &place) in players.iter().filter(|(_, controls, _)| controls.shoot) {
        commands.spawn_predicted(player, (prefabs.get("bolt")?.clone(), place));
    }
    Ok(())
}

fn fly(time: Res<Time>, mut bolts: Query<(&mut Transform, &Speed, &mut Gold)>) {
    for (place, speed, gold) in &mut bolts {
        place.translation.z -= speed.0 * time.delta_secs();
        gold.0 -= 1;
    }
}

/// Two players on a slow link, with the game's shared systems added before or after its prefabs.
fn playing(folder: &Folder, are_systems_first: bool) -> Testbed {
    let folder = folder.path();
    let mut bed = Testbed::new(move |app: &mut App| {
        app.replicate::<Transform>().predicted().interpolated();
        app.replicate::<Gold>().predicted();
        are_systems_first.then(|| app.shared((shoot, fly)));
        game(app, &folder);
        (!are_systems_first).then(|| app.shared((shoot, fly)));
        app.input(Controls::default).server(welcome).on_client(drawing);
    })
    .unwrap();
    bed.conditions = Conditions::new(Duration::from_millis(200), Duration::ZERO, 0.0);
    bed.join("Ada").and_then(|_| bed.join("Bob")).unwrap();
    bed.run(Duration::from_secs(3)).unwrap();
    bed
}

fn bolts(app: &mut App) -> Vec<Entity> {
    app.run_once(|all: Query<Entity, With<Speed>>| all.iter().collect()).unwrap()
}

/// Shoots, and follows the bolt until the server's has arrived. Its gold counts its ticks.
fn shoot_and_follow(bed: &mut Testbed) -> Entity {
    bed.set_input(0, Controls { shoot: true });
    bed.run(Duration::from_millis(50)).unwrap();
    let [bolt] = bolts(bed.client(0))[..] else { panic!("there is not one bolt at once") };
    assert!(bolts(&mut bed.server).is_empty() && drawn(bed.client(0), bolt).len() == 1);
    let sum =
        |app: &App| u64::from(app.get::<Gold>(bolt).unwrap().0) + app.resource::<Clock>().tick().0;
    let at_first = sum(bed.client(0));
    for _ in 0..100 {
        bed.step().unwrap();
        assert_eq!((sum(bed.client(0)), bolts(bed.client(0))), (at_first, vec![bolt]));
    }
    let [real] = bolts(&mut bed.server)[..] else { panic!("the server has not one bolt") };
    assert_eq!(bed.replica(0, real), Some(bolt));
    assert_eq!(child_names(bed.client(0), bolt), ["glow"]);
    assert!(bed.server.get::<Wander>(real).is_some());
    assert!(bed.client(0).get::<Wander>(bolt).is_none());
    bolt
}

#[test]
fn a_predicted_prefab_is_whole_at_once_and_seen_only_by_those_whom_it_names() {
    let folder = Folder::with(&[("bolt", BOLT)]);
    let mut bed = playing(&folder, false);
    shoot_and_follow(&mut bed);
    assert_eq!(bed.client(0).resource::<PredictionStats>().rollbacks, 0);
    assert!(bolts(bed.client(1)).is_empty(), "it is private");
}

#[test]
fn a_plain_spawn_of_a_replicated_prefab_is_left_to_the_server() {
    let drop_one = |all: Query<&Controls>, prefabs: Res<Prefabs>, mut commands: Commands| {
        for _ in all.iter().filter(|controls| controls.shoot) {
            commands.spawn_prefab(prefabs.get("bolt").unwrap(), ());
        }
    };
    let folder = Folder::with(&[("bolt", &BOLT.replace("Private", "Everywhere"))]);
    let path = folder.path();
    let mut bed = Testbed::new(move |app: &mut App| {
        app.replicate::<Transform>().predicted().interpolated();
        game(app, &path);
        app.input(Controls::default).shared(drop_one).server(welcome);
    })
    .unwrap();
    bed.join("Ada").unwrap();
    bed.run(Duration::from_secs(2)).unwrap();
    bed.set_input(0, Controls { shoot: true });
    bed.run(Duration::from_secs(1)).unwrap();
    let real = bolts(&mut bed.server)[0];
    assert_eq!(bolts(bed.client(0)), [bed.replica(0, real).unwrap()]);
}

#[test]
fn a_replay_across_the_spawn_starts_from_the_prefab_again() {
    let folder = Folder::with(&[("bolt", BOLT)]);
    for are_systems_first in [false, true] {
        let mut bed = playing(&folder, are_systems_first);
        let ada = bed.connection(0).unwrap();
        bed.server.edit().insert(ada, (Transform::from_xyz(5.0, 0.0, 0.0),)).unwrap();
        let bolt = shoot_and_follow(&mut bed);
        assert_eq!(bed.client(0).get::<Transform>(bolt).unwrap().translation.x, 5.0);
        assert_eq!(bed.client(0).resource::<PredictionStats>().corrections, 1);
    }
}
