//! Fuzzes a client with what a server sends.
#![no_main]

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    hecaton_net_fuzz::play(hecaton_net::internal::Direction::ToClient, script);
});
