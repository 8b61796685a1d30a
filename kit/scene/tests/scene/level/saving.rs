//! A level's entities in a database and in a saved world.

use hecaton_collision::Collider;
use hecaton_persistence::{BelongsTo, Character, Login, PersistApp, Saved, archive};
use hecaton_scene::{DespawnedNode, LevelId};

use super::*;

fn game(file: &Value) -> App {
    let mut app = new_app();
    app.persist::<Door>().persist::<Locked>().persist::<Gold>().persist::<Quest>();
    app.add_level(level(file));
    app
}

#[derive(Clone, Debug, PartialEq, Persist)]
struct Quest(Entity);

/// Plays one session, and saves it in one of the two ways.
type Session<'a> = &'a dyn Fn(&Value, &dyn Fn(&mut App));

fn in_both_ways(test: impl Fn(Session)) {
    let folder = tempfile::tempdir().unwrap();
    let play = |app: &mut App, act: &dyn Fn(&mut App)| {
        app.tick().unwrap();
        act(app);
        app.tick().unwrap();
    };
    test(&|file, act| play(game(file).open_saves(folder.path().join("world.db")).unwrap(), act));
    test(&|file, act| {
        let (mut app, path) = (game(file), folder.path().join("slot.save"));
        if path.exists() {
            app.load_world(&path).unwrap();
        }
        play(&mut app, act);
        app.save_world(&path).unwrap();
    });
}

const OPEN: Door = Door { open: true, turns: 7 };

fn open_the_door(app: &mut App) {
    set(app, "Wall/Door", OPEN);
    set(app, "Wall/Door", Transform::from_xyz(2.0, 3.0, 0.0));
    remove::<Locked>(app, "Wall/Door");
}

#[track_caller]
fn assert_open(app: &mut App, wall_x: f32) {
    assert_eq!(all::<Door>(app), [node(app, "Wall/Door")]);
    assert_eq!((get(app, "Wall/Door"), get::<Locked>(app, "Wall/Door")), (Some(OPEN), None));
    assert_eq!(place(app, "Wall/Door/Handle"), Vec3::new(wall_x + 2.0, 3.0, 2.0));
    assert_eq!(height(app, wall_x + 2.25, 0.25), Some(3.5));
}

#[test]
fn a_door_is_loaded_into_its_own_entity_at_every_start() {
    in_both_ways(|session| {
        session(&keep(), &open_the_door);
        for _ in 0..2 {
            session(&keep(), &|app| {
                assert_open(app, 10.0);
                assert_eq!((app.world().len(), all::<Saved>(app).len()), (5, 3));
            });
        }
    });
}

#[test]
fn what_was_edited_since_the_save_takes_the_new_value() {
    in_both_ways(|session| {
        session(&keep(), &|app| {
            open_the_door(app);
            set(app, "Chest", Gold(0));
        });
        let mut file = keep();
        file["nodes"][0]["translation"] = json!([40, 0, 0]);
        file["nodes"][1]["extras"]["Gold"] = json!(1);
        file["nodes"][3]["extras"]["Gold"] = json!(99);
        session(&file, &|app| {
            assert_open(app, 40.0);
            assert_eq!((get(app, "Wall/Door"), get(app, "Chest")), (Some(Gold(1)), Some(Gold(99))));
            set(app, "Chest", Gold(5));
        });
        session(&file, &|app| assert_eq!(get(app, "Chest"), Some(Gold(5))));
    });
}

#[test]
fn an_edit_of_one_field_keeps_the_saved_value_of_the_others() {
    in_both_ways(|session| {
        session(&keep(), &open_the_door);
        let mut file = keep();
        file["nodes"][1]["extras"]["Door"] = json!({"turns": 2});
        let edited = Door { open: true, turns: 2 };
        session(&file, &|app| assert_eq!(get(app, "Wall/Door").as_ref(), Some(&edited)));
    });
}

#[test]
fn the_state_of_a_node_that_the_level_lacks_waits_in_the_save() {
    in_both_ways(|session| {
        session(&keep(), &open_the_door);
        let mut file = keep();
        file["nodes"][1]["name"] = json!("Arch");
        session(&file, &|app| assert_eq!(all::<Door>(app), [node(app, "Wall/Arch")]));
        session(&keep(), &|app| assert_open(app, 10.0));
    });
}

#[test]
fn a_despawned_node_stays_gone_until_its_marker_goes() {
    in_both_ways(|session| {
        session(&keep(), &|app| despawn(app, "Wall"));
        session(&keep(), &|app| assert_eq!(all::<LevelId>(app), [node(app, "Chest")]));
        session(&keep(), &|app| {
            let [marker] = all::<DespawnedNode>(app)[..] else { panic!("there is one marker") };
            app.edit().despawn(marker).unwrap();
        });
        session(&keep(), &|app| assert_eq!((all::<LevelId>(app).len(), app.world().len()), (4, 5)));
    });
}

#[test]
fn a_plain_node_is_saved_once_the_game_marks_it_and_holds_what_belongs_to_it() {
    in_both_ways(|session| {
        session(&keep(), &|app| {
            set(app, "Wall/Door/Handle", Saved);
            set(app, "Wall/Door/Handle", Transform::from_xyz(0.0, 0.0, 5.0));
            let chest = node(app, "Chest");
            app.spawn((Gold(77), BelongsTo(chest)));
        });
        session(&keep(), &|app| {
            assert_eq!(place(app, "Wall/Door/Handle"), Vec3::new(12.0013, 0.0, 5.0));
            let [loot] = all::<BelongsTo>(app)[..] else { panic!("there is one item") };
            assert_eq!(app.get(loot), Some(&BelongsTo(node(app, "Chest"))));
        });
    });
}

/// No node has a saved component.
fn bare_keep() -> Value {
    let mut file = keep();
    [1, 3].into_iter().for_each(|node| file["nodes"][node]["extras"] = json!({}));
    file
}

#[test]
fn a_plain_node_is_saved_in_the_tick_in_which_it_is_given_something() {
    in_both_ways(|session| {
        session(&bare_keep(), &|app| {
            let (chest, handle) = (node(app, "Chest"), node(app, "Wall/Door/Handle"));
            let old = app.spawn((Gold(1), Saved));
            app.tick().unwrap();
            app.edit().insert(old, (BelongsTo(handle),)).unwrap();
            app.spawn((Gold(2), BelongsTo(chest)));
        });
        session(&bare_keep(), &|app| {
            assert_eq!(gold(app), [1, 2]);
            for item in all::<Gold>(app) {
                let path =
                    if app.get(item) == Some(&Gold(1)) { "Wall/Door/Handle" } else { "Chest" };
                assert_eq!(app.get(item), Some(&BelongsTo(node(app, path))));
            }
        });
    });
}

#[test]
fn a_reference_to_a_plain_node_is_that_node_after_a_restart_or_another_level() {
    let assert_quests = |app: &mut App| {
        let [hero] = all::<Quest>(app)[..] else { panic!("there is one hero") };
        assert_eq!(app.get(hero), Some(&Quest(node(app, "Wall/Door/Handle"))));
        assert_eq!(app.resource::<Quest>(), &Quest(node(app, "Chest")));
    };
    for (ticks, travels) in [(0, false), (2, false), (0, true)] {
        in_both_ways(|session| {
            session(&bare_keep(), &|app| {
                let (chest, handle) = (node(app, "Chest"), node(app, "Wall/Door/Handle"));
                app.insert_resource(Quest(chest)).spawn((Saved, Quest(handle)));
                (0..ticks).for_each(|_| app.tick().unwrap());
                if travels {
                    go_to(app, cellar());
                    go_to(app, level(&bare_keep()));
                    assert_quests(app);
                }
            });
            let mut file = bare_keep();
            for x in [40.0, 50.0] {
                file["nodes"][0]["translation"] = json!([x, 0, 0]);
                session(&file, &|app| {
                    assert_quests(app);
                    assert_eq!(place(app, "Wall/Door/Handle"), Vec3::new(x + 2.0013, 0.0, 2.0));
                });
            }
        });
    }
}

#[test]
fn saved_state_on_or_below_siblings_with_one_name_needs_a_level_id() {
    let tick = |first: Value, second: Value, lid: Value| {
        let twins = json!([
            {"name": "Box", "extras": first, "children": [2]},
            {"name": "Box", "extras": second},
            {"name": "Lid", "extras": lid},
        ]);
        game(&gltf(twins)).tick()
    };
    let (plain, gold) = (|| json!({}), || json!({"Gold": 1}));
    let named = || json!({"Gold": 1, "level_id": "mine"});
    for refused in [
        tick(gold(), plain(), plain()),
        tick(plain(), gold(), plain()),
        tick(plain(), plain(), gold()),
    ] {
        assert_says(refused.unwrap_err(), &["its Gold is saved", "nodes \"Box\"", "level_id"]);
    }
    tick(plain(), plain(), plain()).unwrap();
    tick(named(), plain(), gold()).unwrap();
    tick(plain(), plain(), named()).unwrap();
}

/// Another level, whose nodes have the same paths.
fn cellar() -> Level {
    Level::from_bytes("cellar", keep().to_string().as_bytes()).unwrap()
}

/// Changes the level in a frame that has no tick.
fn go_to(app: &mut App, level: Level) {
    let tick = app.resource::<Clock>().tick();
    app.insert_resource(level).advance(std::time::Duration::ZERO).unwrap();
    assert_eq!(app.resource::<Clock>().tick(), tick);
}

/// Of every entity in the world, in order.
fn gold(app: &mut App) -> Vec<u32> {
    let mut all = Vec::from_iter(app.world().query_mut::<&Gold>().into_iter().map(|it| it.0));
    all.sort_unstable();
    all
}

fn fill_the_chest(app: &mut App) {
    let chest = node(app, "Chest");
    let purse = app.spawn((Gold(20), BelongsTo(chest)));
    app.spawn((Gold(30), Saved, Parent(purse)));
}

#[test]
fn each_level_is_as_it_was_left_in_the_same_run_and_after_a_restart() {
    let assert_both = |app: &mut App| {
        assert_open(app, 10.0);
        assert_eq!(gold(app), [10, 20, 30]);
        go_to(app, cellar());
        assert_eq!(gold(app), [3], "it is loaded before any system sees it");
        app.tick().unwrap();
        assert_eq!(all::<LevelId>(app), [node(app, "Chest")]);
    };
    for ticks in [0, 2] {
        let wait = |app: &mut App| (0..ticks).for_each(|_| app.tick().unwrap());
        in_both_ways(|session| {
            session(&keep(), &|app| {
                open_the_door(app);
                fill_the_chest(app);
                wait(app);
                go_to(app, cellar());
                assert_eq!((gold(app), get(app, "Wall/Door")), (vec![10], Some(Locked)));
                set(app, "Chest", Gold(3));
                despawn(app, "Wall");
                wait(app);
                // A level's markers take effect at the next tick, or as it leaves.
                for level in [level(&keep()), cellar(), level(&keep())] {
                    go_to(app, level);
                    wait(app);
                }
                app.tick().unwrap();
                assert_both(app);
            });
            (0..2).for_each(|_| session(&keep(), &assert_both));
        });
    }
}

#[test]
fn what_a_node_holds_waits_in_the_save_while_the_level_lacks_the_node() {
    in_both_ways(|session| {
        session(&keep(), &|app| {
            fill_the_chest(app);
            let handle = node(app, "Wall/Door/Handle");
            app.spawn((Gold(40), Saved, Transform::IDENTITY, Parent(handle)));
        });
        let mut file = keep();
        (file["nodes"][2]["name"], file["nodes"][3]["name"]) = (json!("Knob"), json!("Coffer"));
        session(&file, &|app| assert_eq!(gold(app), [10]));
        session(&file, &|app| {
            go_to(app, level(&keep()));
            assert_eq!(gold(app), [10, 20, 30, 40]);
        });
        session(&keep(), &|app| {
            assert_eq!(gold(app), [10, 20, 30, 40]);
            let handle = node(app, "Wall/Door/Handle");
            assert_eq!(app.resource::<Hierarchy>().children(handle).count(), 1);
        });
    });
}

#[test]
fn a_node_that_was_taken_leaves_the_level_with_its_holder() {
    in_both_ways(|session| {
        session(&keep(), &|app| {
            let hero = app.spawn((Saved, Gold(1)));
            set(app, "Chest", Gold(50));
            set(app, "Chest", BelongsTo(hero));
            go_to(app, cellar());
            assert_eq!(gold(app), [1, 10, 50]);
            go_to(app, level(&keep()));
            app.tick().unwrap();
            assert_eq!(gold(app), [1, 50]);
        });
        session(&keep(), &|app| assert_eq!(gold(app), [1, 50]));
    });
}

#[test]
fn loading_an_earlier_world_undoes_what_came_after() {
    let (folder, mut app) = (tempfile::tempdir().unwrap(), game(&keep()));
    let path = folder.path().join("slot.save");
    app.tick().unwrap();
    open_the_door(&mut app);
    app.save_world(&path).unwrap();
    set(&mut app, "Chest", Gold(0));
    despawn(&mut app, "Wall");
    (0..2).for_each(|_| app.tick().unwrap());

    app.load_world(&path).unwrap();
    app.tick().unwrap();
    assert_open(&mut app, 10.0);
    assert!(get::<Collider>(&app, "Wall").is_some());
    assert_eq!((get(&app, "Chest"), app.world().len()), (Some(Gold(10)), 5));
}

#[test]
fn a_world_that_was_saved_without_the_level_resets_it() {
    let (folder, mut app) = (tempfile::tempdir().unwrap(), game(&keep()));
    let path = folder.path().join("slot.save");
    new_app().save_world(&path).unwrap();
    app.tick().unwrap();
    open_the_door(&mut app);
    app.load_world(&path).unwrap();
    app.tick().unwrap();
    assert_eq!(
        (get(&app, "Wall/Door"), place(&mut app, "Wall/Door")),
        (Some(Locked), Vec3::X * 12.0013)
    );
}

#[test]
fn an_item_that_a_character_has_taken_is_not_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let (path, copy) = (folder.path().join("world.db"), folder.path().join("crashed.db"));
    let log_in = |app: &mut App| {
        let ada = app.spawn((Login::new("Ada"),));
        while app.get::<Character>(ada).is_none() {
            assert!(app.get::<Login>(ada).is_some(), "the login was refused");
            app.tick().unwrap();
        }
        ada
    };
    let mut app = game(&keep());
    let ada = log_in(app.open_saves(&path).unwrap());
    set(&mut app, "Chest", BelongsTo(ada));
    app.tick().unwrap();
    assert!(has_node(&app, "Chest"));
    let patience = std::time::Duration::from_secs(20);
    app.resource_mut::<hecaton_persistence::Saves>().flush(patience).unwrap();
    archive::backup(&path, &copy).unwrap();

    let mut app = game(&keep());
    app.open_saves(&copy).unwrap().tick().unwrap();
    assert!(all::<Gold>(&mut app).is_empty());
    let ada = log_in(&mut app);
    let [chest] = all::<Gold>(&mut app)[..] else { panic!("there is one chest") };
    assert_eq!(app.get(chest), Some(&BelongsTo(ada)));
}

#[test]
fn a_zone_that_loses_its_lease_goes_back_to_its_saved_level() {
    let folder = tempfile::tempdir().unwrap();
    let (path, copy) = (folder.path().join("world.db"), folder.path().join("backup.db"));
    let (mut app, patience) = (game(&keep()), std::time::Duration::from_secs(20));
    app.open_saves(&path).unwrap().tick().unwrap();
    open_the_door(&mut app);
    app.tick().unwrap();
    app.resource_mut::<hecaton_persistence::Saves>().flush(patience).unwrap();
    archive::backup(&path, &copy).unwrap();
    despawn(&mut app, "Wall/Door");
    app.tick().unwrap();
    app.resource_mut::<hecaton_persistence::Saves>().flush(patience).unwrap();

    let mut database = rusqlite::Connection::open(&path).unwrap();
    database.restore("main", &copy, None::<fn(_)>).unwrap();
    drop(database);
    let (chest, start) = (node(&app, "Chest"), std::time::Instant::now());
    set(&mut app, "Chest", Gold(1));
    while !(has_node(&app, "Wall/Door") && get(&app, "Wall/Door") == Some(OPEN)) {
        assert!(start.elapsed() < patience, "the zone did not reload");
        app.tick().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    app.tick().unwrap();
    assert_open(&mut app, 10.0);
    assert_eq!((app.get(chest).cloned(), app.world().len()), (Some(Gold(10)), 5));
}

#[test]
fn a_save_follows_its_level_through_edits_moves_and_bakes_and_refuses_a_namesake() {
    for is_database in [false, true] {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        let export = |folder: &str, x: u32| {
            let mut file = keep();
            file["nodes"][0]["translation"] = json!([x, 0, 0]);
            std::fs::create_dir_all(at(folder)).unwrap();
            Level::load(write(&at(folder), &file)).unwrap()
        };
        // Adds one to the gold in the chest, and returns it.
        let play = |level: Level| -> Result<u32> {
            let mut app = new_app();
            app.persist::<Gold>().add_level(level);
            match is_database {
                true => app.open_saves(at("save"))?.tick()?,
                false => app.tick()?,
            }
            if !is_database && at("save").exists() {
                app.load_world(at("save"))?;
            }
            let gold = get::<Gold>(&app, "Chest").unwrap().0 + 1;
            set(&mut app, "Chest", Gold(gold));
            app.tick()?;
            if !is_database {
                app.save_world(at("save"))?;
            }
            Ok(gold)
        };
        assert_eq!(play(export("castle", 1)).unwrap(), 11);
        let refusal = play(export("forest", 2)).unwrap_err();
        assert_says(refusal, &["castle/keep.gltf", "forest/keep.gltf", "rename one file"]);
        assert_eq!(play(export("castle", 3)).unwrap(), 12, "it was edited");

        std::fs::rename(at("castle"), at("moved")).unwrap();
        assert_eq!(play(Level::load(at("moved/keep.gltf")).unwrap()).unwrap(), 13);
        std::fs::write(at("built.level"), export("moved", 4).to_baked().unwrap()).unwrap();
        assert_eq!(play(Level::load(at("built.level")).unwrap()).unwrap(), 14);

        assert_says(play(export("again", 5)).unwrap_err(), &["moved_from"]);
        assert_eq!(play(export("again", 5).moved_from(at("moved/keep.gltf"))).unwrap(), 15);
        assert_eq!(play(export("again", 6)).unwrap(), 16);
    }
}

#[test]
fn a_level_that_comes_later_is_refused_if_the_save_has_a_namesake() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let database = folders[0].path().join("world.db");
    let visit = |folder: &tempfile::TempDir, file: &Value| {
        let mut app = new_app();
        app.add_level(cellar()).open_saves(&database).unwrap().tick().unwrap();
        app.insert_resource(Level::load(write(folder.path(), file)).unwrap()).tick()
    };
    visit(&folders[0], &keep()).unwrap();
    assert_says(visit(&folders[1], &bare_keep()).unwrap_err(), &["another level"]);
}
