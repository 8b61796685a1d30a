//! What a testbed gives a game's own tests.

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::ms;

#[test]
fn a_testbed_has_a_data_folder_of_its_own_while_it_lives() {
    let beds = [(); 2].map(|()| Testbed::new(|_| {}).unwrap());
    let folders = beds.each_ref().map(|bed| bed.server.resource::<DataFolder>().0.clone());
    assert!(folders[0] != folders[1] && folders[0].is_dir());
    drop(beds);
    assert!(!folders[0].exists());
}

#[test]
fn run_until_stops_at_its_condition_or_after_a_minute() {
    let mut bed = Testbed::new(|_| {}).unwrap();
    bed.run_until(|bed| bed.server.resource::<Clock>().tick() >= Tick(3)).unwrap();
    assert_eq!(bed.server.resource::<Clock>().tick(), Tick(3));
    bed.frame = ms(100);
    let error = bed.run_until(|_| false).unwrap_err().to_string();
    assert!(error.contains("did not happen in 60s"), "{error}");
}
