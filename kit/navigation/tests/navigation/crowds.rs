//! Agents among others.

use hecaton::prelude::*;
use hecaton_collision::Character;
use hecaton_navigation::*;

use crate::yard::{Yard, assert_near, at};

/// Three quarters of two radii.
const OVERLAP_M: f32 = 0.6;

/// Agents in ranks of `width`, from x = `front` away from the middle. Each goes to its mirror image.
fn troop(yard: &mut Yard, count: usize, width: usize, front: f32) -> Vec<Entity> {
    let add = |number: usize| {
        let (rank, file) = ((number / width) as f32, (number % width) as f32 - width as f32 / 2.0);
        let place = at(front + rank * front.signum(), file * 1.1 + 0.55);
        yard.add(place, Agent::default().going_to(place.with_x(-place.x - 6.0 * front.signum())))
    };
    (0..count).map(add).collect()
}

/// Runs until all have arrived, and returns how long that took.
#[track_caller]
fn all_arrive(yard: &mut Yard, all: &[Entity], seconds: f32) -> f32 {
    let mut closest = f32::MAX;
    let is_late = |yard: &Yard, agent| yard.status(agent) != Status::Arrived;
    let took = yard.until(seconds, |yard| {
        closest = closest.min(yard.closest(all));
        !all.iter().any(|&agent| is_late(yard, agent))
    });
    let late =
        all.iter().filter(|&&it| is_late(yard, it)).map(|&it| (yard.status(it), yard.place(it)));
    assert!(
        took.is_some() && closest > OVERLAP_M,
        "{closest} m apart; late: {:.1?}",
        Vec::from_iter(late)
    );
    took.unwrap()
}

#[test]
fn two_who_meet_head_on_pass_without_slowing() {
    let mut yard = Yard::new(12.0);
    let both = [-9.0, 9.0].map(|x| yard.add(at(x, 0.0), Agent::new(4.0).going_to(at(-x, 0.0))));
    assert!(all_arrive(&mut yard, &both, 8.0) < 5.2);
}

#[test]
fn a_circle_crosses_through_its_centre() {
    let mut yard = Yard::new(14.0);
    let all = Vec::from_iter((0..48).map(|number| {
        let place =
            Quat::from_rotation_y(number as f32 * std::f32::consts::TAU / 48.0) * Vec3::X * 12.0;
        yard.add(place, Agent::default().going_to(-place))
    }));
    all_arrive(&mut yard, &all, 20.0);
}

#[test]
fn a_crowd_pours_through_a_doorway() {
    let mut yard = Yard::new(22.0);
    yard.wall_with_doorway(1.3);
    let all = troop(&mut yard, 80, 10, -3.0);
    all_arrive(&mut yard, &all, 50.0);
    assert!(all.iter().all(|&agent| yard.place(agent).x > 5.0));
}

#[test]
fn two_crowds_get_through_one_doorway_from_both_sides() {
    let mut yard = Yard::new(22.0);
    yard.wall_with_doorway(2.0);
    let all = [troop(&mut yard, 30, 6, -3.0), troop(&mut yard, 30, 6, 3.0)].concat();
    all_arrive(&mut yard, &all, 70.0);
}

#[test]
fn in_a_passage_for_one_the_lower_priority_backs_out() {
    let mut yard = Yard::new(14.0);
    yard.block([-4.0, 0.0, -14.0], [4.0, 3.0, -0.55]);
    yard.block([-4.0, 0.0, 0.55], [4.0, 3.0, 14.0]);
    let king = yard.add(at(-3.0, 0.0), Agent::default().with_priority(1).going_to(at(12.0, 0.0)));
    let serf = yard.add(at(0.0, 0.0), Agent::default().going_to(at(-6.0, 0.0)));
    yard.until(15.0, |yard| yard.place(king).x > 4.5).unwrap();
    assert!(yard.place(serf).x > 3.5);
    all_arrive(&mut yard, &[king, serf], 10.0);
}

#[test]
fn one_who_idles_in_a_doorway_is_moved_but_a_player_is_not() {
    let mut yard = Yard::new(8.0);
    yard.wall_with_doorway(1.2);
    let idler = yard.add(Vec3::ZERO, Agent::default());
    let agent = yard.add(at(-4.0, 0.0), Agent::default().going_to(at(4.0, 2.0)));
    yard.expect(agent, Status::Arrived, 6.0);
    yard.app.edit().despawn(idler).unwrap();
    let player = yard.app.spawn((Transform::IDENTITY, Character::new(0.4, 1.8)));
    yard.order(agent, |agent| agent.go_to(at(-4.0, 0.0)));
    yard.expect(agent, Status::Blocked, 6.0);
    assert!(yard.place(agent).x > 0.6);
    yard.put(player, at(-3.0, 5.0));
    yard.expect(agent, Status::Arrived, 4.0);
}

#[test]
fn hunters_from_one_side_surround_their_prey_and_come_to_rest() {
    let mut yard = Yard::new(16.0);
    let prey = yard.app.spawn((Transform::IDENTITY, Character::new(0.4, 1.8)));
    let all = troop(&mut yard, 20, 4, -6.0);
    all.iter().for_each(|&hunter| yard.order(hunter, |agent| agent.follow(prey)));
    yard.run(12.0);
    let places = Vec::from_iter(all.iter().map(|&hunter| yard.place(hunter)));
    for side in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
        assert!(
            places.iter().any(|it| it.length() < 1.2 && it.dot(side) > 0.5),
            "{side} of {places:.1?}"
        );
    }
    assert!(yard.closest(&[&all[..], &[prey]].concat()) > OVERLAP_M);
    assert!(places.iter().all(|place| place.length() < 3.5), "{places:.1?}");
    yard.run(2.0);
    all.iter().zip(places).for_each(|(&hunter, place)| assert_near(yard.place(hunter), place, 0.1));
}

#[test]
fn a_crowd_that_is_sent_to_one_point_arrives_beside_it() {
    let mut yard = Yard::new(16.0);
    let all = troop(&mut yard, 60, 10, -6.0);
    all.iter().for_each(|&one| yard.order(one, |agent| agent.go_to(at(5.0, 0.0))));
    all_arrive(&mut yard, &all, 20.0);
    all.iter().for_each(|&agent| assert_near(yard.place(agent), at(5.0, 0.0), 7.5));
}

#[test]
fn agents_that_start_in_one_place_spread_out() {
    let mut yard = Yard::new(16.0);
    let all = Vec::from_iter((0..150).map(|_| yard.add(Vec3::ZERO, Agent::default())));
    yard.run(8.0);
    assert!(yard.closest(&all) > OVERLAP_M, "{}", yard.closest(&all));
}

#[test]
fn those_on_another_storey_are_not_in_the_way() {
    let mut yard = Yard::new(8.0);
    yard.block([-8.0, 2.0, -8.0], [8.0, 2.2, 8.0]);
    yard.add(Vec3::Y * 2.2, Agent::new(0.0));
    let agent = yard.add(at(-4.0, 0.05), Agent::default().going_to(at(4.0, 0.05)));
    assert_eq!(yard.until(4.0, |yard| (yard.place(agent).z - 0.05).abs() > 1e-3), None);
}

fn pillars(steps: u32, threads: usize) -> Yard {
    let mut config = NavigationConfig::default();
    config.search_steps = steps;
    let mut yard = Yard::with(24.0, config, threads);
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let [x, z] = [random.f32() * 16.0 - 8.0, random.f32() * 44.0 - 22.0];
        yard.block([x, 0.0, z], [x + 0.6, 3.0, z + 0.9]);
    }
    yard
}

#[test]
fn agents_with_one_goal_share_their_search() {
    let ticks_until_all_have_paths = |spread: f32| {
        let mut yard = pillars(24, 1);
        let all = troop(&mut yard, 24, 12, -14.0);
        for (number, &agent) in all.iter().enumerate() {
            yard.order(agent, |agent| agent.go_to(at(20.0, (number as f32 - 12.0) * spread)));
        }
        let has_path = |yard: &Yard, it| {
            yard.app.get::<Agent>(it).unwrap().path(yard.app.resource()).is_some()
        };
        yard.until(10.0, |yard| all.iter().all(|&agent| has_path(yard, agent))).unwrap()
    };
    let (shared, apart) = (ticks_until_all_have_paths(0.0), ticks_until_all_have_paths(1.7));
    assert!(apart > 0.2 && shared < apart / 2.0, "{shared} s and {apart} s");
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let run = |threads| {
        let mut yard = pillars(500, threads);
        let all = [troop(&mut yard, 100, 25, -11.0), troop(&mut yard, 100, 25, 11.0)].concat();
        yard.run(2.0);
        yard.block([-1.0, 0.0, -4.0], [1.0, 3.0, 4.0]);
        yard.run(3.0);
        Vec::from_iter(all.iter().map(|&agent| *yard.app.get::<Transform>(agent).unwrap()))
    };
    assert!(run(1) == run(4));
}

#[test]
fn those_who_gather_beyond_a_doorway_do_not_plug_it() {
    for (count, beyond, speed) in [(75, 7.0, 1.5), (150, 11.0, 1.5), (150, 11.0, 4.0)] {
        let (mut yard, goal) = (Yard::new(24.0), at(beyond, 0.0));
        yard.wall_with_doorway(2.0);
        let all = troop(&mut yard, count, 15, -3.0);
        for &agent in &all {
            yard.order(agent, |agent| *agent = Agent::new(speed).going_to(goal));
        }
        all_arrive(&mut yard, &all, 20.0 + 1.2 * count as f32 / speed);
        let inside = all.iter().filter(|&&agent| yard.place(agent).x < 0.0).count();
        let middle = all.iter().map(|&agent| yard.place(agent)).sum::<Vec3>() / count as f32;
        assert_eq!(inside, 0, "of {count}, with the goal {beyond} m beyond");
        assert_near(middle, goal, 1.5);
    }
}

#[test]
fn a_crowd_that_is_sent_into_a_corner_comes_to_rest() {
    let mut yard = Yard::new(12.0);
    let all = troop(&mut yard, 60, 10, -3.0);
    all.iter().for_each(|&agent| yard.order(agent, |agent| agent.go_to(at(11.0, 11.0))));
    all_arrive(&mut yard, &all, 45.0);
    yard.run(6.0);
    let before = Vec::from_iter(all.iter().map(|&agent| yard.place(agent)));
    yard.run(1.0);
    all.iter()
        .zip(before)
        .for_each(|(&agent, before)| assert_near(yard.place(agent), before, 0.05));
}

#[test]
fn one_who_keeps_its_distance_is_not_drawn_into_a_gathering() {
    let (mut yard, goal) = (Yard::new(20.0), at(5.0, 0.0));
    let mut archer = Agent::default().going_to(goal);
    archer.stop_within = 8.0;
    let archer = yard.add(at(5.0, 9.0), archer);
    let all = troop(&mut yard, 12, 4, -3.0);
    all.iter().for_each(|&agent| yard.order(agent, |agent| agent.go_to(goal)));
    all_arrive(&mut yard, &all, 20.0);
    assert_near(yard.place(archer), at(5.0, 8.0), 0.2);
}
