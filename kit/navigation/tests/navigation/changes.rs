//! Doors that shut, walls that fall, and solids that keep moving.

use hecaton::prelude::*;
use hecaton_navigation::*;

use crate::yard::{HZ, Yard, at};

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
fn a_rebuild_elsewhere_changes_nothing_for_an_agent() {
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
    assert_eq!(walk(true), (walk(false).0, 2));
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
