//! The zone in its town, and in a level from a file.

use std::path::Path;

use hecaton::prelude::*;
use hecaton::render::{Material, Mesh};
use hecaton_persistence::archive;
use hecaton_scene::{LevelBuilder, LevelNode};
use serde_json::Value;

use crate::{errors, figure, report, serve, zone};

/// The streets round the square, with a terrace and its bridge.
const SMALL_TOWN: &str = "side_m = 200";

fn demo(settings: &str, words: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("z.toml"), settings).unwrap();
    let mut command = zone(folder.path(), &format!("demo --headless --config z.toml {words}"));
    let report = report(command.env_remove("ZONE_LEVEL"));
    for path in
        ["/bots/disconnects", "/bots/mismatches", "/client/mismatches", "/server/crowd/in_walls"]
    {
        assert_eq!(figure(&report, path), 0.0, "{path}");
    }
    report
}

#[test]
fn in_the_town_nobody_overlaps_and_chests_are_seen() {
    let report = demo(SMALL_TOWN, "--players 40 --mobs 300 --seconds 4");
    assert!(figure(&report, "/server/crowd/overlapping") < 0.02, "{report}");
    assert!(figure(&report, "/client/entities") > 341.0, "{report}");
    assert!(figure(&report, "/client/walked_m") > 3.0, "{report}");
}

#[test]
#[ignore = "needs a release build in HECATON_ZONE, and the machine to itself"]
fn the_whole_town_keeps_its_crowd_apart_and_moving() {
    for (words, most) in [("", 0.02), (" --gather", 0.05)] {
        let report = demo("", &format!("--seconds 12{words}"));
        assert_eq!(figure(&report, "/bots/connected"), 1000.0);
        assert!(figure(&report, "/server/crowd/overlapping") < most, "{report}");
        assert!(report["server"]["crowd"]["stuck"].as_f64().is_none_or(|it| it < 0.01), "{report}");
    }
    let alone = demo(SMALL_TOWN, "--players 0 --mobs 0 --seconds 20");
    assert!(figure(&alone, "/client/walked_m") >= 40.0, "{alone}");
    assert_eq!(figure(&alone, "/client/corrections"), 0.0);
}

#[test]
fn characters_that_were_saved_on_the_plain_go_on_in_a_level_and_other_clients_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut level) = (folder.path(), LevelBuilder::new("yard"));
    let floor = level.add_mesh([(Mesh::plane(Vec2::splat(40.0)), Material::default())]);
    level.add_node(
        LevelNode::new("Floor")
            .with_mesh(&floor)
            .with_transform(Transform::from_xyz(0.0, 7.0, 0.0)),
    );
    std::fs::write(folder.join("yard.level"), level.build().unwrap().to_baked().unwrap()).unwrap();
    let world = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/zone/world-1.jsonl");
    archive::import(world, folder.join("world.db")).unwrap();

    let words = "--level yard.level --mobs 0 --db world.db --seconds 5 --report served.json";
    let (mut server, address) = serve(folder, words);
    let refused =
        zone(folder, &format!("bots {address} --count 1 --level plain")).output().unwrap();
    assert!(errors(&refused).contains("yard"), "{}", errors(&refused));
    report(&mut zone(
        folder,
        &format!("bots {address} --count 4 --seconds 2.1 --level yard.level"),
    ));
    assert!(server.0.wait().unwrap().success());
    let served = std::fs::read_to_string(folder.join("served.json")).unwrap().parse().unwrap();
    assert_eq!(figure(&served, "/server/crowd/in_walls"), 0.0);
}

#[test]
fn a_recording_of_the_town_is_played_in_the_town() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("z.toml"), SMALL_TOWN).unwrap();
    let words = "--level town --players 2 --mobs 2 --seconds 1 --record run.rec";
    report(&mut zone(folder, &format!("demo --headless --config z.toml {words}")));
    assert!(figure(&report(&mut zone(folder, "replay run.rec")), "/client/entities") >= 5.0);
    let refused = zone(folder, "replay run.rec --level plain").output().unwrap();
    assert!(errors(&refused).contains("a recording of the level \"town\""), "{}", errors(&refused));
}
