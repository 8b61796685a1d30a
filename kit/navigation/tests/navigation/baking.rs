//! What counts as walkable.

use hecaton::Name;
use hecaton::prelude::*;
use hecaton_collision::{Collider, Layers};
use hecaton_navigation::*;

use crate::yard::{Yard, assert_near, at};

#[test]
fn a_path_over_open_ground_is_straight_across_tiles() {
    let path = Yard::new(60.0).path(at(-55.0, -31.0), at(52.0, 47.0)).unwrap();
    assert_eq!(path.points, [at(-55.0, -31.0), at(52.0, 47.0)]);
}

#[test]
fn a_path_keeps_a_radius_from_a_wall_with_no_thickness() {
    for x in [0.0, 0.07, 25.6] {
        let mut yard = Yard::new(30.0);
        yard.block([x - 1e-3, 0.0, -5.0], [x + 1e-3, 3.0, 3.0]);
        let path = yard.path(at(x - 2.0, 0.0), at(x + 2.0, 0.0)).unwrap();
        let furthest = path.points.iter().map(|point| point.z).fold(0.0, f32::max);
        assert!((3.39..3.6).contains(&furthest), "{path:?}");
    }
}

#[test]
fn a_doorway_must_be_wider_than_the_agent_at_any_angle() {
    for degrees in [0.0_f32, 10.0, 30.0, 45.0, 80.0] {
        for (width, fits) in [(0.75, false), (if degrees == 0.0 { 1.2 } else { 1.47 }, true)] {
            let (mut yard, turn) = (Yard::new(8.0), Quat::from_rotation_y(degrees.to_radians()));
            for side in [-1.0, 1.0] {
                let place = Transform::from_translation(
                    turn * Vec3::new(0.03, 1.0, side * (10.0 + width / 2.0)),
                );
                yard.app.spawn((
                    place.with_rotation(turn),
                    Collider::cuboid(Vec3::new(0.4, 4.0, 20.0)),
                ));
            }
            let path = yard.path(turn * at(-3.0, 2.0), turn * at(3.0, 2.0));
            assert_eq!(path.is_ok(), fits, "{width} m at {degrees} degrees");
        }
    }
}

#[test]
fn steps_slopes_and_ceilings_are_walkable_up_to_their_limits() {
    for (step, fits) in [(0.4, true), (0.45, false)] {
        let mut yard = Yard::new(8.0);
        yard.block([0.03, 0.0, -8.0], [8.0, step, 8.0]);
        assert_eq!(yard.path(at(-4.0, 0.0), Vec3::new(4.0, step, 0.0)).is_ok(), fits, "{step}");
    }
    for (rise, fits) in [(4.0, true), (4.5, false)] {
        let mut yard = Yard::new(8.0);
        yard.ramp(at(-4.0, 0.0), Vec3::Y * rise, 3.0);
        yard.block([0.0, 0.0, -3.0], [6.0, rise, 3.0]);
        assert_eq!(yard.path(at(-6.0, 0.0), Vec3::new(4.0, rise, 0.0)).is_ok(), fits, "{rise}");
    }
    for (ceiling, fits) in [(1.83, true), (1.8, false)] {
        let mut yard = Yard::new(8.0);
        yard.block([-1.0, ceiling, -8.0], [1.0, 5.0, 8.0]);
        assert_eq!(yard.path(at(-4.0, 0.0), at(4.0, 0.0)).is_ok(), fits, "{ceiling}");
    }
}

#[test]
fn a_bridge_and_the_road_under_it_are_apart() {
    let mut yard = Yard::new(20.0);
    yard.ramp(at(-14.0, 0.0), Vec3::new(-6.0, 4.0, 0.0), 3.0);
    yard.block([-6.0, 3.8, -1.5], [6.0, 4.0, 1.5]);
    assert_eq!(yard.path(at(0.0, -5.0), at(0.0, 5.0)).unwrap().points.len(), 2);
    let up = yard.path(at(0.0, 0.0), Vec3::Y * 4.0).unwrap();
    assert!((26.0..30.0).contains(&up.length()), "{up:?}");
    assert_near(
        yard.mesh().nearest(Vec3::new(-10.0, 2.0, 0.0), 1.0).unwrap(),
        Vec3::new(-10.0, 2.0, 0.0),
        0.03,
    );
}

#[test]
fn there_is_no_ground_inside_a_solid() {
    let mut yard = Yard::new(10.0);
    yard.block([-5.0, 0.0, -5.0], [5.0, 6.0, 5.0]);
    assert_eq!(yard.mesh().nearest(Vec3::ZERO, 5.0), None);
}

#[test]
fn each_size_has_its_own_way() {
    let sizes = [AgentSize::new(1.0, 3.0), AgentSize::default()];
    let mut yard = Yard::with(15.0, NavigationConfig::for_sizes(sizes), 1);
    yard.block([-0.2, 0.0, -15.0], [0.2, 4.0, -0.7]);
    yard.block([-0.2, 0.0, 0.7], [0.2, 4.0, 10.0]);
    let rat = yard.add(at(-4.0, 0.0), Agent::default().going_to(at(4.0, 0.0)));
    let ogre = yard.add(at(-7.0, 0.0), Agent::default().with_size(0.9, 2.5).going_to(at(7.0, 0.0)));
    assert!(yard.expect(rat, Status::Arrived, 4.0) > 2.0);
    assert!(yard.expect(ogre, Status::Arrived, 10.0) > 4.0);
}

#[test]
fn solids_on_other_layers_and_those_of_agents_are_left_out() {
    let mut config = NavigationConfig::default();
    config.layers = Layers::DEFAULT;
    let (mut yard, wall) =
        (Yard::with(8.0, config, 1), Collider::cuboid(Vec3::new(1.0, 4.0, 20.0)));
    yard.app.spawn((Transform::IDENTITY, wall.clone().with_layers(Layers::layer(3))));
    let agent = yard.add(at(2.0, 6.0), Agent::default());
    yard.app.spawn((Transform::IDENTITY, Parent(agent), wall));
    assert_eq!(yard.path(at(-4.0, 0.0), at(4.0, 0.0)).unwrap().points.len(), 2);
}

#[test]
fn a_solid_too_large_to_bake_is_named_unless_there_are_bounds() {
    let mut yard = Yard::new(5.0);
    let sea = yard.block([-4e5, -9.0, -4e5], [4e5, -8.0, 4e5]);
    yard.app.edit().insert(sea, (Name::new("Sea"),)).unwrap();
    let error = yard.app.tick().unwrap_err().to_string();
    assert!(error.contains("\"Sea\"") && error.contains("bounds"), "{error}");
    assert!(yard.path(at(-3.0, 0.0), at(3.0, 0.0)).is_ok());

    let mut config = NavigationConfig::default();
    config.bounds = Some((Vec2::splat(-50.0), Vec2::splat(50.0)));
    let mut yard = Yard::with(4e5, config, 1);
    assert!(yard.path(at(-49.0, 0.0), at(49.0, 0.0)).is_ok());
    assert_eq!(yard.path(at(0.0, 0.0), at(90.0, 0.0)), Err(NoPath::GoalOffMesh));
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    let refusal = |sizes: &[AgentSize]| {
        Navigation::new(NavigationConfig::for_sizes(sizes.to_vec())).unwrap_err().to_string()
    };
    assert!(refusal(&[AgentSize::new(f32::NAN, 1.8)]).contains("radius of NaN"));
    assert!(refusal(&[]).contains("0 sizes"));
    let mut yard = Yard::new(5.0);
    yard.app.spawn((Transform::IDENTITY, Area::new(Vec3::ONE, -1.0)));
    assert!(yard.app.tick().unwrap_err().to_string().contains("cost"));
}
