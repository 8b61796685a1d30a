//! The log of a program that sets none up. Each test runs itself again, as that program.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::*;

/// Starts the test `name` in a process of its own. In that process it runs `main` and exits.
fn program(name: &str, main: fn()) -> Child {
    if std::env::var_os("IS_THE_PROGRAM").is_some() {
        main();
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("log::{name}")]).env("IS_THE_PROGRAM", "1");
    command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn stderr(program: Child) -> String {
    let output = program.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn errors_and_warnings_reach_stderr() {
    let log = stderr(program("errors_and_warnings_reach_stderr", || {
        app_on(1).tick().unwrap();
        tracing::info!("all is well");
        tracing::warn!(target: "game", name = "Ada", "a login was refused");
        tracing::error!(target: "game", "the disk is full");
    }));
    let lines = "WARN game: a login was refused name=\"Ada\"\nERROR game: the disk is full\n";
    assert!(log.ends_with(lines) && !log.contains("well"), "{log}");
}

#[test]
fn a_subscriber_that_came_first_stays() {
    let log = stderr(program("a_subscriber_that_came_first_stays", || {
        let mut app = app_on(1);
        tracing::subscriber::set_global_default(tracing::subscriber::NoSubscriber::new()).unwrap();
        app.tick().unwrap();
        tracing::error!("the disk is full");
    }));
    assert!(!log.contains("disk"), "{log}");
}

#[test]
fn a_reader_that_stalls_stops_nobody() {
    let mut program = program("a_reader_that_stalls_stops_nobody", || {
        app_on(1).tick().unwrap();
        (0..5000).for_each(|line| tracing::error!("{line:>200}"));
    });
    let start = Instant::now();
    while program.try_wait().unwrap().is_none() && start.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(10));
    }
    let _ = program.kill();
    assert!(program.wait().unwrap().success());
}
