//! Fuzzes the reader of a server's notices with any bytes, and with edits to one of each kind.
#![no_main]

use hecaton_net::internal::Notices;
use hecaton_net_fuzz::Script;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let token = include_str!("../../tests/net/token-3.txt").lines().nth(1).expect("it has one");
    let real = [&format!("T{token}"), "P12", "Ccontent\t7\té\n", &format!("O{token} a:1"), "F1 é"];
    let (mut script, mut notices) = (Script::new(bytes), Notices::default());
    let edited = real.map(|text| {
        let mut body = text.as_bytes().to_vec();
        script.edit(&mut body);
        body
    });
    for body in edited.iter().map(Vec::as_slice).chain([bytes]) {
        let _ = notices.read(&[body, &[0xff; 4]].concat());
        assert!(notices.tickets.len() <= 2 && notices.place != Some(0));
    }
});
