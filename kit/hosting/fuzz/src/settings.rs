//! Fuzzes a settings file, and after a NUL the variables over it, as lines of `NAME=VALUE`.
#![no_main]

use std::net::SocketAddr;
use std::path::PathBuf;

use hecaton_hosting::settings::{self, Within};
use serde::{Deserialize, Serialize};

/// It has each kind of key that the zone has.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    name: String,
    address: Option<String>,
    listen: Option<SocketAddr>,
    metrics: Option<SocketAddr>,
    hitches: Option<PathBuf>,
    log: Option<Log>,
    threads: Within<1, 256>,
    seed: u64,
    host: Vec<String>,
    zones: Vec<Settings>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Log {
    Text,
    Json,
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (file, variables) = text.split_once('\0').unwrap_or((text, ""));
    let variables = variables.lines().filter_map(|line| line.split_once('='));
    let variables = variables.map(|(name, value)| (name.into(), value.into()));
    let from_file = settings::parse::<Settings>("zone.toml", file).unwrap_or_else(|error| {
        assert!(error.to_string().starts_with("zone.toml"));
        Settings::default()
    });
    match settings::overlay(from_file, "ZONE", variables) {
        Ok(settings) => assert!((1..=256).contains(&settings.threads.get())),
        Err(error) => assert!(error.to_string().starts_with("ZONE_")),
    }
});
