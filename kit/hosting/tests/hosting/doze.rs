//! A zone that nobody is in.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_hosting::doze_when_empty;
use hecaton_net::{Client, Testbed};

const WAIT: Duration = Duration::from_secs(3);

fn ticks_a_second(bed: &mut Testbed) -> f64 {
    let before = bed.server.resource::<Clock>().tick().0;
    bed.run(Duration::from_secs(2)).unwrap();
    (bed.server.resource::<Clock>().tick().0 - before) as f64 / 2.0
}

#[test]
fn an_empty_zone_slows_after_its_wait_and_a_login_wakes_it() {
    let game = |app: &mut App| {
        app.insert_resource(Clock::new(30).unwrap()).add_plugin(doze_when_empty(WAIT));
    };
    let mut bed = Testbed::new(game).unwrap();
    let assert_rate = |bed: &mut Testbed, hz: f64| {
        let measured = ticks_a_second(bed);
        assert!((measured - hz).abs() <= 0.5, "{measured} and not {hz}");
    };
    for name in ["Ada", "Bo"] {
        assert_rate(&mut bed, 30.0);
        bed.run(WAIT).unwrap();
        assert_rate(&mut bed, 4.0);

        let player = bed.join(name).unwrap();
        bed.run(Duration::from_millis(600)).unwrap();
        assert!(bed.connection(player).is_some());
        assert_rate(&mut bed, 30.0);
        bed.run(WAIT).unwrap();
        assert_rate(&mut bed, 30.0);
        bed.client(player).resource_mut::<Client>().disconnect();
    }
}
