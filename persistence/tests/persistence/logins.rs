//! Logging in and out.

use hecaton::prelude::*;
use hecaton_persistence::{Character, Error, Login, Persist, PersistApp};
use serde::{Deserialize, Serialize};

use crate::server::*;

#[test]
fn a_character_keeps_its_id_and_components_across_a_restart() {
    let ((_folder, path), name) = (new_path(), "Zoë'); DROP TABLE \"characters\";\0--");
    let place = Transform::from_xyz(0.1, -2.0, 3e9).with_rotation(Quat::from_rotation_y(1.0));
    let mut app = server(&path);
    let (first, other) = (log_in(&mut app, name).unwrap(), log_in(&mut app, "other").unwrap());
    let ids = [first, other].map(|entity| app.get::<Character>(entity).unwrap().id());
    assert!(app.get::<Character>(first).unwrap().is_new());
    app.edit().insert(first, (place, Sword { damage: f32::INFINITY })).unwrap();
    app.tick().unwrap();
    drop(app);

    let mut app = server(&path);
    let newcomer = log_in(&mut app, "newcomer").unwrap();
    assert!(!ids.contains(&app.get::<Character>(newcomer).unwrap().id()));
    let again = app.spawn((Login::new(name),));
    finish_login(&mut app, again).unwrap();
    let character = app.get::<Character>(again).unwrap();
    assert_eq!((character.id(), character.name(), character.is_new()), (ids[0], name, false));
    assert_eq!(app.get(again), Some(&place));
    assert_eq!(app.get(again), Some(&Sword { damage: f32::INFINITY }));
    assert_eq!(gold(&app, again), 100, "a starting value that never changed is saved too");
}

#[test]
fn a_character_that_is_still_loading_is_never_saved() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    let ada = log_in(&mut app, "Ada").unwrap();
    set_gold(&mut app, ada, 7);
    app.edit().despawn(ada).unwrap();
    tick_and_flush(&mut app);
    for name in ["Ada", "never played"] {
        let loading = app.spawn((Login::new(name), Gold(100)));
        tick_and_flush(&mut app);
        set_gold(&mut app, loading, 999);
        app.edit().despawn(loading).unwrap();
        tick_and_flush(&mut app);
    }
    let ada = log_in(&mut app, "Ada").unwrap();
    assert_eq!(gold(&app, ada), 7);
    assert_eq!(select(&path, "SELECT count(*) FROM characters"), 1);
}

#[test]
fn a_login_in_the_tick_of_the_logout_reads_the_last_change() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    for round in 0..20 {
        let ada = log_in(&mut app, "Ada").unwrap();
        assert_eq!(gold(&app, ada), 100 + round);
        set_gold(&mut app, ada, 101 + round);
        app.edit().despawn(ada).unwrap();
    }
}

#[test]
fn removing_character_logs_out_and_keeps_the_entity() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    let ada = log_in(&mut app, "Ada").unwrap();
    app.edit().insert(ada, (Sword { damage: 2.0 },)).unwrap();
    app.edit().remove::<Character>(ada);
    app.tick().unwrap();
    set_gold(&mut app, ada, 0);
    let again = log_in(&mut app, "Ada").unwrap();
    assert_eq!((gold(&app, again), app.get(again)), (100, Some(&Sword { damage: 2.0 })));
}

#[test]
fn a_second_login_under_one_name_is_refused() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    let twins = [(); 2].map(|()| app.spawn((Login::new("Ada"),)));
    finish_login(&mut app, twins[0]).unwrap();
    assert!(matches!(finish_login(&mut app, twins[1]), Err(Error::AlreadyLoggedIn { .. })));
    assert!(matches!(log_in(&mut app, "Ada"), Err(Error::AlreadyLoggedIn { .. })));
    app.edit().insert(twins[0], (Login::new("Bob"),)).unwrap();
    assert!(matches!(finish_login(&mut app, twins[0]), Err(Error::AlreadyLoggedIn { .. })));
}

#[test]
fn a_bad_name_or_a_missing_save_file_refuses_the_login() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    for name in [String::new(), "x".repeat(257)] {
        assert!(log_in(&mut app, &name).unwrap_err().to_string().contains("use 1 to 256"));
    }
    let refusal = log_in(bare_app().persist::<Gold>(), "Ada").unwrap_err();
    assert!(refusal.to_string().contains("call open_saves"));
}

#[test]
fn a_thousand_logins_are_loaded_in_a_few_requests() {
    let (_folder, path) = new_path();
    for returning in [false, true] {
        let mut app = server(&path);
        let login = |n| (Login::new(&format!("bot {n}")), Gold(if returning { 0 } else { n }));
        let bots: Vec<_> = (0..1000).map(|n| app.spawn(login(n))).collect();
        tick_until(&mut app, |app| bots.iter().all(|&bot| app.get::<Character>(bot).is_some()));
        assert!(bots.iter().map(|&bot| gold(&app, bot)).eq(0..1000));
        let trace = app.recorder().trace(PATIENCE);
        let loads: Vec<_> = trace.spans.iter().filter(|s| s.name == "load characters").collect();
        assert_eq!(loads.len(), 4);
        assert_eq!(trace.threads[loads[0].thread], "save-writer");
    }
}

#[test]
fn logins_past_the_limit_are_refused() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    let all: Vec<_> = (0..=65_536).map(|n| app.spawn((Login::new(&n.to_string()),))).collect();
    let refusal = finish_login(&mut app, all[65_536]).unwrap_err();
    assert!(refusal.to_string().contains("65536 characters"));
    finish_login(&mut app, all[0]).unwrap();
}

#[test]
fn an_unreadable_character_is_refused_alone_and_left_as_it_is() {
    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct NamedSword {
        name: String,
    }
    impl Persist for NamedSword {
        const NAME: &str = "sword";
    }

    let (_folder, path) = new_path();
    let mut app = server(&path);
    let (ada, _) = (log_in(&mut app, "Ada").unwrap(), log_in(&mut app, "Bob").unwrap());
    app.edit().insert(ada, (Sword { damage: 2.0 }, Gold(7))).unwrap();
    app.tick().unwrap();
    drop(app);

    let mut app = bare_app();
    app.open_saves(&path).unwrap().persist::<Gold>().persist::<NamedSword>();
    let [ada, bob] = ["Ada", "Bob"].map(|name| app.spawn((Login::new(name), Gold(0))));
    let refusal = finish_login(&mut app, ada).unwrap_err().to_string();
    assert!(refusal.contains("\"sword\" of \"Ada\"") && refusal.contains("`name`"), "{refusal}");
    finish_login(&mut app, bob).unwrap();
    assert_eq!((gold(&app, ada), gold(&app, bob)), (0, 100));
    drop(app);

    let mut app = server(&path);
    let ada = log_in(&mut app, "Ada").unwrap();
    assert_eq!((gold(&app, ada), app.get(ada)), (7, Some(&Sword { damage: 2.0 })));
}
