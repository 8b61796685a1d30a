//! A client predicts entities that it does not own.

use super::*;

#[test]
fn a_ball_is_predicted_while_it_is_near_and_switches_smoothly() {
    let mut bed = settled(link(150, 0, 0.0));
    let ball =
        (Replicated::NEARBY, Transform::from_xyz(0.0, 0.0, 40.0), Stone, PredictedWithin(10.0));
    let ball = bed.server.spawn(ball);
    bed.run(ms(1000)).unwrap();
    let (seen, mut roles) = (bed.replica(0, ball).unwrap(), Vec::new());
    for _ in 0..720 {
        let before = shown(bed.client(0), seen).z;
        bed.step().unwrap();
        let step = (before - shown(bed.client(0), seen).z) / (11.0 / 120.0);
        assert!((-0.01..2.5).contains(&step), "{step}");
        let is_predicted = bed.client(0).get::<Predicted>(seen).is_some();
        assert_eq!(
            is_predicted,
            is_predicted && place(bed.client(0), seen).z < place(&bed.server, ball).z
        );
        roles.push(is_predicted);
    }
    roles.dedup();
    assert_eq!((roles, predictions(&mut bed).rollbacks), (vec![false, true, false], 0));
}

#[test]
fn another_players_input_is_passed_on_and_its_presses_do_not_repeat() {
    let mut bed = settled(link(150, 0, 0.0));
    bed.join("Bob").unwrap();
    bed.run(ms(1000)).unwrap();
    let bob = bed.connection(1).unwrap();
    bed.server.edit().insert(bob, (PredictedWithin::SIGHT,)).unwrap();
    bed.set_input(0, walking(Vec2::Y));
    bed.set_input(1, walking(Vec2::X));
    bed.run(ms(1000)).unwrap();
    let (seen, rollbacks) = (bed.replica(0, bob).unwrap(), predictions(&mut bed).rollbacks);
    bed.run(ms(1000)).unwrap();
    assert_eq!(predictions(&mut bed).rollbacks, rollbacks);
    let ahead = place(bed.client(0), seen) - place(&bed.server, bob);
    assert!(ahead.x > 0.3 && ahead.z == 0.0, "{ahead}");

    bed.set_input(1, Controls { hop: true, ..walking(Vec2::X) });
    for _ in 0..120 {
        bed.step().unwrap();
        assert!(bed.client(0).get::<Hops>(seen).unwrap().0 <= 1);
    }
    assert_eq!(
        (bed.client(0).get(seen).copied(), predictions(&mut bed).rollbacks),
        (Some(Hops(1)), rollbacks + 1)
    );
}
