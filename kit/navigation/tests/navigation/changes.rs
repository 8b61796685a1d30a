//! Doors that shut, walls that fall, and solids that keep moving.

use hecaton::prelude::*;
use hecaton_collision::Collider;
use hecaton_navigation::*;

use crate::yard::{HZ, Yard, assert_near, at};

#[test]
fn an_agent_is_told_when_a_door_shuts_and_goes_on_when_it_opens() {
    let mut yard = Yard::new(30.0);
    yard.wall_with_doorway(2.0);
    let agent = yard.add(at(-28.0, 3.0), Agent::default().going_to(at(6.0, 3.0)));
    yard.run(0.5);
    let door = yard.block([-0.1, 0.0, -1.0], [0.1, 3.0, 1.0]);
    yard.expect(agent, Status::Unreachable, 0.3);
    yard.app.edit().despawn(door).unwrap();
    yard.expect(agent, Status::Arrived, 12.0);
}

#[test]
fn a_rebuild_elsewhere_does_not_hold_an_agent_up() {
    let walk = |is_disturbed: bool| {
        let mut yard = Yard::new(30.0);
        let agent = yard.add(at(5.0, 5.0), Agent::default().going_to(at(29.0, 28.0)));
        yard.run(0.5);
        if is_disturbed {
            yard.block([-12.0, 0.0, -12.0], [-10.0, 2.0, -10.0]);
        }
        yard.run(7.0);
        (yard.place(agent), yard.mesh().revision())
    };
    let (place, revision) = walk(true);
    assert_eq!(revision, 2);
    assert_near(place, walk(false).0, 0.01);
}

#[test]
fn a_solid_is_left_out_while_it_moves_and_baked_where_it_stops() {
    let mut yard = Yard::new(10.0);
    let cart = yard.block([-7.0, 0.0, 4.0], [-5.0, 3.0, 6.0]);
    let is_free = |yard: &Yard, x| {
        yard.app.resource::<Navigation>().mesh().nearest(at(x, 5.0), 0.1).is_some()
    };
    yard.run(1.0);
    assert!(!is_free(&yard, -6.0));
    for tick in 1..=4 * HZ {
        yard.put(cart, Vec3::new(-6.0 + 3.0 * tick as f32 / HZ as f32, 1.5, 5.0));
        yard.app.tick().unwrap();
    }
    assert!(is_free(&yard, -6.0) && is_free(&yard, 6.0));
    yard.run(1.0);
    assert!(is_free(&yard, -6.0) && !is_free(&yard, 6.0));
    assert_eq!(yard.mesh().revision(), 4);
}

#[test]
fn an_app_that_is_given_baked_meshes_bakes_only_what_changes() {
    let (mut first, mut second) = (Yard::new(10.0), Yard::new(10.0));
    first.mesh();
    second.app.insert_resource(first.app.resource::<Navigation>().clone());
    assert!(std::ptr::eq(first.mesh(), second.mesh()));
    second.wall_with_doorway(0.1);
    let ends = [at(-5.0, 0.0), at(5.0, 0.0)];
    assert!(first.path(ends[0], ends[1]).is_ok() && second.path(ends[0], ends[1]).is_err());
}

#[test]
fn an_agent_takes_a_way_that_opens_in_a_tile_that_it_would_not_have_crossed() {
    let mut yard = Yard::new(70.0);
    yard.block([-70.0, 0.0, -1.0], [-32.0, 3.0, 1.0]);
    let gate = yard.block([-32.0, 0.0, -1.0], [-28.0, 3.0, 1.0]);
    yard.block([-28.0, 0.0, -1.0], [68.0, 3.0, 1.0]);
    let agent = yard.add(at(5.0, 30.0), Agent::default().going_to(at(5.0, -30.0)));
    let length = |yard: &Yard| {
        yard.app.get::<Agent>(agent).unwrap().path(yard.app.resource()).unwrap().length()
    };
    yard.run(0.2);
    assert!(length(&yard) > 130.0);
    yard.app.edit().despawn(gate).unwrap();
    yard.run(0.5);
    assert!(length(&yard) < 100.0);
}

#[test]
fn an_agent_whose_path_is_rebuilt_walks_on_while_it_waits_for_a_search() {
    let mut config = NavigationConfig::default();
    config.search_steps = 1;
    let mut yard = Yard::with(70.0, config, 1);
    let agent = yard.add(at(-65.0, 5.0), Agent::default().going_to(at(65.0, 5.0)));
    yard.run(3.0);
    yard.block([5.0, 0.0, 15.0], [6.0, 3.0, 16.0]);
    let is_slow = |yard: &Yard| yard.app.get::<Agent>(agent).unwrap().velocity().x < 3.4;
    assert_eq!(yard.until(2.0, is_slow), None);
}

#[test]
fn an_agent_steps_aside_from_a_low_wall_that_is_built_on_it() {
    let mut yard = Yard::new(8.0);
    let agent = yard.add(Vec3::ZERO, Agent::default());
    yard.run(0.1);
    yard.block([-1.0, 0.0, -1.0], [1.0, 1.0, 1.0]);
    yard.run(0.5);
    assert!(
        yard.place(agent).y == 0.0 && yard.place(agent).length() > 1.3,
        "{}",
        yard.place(agent)
    );
}

#[test]
fn the_death_of_an_agent_with_a_collider_rebuilds_nothing() {
    let mut yard = Yard::new(8.0);
    let agent = yard.add(Vec3::ZERO, Agent::default());
    yard.app.edit().insert(agent, (Collider::sphere(0.5),)).unwrap();
    yard.run(0.1);
    yard.app.edit().despawn(agent).unwrap();
    assert_eq!(yard.mesh().revision(), 1);
}

#[test]
fn agents_go_on_when_the_resource_is_replaced() {
    let (mut yard, mut smaller) = (Yard::new(60.0), Yard::new(5.0));
    smaller.mesh();
    let agent = yard.add(at(50.0, 50.0), Agent::default().going_to(at(55.0, 50.0)));
    yard.run(0.1);
    yard.app.insert_resource(smaller.app.resource::<Navigation>().clone());
    assert_eq!(yard.app.get::<Agent>(agent).unwrap().path(yard.app.resource()), None);
    yard.expect(agent, Status::OffMesh, 0.1);
    yard.app.insert_resource(Navigation::default());
    yard.expect(agent, Status::Arrived, 3.0);
}

#[test]
fn apps_with_one_cache_share_the_first_bake_of_the_same_solids() {
    let cache = hecaton::AssetCache::default();
    let yard = |doorway: f32, others: usize| {
        let mut yard = Yard::new(20.0);
        yard.app.insert_resource(cache.clone());
        (0..others).for_each(|_| _ = yard.app.spawn((Transform::IDENTITY,)));
        yard.wall_with_doorway(doorway);
        yard
    };
    let [mut first, mut second, mut shut] = [yard(2.0, 0), yard(2.0, 3), yard(0.1, 0)];
    assert!(std::ptr::eq(first.mesh(), second.mesh()));
    let (from, to) = (at(-5.0, 0.0), at(5.0, 0.0));
    assert!(shut.path(from, to).is_err());
    second.wall_with_doorway(0.1);
    assert!(first.path(from, to).is_ok() && second.path(from, to).is_err());

    // Each app's agents are told that app's own link.
    for others in [0, 3] {
        let mut linked = yard(0.1, others);
        let link = linked.app.spawn((Transform::from_translation(from), Link::manual(to - from)));
        let agent = linked.add(from, Agent::default().going_to(to));
        linked.expect(agent, Status::OnLink(link), 2.0);
        assert!(!linked.app.recorder().totals().contains_key("bake a tile"));
    }
}
