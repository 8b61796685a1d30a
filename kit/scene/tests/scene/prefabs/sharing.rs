//! Prefabs that arrive from a server or a save.

use std::time::Duration;

use hecaton::render::Drawable;
use hecaton_net::{Client, NetApp, Replicated, Status, Testbed};
use hecaton_persistence::{PersistApp, Saved};
use hecaton_scene::{LevelBuilder, LevelEntities, LevelNode, Prefab};

use super::*;

const SENT: &str = r#"(base: "guard", components: {"Replicated": Nearby, "Saved": (), "Locked": ()}, children: {
    "squire": (components: {"Replicated": Nearby, "Saved": (), "Gold": 1}),
})"#;

fn networked(server: &Folder, client: &Folder) -> Testbed {
    let (folders, built) = ([server.path(), client.path()], std::cell::Cell::new(0));
    let game = move |app: &mut App| {
        app.replicate::<Transform>().interpolated();
        app.replicate::<Health>();
        app.replicate::<Locked>();
        app.replicate::<Gold>().owner_only();
        game(app, &folders[built.replace(1)]);
        app.on_client(drawing);
    };
    let mut bed = Testbed::new(game).unwrap();
    bed.step().unwrap();
    bed
}

#[test]
fn a_client_gets_the_look_from_its_own_files_and_the_state_from_the_server() {
    let folder = Folder::with(&[("guard", GUARD), ("sent", SENT)]);
    let mut bed = networked(&folder, &folder);
    let health = Health { most: 1, regrowth: 0.0 };
    let guard =
        spawn(&mut bed.server, "sent", (health.clone(), Transform::from_xyz(2.0, 0.0, 0.0)));
    bed.server.edit().remove::<Locked>(guard);
    let ada = bed.join("Ada").unwrap();
    bed.run_until(|bed| bed.replica(ada, guard).is_some()).unwrap();
    let replica = bed.replica(ada, guard).unwrap();
    assert_eq!(drawn(bed.client(ada), replica).len(), 2, "in the frame in which it arrives");
    bed.run(Duration::from_millis(200)).unwrap();
    assert!(
        bed.server.get::<Drawable>(guard).is_none() && bed.server.get::<Wander>(guard).is_some()
    );

    let client = bed.client(ada);
    assert_eq!(drawn(client, replica)[0].transform.translation().x, 2.0);
    assert_eq!((client.get(replica), client.get(replica)), (Some(&health), Some(&Speed(3.0))));
    assert!(client.get::<hecaton_collision::Collider>(replica).is_some());
    assert!(client.get::<Locked>(replica).is_none(), "the server took it away");
    assert!(client.get::<Gold>(replica).is_none(), "it is its owner's alone");
    assert!(client.get::<Wander>(replica).is_none() && client.get::<Replicated>(replica).is_none());
    assert_eq!(child_names(client, replica), ["flag", "squire", "torch"]);
    let squire = children(client, replica)[1].1;
    assert_eq!(drawn(client, squire).len(), 3);
    assert_eq!(client.get::<GlobalTransform>(squire).unwrap().translation().x, 2.0);

    bed.server.edit().despawn(guard).unwrap();
    bed.run(Duration::from_millis(300)).unwrap();
    assert_eq!(bed.client(ada).run_once(|all: Query<&hecaton::Name>| all.len()).unwrap(), 0);
}

#[test]
fn an_entity_that_names_a_prefab_in_a_tick_arrives_whole_and_can_change_it() {
    let folder = Folder::with(&[("guard", GUARD)]);
    let mut bed = networked(&folder, &folder);
    let ada = bed.join("Ada").unwrap();
    bed.run(Duration::from_millis(200)).unwrap();
    let creature = bed.server.spawn(());
    let mut mark = Some((Prefab::from("creature".to_owned()), Replicated::NEARBY));
    let name_it = move |mut commands: Commands| {
        mark.take().into_iter().for_each(|it| commands.insert(creature, it))
    };
    bed.server.add_systems(Stage::Tick, name_it);
    bed.run_until(|bed| bed.replica(ada, creature).is_some()).unwrap();
    let replica = bed.replica(ada, creature).unwrap();
    assert_eq!(bed.client(ada).get(replica), Some(&Health { most: 10, regrowth: 0.5 }));

    bed.server.edit().insert(creature, (Prefab::from("guard".to_owned()),)).unwrap();
    bed.run(Duration::from_millis(300)).unwrap();
    let client = bed.client(ada);
    assert_eq!(
        (client.get::<Health>(replica).unwrap().most, drawn(client, replica).len()),
        (80, 2)
    );
}

fn refusal(bed: &mut Testbed, client: usize) -> Option<String> {
    match bed.client(client).resource::<Client>().status() {
        Status::Disconnected(reason) => Some(reason.to_string()),
        _ => None,
    }
}

#[test]
fn a_client_whose_prefab_plays_differently_is_refused_by_its_name() {
    let server = Folder::with(&[("guard", GUARD)]);
    for (from, to, is_refused) in [
        ("radius: 0.4", "radius: 0.5", true),
        ("[\"Locked\"]", "[]", true),
        ("clip: \"wave\"", "components: {\"Speed\": 1}", true),
        ("radius: 0.4, ", "radius:0.4, // Slim.\r\n", false),
        ("(radius: 5)", "(radius: 0)", false),
        ("(0.5, 0.5, 0.5, 1)", "(1, 1, 1, 1)", false),
        ("radius: 0.1", "radius: 0.2", false),
        ("(1, 0, 0))", "(2, 0, 0))", false),
    ] {
        assert!(GUARD.contains(from), "{from}");
        let client = Folder::with(&[("guard", &GUARD.replace(from, to)), ("spark", "()")]);
        let mut bed = networked(&server, &client);
        let ada = bed.join("Ada").unwrap();
        bed.run(Duration::from_millis(300)).unwrap();
        let names_it = refusal(&mut bed, ada).map(|it| it.contains("the prefab \"guard\""));
        assert_eq!(names_it, is_refused.then_some(true), "{to}");
    }
}

#[test]
fn after_a_reload_a_client_plays_on_for_a_while_without_a_prefab_and_for_good_with_it() {
    for follows in [false, true] {
        let [server, client] = [(); 2].map(|()| Folder::with(&[("guard", GUARD)]));
        let mut bed = networked(&server, &client);
        let ada = bed.join("Ada").unwrap();
        bed.run(Duration::from_millis(200)).unwrap();
        let has_it = |app: &App| {
            std::thread::sleep(Duration::from_millis(10));
            app.resource::<Prefabs>().get("sent").is_ok()
        };
        server.prefab("sent", SENT);
        bed.run_until(|bed| has_it(&bed.server)).unwrap();
        spawn(&mut bed.server, "sent", ());
        bed.run(Duration::from_millis(200)).unwrap();
        let failure = bed.client(ada).resource::<Prefabs>().failure().unwrap().to_string();
        assert!(failure.contains("there is no prefab \"sent"), "{failure}");
        assert_eq!(refusal(&mut bed, ada), None);

        if follows {
            client.prefab("sent", SENT);
            bed.run_until(|bed| has_it(bed.client(ada))).unwrap();
        }
        std::thread::sleep(Duration::from_secs(1));
        bed.run(Duration::from_secs(11)).unwrap();
        let names_it = refusal(&mut bed, ada).map(|it| it.contains("the prefab \"sent\""));
        assert_eq!(names_it, (!follows).then_some(true));
    }
}

#[test]
fn a_replicated_type_cannot_be_the_servers_alone() {
    let folder = Folder::with(&[("chest", "(\nserver: {\"Gold\": 5})")]);
    let mut app = folder.new_app();
    app.replicate::<Gold>();
    let error = app.tick().unwrap_err().to_string();
    assert!(error.contains("chest.prefab.ron: line 2: Gold is under `server`"), "{error}");
}

#[test]
fn a_client_has_one_of_a_child_that_a_reload_makes_replicated_and_then_not() {
    let cart = |mark| {
        format!(
            r#"(components: {{"Replicated": Nearby}}, children: {{"ox": (components: {{{mark}}})}})"#
        )
    };
    let folder = Folder::with(&[("cart", &cart(""))]);
    let mut bed = networked(&folder, &folder);
    let (on_server, ada) = (spawn(&mut bed.server, "cart", ()), bed.join("Ada").unwrap());
    bed.run(Duration::from_millis(200)).unwrap();
    let replica = bed.replica(ada, on_server).unwrap();
    for (mark, is_sent) in [(r#""Replicated": Nearby"#, true), ("", false)] {
        folder.prefab("cart", &cart(mark));
        let start = std::time::Instant::now();
        bed.run_until(|bed| {
            assert!(start.elapsed() < Duration::from_secs(10), "it never had just that one");
            let client = &*bed.client(ada);
            let [ox] = Vec::from_iter(client.resource::<Hierarchy>().children(replica))[..] else {
                return false;
            };
            client.get::<hecaton_net::Remote>(ox).is_some() == is_sent
        })
        .unwrap();
    }
}

fn saving(folder: &Folder) -> App {
    let mut app = folder.new_app();
    app.persist::<Health>().persist::<Gold>().persist::<Locked>();
    app
}

fn the_guard(app: &mut App) -> Entity {
    app.run_once(|guards: Query<Entity, (With<Health>, With<Saved>)>| guards.single())
        .unwrap()
        .unwrap()
}

fn wound_and_unlock(app: &mut App) {
    app.tick().unwrap();
    let guard = spawn(app, "sent", ());
    app.edit().get_mut::<Health>(guard).unwrap().most = 2;
    app.edit().remove::<Locked>(guard);
    let squire = children(app, guard)[1].1;
    app.edit().insert(squire, (Gold(77),)).unwrap();
    app.tick().unwrap();
}

fn assert_is_back(app: &mut App) {
    app.tick().unwrap();
    let guard = the_guard(app);
    assert_eq!((app.get::<Health>(guard).unwrap().most, app.get::<Locked>(guard)), (2, None));
    assert!(app.get::<Wander>(guard).is_some() && app.get::<Replicated>(guard).is_some());
    assert_eq!(child_names(app, guard), ["flag", "squire", "torch"]);
    let squire = children(app, guard)[1].1;
    assert_eq!(
        (drawn(app, guard).len(), drawn(app, squire).len(), app.get(squire)),
        (2, 3, Some(&Gold(77)))
    );
}

#[test]
fn an_entity_from_a_database_or_a_saved_world_gets_its_look_and_keeps_its_state() {
    let (folder, saves) =
        (Folder::with(&[("guard", GUARD), ("sent", SENT)]), tempfile::tempdir().unwrap());
    let (database, slot) = (saves.path().join("world.db"), saves.path().join("slot"));
    wound_and_unlock(saving(&folder).open_saves(&database).unwrap());
    assert_is_back(saving(&folder).open_saves(&database).unwrap());

    let mut app = saving(&folder);
    wound_and_unlock(&mut app);
    app.save_world(&slot).and_then(|()| app.load_world(&slot)).unwrap();
    assert_is_back(&mut app);

    // A build that lacks the prefab loses nothing of the entity.
    let lacking = Folder::with(&[]);
    let mut app = saving(&lacking);
    app.load_world(&slot).unwrap();
    app.tick().unwrap();
    assert!(app.resource::<Prefabs>().failure().is_some());
    app.save_world(&slot).unwrap();
    assert!(
        std::fs::read_to_string(&slot).unwrap().contains(r#""hecaton.Prefab":{"name":"sent"}"#)
    );
    let mut app = saving(&folder);
    app.load_world(&slot).unwrap();
    assert_is_back(&mut app);
}

#[test]
fn a_prefab_that_a_level_places_is_built_once_on_each_side_and_after_a_restart() {
    let (folder, saves) = (Folder::with(&[("guard", GUARD)]), tempfile::tempdir().unwrap());
    for most_at_start in [80, 2] {
        let (prefabs, database) = (folder.path(), saves.path().join("world.db"));
        let game = move |app: &mut App| {
            let (mut level, database) = (LevelBuilder::new("yard"), database.clone());
            level.add_node(LevelNode::new("sentry").with(Prefab::from("guard".to_owned())));
            app.persist::<Health>().replicate::<Health>();
            game(app.add_level(level.build().unwrap()), &prefabs);
            app.on_client(drawing).on_server(move |app| app.open_saves(database).map(drop));
        };
        let mut bed = Testbed::new(game).unwrap();
        let ada = bed.join("Ada").unwrap();
        bed.run(Duration::from_millis(200)).unwrap();
        let sentry = |app: &App| app.resource::<LevelEntities>().find("sentry").unwrap();
        let state = |app: &App| {
            (app.get::<Health>(sentry(app)).unwrap().most, children(app, sentry(app)).len())
        };
        assert_eq!([state(&bed.server), state(bed.client(ada))], [(most_at_start, 3); 2]);
        let client = &*bed.client(ada);
        assert_eq!(drawn(client, sentry(client)).len(), 2);

        let on_server = sentry(&bed.server);
        bed.server.edit().get_mut::<Health>(on_server).unwrap().most = 2;
        bed.run(Duration::from_millis(100)).unwrap();
    }
}

#[test]
fn a_client_that_does_not_navigate_reads_a_prefab_with_an_agent() {
    let wolf = r#"(components: {"Replicated": Everywhere}, server: {"Agent": (speed: 1.5)})"#;
    let folder = Folder::with(&[("wolf", wolf)]);
    let path = folder.path();
    let game = move |app: &mut App| game(app.on_server(hecaton_navigation::plugin), &path);
    let mut bed = Testbed::new(game).unwrap();
    let ada = bed.join("Ada").unwrap();
    bed.step().unwrap();
    let wolf = spawn(&mut bed.server, "wolf", ());
    bed.run_until(|bed| bed.replica(ada, wolf).is_some()).unwrap();
    assert_eq!(bed.server.get::<hecaton_navigation::Agent>(wolf).unwrap().speed, 1.5);
}
