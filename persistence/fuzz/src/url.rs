//! Fuzzes a database's URL. However the rest goes, its password is never shown.
#![no_main]

use hecaton_persistence::Location;

const PASSWORD: &str = "s3cret";

libfuzzer_sys::fuzz_target!(|rest: &str| {
    let shown = Location::from(format!("postgres://ada:{PASSWORD}@{rest}")).to_string();
    assert!(rest.contains(PASSWORD) || !shown.contains(PASSWORD), "{shown}");
});
