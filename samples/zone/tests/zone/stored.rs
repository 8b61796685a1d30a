//! What the first release of the zone stored.

use std::collections::BTreeSet;
use std::path::Path;

use hecaton_persistence::archive;
use serde_json::Value;

use crate::{errors, figure, report, serve, zone};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/zone");

fn books(folder: &Path) -> Value {
    let output = zone(folder, "audit --db world.db").output().unwrap();
    assert!(output.status.success(), "{}", errors(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The names of the components and fields in an archive. The audit knows those of the records.
fn names(archive: &Path) -> BTreeSet<String> {
    fn add(value: &Value, names: &mut BTreeSet<String>) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            names.insert(key.clone());
            add(inner, names);
        }
        value.as_array().into_iter().flatten().for_each(|inner| add(inner, names));
    }
    let mut names = BTreeSet::new();
    for line in std::fs::read_to_string(archive).unwrap().lines() {
        add(&line.parse().unwrap(), &mut names);
    }
    names
}

#[test]
fn its_world_balances_and_is_played_on_under_the_same_names() {
    let (folder, fixture) =
        (tempfile::tempdir().unwrap(), Path::new(FIXTURES).join("world-1.jsonl"));
    let folder = folder.path();
    archive::import(&fixture, folder.join("world.db")).unwrap();
    let counts = |books: &Value| ["/characters", "/trades", "/items"].map(|it| figure(books, it));
    assert_eq!(counts(&books(folder)), [4.0, 17.0, 27.0]);

    std::fs::write(folder.join("z.toml"), "side_m = 16").unwrap();
    let (mut server, address) = serve(folder, "--config z.toml --mobs 8 --db world.db --seconds 4");
    report(&mut zone(folder, &format!("bots {address} --count 4 --deals 10 --seconds 1")));
    assert!(server.0.wait().unwrap().success());
    assert_eq!(figure(&books(folder), "/characters"), 4.0);
    archive::export(folder.join("world.db"), folder.join("now")).unwrap();
    let (mut now, then) = (names(&folder.join("now")), names(&fixture));
    assert!(now.remove("@types"));
    assert!(now.is_subset(&then), "a saved name is new or has changed: {:?}", &now - &then);
}

#[test]
fn its_recording_plays_back() {
    let played = report(&mut zone(Path::new(FIXTURES), "replay recording-1.rec"));
    assert_eq!(figure(&played, "/client/entities"), 6.0);
}
