//! Solids that carry and push.

use hecaton::prelude::*;
use hecaton_collision::{Collider, Contacts, Controller, Footing, Solids};

use crate::{assert_near, empty, level};

/// A rider stands on a 4 m platform that moves for 3 s. Returns its offset from the platform's top,
/// and the ticks for which it was in the air.
fn ride(velocity: Vec3) -> Result<(Vec3, usize)> {
    let mut app = empty();
    app.add_systems(
        Stage::Tick,
        |time: Res<Time>, solids: Res<Solids>, mut all: Query<(&mut Transform, &mut Footing)>| {
            for (place, footing) in &mut all {
                Controller::default().advance(
                    &solids,
                    &mut place.translation,
                    footing,
                    Vec3::ZERO,
                    time.delta_secs(),
                );
            }
        },
    );
    let platform = app.spawn((
        Transform::IDENTITY,
        Collider::cuboid(Vec3::new(4.0, 0.2, 4.0)).with_offset(Vec3::Y * -0.1),
    ));
    let rider = app.spawn((Transform::IDENTITY, Footing::default()));
    (0..10).try_for_each(|_| app.tick())?;
    let mut airborne = 0;
    for _ in 0..180 {
        app.edit().get_mut::<Transform>(platform).unwrap().translation += velocity / 60.0;
        app.tick()?;
        airborne += usize::from(!app.get::<Footing>(rider).unwrap().is_grounded());
    }
    let [rider, platform] =
        [rider, platform].map(|entity| app.get::<Transform>(entity).unwrap().translation);
    Ok((rider - platform, airborne))
}

#[test]
fn control_a_lift_carries_its_rider_up_and_down() {
    for speed in [1.0, 8.0, -1.0, -8.0] {
        let (offset, airborne) = ride(Vec3::Y * speed).unwrap();
        assert!(offset.length() < 0.02 && airborne == 0, "{speed} m/s: {offset}, {airborne}");
    }
}

#[test]
fn a_ferry_carries_its_rider_sideways() {
    let (offset, airborne) = ride(Vec3::X * 2.0).unwrap();
    assert!(
        offset.length() < 0.1,
        "the rider is {offset} from the ferry, after {airborne} ticks in the air"
    );
}

/// A character that stands still, unless it is told to jump.
struct Idler {
    place: Transform,
    footing: Footing,
    contacts: Contacts,
}

impl Idler {
    fn new(app: &mut App, feet: Vec3) -> Self {
        let (footing, contacts) = Default::default();
        let mut idler = Self { place: Transform::from_translation(feet), footing, contacts };
        idler.tick(app);
        idler
    }

    fn tick(&mut self, app: &mut App) {
        app.tick().unwrap();
        let Self { place, footing, contacts } = self;
        let controller = Controller::default();
        *contacts =
            controller.advance_transform(app.resource(), place, footing, Vec3::ZERO, 1.0 / 60.0);
    }

    /// Changes a solid's place before each of some ticks.
    fn watch(&mut self, app: &mut App, solid: Entity, ticks: u32, change: impl Fn(&mut Transform)) {
        for _ in 0..ticks {
            change(app.edit().get_mut(solid).unwrap());
            self.tick(app);
        }
    }
}

fn block(app: &mut App, center: [f32; 3], size: [f32; 3]) -> Entity {
    app.spawn((Transform::from_translation(center.into()), Collider::cuboid(size.into())))
}

#[test]
fn a_turntable_that_is_flush_with_the_floor_takes_its_rider_round_and_turns_it() {
    let mut app = level(&[]);
    let table = block(&mut app, [0.0, -0.1, 0.0], [6.0, 0.2, 6.0]);
    let mut rider = Idler::new(&mut app, Vec3::X * 2.0);
    rider.watch(&mut app, table, 90, |table| table.rotate_y(1_f32.to_radians()));
    assert_near(rider.place.translation, [0.0, 0.0, -2.0]);
    assert_near(rider.place.forward(), [-1.0, 0.0, 0.0]);
}

#[test]
fn a_rider_keeps_its_place_by_a_fast_ships_wall_and_lands_where_it_jumped() {
    for velocity in [Vec3::X * 40.0, Vec3::X * -40.0, Vec3::new(3.0, 9.0, 0.0), Vec3::Y * -30.0] {
        let mut app = empty();
        let ship = app.spawn((Transform::IDENTITY,));
        let deck = block(&mut app, [0.0, -0.1, 0.0], [6.0, 0.2, 6.0]);
        let wall = block(&mut app, [0.42, 2.0, 0.0], [0.1, 4.0, 6.0]);
        [deck, wall].into_iter().for_each(|part| app.edit().insert(part, (Parent(ship),)).unwrap());
        let mut rider = Idler::new(&mut app, Vec3::ZERO);
        let sail = |ship: &mut Transform| ship.translation += velocity / 60.0;
        rider.watch(&mut app, ship, 10, sail);
        rider.footing.jump(6.0);
        rider.watch(&mut app, ship, 20, sail);
        assert_eq!(rider.contacts, Contacts::default());
        rider.watch(&mut app, ship, 30, sail);
        assert_near(rider.place.translation, velocity.into());
        assert_eq!(rider.contacts.ground, Some(deck));
    }
}

#[test]
fn a_ferry_leaves_behind_one_on_the_quay_one_that_a_wall_stops_and_all_when_it_teleports() {
    let mut app = empty();
    let ferry = block(&mut app, [0.0, -0.1, 0.0], [20.0, 0.2, 4.0]);
    block(&mut app, [0.0, -0.1, 4.0], [20.0, 0.2, 4.0]);
    block(&mut app, [2.05, 2.0, -1.0], [0.1, 3.0, 1.0]);
    for (start, step, end) in
        [(2.05, 0.1, 0.0), (-1.0, 0.1, 1.64), (1.0, 0.1, 3.0), (1.0, -5.0, 0.0)]
    {
        app.edit().get_mut::<Transform>(ferry).unwrap().translation.x = 0.0;
        app.tick().unwrap();
        let mut rider = Idler::new(&mut app, Vec3::Z * start);
        rider
            .watch(&mut app, ferry, if step > 0.0 { 30 } else { 1 }, |it| it.translation.x += step);
        assert_near(rider.place.translation, [end, 0.0, start]);
    }
}

#[test]
fn a_thin_wall_pushes_at_any_speed_and_a_door_as_it_swings() {
    for step in [0.01, 0.3, 1.5] {
        let mut app = level(&[]);
        let wall = block(&mut app, [-0.5, 1.0, 0.0], [0.02, 2.0, 4.0]);
        let mut idler = Idler::new(&mut app, Vec3::ZERO);
        idler.watch(&mut app, wall, 30, |wall| wall.translation.x += step);
        assert_near(idler.place.translation, [-0.5 + 30.0 * step + 0.37, 0.0, 0.0]);
    }
    let mut app = level(&[]);
    let leaf = Collider::cuboid(Vec3::new(4.0, 4.0, 0.02)).with_offset(Vec3::X * 2.0);
    let door = app.spawn((Transform::IDENTITY, leaf));
    let mut idler = Idler::new(&mut app, Vec3::new(1.0, 0.0, -1.0));
    idler.watch(&mut app, door, 18, |door| door.rotate_y(5_f32.to_radians()));
    assert!((idler.place.translation.x + 0.37).abs() < 0.02, "{}", idler.place.translation);
}

#[test]
fn one_that_is_crushed_is_told_and_is_not_pushed_through_the_wall_or_the_floor() {
    for (center, way) in [([-2.0, 1.0, 0.0], Vec3::X), ([0.0, 3.5, 0.0], Vec3::NEG_Y)] {
        let mut app = level(&[(Transform::from_xyz(1.0, 2.0, 0.0), Vec3::new(0.02, 4.0, 9.0))]);
        let press = block(&mut app, center, [2.0, 2.0, 9.0]);
        let (mut idler, mut was_crushed) = (Idler::new(&mut app, Vec3::ZERO), false);
        for _ in 0..100 {
            idler.watch(&mut app, press, 1, |press| press.translation += way * 0.05);
            let feet = idler.place.translation;
            assert!(feet.x < 0.65 && feet.y > -0.01, "{way}: {feet}");
            was_crushed |= idler.contacts.is_crushed;
        }
        assert!(was_crushed, "{way}");
    }
}
