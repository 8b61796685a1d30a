//! A client's clock runs just far enough ahead.

use super::*;

#[test]
fn the_lead_is_the_trip_to_the_server_and_a_small_margin() {
    for lag_ms in [0, 60, 150, 400] {
        let mut bed = settled(link(lag_ms, 0, 0.0));
        let before = late(&bed);
        bed.run(ms(3000)).unwrap();
        assert_eq!(late(&bed), before, "{lag_ms}");
        let ahead_ms = (tick(bed.client(0)) - tick(&bed.server)) * 1000 / u64::from(HZ);
        assert!((lag_ms / 2..=lag_ms / 2 + 100).contains(&ahead_ms), "{lag_ms}: {ahead_ms}");
        let (server, timeline) = (tick(&bed.server), bed.client(0).resource::<Timeline>());
        assert!((timeline.server() - server as f64).abs() < 1.5, "{lag_ms}");
    }
}

#[test]
fn a_change_of_lag_is_followed_by_small_changes_of_speed() {
    let mut bed = settled(link(60, 0, 0.0));
    for (lag_ms, most_lead_ms) in [(260, 230), (60, 130)] {
        bed.conditions = link(lag_ms, 0, 0.0);
        for _ in 0..1500 {
            let before = tick(bed.client(0));
            bed.step().unwrap();
            assert!(tick(bed.client(0)) - before <= 1, "the clock jumped");
            assert!((0.95..=1.1).contains(&bed.client(0).resource::<Clock>().speed()));
        }
        let (before, lead) = (late(&bed), bed.client(0).resource::<Timeline>().lead());
        assert!((ms(lag_ms / 2)..ms(most_lead_ms)).contains(&lead), "{lead:?}");
        bed.run(ms(2000)).unwrap();
        assert_eq!(late(&bed), before);
    }
}

#[test]
fn a_client_that_hung_for_seconds_finds_its_place_again() {
    let mut bed = settled(link(100, 0, 0.0));
    bed.set_input(0, walking(Vec2::X));
    (0..3 * HZ).for_each(|_| bed.server.tick().unwrap());
    bed.client(0).advance(ms(3000)).unwrap();
    bed.run(ms(3000)).unwrap();
    let before = (late(&bed), predictions(&mut bed).rollbacks);
    bed.run(ms(2000)).unwrap();
    assert_eq!((late(&bed), predictions(&mut bed).rollbacks), before);
}

#[test]
fn a_client_with_another_tick_rate_is_refused() {
    let is_client = std::sync::atomic::AtomicBool::new(false);
    let mut bed = Testbed::new(move |app| {
        game(app);
        if is_client.swap(true, std::sync::atomic::Ordering::Relaxed) {
            app.insert_resource(Clock::new(60).unwrap());
        }
    })
    .unwrap();
    bed.join("Ada").unwrap();
    bed.run(ms(200)).unwrap();
    let reason = crate::rig::ended(bed.client(0)).unwrap();
    assert!(reason.cause() == Cause::Mismatch && reason.to_string().contains("tick"), "{reason}");
}
