//! `launch`, as processes. This program is the tests, and with `GAME` set it is the game that they run.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};

use hecaton::prelude::*;
use hecaton_net::*;

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
}

/// Each player walks, and leaves once it has seen `GAME` players a metre on.
fn game(app: &mut App) {
    let walk = |time: Res<Time>, mut all: Query<(&mut Transform, &Controls)>| {
        for (place, controls) in &mut all {
            place.translation += controls.walk * 5.0 * time.delta_secs();
        }
    };
    let welcome = |mut joined: EventReader<Joined>, mut commands: Commands| {
        for joined in joined.read() {
            commands.insert(
                joined.client,
                (Replicated::NEARBY, Transform::IDENTITY, Controls::default()),
            );
        }
    };
    let expected: usize = std::env::var("GAME").unwrap().parse().unwrap();
    let watch = move |all: Query<&Confirmed<Transform>>, mut commands: Commands| {
        if all.iter().filter(|place| place.0.translation.x > 1.0).count() == expected {
            println!("saw {expected} walk");
            commands.insert_resource(Exit);
        }
    };
    app.replicate::<Transform>().predicted().interpolated();
    app.input(|| Controls { walk: Vec3::X }).shared(walk).server(welcome).client(watch);
}

fn command(folder: &Path, players: usize, words: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env("GAME", players.to_string()).current_dir(folder).args(words.split(' '));
    command.args(["--seconds", "30"]);
    command
}

/// Runs a command to its end, and returns what it printed on stdout.
#[track_caller]
fn run(folder: &Path, players: usize, words: &str, status: i32, says: &str) -> String {
    let output = command(folder, players, words).output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(output.status.code(), Some(status), "{words}: {errors}");
    assert!(out.contains(says) || errors.contains(says), "{words}: {out}{errors}");
    out
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// Starts a server, and returns its address and fingerprint.
fn start(folder: &Path, players: usize, words: &str) -> (Running, String, String) {
    let mut command = command(folder, players, &format!("{words} --listen 127.0.0.1:0"));
    let mut server = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::with_capacity(1, server.0.stdout.as_mut().unwrap()).lines();
    let [address, fingerprint] = ["listening on ", "fingerprint "]
        .map(|start| lines.next().unwrap().unwrap().strip_prefix(start).unwrap().to_owned());
    (server, address, fingerprint)
}

fn dev_runs_several_players_on_a_bad_link(folder: &Path) {
    run(folder, 2, "dev --clients 2 --lag 80ms --jitter 10ms --loss 0.05", 0, "saw 2 walk");
}

fn a_host_plays_with_those_who_join(folder: &Path) {
    let (mut host, address, _) = start(folder, 2, "host --data données");
    run(folder, 3, &format!("join {address} --data données --name Bob"), 0, "server has stopped");
    let mut said = String::new();
    host.0.stdout.take().unwrap().read_to_string(&mut said).unwrap();
    assert!(host.0.wait().unwrap().success() && said.contains("saw 2 walk"), "{said}");
}

fn a_remote_player_needs_the_fingerprint_and_a_token(folder: &Path) {
    let (_server, address, fingerprint) = start(folder, 1, "serve --data server");
    let join = format!("join {address} --fingerprint {fingerprint}");
    run(folder, 1, &format!("join {address}"), 1, "certificate");
    run(folder, 1, &join, 1, "needs a connect token");
    // The key of another server is not used for this one.
    run(folder, 1, "dev --data own", 0, "saw 1 walk");
    run(folder, 1, &format!("{join} --data own"), 1, "needs a connect token");
    let token = run(folder, 1, "token Ada --data server", 0, "");
    let join = format!("{join} --token {}", token.trim());
    run(folder, 1, &format!("{join} --record walk.rec"), 0, "saw 1 walk");
    run(folder, 1, &join, 1, "used already");
    run(folder, 1, "replay walk.rec", 0, "saw 1 walk");
}

fn bad_usage_exits_2(folder: &Path) {
    run(folder, 1, "dev --lag 120", 2, "with its unit");
    run(folder, 1, "join 127.0.0.1", 2, "HOST:PORT");
    run(folder, 1, "token Ada", 1, "token.key");
    assert!(run(folder, 1, "serve --help", 0, "").contains("default: 127.0.0.1:"));
}

fn main() -> ExitCode {
    if std::env::var_os("GAME").is_some() {
        return launch(game);
    }
    macro_rules! named {
        ($($test:ident),*) => { [$((stringify!($test), $test as fn(&Path))),*] };
    }
    let tests = named![
        dev_runs_several_players_on_a_bad_link,
        a_host_plays_with_those_who_join,
        a_remote_player_needs_the_fingerprint_and_a_token,
        bad_usage_exits_2
    ];
    let (flags, filters): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .filter(|word| word != "terse")
        .partition(|word| word.starts_with('-'));
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    let is_chosen =
        |name: &str| filters.is_empty() || filters.iter().any(|part| name.contains(part));
    for (name, test) in tests.into_iter().filter(|test| is_chosen(test.0) && !has("--ignored")) {
        if has("--list") {
            println!("{name}: test");
        } else {
            test(tempfile::tempdir().unwrap().path());
            println!("test {name} ... ok");
        }
    }
    ExitCode::SUCCESS
}
