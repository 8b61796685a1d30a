//! Hosting, through its public API. Every socket here is on loopback, and is the test's own.

mod agones;
mod characters;
mod doze;
mod health;
mod hitches;
mod login;
mod login_accounts;
mod login_client;
mod login_limits;
mod login_mocks;
mod metrics;
mod overload;
mod settings;
mod zones;

use std::time::{Duration, Instant};

use hecaton::prelude::*;

fn small_app() -> App {
    App::with_threads(&Threads::new(1).unwrap())
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "it never held");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The value on the line of the metrics that begins with `series`.
fn reading(metrics: &str, series: &str) -> Option<f64> {
    metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
}
