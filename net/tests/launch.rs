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
    app.on_server(|app| _ = app.insert_resource(LastSave));
    if std::env::var_os("NOISY").is_some() {
        app.server(|| tracing::info!("{}", "noise ".repeat(20_000)));
    }
    if std::env::var_os("PANIC").is_some() {
        app.server(|time: Res<Time>| assert!(time.tick().0 < 10, "the game has a bug"));
    }
    if hecaton::profiling::is_tracy_started() {
        println!("Tracy is started");
    }
}

/// Like a game's saves, it is written when the server is dropped.
struct LastSave;

impl Drop for LastSave {
    fn drop(&mut self) {
        std::thread::sleep(std::time::Duration::from_millis(50));
        std::fs::write("last-save", "").unwrap();
    }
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
    listening(command.stderr(Stdio::null()))
}

fn listening(command: &mut Command) -> (Running, String, String) {
    let mut server = Running(command.stdout(Stdio::piped()).spawn().unwrap());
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

fn a_token_works_once_across_a_kill(folder: &Path) {
    let token = || run(folder, 1, "token Ada --data server", 0, "").trim().to_owned();
    let join = |address: &str, token: &str, status, says| {
        run(folder, 1, &format!("join {address} --data server --token {token}"), status, says)
    };
    let (server, address, _) = start(folder, 1, "serve --data server");
    let used = token();
    join(&address, &used, 0, "saw 1 walk");
    drop(server);
    let unused = token();
    let (_server, address, _) = start(folder, 1, "serve --data server");
    join(&address, &used, 1, "used already");
    join(&address, &unused, 0, "saw 1 walk");
    join(&address, &unused, 1, "used already");
}

const SERVE: &str = "serve --data server --listen 127.0.0.1:0";

fn a_stalled_or_closed_stderr_stops_no_tick(folder: &Path) {
    for is_closed in [false, true] {
        let mut noisy = command(folder, 1, SERVE);
        let (mut server, address, _) = listening(noisy.env("NOISY", "").stderr(Stdio::piped()));
        let stderr = server.0.stderr.take().filter(|_| !is_closed);
        // By then the pipe and the log's own queue are full.
        std::thread::sleep(std::time::Duration::from_secs(1));
        run(folder, 1, &format!("join {address} --data server"), 0, "saw 1 walk");
        if let Some(stderr) = stderr {
            let mut lines = BufReader::new(stderr).lines();
            assert!(lines.any(|line| line.unwrap().contains("log lines were dropped")));
        }
    }
}

fn a_panic_is_reported_and_exits_even_with_a_stalled_stderr(folder: &Path) {
    let output = command(folder, 1, SERVE).env("PANIC", "").output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("the game has a bug"));
    let mut noisy = command(folder, 1, SERVE);
    let (mut server, ..) =
        listening(noisy.envs([("PANIC", ""), ("NOISY", "")]).stderr(Stdio::piped()));
    let status = (0..600).find_map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        server.0.try_wait().unwrap()
    });
    assert_eq!(status.expect("it hangs").code(), output.status.code());
    assert!(!output.status.success());
}

fn tracy_starts_only_with_its_flag(folder: &Path) {
    let printed = |words| {
        let output = command(folder, 1, words).env_remove("TRACY_PORT").output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (status, text) = printed("dev");
    assert!(status == Some(0) && !text.contains("Tracy"), "{text}");
    // Whether Tracy is compiled in depends on the other crates of the build.
    let (status, text) = printed("dev --tracy");
    let says = if status == Some(0) { "Tracy is started" } else { "this build has no Tracy" };
    assert!(text.contains(says), "{text}");
}

fn an_error_with_a_closed_stderr_exits_1(folder: &Path) {
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(command(folder, 1, "token Ada").stderr(closed).status().unwrap().code(), Some(1));
}

/// A server, which a shell starts after `setup`.
#[cfg(unix)]
fn serve_after(folder: &Path, setup: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup}; exec \"$0\" {SERVE} --seconds 30")]);
    shell.arg(std::env::current_exe().unwrap()).env("GAME", "1").current_dir(folder);
    shell
}

#[cfg(unix)]
fn send(server: &Running, signal: libc::c_int) {
    // SAFETY: it takes numbers.
    assert_eq!(unsafe { libc::kill(server.0.id() as libc::pid_t, signal) }, 0);
}

#[cfg(unix)]
fn a_hang_up_saves_even_if_more_signals_follow(folder: &Path) {
    let (mut server, ..) = start(folder, 1, "serve");
    for signal in [libc::SIGHUP, libc::SIGHUP, libc::SIGTERM, libc::SIGTERM] {
        send(&server, signal);
        // Two of a kind that wait together arrive as one.
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert!(server.0.wait().unwrap().success() && folder.join("last-save").exists());
}

#[cfg(unix)]
fn a_hang_up_under_nohup_stops_nothing(folder: &Path) {
    let (server, address, _) = listening(serve_after(folder, "trap '' HUP").stderr(Stdio::null()));
    send(&server, libc::SIGHUP);
    run(folder, 1, &format!("join {address} --data server"), 0, "saw 1 walk");
}

#[cfg(unix)]
fn a_limit_on_file_size_is_an_error_that_leaves_no_half_made_key(folder: &Path) {
    let output = serve_after(folder, "ulimit -f 0").output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && errors.contains("too large"), "{errors}");
    run(folder, 1, "dev --data server", 0, "made a new key");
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
        ($($(#[$only:meta])? $test:ident),*) => {
            [$($(#[$only])? (stringify!($test), $test as fn(&Path))),*]
        };
    }
    let tests = named![
        dev_runs_several_players_on_a_bad_link,
        a_host_plays_with_those_who_join,
        a_remote_player_needs_the_fingerprint_and_a_token,
        a_token_works_once_across_a_kill,
        a_stalled_or_closed_stderr_stops_no_tick,
        a_panic_is_reported_and_exits_even_with_a_stalled_stderr,
        tracy_starts_only_with_its_flag,
        an_error_with_a_closed_stderr_exits_1,
        #[cfg(unix)]
        a_hang_up_saves_even_if_more_signals_follow,
        #[cfg(unix)]
        a_hang_up_under_nohup_stops_nothing,
        #[cfg(unix)]
        a_limit_on_file_size_is_an_error_that_leaves_no_half_made_key,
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
