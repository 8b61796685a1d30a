//! `zone serve` and `zone bots`, as two processes.

use hecaton::prelude::*;
use hecaton_persistence::{Character, Login, PersistApp};

use crate::{figure, report, serve, zone};

#[test]
fn bots_join_a_server_that_saves_their_characters() {
    let folder = tempfile::Builder::new().prefix("données de zone").tempdir().unwrap();
    let (mut server, address) = serve(folder.path(), "--mobs 50 --seconds 5 --report server.json");
    let bots = report(&mut zone(folder.path(), &format!("bots {address} --count 5 --seconds 1")));
    assert_eq!(figure(&bots, "/bots/connected"), 5.0);
    assert!(figure(&bots, "/bots/snapshots_per_s") > 0.0);
    assert_eq!(bots.as_object().unwrap().len(), 1, "only its own part");

    assert!(server.0.wait().unwrap().success());
    let served = std::fs::read(folder.path().join("server.json")).unwrap();
    let served = serde_json::from_slice(&served).unwrap();
    assert_eq!((figure(&served, "/server/mobs"), figure(&served, "/server/players")), (50.0, 0.0));

    let mut app = App::new();
    app.open_saves(folder.path().join("zone-data/zone.db")).unwrap();
    let bot = app.spawn((Login::new("bot-3"),));
    while app.get::<Login>(bot).is_some() {
        app.tick().unwrap();
    }
    assert!(!app.get::<Character>(bot).unwrap().is_new());
    assert_ne!(app.get::<Transform>(bot).unwrap().translation, Vec3::ZERO);
}

#[test]
fn bots_fail_when_their_server_stops() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, address) = serve(folder.path(), "--mobs 0 --seconds 3");
    let output = zone(folder.path(), &format!("bots {address} --count 2")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(crate::errors(&output).contains("the server has stopped"), "{output:?}");
}

#[test]
fn a_report_covers_every_zone_and_has_a_dash_for_what_had_no_samples() {
    let folder = tempfile::tempdir().unwrap();
    let zones = "zones = [{name = 'west', mobs = 1}, {name = 'east', mobs = 2}]";
    std::fs::write(folder.path().join("z.toml"), zones).unwrap();
    let words = "--config z.toml --seconds 0.2 --report r.json";
    let table = crate::serve_command(folder.path(), words).output().unwrap().stdout;
    let json =
        serde_json::from_slice(&std::fs::read(folder.path().join("r.json")).unwrap()).unwrap();
    let mobs = ["/server/mobs", "/zones/west/mobs", "/zones/east/mobs"];
    assert_eq!(mobs.map(|path| figure(&json, path)), [1.0, 1.0, 2.0]);
    assert_eq!(json.pointer("/server/bytes_per_client_s"), Some(&serde_json::Value::Null));
    let table = String::from_utf8(table).unwrap();
    let is_dash = |line: &&str| line.contains("bytes_per_client_s") && line.ends_with(" -");
    assert!(table.contains("zone east") && table.lines().filter(is_dash).count() == 2, "{table}");
}

#[test]
fn bots_that_wait_at_a_full_zone_are_told_so() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = crate::serve_command(folder.path(), "--mobs 0 --seconds 60");
    let (_server, address) = crate::listen(server.env("ZONE_MAX_PLAYERS", "1"));
    let output =
        zone(folder.path(), &format!("bots {address} --count 2 --seconds 40")).output().unwrap();
    assert!(crate::errors(&output).contains("the server is full"), "{output:?}");
}
