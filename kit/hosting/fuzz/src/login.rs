//! Fuzzes all that a login parses: URLs, requests, answers, ID tokens, key sets and a guest's file.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hecaton_hosting::login::fuzz(bytes));
