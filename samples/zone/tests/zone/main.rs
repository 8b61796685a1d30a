//! Runs the `zone` binary as a user would.

mod bad_input;
mod borders;
mod demo;
mod economy;
mod levels;
#[cfg(target_os = "linux")]
mod logging;
mod operating;
mod serving;
#[cfg(unix)]
mod signals;
mod stored;
mod tracy;
#[cfg(all(feature = "window", target_os = "linux"))]
mod window;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

/// `HECATON_ZONE` names another build of it.
fn program() -> std::ffi::OsString {
    std::env::var_os("HECATON_ZONE").unwrap_or(env!("CARGO_BIN_EXE_zone").into())
}

/// The command with these words, in `folder`. It is on the plain unless they name a level.
fn zone(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(program());
    command.current_dir(folder).args(words.split(' ')).env("ZONE_LEVEL", "plain");
    command
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Runs a command that succeeds, and reads its report.
fn report(command: &mut Command) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = command.arg("--report").arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", errors(&output));
    serde_json::from_reader(file).unwrap()
}

/// The number at a path such as `/server/hz`.
#[track_caller]
fn figure(report: &Value, path: &str) -> f64 {
    report.pointer(path).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {path} in {report}"))
}

/// A process that is killed when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// Sends it a signal, such as `-TERM`.
#[cfg(unix)]
fn signal(name: &str, process: &Running) {
    let sent = Command::new("kill").args([name, &process.0.id().to_string()]).status();
    assert!(sent.unwrap().success());
}

fn serve_command(folder: &Path, words: &str) -> Command {
    zone(folder, &format!("serve --listen 127.0.0.1:0 --threads 1 {words}"))
}

/// Starts a server on a free port, and returns its address.
fn serve(folder: &Path, words: &str) -> (Running, String) {
    listen(&mut serve_command(folder, words))
}

fn listen(command: &mut Command) -> (Running, String) {
    let mut server = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let address = next_line(&mut server, "listening on ");
    (server, address)
}

/// The rest of the next line that it prints, which begins with `start`.
fn next_line(server: &mut Running, start: &str) -> String {
    let mut line = String::new();
    BufReader::with_capacity(1, server.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    line.trim()
        .strip_prefix(start)
        .unwrap_or_else(|| panic!("{line:?} is not {start:?}"))
        .to_owned()
}

/// The URL of an empty database on the tests' server.
#[cfg(feature = "postgres")]
fn new_postgres_database(name: &str) -> String {
    let server = std::env::var("HECATON_POSTGRES").expect("HECATON_POSTGRES is a server's URL");
    let made =
        Command::new("psql").args([&server, "-qc", &format!("CREATE DATABASE {name}")]).status();
    assert!(made.unwrap().success());
    format!("{}/{name}", server.rsplit_once('/').unwrap().0)
}
