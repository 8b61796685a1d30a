//! Characters on a testbed, with no launcher.

use hecaton::prelude::*;
use hecaton_hosting::{HostingApp, Travel, TravelFailed};
use hecaton_net::*;
use hecaton_persistence::{Character, Persist, PersistApp, Saves, archive};

#[derive(Clone, Debug, PartialEq, Persist, Replicate)]
struct Purse(u32);

fn game(app: &mut App) {
    app.replicate::<Purse>();
    app.replicate::<Transform>();
    app.persist::<Purse>().characters((Replicated::NEARBY, Transform::IDENTITY, Purse(10)));
}

/// Returns its client, and its entity on the server.
fn enter(bed: &mut Testbed, name: &str) -> (usize, Entity) {
    let client = bed.join(name).unwrap();
    bed.run_until(|bed| purse(bed, client).is_some()).unwrap();
    (client, bed.connection(client).unwrap())
}

fn purse(bed: &mut Testbed, client: usize) -> Option<u32> {
    bed.client(client).run_once(|own: Query<&Purse, With<Owned>>| Some(own.single()?.0)).unwrap()
}

fn refusal(bed: &mut Testbed, client: usize) -> String {
    let why = |bed: &mut Testbed| match bed.client(client).resource::<Client>().status() {
        Status::Disconnected(why) => Some(why.to_string()),
        _ => None,
    };
    bed.run_until(|bed| why(bed).is_some()).unwrap();
    why(bed).unwrap()
}

#[test]
fn a_character_gets_only_the_defaults_that_its_save_lacks_and_none_while_it_loads() {
    let mut bed = Testbed::new(|app| {
        game(app);
        app.server(|loading: Query<&Purse, Without<Character>>| assert!(loading.is_empty()));
    })
    .unwrap();
    let (first, ada) = enter(&mut bed, "Ada");
    assert_eq!(purse(&mut bed, first), Some(10));
    bed.server.edit().insert(ada, (Purse(3),)).unwrap();
    let (second, _) = enter(&mut bed, "Ada");
    assert_eq!(purse(&mut bed, second), Some(3));
    assert!(refusal(&mut bed, first).contains("somewhere else"));
}

#[test]
fn a_login_that_fails_is_told_why() {
    let mut bed = Testbed::new(game).unwrap();
    enter(&mut bed, "Ada");
    let other = bed.join("ADA").unwrap();
    assert!(refusal(&mut bed, other).contains("Ada"));
}

#[test]
fn travel_in_a_game_that_is_not_hosted_fails_with_the_fix() {
    #[derive(Default)]
    struct Heard(Vec<String>);
    let mut bed = Testbed::new(|app| {
        game(app);
        app.insert_resource(Heard::default());
        app.server(|mut failed: EventReader<TravelFailed>, mut heard: ResMut<Heard>| {
            heard.0.extend(failed.read().iter().map(|it| it.reason.clone()));
        });
    })
    .unwrap();
    let ((client, ada), (_, bob)) = (enter(&mut bed, "Ada"), enter(&mut bed, "Bob"));
    bed.server
        .run_once(move |mut commands: Commands| commands.hand_off(ada, "forest", (Purse(0),)))
        .unwrap();
    bed.run_until(|bed| !bed.server.resource::<Heard>().0.is_empty()).unwrap();
    assert!(bed.server.resource::<Heard>().0[0].contains("call `hosted`"));
    // A call does nothing if it has just failed, or if a member of its party is on its way.
    let travel = move |mut commands: Commands| {
        commands.hand_off(ada, "forest", ());
        commands.enter_instance([ada], "cave", ());
        commands.enter_instance([ada, bob], "pit", ());
    };
    bed.server.run_once(travel).unwrap();
    bed.run(std::time::Duration::from_millis(200)).unwrap();
    assert_eq!(bed.server.resource::<Heard>().0.len(), 2);
    assert_eq!((purse(&mut bed, client), bed.server.get(ada)), (Some(10), Some(&Purse(10))));
}

#[test]
fn a_character_that_was_stored_in_an_instance_comes_back_to_where_it_set_out() {
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("world.db");
    archive::import(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosting/fixtures/visit-1.jsonl"),
        &database,
    )
    .unwrap();
    let mut bed = Testbed::new(move |app| {
        let database = database.clone();
        game(app.on_server(|app| app.open_saves(database).map(drop)));
    })
    .unwrap();
    let (client, ada) = enter(&mut bed, "Ada");
    assert_eq!(bed.server.get::<Transform>(ada).unwrap().translation, Vec3::new(4.0, 0.0, -7.0));
    assert_eq!(
        (purse(&mut bed, client), bed.server.resource::<Saves>().failure()),
        (Some(5), None)
    );
}
