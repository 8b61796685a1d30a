//! Fuzzes a server with what a client sends.
#![no_main]

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    hecaton_net_fuzz::play(hecaton_net::internal::Direction::ToServer, script);
});
