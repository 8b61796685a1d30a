//! A level on a server and its clients.

use std::sync::Arc;
use std::time::Duration;

use hecaton_collision::{Collider, Controller, Footing};
use hecaton_net::*;
use hecaton_scene::{DespawnedNode, LevelId};
use parking_lot::Mutex;

use super::*;

fn protocol(app: &mut App) {
    app.add_plugin(register).replicate::<Transform>().predicted().interpolated();
    app.replicate::<Door>().predicted();
    app.replicate::<Locked>().predicted();
    app.replicate::<Gold>();
    app.replicate::<Parent>();
}

/// Each app that is made from now on gets the level in the cell.
fn bed(more: fn(&mut App)) -> (Testbed, Arc<Mutex<Level>>) {
    let cell = Arc::new(Mutex::new(level(&keep())));
    let shared = cell.clone();
    let game = move |app: &mut App| more(app.add_plugin(protocol).add_level(shared.lock().clone()));
    let mut bed = Testbed::new(game).unwrap();
    bed.frame = Duration::from_secs(1) / 30;
    (bed, cell)
}

fn run(bed: &mut Testbed) {
    bed.run(Duration::from_millis(600)).unwrap();
}

fn join(bed: &mut Testbed, name: &str) -> usize {
    let client = bed.join(name).unwrap();
    run(bed);
    client
}

fn refusal(bed: &mut Testbed, client: usize) -> Option<String> {
    match bed.client(client).resource::<Client>().status() {
        Status::Disconnected(reason) => Some(reason.to_string()),
        _ => None,
    }
}

#[track_caller]
fn assert_in_step(bed: &mut Testbed, client: usize) {
    let truth = Truth::of(&bed.server);
    assert_eq!(truth.client_mismatches(bed.client(client)), 0);
}

#[test]
fn a_door_replicates_into_the_clients_own_entity() {
    let (mut bed, _) = bed(|_| {});
    run(&mut bed);
    remove::<Locked>(&mut bed.server, "Wall/Door");
    let ada = bed.join("Ada").unwrap();
    bed.step().unwrap();
    let own = node(bed.client(ada), "Wall/Door");
    set(&mut bed.server, "Wall/Door", Door { open: true, turns: 2 });
    set(&mut bed.server, "Chest", Gold(3));
    run(&mut bed);

    let door = node(&bed.server, "Wall/Door");
    assert_eq!(bed.replica(ada, door), Some(own));
    let client = bed.client(ada);
    assert_eq!((all::<Door>(client), get(client, "Chest")), (vec![own], Some(Gold(3))));
    assert_eq!(get(client, "Wall/Door"), Some(Door { open: true, turns: 2 }));
    assert_eq!(get::<Locked>(client, "Wall/Door"), None);
    assert_eq!(all::<Remote>(client).len(), 2, "what never changes is not sent");
    assert_eq!(
        place(client, "Wall/Door"),
        Vec3::X * 12.0013,
        "it keeps its wall, and is not rounded"
    );

    set(&mut bed.server, "Wall/Door", Transform::from_xyz(0.0, 4.0, 0.0));
    set(&mut bed.server, "Wall/Door", Locked);
    run(&mut bed);
    assert_eq!(place(bed.client(ada), "Wall/Door/Handle"), Vec3::new(10.0, 4.0, 2.0));
    assert_in_step(&mut bed, ada);
}

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    push: bool,
}

#[test]
fn a_door_is_predicted_by_its_owner() {
    let (mut bed, _) = bed(|app| {
        app.input(Controls::default).shared(|mut doors: Query<(&mut Door, &Controls)>| {
            doors.iter_mut().for_each(|(door, controls)| door.open = controls.push);
        });
    });
    bed.conditions = Conditions::new(Duration::from_millis(200), Duration::ZERO, 0.0);
    let ada = join(&mut bed, "Ada");
    let owner = Owner(bed.connection(ada).unwrap());
    set(&mut bed.server, "Wall/Door", owner);
    set(&mut bed.server, "Wall/Door", Controls::default());
    bed.run(Duration::from_secs(2)).unwrap();

    let is_open = |app: &App| get::<Door>(app, "Wall/Door").unwrap().open;
    bed.set_input(ada, Controls { push: true });
    (0..2).for_each(|_| bed.step().unwrap());
    assert!(is_open(bed.client(ada)) && !is_open(&bed.server));
    run(&mut bed);
    assert!(is_open(bed.client(ada)) && is_open(&bed.server));
    assert_eq!(bed.client(ada).resource::<PredictionStats>().rollbacks, 0);

    bed.client(ada).resource_mut::<Client>().disconnect();
    run(&mut bed);
    let client = bed.client(ada);
    assert!(is_open(client) && all::<Predicted>(client).is_empty());
    assert_eq!(place(client, "Wall/Door"), Vec3::X * 12.0013);
}

#[test]
fn a_player_who_slides_along_a_replicated_solid_is_never_corrected() {
    let file = gltf(json!([
        {"name": "Floor", "translation": [0, -1, 0], "scale": [50, 1, 50], "extras": {"collider": "box"}},
        {"name": "Gate", "translation": [3.0013, 0, 0], "rotation": [0, 0.1234, 0, 0.99236],
         "scale": [1, 3, 20], "extras": {"collider": "box", "Door": true}},
    ]));
    let walk = |time: Res<Time>,
                solids: Res<Solids>,
                mut all: Query<(&Controls, &mut Transform, &mut Footing)>| {
        for (controls, place, footing) in &mut all {
            let (feet, velocity) =
                (&mut place.translation, Vec3::X * 5.0 * f32::from(controls.push));
            Controller::default().advance(&solids, feet, footing, velocity, time.delta_secs());
        }
    };
    let mut bed = Testbed::new(move |app| {
        app.add_plugin(protocol).replicate::<Footing>().predicted();
        app.add_level(level(&file)).input(Controls::default).shared(walk);
    })
    .unwrap();
    bed.frame = Duration::from_secs(1) / 30;
    bed.conditions = Conditions::new(Duration::from_millis(100), Duration::ZERO, 0.0);
    let ada = join(&mut bed, "Ada");
    let player = bed.connection(ada).unwrap();
    let body = (Replicated::NEARBY, Transform::IDENTITY, Footing::default(), Controls::default());
    bed.server.edit().insert(player, body).unwrap();
    bed.run(Duration::from_secs(2)).unwrap();
    bed.set_input(ada, Controls { push: true });
    bed.run(Duration::from_secs(3)).unwrap();
    let feet = bed.server.get::<Transform>(player).unwrap().translation;
    assert!(feet.x < 3.0 && feet.z > 2.0, "{feet}");
    assert_eq!(bed.client(ada).resource::<PredictionStats>().corrections, 0);
}

#[test]
fn a_door_that_is_out_of_range_stays_and_catches_up() {
    let (mut bed, _) = bed(|_| {});
    let ada = join(&mut bed, "Ada");
    let (player, own) = (bed.connection(ada).unwrap(), node(bed.client(ada), "Wall/Door"));
    let stand = |bed: &mut Testbed, x| {
        let parts =
            (Replicated::NEARBY, Viewer::within(20.0, 1.0), Transform::from_xyz(x, 0.0, 0.0));
        bed.server.edit().insert(player, parts).unwrap();
        run(bed);
    };
    set(&mut bed.server, "Wall/Door", Replicated::NEARBY);
    stand(&mut bed, 500.0);
    set(&mut bed.server, "Wall/Door", Door { open: true, turns: 8 });
    remove::<Locked>(&mut bed.server, "Wall/Door");
    run(&mut bed);
    let client = bed.client(ada);
    assert_eq!((client.get::<Remote>(own), height(client, 12.2513, 0.25)), (None, Some(0.5)));
    assert_eq!(
        (client.get(own), client.get(own)),
        (Some(&Door { open: false, turns: 1 }), Some(&Locked))
    );

    stand(&mut bed, 0.0);
    let client = bed.client(ada);
    assert_eq!(
        (client.get(own), client.get::<Locked>(own)),
        (Some(&Door { open: true, turns: 8 }), None)
    );
    assert_eq!(all::<Door>(client), [own]);
    assert_in_step(&mut bed, ada);
}

#[test]
fn a_wall_that_falls_is_gone_for_everyone_until_it_is_put_back() {
    let (mut bed, _) = bed(|_| {});
    let ada = join(&mut bed, "Ada");
    despawn(&mut bed.server, "Wall");
    let late = join(&mut bed, "Late");
    for client in [ada, late] {
        let client = bed.client(client);
        assert_eq!((all::<LevelId>(client).len(), height(client, 10.25, 0.25)), (1, None));
        assert!(all::<Door>(client).is_empty());
    }

    let [marker] = all::<DespawnedNode>(&mut bed.server)[..] else {
        panic!("one marker is enough")
    };
    bed.server.edit().despawn(marker).unwrap();
    bed.step().unwrap();
    set(&mut bed.server, "Wall/Door", Door { open: true, turns: 3 });
    run(&mut bed);
    for number in [ada, late] {
        let client = bed.client(number);
        assert_eq!(all::<Door>(client), [node(client, "Wall/Door")]);
        assert_eq!(get(client, "Wall/Door"), Some(Door { open: true, turns: 3 }));
        assert_eq!(place(client, "Wall/Door/Handle"), Vec3::new(12.0013, 0.0, 2.0));
        assert!(get::<Collider>(client, "Wall/Door").is_some());
        assert_in_step(&mut bed, number);
    }
}

#[test]
fn clients_follow_despawns_and_respawns_over_a_bad_link() {
    for seed in 0..3 {
        let ((mut bed, _), mut random) = (bed(|_| {}), fastrand::Rng::with_seed(seed));
        bed.conditions = Conditions::new(Duration::from_millis(80), Duration::from_millis(40), 0.2);
        bed.seed = seed;
        let ada = join(&mut bed, "Ada");
        let paths = ["Wall", "Wall/Door", "Wall/Door/Handle", "Chest"];
        for step in 0..200 {
            let (path, server) = (paths[random.usize(..4)], &mut bed.server);
            match random.u8(..8) {
                0 if has_node(server, path) => despawn(server, path),
                1 | 2 => {
                    random.choice(all::<DespawnedNode>(server)).into_iter().for_each(|marker| {
                        server.edit().despawn(marker).unwrap();
                    })
                }
                3 if has_node(server, "Chest") => set(server, "Chest", Gold(step)),
                _ => {}
            }
            bed.step().unwrap();
        }
        bed.run(Duration::from_secs(3)).unwrap();
        let state = |app: &mut App| {
            let gold = has_node(app, "Chest").then(|| get::<Gold>(app, "Chest"));
            (
                paths.map(|path| has_node(app, path)),
                gold,
                all::<Gold>(app).len(),
                all::<Door>(app).len(),
            )
        };
        assert_eq!(state(bed.client(ada)), state(&mut bed.server), "seed {seed}");
        assert_in_step(&mut bed, ada);
    }
}

fn edited() -> Value {
    let mut file = keep();
    file["nodes"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "Safe", "mesh": 0, "extras": {"Gold": 1}}));
    file
}

#[test]
fn a_client_with_another_level_is_refused_by_its_name() {
    let (mut bed, cell) = bed(|_| {});
    let named = |name, file: &Value| Level::from_bytes(name, file.to_string().as_bytes()).unwrap();
    for (name, level, says) in [
        ("A", named("keep", &edited()), Some("another version of the level \"keep\"")),
        (
            "B",
            named("cave", &edited()),
            Some("the level \"keep\", and the client the level \"cave\""),
        ),
        ("C", named("Copy of keep", &keep()), None),
    ] {
        *cell.lock() = level;
        let client = join(&mut bed, name);
        let refusal = refusal(&mut bed, client);
        assert_eq!(refusal.is_some(), says.is_some(), "{refusal:?}");
        assert_says(refusal.unwrap_or_default(), says.as_slice());
    }
}

#[test]
fn after_a_reload_only_clients_with_the_new_level_play_on() {
    let (mut bed, cell) = bed(|_| {});
    let [follows, stays] = ["Follows", "Stays"].map(|name| join(&mut bed, name));
    bed.server.insert_resource(level(&edited()));
    run(&mut bed);
    set(&mut bed.server, "Safe", Gold(50));
    let old = join(&mut bed, "Old");
    assert!(refusal(&mut bed, old).is_some());

    bed.client(follows).insert_resource(level(&edited()));
    *cell.lock() = level(&edited());
    let new = join(&mut bed, "New");
    bed.run(Duration::from_secs(11)).unwrap();
    assert_says(refusal(&mut bed, stays).unwrap(), &["another version of the level \"keep\""]);
    for number in [follows, new] {
        assert_eq!(refusal(&mut bed, number), None);
        let client = bed.client(number);
        assert_eq!((get(client, "Safe"), all::<Gold>(client).len()), (Some(Gold(50)), 2));
    }
}

#[test]
fn a_node_that_a_character_has_taken_outlives_its_level_on_a_client() {
    use hecaton_persistence::{BelongsTo, PersistApp, Saved};
    let named = |file: &Value| Level::from_bytes("cave", file.to_string().as_bytes()).unwrap();
    let bare = named(&gltf(json!([{"name": "Rock"}])));
    for (next, wanted) in [(bare, &[50][..]), (named(&keep()), &[10, 50])] {
        for lag in -2..5 {
            let (mut bed, _) = bed(|app| _ = app.persist::<Gold>());
            let ada = join(&mut bed, "Ada");
            let (hero, chest) = (bed.server.spawn((Saved,)), node(&bed.server, "Chest"));
            bed.server.edit().insert(chest, (Gold(50), BelongsTo(hero))).unwrap();
            run(&mut bed);
            for frame in -2..5 {
                (frame == 0).then(|| bed.server.insert_resource(next.clone()));
                (frame == lag).then(|| bed.client(ada).insert_resource(next.clone()));
                bed.step().unwrap();
            }
            run(&mut bed);
            let replica = bed.replica(ada, chest).unwrap_or_else(|| panic!("lost at lag {lag}"));
            let client = bed.client(ada);
            let mut gold =
                Vec::from_iter(client.world().query_mut::<&Gold>().into_iter().map(|it| it.0));
            gold.sort_unstable();
            assert_eq!((&*gold, client.get::<LevelId>(replica)), (wanted, None), "lag {lag}");
            assert!(wanted.len() == 1 || get(client, "Chest") == Some(Gold(10)), "lag {lag}");
            assert_in_step(&mut bed, ada);
        }
    }
}
