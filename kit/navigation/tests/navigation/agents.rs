//! One agent and its goal.

use hecaton::prelude::*;
use hecaton_navigation::*;

use crate::yard::{HZ, Yard, assert_near, at};

#[test]
fn an_agent_walks_round_a_wall_within_its_speed_and_stands_at_its_goal() {
    let mut yard = Yard::new(12.0);
    yard.wall_with_doorway(1.5);
    let agent = yard.add(at(-3.0, 8.0), Agent::new(4.0).going_to(at(3.0, 8.0)));
    let mut last = yard.place(agent);
    let took = yard.until(6.0, |yard| {
        let place = yard.place(agent);
        assert!(std::mem::replace(&mut last, place).distance(place) <= 4.001 / HZ as f32);
        assert!(place.x.abs() > 0.45 || place.z.abs() < 0.5, "{place}");
        yard.status(agent) == Status::Arrived
    });
    assert!(took.is_some_and(|seconds| seconds > 4.0));
    yard.run(1.0);
    let resting = *yard.app.get::<Transform>(agent).unwrap();
    assert_near(resting.translation, at(3.0, 8.0), 0.15);
    assert!(resting.forward().z > 0.8);
    yard.run(1.0);
    assert_eq!(yard.app.get(agent), Some(&resting));
}

#[test]
fn a_goal_that_cannot_be_reached_is_reported_once() {
    let mut yard = Yard::new(8.0);
    yard.wall_with_doorway(0.1);
    let note = |mut events: EventReader<StatusChanged>, mut all: ResMut<Vec<Status>>| {
        all.extend(events.read().iter().map(|event| event.status));
    };
    yard.app.insert_resource(Vec::<Status>::new()).add_systems(Stage::Tick, note);
    let agent = yard.add(at(-3.0, 0.0), Agent::default());
    for goal in [at(3.0, 0.0), at(900.0, 0.0), Vec3::NAN, at(-3.0, 1.0)] {
        yard.order(agent, |agent| agent.go_to(goal));
        yard.run(1.0);
    }
    use Status::{Arrived, Unreachable};
    assert_eq!(
        yard.app.resource::<Vec<Status>>(),
        &[Unreachable, Unreachable, Unreachable, Arrived]
    );
}

#[test]
fn a_follower_keeps_up_and_says_when_its_prey_is_gone() {
    let mut yard = Yard::new(12.0);
    yard.block([-4.0, 0.0, -4.0], [4.0, 3.0, 4.0]);
    let prey = yard.app.spawn((Transform::from_xyz(7.0, 0.0, 0.0),));
    let hunter = yard.add(at(-7.0, 0.0), Agent::new(5.0));
    for tick in 0..12 * HZ {
        let round = Vec2::from_angle(tick as f32 * 0.4 / HZ as f32) * 7.0;
        yard.put(prey, at(round.x, round.y));
        yard.order(hunter, |agent| agent.follow(prey));
        yard.app.tick().unwrap();
        assert!(tick < 9 * HZ || yard.place(hunter).distance(yard.place(prey)) < 2.0);
    }
    yard.expect(hunter, Status::Arrived, 1.0);
    yard.put(prey, -yard.place(prey));
    yard.expect(hunter, Status::Moving, 0.1);
    yard.expect(hunter, Status::Arrived, 6.0);
    assert_near(yard.place(hunter), yard.place(prey), 1.0);
    yard.app.edit().despawn(prey).unwrap();
    yard.expect(hunter, Status::Unreachable, 0.1);
}

#[test]
fn an_agent_goes_on_from_wherever_the_game_puts_it() {
    let mut yard = Yard::new(12.0);
    yard.wall_with_doorway(1.5);
    let agent = yard.add(at(-2.0, 8.0), Agent::default().going_to(at(-9.0, 8.0)));
    yard.run(0.2);
    yard.put(agent, Vec3::Y * 50.0);
    yard.expect(agent, Status::OffMesh, 0.1);
    yard.put(agent, at(1.0, 8.0));
    assert!(yard.expect(agent, Status::Arrived, 8.0) > 5.0);
    assert_near(yard.place(agent), at(-9.0, 8.0), 0.2);
}

#[test]
fn a_child_walks_in_the_world() {
    let mut yard = Yard::new(12.0);
    let turned = Transform::from_xyz(3.0, 0.0, 0.0).with_rotation(Quat::from_rotation_y(1.0));
    let (squad, agent) =
        (yard.app.spawn((turned,)), yard.add(Vec3::ZERO, Agent::default().going_to(at(3.0, 6.0))));
    yard.app.edit().insert(agent, (Parent(squad),)).unwrap();
    yard.expect(agent, Status::Arrived, 3.0);
    let place = yard.app.get::<GlobalTransform>(agent).unwrap();
    assert_near(place.translation(), at(3.0, 6.0), 0.2);
    assert_near(place.forward(), Vec3::Z, 0.05);
}

#[test]
fn an_agent_jumps_by_itself_and_waits_for_a_lift() {
    let mut yard = Yard::new(10.0);
    yard.block([0.0, 0.0, -10.0], [10.0, 3.0, 10.0]);
    let lift = yard
        .app
        .spawn((Transform::from_xyz(-1.0, 0.0, -6.0), Link::manual(Vec3::new(2.0, 3.0, 0.0))));
    let jump = yard
        .app
        .spawn((Transform::from_xyz(1.0, 3.0, 4.0), Link::jump(Vec3::new(-2.0, -3.0, 0.0))));
    let agent = yard.add(at(-5.0, 4.0), Agent::default().going_to(Vec3::new(5.0, 3.0, 4.0)));
    yard.expect(agent, Status::OnLink(lift), 5.0);
    yard.run(1.0);
    assert_near(yard.place(agent), at(-1.0, -6.0), 0.5);
    yard.put(agent, yard.app.get::<Agent>(agent).unwrap().link_end().unwrap());
    yard.order(agent, Agent::finish_link);
    yard.expect(agent, Status::Arrived, 5.0);
    yard.order(agent, |agent| agent.go_to(at(-5.0, 4.0)));
    yard.expect(agent, Status::OnLink(jump), 2.0);
    yard.expect(agent, Status::Arrived, 4.0);
    assert_near(yard.place(agent), at(-5.0, 4.0), 0.2);
}

#[test]
fn an_agent_that_fits_no_mesh_or_has_a_bad_number_is_an_error() {
    for (agent, cause) in [
        (Agent::default().with_size(2.0, 5.0), "add a size"),
        (Agent::new(f32::NAN), "speed (NaN)"),
    ] {
        let mut yard = Yard::new(5.0);
        yard.add(Vec3::ZERO, agent);
        let error = yard.app.tick().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_agent_that_is_knocked_from_its_goal_returns_and_not_through_a_wall() {
    let mut yard = Yard::new(8.0);
    yard.block([0.0, 0.0, -8.0], [1.0, 3.0, 8.0]);
    let agent = yard.add(at(-3.0, 0.0), Agent::default().going_to(at(-0.6, 0.0)));
    for place in [at(-6.0, 3.0), at(-1.6, 0.0), at(0.7, 0.5)] {
        yard.expect(agent, Status::Arrived, 4.0);
        yard.put(agent, place);
        yard.run(3.0);
        assert_near(yard.place(agent), at(-0.6, 0.0), 0.2);
    }
}

#[test]
fn the_clone_of_an_agent_that_waits_for_its_path_gets_its_own() {
    let mut config = NavigationConfig::default();
    config.search_steps = 1;
    let mut yard = Yard::with(8.0, config, 1);
    yard.wall_with_doorway(2.0);
    let first = yard.add(at(-3.0, 5.0), Agent::default().going_to(at(3.0, 5.0)));
    yard.app.tick().unwrap();
    let second = yard.add(yard.place(first), yard.app.get::<Agent>(first).unwrap().clone());
    yard.until(9.0, |yard| yard.place(second).x > 1.0).unwrap();
}

#[test]
fn an_agent_that_waits_at_a_lift_is_told_when_that_is_gone() {
    let mut yard = Yard::new(8.0);
    yard.block([0.0, 0.0, -8.0], [8.0, 3.0, 8.0]);
    let lift = yard
        .app
        .spawn((Transform::from_xyz(-1.0, 0.0, 0.0), Link::manual(Vec3::new(2.0, 3.0, 0.0))));
    let agent = yard.add(at(-3.0, 0.0), Agent::default().going_to(Vec3::new(5.0, 3.0, 0.0)));
    yard.expect(agent, Status::OnLink(lift), 2.0);
    yard.app.edit().despawn(lift).unwrap();
    yard.expect(agent, Status::Unreachable, 0.5);
}

#[test]
fn a_bad_edit_is_refused_or_stops_only_what_was_edited() {
    let read = |text| serde_json::from_str::<Agent>(text).unwrap_err().to_string();
    assert!(read(r#"{"speed": -0.1}"#).contains("-0.1, and must be from 0"));
    assert!(read(r#"{"radius": 0}"#).contains("above 0"));
    assert!(serde_json::from_str::<Area>(r#"{"cost": 0}"#).is_err());

    let mut yard = Yard::new(10.0);
    let agent = yard.add(Vec3::ZERO, Agent::default().going_to(at(8.0, 0.0)));
    let mud = yard.app.spawn((Transform::IDENTITY, Area::new(Vec3::ONE, 4.0)));
    yard.run(0.5);
    yard.order(agent, |agent| agent.radius = 5.0);
    yard.app.edit().get_mut::<Transform>(mud).unwrap().scale.x = 0.0;
    yard.block([-4e5, -9.0, -4e5], [4e5, -8.0, 4e5]);
    yard.run(0.5);
    assert_eq!(yard.status(agent), Status::OffMesh);
    yard.order(agent, |agent| agent.radius = 0.4);
    yard.expect(agent, Status::Arrived, 4.0);
}
