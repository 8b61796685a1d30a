//! The components that only an entity's predictors, or its groups, are sent.

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub struct Spin(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub struct Orders(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub struct Feint(pub u32);

pub fn game(app: &mut App) {
    app.add_plugin(protocol).replicate::<Spin>().predictors_only();
    app.replicate::<Orders>().group_only();
    app.replicate::<Feint>().group_only().predictors_only();
}

fn new_rig(players: usize) -> Rig {
    Rig::with(players, game, ServerConfig::in_memory())
}

#[test]
fn a_client_predicts_from_the_radius_until_past_the_hysteresis() {
    let mut rig = new_rig(1);
    rig.look(0, 0.0, Viewer::default());
    let ball = rig.server.spawn((Replicated::NEARBY, Tag(1), PredictedWithin(10.0), Secret(1)));
    let steps = [(11.0, false), (10.0, true), (11.9, true), (12.1, false), (11.0, false)];
    for (spin, (x, predicts)) in (0..).map(Spin).zip(steps) {
        rig.server.edit().insert(ball, (at(x), spin)).unwrap();
        rig.run(1);
        assert_eq!(rig.players[0].get(1), predicts.then_some(spin), "at {x}");
        assert_eq!((rig.players[0].get::<Secret>(1), rig.players[0].get::<Owned>(1)), (None, None));
    }
    assert_eq!((rig.mismatches(), rig.server.get(ball)), (0, Some(&Predicted)));
}

#[test]
fn a_client_with_no_eye_predicts_near_what_it_owns_or_else_all_that_it_sees() {
    let mut rig = new_rig(1);
    rig.server.spawn((Replicated::NEARBY, Tag(1), at(100.0), PredictedWithin(10.0), Spin(1)));
    rig.server.spawn((Replicated::NEARBY, Tag(2), PredictedWithin::SIGHT, Spin(2)));
    let predicted = |rig: &mut Rig| {
        rig.run(1);
        [1, 2].map(|tag| rig.players[0].get::<Spin>(tag).is_some())
    };
    assert_eq!(predicted(&mut rig), [true, true]);
    let body = rig.server.spawn((Replicated::NEARBY, at(0.0), Owner(rig.players[0].connection)));
    assert_eq!(predicted(&mut rig), [false, true]);
    rig.set(body, at(95.0));
    assert_eq!(predicted(&mut rig), [true, true]);
}

#[test]
fn a_group_only_component_follows_membership_at_once() {
    let (mut rig, red) = (new_rig(2), Group(1));
    let near = Viewer::within(10.0, 0.0);
    let scout = rig.server.spawn((Replicated::NEARBY.with_group_access(red), Tag(1), at(0.0)));
    rig.server.spawn((Replicated::NEARBY.with_group_access(red), Tag(2), at(99.0), Orders(0)));
    rig.server.spawn((Replicated::NEARBY.in_group(red), Tag(3), at(99.0), Orders(3), Feint(3)));
    rig.look(0, 0.0, near.clone().in_group(red));
    rig.look(1, 0.0, near.clone());
    let orders = |rig: &mut Rig, number| {
        rig.set(scout, Orders(number));
        rig.run(1);
        assert_eq!(rig.mismatches(), 0);
        [0, 1].map(|player| rig.players[player].get(1) == Some(Orders(number)))
    };
    rig.run(3);
    assert_eq!([orders(&mut rig, 1), orders(&mut rig, 2)], [[true, false]; 2]);
    assert_eq!(rig.players[0].tags(), [1, 3]);
    assert_eq!((rig.players[0].get(3), rig.players[0].get::<Feint>(3)), (Some(Orders(3)), None));
    rig.look(0, 0.0, near.clone());
    rig.look(1, 0.0, near.in_group(red));
    assert_eq!(orders(&mut rig, 2), [false, true]);
    rig.server
        .edit()
        .insert(scout, (Replicated::NEARBY, Owner(rig.players[0].connection)))
        .unwrap();
    assert_eq!(orders(&mut rig, 2), [true, false]);
}

#[test]
fn the_truth_counts_a_component_that_a_role_should_have_taken_away() {
    let mut rig = new_rig(1);
    rig.look(0, 0.0, Viewer::default().in_group(Group(1)));
    let marks = (Replicated::NEARBY.in_group(Group(1)), PredictedWithin(5.0));
    rig.server.spawn((marks.0, marks.1, at(0.0), Orders(1), Spin(1)));
    rig.run(2);
    rig.players[0].link.outage = true;
    rig.look(0, 50.0, Viewer::default());
    rig.run(1);
    // The third is the player's own move.
    assert_eq!(rig.mismatches(), 3);
}
