//! A level for each zone, on one real socket.

use std::time::{Duration, Instant};

use hecaton::Name;
use hecaton_net::*;

use super::*;

/// The door has the keep's path and its own values, and there is no chest.
fn cave(turns: u32) -> Value {
    gltf(json!([
        {"name": "Wall", "mesh": 0, "translation": [10, 0, 0], "children": [1]},
        {"name": "Door", "mesh": 0, "extras": {"Door": {"turns": turns}}},
        {"name": "Pool"},
    ]))
}

fn app_for(zone: Option<Zone>, levels: impl Fn(&mut App)) -> App {
    let mut app = new_app();
    zone.into_iter().for_each(|zone| _ = app.insert_resource(zone));
    app.replicate::<Door>();
    levels(&mut app);
    app
}

/// A town, an instance of the cave, and a player who starts in the town.
struct Realm([App; 3]);

const TOWN: usize = 0;
const CAVE: usize = 1;

impl Realm {
    fn new(levels: impl Fn(&mut App)) -> Self {
        let (town, identity) = (Zone::new("town"), Identity::generate().unwrap());
        let (trust, key) = (identity.fingerprint(), TokenKey::generate().unwrap());
        let mut config = ServerConfig::listen(([127, 0, 0, 1], 0).into(), identity);
        config.tokens = Some(key.clone());
        let zones = [Some(town.clone()), Some(town.instance("cave", 1)), None];
        let [mut town, mut cave, mut player] = zones.map(|zone| app_for(zone, &levels));
        let port = Port::open(&config, town.recorder()).unwrap();
        for server in [&mut town, &mut cave] {
            server.add_server(config.clone().on_port(&port)).unwrap();
        }
        player.add_client(ClientConfig::default()).unwrap();
        let token = key.issue(&Ticket::new("Ada")).unwrap();
        player.resource_mut::<Client>().connect(port.address(), trust, token).unwrap();
        let mut realm = Self([town, cave, player]);
        realm.until_in(TOWN);
        realm
    }

    fn player(&mut self) -> &mut App {
        &mut self.0[2]
    }

    #[track_caller]
    fn until(&mut self, done: impl Fn(&mut Self) -> bool) {
        let start = Instant::now();
        while !done(self) {
            let status = self.player().resource::<Client>().status();
            assert!(!matches!(status, Status::Disconnected(_)), "{status:?}");
            assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
            self.0.iter_mut().for_each(|app| app.update().unwrap());
            std::thread::sleep(Duration::from_millis(4));
        }
    }

    fn until_in(&mut self, zone: usize) {
        self.until(|realm| {
            realm.0[zone].resource::<Server>().stats().clients == 1
                && *realm.player().resource::<Client>().status() == Status::Connected
        });
    }

    fn send_to(&mut self, zone: usize) {
        let route = self.0[zone].resource::<Zone>().route().to_owned();
        let from = &mut self.0[1 - zone];
        let client = all::<Connection>(from)[0];
        from.resource::<Server>().send_on(client, None, &route);
    }

    fn go_to(&mut self, zone: usize) {
        self.send_to(zone);
        self.until_in(zone);
    }

    fn names(&mut self) -> Vec<String> {
        let names = |all: Query<&Name>| Vec::from_iter(all.iter().map(|it| it.as_str().to_owned()));
        let mut names = self.player().run_once(names).unwrap();
        names.sort();
        names
    }
}

#[test]
fn a_zone_takes_its_own_level_in_either_order_and_reads_no_other() {
    let own = |app: &mut App| _ = app.add_level_for("cave", level(&cave(5)));
    let others =
        |app: &mut App| _ = app.load_level("no town.glb").load_level_for("pit", "no pit.glb");
    let orders: [[&dyn Fn(&mut App); 2]; 2] = [[&own, &others], [&others, &own]];
    for order in orders {
        let levels = |app: &mut App| order.iter().for_each(|add| add(app));
        let mut server = app_for(Some(Zone::new("cave")), levels);
        server.add_server(ServerConfig::in_memory()).unwrap().tick().unwrap();
        assert!(has_node(&server, "Pool"));
        let mut town = app_for(Some(Zone::new("town")), levels);
        assert_says(town.tick().unwrap_err(), &["no town.glb"]);
    }
    let mut client = app_for(None, |app| _ = app.load_level_for("pit", "no pit.glb"));
    assert_says(
        client.add_client(ClientConfig::default()).unwrap().tick().unwrap_err(),
        &["no pit"],
    );
}

#[test]
fn a_client_changes_level_there_and_back_and_keeps_nothing_of_the_other() {
    let mut realm =
        Realm::new(|app| _ = app.add_level_for("cave", level(&cave(5))).add_level(level(&keep())));
    let opened = Door { open: true, turns: 1 };
    set(&mut realm.0[TOWN], "Wall/Door", opened.clone());
    despawn(&mut realm.0[TOWN], "Chest");
    let is_town = |realm: &mut Realm| {
        realm.names() == ["Door", "Handle", "Wall"]
            && get(realm.player(), "Wall/Door") == Some(opened.clone())
    };
    realm.until(is_town);
    set(realm.player(), "Wall", Gold(3));

    realm.go_to(CAVE);
    assert_eq!(realm.names(), ["Door", "Pool", "Wall"]);
    assert_eq!(get::<Gold>(realm.player(), "Wall"), None);
    assert_eq!(get(realm.player(), "Wall/Door"), Some(Door { open: false, turns: 5 }));
    set(&mut realm.0[CAVE], "Wall/Door", Door { open: true, turns: 6 });
    realm.until(|realm| get(realm.player(), "Wall/Door") == Some(Door { open: true, turns: 6 }));

    realm.go_to(TOWN);
    realm.until(is_town);
}

#[test]
fn a_zone_may_have_no_level_and_an_edit_reaches_a_client_that_is_elsewhere() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), &cave(5));
    let mut realm = Realm::new(|app| _ = app.load_level_for("cave", &path));
    assert!(realm.names().is_empty());

    write(folder.path(), &cave(70));
    realm.until(|realm| get::<Door>(&realm.0[CAVE], "Wall/Door").unwrap().turns == 70);
    // The client looks at the file by itself, a little sooner or later.
    let start = Instant::now();
    realm.until(|_| start.elapsed() > Duration::from_secs(1));
    realm.go_to(CAVE);
    assert_eq!(get::<Door>(realm.player(), "Wall/Door").unwrap().turns, 70);
    realm.go_to(TOWN);
    assert!(realm.names().is_empty());
}

#[test]
fn another_copy_of_the_same_level_shows_nothing_that_was_done_in_the_last() {
    let mut realm = Realm::new(|app| {
        app.replicate::<Gold>();
        app.add_level(level(&keep()));
    });
    set(&mut realm.0[TOWN], "Wall", Replicated::EVERYWHERE);
    set(&mut realm.0[TOWN], "Wall", Gold(3));
    set(&mut realm.0[CAVE], "Chest", Gold(4));
    realm.until(|realm| get(realm.player(), "Wall") == Some(Gold(3)));
    realm.go_to(CAVE);
    realm.until(|realm| get(realm.player(), "Chest") == Some(Gold(4)));
    assert_eq!(get::<Gold>(realm.player(), "Wall"), None);
    assert_eq!(realm.names(), ["Chest", "Door", "Handle", "Wall"]);
}

#[test]
fn a_recording_plays_in_the_level_that_it_was_made_in() {
    let levels =
        |app: &mut App| _ = app.add_level(level(&keep())).add_level_for("cave", level(&cave(5)));
    let (mut realm, folder) = (Realm::new(levels), tempfile::tempdir().unwrap());
    let (path, opened) = (folder.path().join("cave.rec"), Door { open: true, turns: 6 });
    set(&mut realm.0[CAVE], "Wall/Door", opened.clone());
    realm.send_to(CAVE);
    realm.until(|realm| realm.player().resource::<Client>().is_transferring());
    realm.player().resource_mut::<Client>().record(&path).unwrap();
    let is_open = |realm: &mut Realm| get(realm.player(), "Wall/Door") == Some(opened.clone());
    realm.until(is_open);
    realm.player().resource_mut::<Client>().finish_recording().unwrap();

    let mut viewer = app_for(None, levels);
    viewer.add_client(ClientConfig::default()).unwrap();
    viewer.resource_mut::<Client>().play_back(&path).unwrap();
    while !matches!(viewer.resource::<Client>().status(), Status::Disconnected(_)) {
        viewer.tick().unwrap();
    }
    assert!(has_node(&viewer, "Pool") && !has_node(&viewer, "Chest"));
    assert_eq!(get(&viewer, "Wall/Door"), Some(opened));
}
