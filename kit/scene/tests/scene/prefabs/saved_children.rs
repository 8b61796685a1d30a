//! A saved child is made once, however often its parent's prefab is applied.

use hecaton_persistence::{Character, Login, PersistApp, Saved, Saves};
use hecaton_scene::{LevelBuilder, LevelEntities, LevelNode, Prefab};

use super::*;

const MULE: &str = r#"(components: {"Locked": ()}, children: {
    "bag": (components: {"Saved": (), "Gold": 1, "Locked": ()}, children: {
        "purse": (components: {"Saved": (), "Gold": 2}),
    }),
    "bell": (components: {"Saved": (), "Gold": 3}),
})"#;

fn saving(folder: &Folder) -> App {
    let mut app = App::with_threads(&Threads::new(1).unwrap());
    game(app.persist::<Gold>().persist::<Locked>(), &folder.path());
    app
}

/// Of every entity in the world, in order.
fn gold(app: &mut App) -> Vec<u32> {
    let all = |all: Query<&Gold>| Vec::from_iter(all.iter().map(|gold| gold.0));
    let mut all = app.run_once(all).unwrap();
    all.sort_unstable();
    all
}

fn fill_the_bag_and_lose_the_bell(app: &mut App, mule: Entity) {
    assert_eq!(gold(app), [1, 2, 3]);
    let [(_, bag), (_, bell)] = children(app, mule)[..] else { panic!("there are two children") };
    app.edit().insert(bag, (Gold(77),)).unwrap();
    app.edit().remove::<Locked>(bag);
    app.edit().despawn(bell).unwrap();
    app.tick().unwrap();
}

#[track_caller]
fn assert_is_back(app: &mut App, mule: Entity) {
    assert_eq!((gold(app), child_names(app, mule)), (vec![2, 77], vec!["bag".into()]));
    assert!(app.get::<Locked>(children(app, mule)[0].1).is_none());
}

fn with_level(folder: &Folder) -> App {
    let (mut app, mut level) = (saving(folder), LevelBuilder::new("yard"));
    level.add_node(LevelNode::new("mule").with(Prefab::from("mule".to_owned())));
    app.add_level(level.build().unwrap());
    app
}

fn the_mule(app: &mut App) -> Entity {
    app.tick().unwrap();
    app.resource::<LevelEntities>().find("mule").unwrap()
}

#[test]
fn a_node_has_its_own_children_at_every_start() {
    let (folder, saves) = (Folder::with(&[("mule", MULE)]), tempfile::tempdir().unwrap());
    for act in [fill_the_bag_and_lose_the_bell, assert_is_back, assert_is_back] {
        // The level is there before the prefabs, so its node is built before the save is loaded.
        let mut level = LevelBuilder::new("yard");
        level.add_node(LevelNode::new("mule").with(Prefab::from("mule".to_owned())));
        let mut app = App::with_threads(&Threads::new(1).unwrap());
        app.persist::<Gold>().persist::<Locked>().add_level(level.build().unwrap());
        game(&mut app, &folder.path());
        let mule = the_mule(app.open_saves(saves.path().join("world.db")).unwrap());
        act(&mut app, mule);
    }
}

#[test]
fn a_node_has_the_children_of_the_world_that_was_loaded_last() {
    let (folder, saves) = (Folder::with(&[("mule", MULE)]), tempfile::tempdir().unwrap());
    let [empty, early, late] = ["empty", "early", "late"].map(|name| saves.path().join(name));
    saving(&folder).save_world(&empty).unwrap();
    let mut app = with_level(&folder);
    let mule = the_mule(&mut app);
    app.save_world(&early).unwrap();
    fill_the_bag_and_lose_the_bell(&mut app, mule);
    app.save_world(&late).unwrap();
    for fresh in [early, empty] {
        app.load_world(&fresh).unwrap();
        app.tick().unwrap();
        assert_eq!((gold(&mut app), app.get(mule)), (vec![1, 2, 3], Some(&Locked)));
        app.load_world(&late).unwrap();
        app.tick().unwrap();
        assert_is_back(&mut app, mule);
    }
}

#[test]
fn a_node_has_its_own_children_when_its_level_is_back() {
    let folder = Folder::with(&[("mule", MULE)]);
    let mut app = with_level(&folder);
    let mule = the_mule(&mut app);
    fill_the_bag_and_lose_the_bell(&mut app, mule);
    let yard = app.resources().remove::<hecaton_scene::Level>().unwrap();
    app.tick().unwrap();
    assert!(gold(&mut app).is_empty());
    let mule = the_mule(app.insert_resource(yard));
    assert_is_back(&mut app, mule);
}

fn dress(app: &mut App, player: Entity) {
    let insert = move |prefabs: Res<Prefabs>, mut commands: Commands| {
        commands.insert_prefab(player, prefabs.get("mule").unwrap(), ());
    };
    app.run_once(insert).unwrap();
}

#[test]
fn a_character_has_its_own_children_at_every_login() {
    let (folder, saves) = (Folder::with(&[("mule", MULE)]), tempfile::tempdir().unwrap());
    let mut act = fill_the_bag_and_lose_the_bell as fn(&mut App, Entity);
    for (before, after) in [(true, false), (true, false), (false, true), (true, true)] {
        let mut app = saving(&folder);
        app.open_saves(saves.path().join("world.db")).unwrap().tick().unwrap();
        assert!(gold(&mut app).is_empty(), "the zone keeps no child of a character");
        let ada = app.spawn(());
        before.then(|| dress(&mut app, ada));
        app.tick().unwrap();
        app.edit().insert(ada, (Login::new("Ada"),)).unwrap();
        while app.get::<Character>(ada).is_none() {
            assert!(app.get::<Login>(ada).is_some(), "the login was refused");
            app.tick().unwrap();
        }
        after.then(|| dress(&mut app, ada));
        app.tick().unwrap();
        std::mem::replace(&mut act, assert_is_back)(&mut app, ada);
        app.resource_mut::<Saves>().flush(std::time::Duration::from_secs(20)).unwrap();
    }
}

#[test]
fn the_children_of_what_is_not_saved_are_not_and_a_new_child_reaches_what_is() {
    let (folder, saves) = (Folder::with(&[("mule", MULE)]), tempfile::tempdir().unwrap());
    let (mut app, slot) = (saving(&folder), saves.path().join("slot"));
    app.tick().unwrap();
    spawn(&mut app, "mule", ());
    spawn(&mut app, "mule", (Saved,));
    app.save_world(&slot).unwrap();

    let hat = r#""hat": (components: {"Saved": (), "Gold": 4}), "bell""#;
    folder.prefab("mule", &MULE.replace("\"bell\"", hat));
    for _ in 0..2 {
        let mut app = saving(&folder);
        app.load_world(&slot).unwrap();
        app.tick().unwrap();
        assert_eq!(gold(&mut app), [1, 2, 3, 4]);
        app.save_world(&slot).unwrap();
    }
}

#[test]
fn a_child_that_was_given_away_outlives_its_prefab() {
    let folder = Folder::with(&[("mule", MULE)]);
    let mut app = saving(&folder);
    app.tick().unwrap();
    let (mule, thief) = (spawn(&mut app, "mule", (Saved,)), app.spawn((Saved,)));
    let bell = children(&app, mule)[1].1;
    app.edit().insert(bell, (Parent(thief),)).unwrap();
    app.edit().insert(mule, (Prefab::from("creature".to_owned()),)).unwrap();
    app.tick().unwrap();
    assert_eq!(gold(&mut app), [3]);
}

#[test]
fn a_change_of_prefab_and_back_does_not_replace_a_child_that_the_game_despawned() {
    let folder = Folder::with(&[("mule", MULE), ("ghost", "()")]);
    let mut app = saving(&folder);
    let mule = app.spawn((Saved,));
    let change = |app: &mut App, name: &'static str| {
        let insert = move |prefabs: Res<Prefabs>, mut commands: Commands| {
            commands.insert_prefab(mule, prefabs.get(name).unwrap(), ());
        };
        app.tick().unwrap();
        app.run_once(insert).unwrap();
        app.tick().unwrap();
    };
    change(&mut app, "mule");
    fill_the_bag_and_lose_the_bell(&mut app, mule);
    change(&mut app, "ghost");
    assert!(gold(&mut app).is_empty());
    change(&mut app, "mule");
    assert_eq!(child_names(&app, mule), ["bag"]);
}
