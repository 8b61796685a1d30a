//! An input delay takes the place of some prediction.

use super::*;
use crate::rig::take;

fn set_delay(bed: &mut Testbed, delay: InputDelay) {
    bed.client(0).resource_mut::<Client>().config.input_delay = delay;
}

/// The ticks from a press to its effect, and by which the client is ahead of the server.
fn measure(bed: &mut Testbed) -> (u64, i64) {
    let (pressed, lead) =
        (tick(bed.client(0)), tick(bed.client(0)) as i64 - tick(&bed.server) as i64);
    hop(bed);
    bed.run(ms(1000)).unwrap();
    let hops = take::<Hopped>(bed.client(0));
    assert_eq!(hops, take::<Hopped>(&mut bed.server));
    (hops[0].0.0 - pressed - 1, lead)
}

#[test]
fn it_can_be_set_at_any_time_and_makes_no_input_late() {
    let mut bed = settled(link(200, 0, 0.0));
    let ((none, lead), was_late) = (measure(&mut bed), late(&bed));
    assert_eq!(none, 0);
    // The last but one is longer than the round trip.
    for (delay_ms, ticks) in [(100, 3), (500, 15), (0, 0)] {
        set_delay(&mut bed, InputDelay::Fixed(ms(delay_ms)));
        for turn in 0..40 {
            bed.set_input(0, walking(Vec2::from_angle(turn as f32)));
            bed.run(ms(200)).unwrap();
        }
        let (delay, new_lead) = measure(&mut bed);
        assert_eq!(delay, ticks);
        assert!(ticks == 15 || (lead - new_lead - ticks as i64).abs() <= 1, "{lead} to {new_lead}");
    }
    assert_eq!((late(&bed), predictions(&mut bed).rollbacks), (was_late, 0));
}

#[test]
fn it_can_follow_the_link() {
    let mut bed = settled(link(20, 0, 0.0));
    set_delay(&mut bed, InputDelay::UpTo(ms(200)));
    let delays = [20, 130, 500, 20].map(|lag_ms| {
        bed.conditions = link(lag_ms, 0, 0.0);
        bed.run(ms(10_000)).unwrap();
        measure(&mut bed).0
    });
    assert!(matches!(delays, [0..=1, 2..=4, 6, 0..=1]), "{delays:?}");
}

#[test]
fn it_ends_as_fast_as_the_clock_may_run() {
    let mut bed = settled_in(
        |app| _ = app.add_plugin(game).insert_resource(Clock::new(60).unwrap()),
        link(200, 0, 0.0),
        0,
    );
    let delay = |bed: &mut Testbed| bed.client(0).resource::<Timeline>().input_delay().as_millis();
    set_delay(&mut bed, InputDelay::UpTo(ms(150)));
    bed.run(ms(5000)).unwrap();
    let (before, was_late) = (delay(&mut bed), late(&bed));
    set_delay(&mut bed, InputDelay::Fixed(ms(0)));
    bed.run(ms(1600)).unwrap();
    assert_eq!((before, delay(&mut bed), late(&bed)), (149, 0, was_late));
}
