//! A client's inbound stream, in a file and back.

use std::path::Path;

use super::*;
use crate::rig::ended;

/// Where the server's entities are in each frame, as it last said.
fn confirmed(app: &mut App) -> Vec<[u32; 3]> {
    let list = |all: Query<&Confirmed<Transform>>| {
        all.iter().map(|place| place.0.translation.to_array().map(f32::to_bits)).collect()
    };
    let mut places: Vec<_> = app.run_once(list).unwrap();
    places.sort_unstable();
    places
}

/// Records a second and a half of play, and returns each different state that the client had.
fn record(path: &Path) -> Vec<Vec<[u32; 3]>> {
    let mut bed = Testbed::new(game).unwrap();
    bed.conditions = link(60, 20, 0.1);
    bed.server.spawn((Replicated::NEARBY, Transform::IDENTITY, Drift(Vec3::Z)));
    bed.join("Ada").unwrap();
    bed.client(0).resource_mut::<Client>().record(path).unwrap();
    bed.set_input(0, walking(Vec2::X));
    let mut states = Vec::new();
    for _ in 0..180 {
        bed.step().unwrap();
        states.push(confirmed(bed.client(0)));
    }
    bed.client(0).resource_mut::<Client>().finish_recording().unwrap();
    states.dedup();
    states
}

fn play(path: &Path, game: fn(&mut App)) -> Result<Vec<Vec<[u32; 3]>>> {
    let mut app = App::with_threads(&Threads::new(1)?);
    let mut config = ClientConfig::default();
    config.budget = Some(Budget::DRAIN_ALL);
    app.add_plugin(game).add_client(config)?.resource_mut::<Client>().play_back(path)?;
    let mut states = Vec::new();
    for _ in 0..10_000 {
        app.advance(ms(2))?;
        match ended(&app) {
            Some(reason) if reason.cause() == Cause::Closed => break,
            Some(reason) => return Err(reason.clone().into()),
            None => states.push(confirmed(&mut app)),
        }
    }
    states.dedup();
    Ok(states)
}

#[test]
fn a_recording_plays_back_every_state_that_the_client_had() {
    let folder = tempfile::Builder::new().prefix("partie enregistrée").tempdir().unwrap();
    let path = folder.path().join("bug.rec");
    let lived = record(&path);
    assert!(lived.len() > 30);
    assert_eq!(play(&path, game).unwrap(), lived);
    if let Some(fixture) = std::env::var_os("SAVE_RECORDING") {
        std::fs::copy(&path, fixture).unwrap();
    }
}

#[test]
fn a_recording_of_format_1_still_plays() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/net/playing/recording-1.rec");
    let states = play(&path, game).unwrap();
    let last = states.last().unwrap().iter().map(|place| Vec3::from(place.map(f32::from_bits)));
    let [drifter, player] = last.collect::<Vec<_>>()[..] else { panic!("not two entities") };
    assert!((1.3..1.5).contains(&drifter.z) && player.x > 3.0, "{drifter} {player}");
}

#[test]
fn a_recording_of_format_1_plays_in_a_game_that_has_grown() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/net/playing/recording-1.rec");
    let grown = |app: &mut App| {
        app.replicate::<crate::rig::Tag>().predicted();
        app.message::<crate::rig::Chat>();
        game(app);
    };
    assert_eq!(play(&path, grown).unwrap(), play(&path, game).unwrap());
}

#[test]
fn one_that_a_crash_cut_short_plays_as_far_as_it_goes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let lived = record(file.path());
    file.as_file().set_len(file.as_file().metadata().unwrap().len() * 3 / 4).unwrap();
    let played = play(file.path(), game).unwrap();
    assert!(played.len() > 10 && lived.starts_with(&played[..played.len() - 1]));
}

#[test]
fn a_foreign_newer_or_other_games_file_is_named_and_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let refusal = |game| play(file.path(), game).unwrap_err().to_string();
    record(file.path());
    let faster = |app: &mut App| _ = app.add_plugin(game).insert_resource(Clock::new(60).unwrap());
    assert!(refusal(faster).contains("tick rate of 30 Hz"));
    std::fs::write(file.path(), b"HECARECD\x09\0\0\0").unwrap();
    assert!(refusal(game).contains("format 9"));
    std::fs::write(file.path(), "my diary").unwrap();
    assert!(refusal(game).contains("not a recording"));

    let mut bed = Testbed::new(game).unwrap();
    bed.join("Ada").unwrap();
    assert!(bed.client(0).resource_mut::<Client>().record(file.path()).is_err());
    assert_eq!(std::fs::read(file.path()).unwrap(), b"my diary");
}

#[test]
fn a_damaged_recording_never_panics() {
    let file = tempfile::NamedTempFile::new().unwrap();
    record(file.path());
    let (whole, mut refused) = (std::fs::read(file.path()).unwrap(), 0);
    for seed in 0..60 {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), whole.clone());
        (0..3).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
        std::fs::write(file.path(), bytes).unwrap();
        refused += usize::from(play(file.path(), game).is_err());
    }
    assert!(refused > 10);
}

#[test]
fn a_recording_says_what_content_it_was_made_with() {
    let folder = tempfile::tempdir().unwrap();
    let (path, town) = (folder.path().join("run.rec"), || hecaton_net::Content::new("the town", 7));
    record(&path);
    assert_eq!(hecaton_net::Content::of_recording(&path).unwrap(), None);

    let mut bed = Testbed::new(move |app: &mut App| game(app.insert_resource(town()))).unwrap();
    bed.join("Ada").unwrap();
    bed.client(0).resource_mut::<Client>().record(&path).unwrap();
    bed.run(ms(200)).unwrap();
    bed.client(0).resource_mut::<Client>().finish_recording().unwrap();
    assert_eq!(hecaton_net::Content::of_recording(&path).unwrap(), Some(town()));
    play(&path, game).unwrap();
}
