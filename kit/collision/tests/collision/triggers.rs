//! Who enters and leaves a trigger.

use hecaton::prelude::*;
use hecaton_collision::TriggerEvent::{self, Entered, Left};
use hecaton_collision::{Character, Collider, Footing, Layers, Solids, Visitor};

use crate::level;

fn listening() -> App {
    let mut app = level(&[]);
    let hear = |mut events: EventReader<TriggerEvent>, mut heard: ResMut<Vec<TriggerEvent>>| {
        *heard = events.read().to_vec();
    };
    app.insert_resource(Vec::<TriggerEvent>::new()).add_systems(Stage::Tick, hear);
    app
}

fn tick(app: &mut App) -> Vec<TriggerEvent> {
    app.tick().unwrap();
    app.resource::<Vec<TriggerEvent>>().clone()
}

fn at(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}

#[test]
fn events_come_once_with_leaving_first_and_then_in_the_order_of_the_entities() {
    let mut app = listening();
    let room = Collider::cuboid(Vec3::splat(4.0)).trigger();
    let [west, east] = [-10.0, 10.0].map(|x| app.spawn((at(x), room.clone())));
    let all = [
        app.spawn((at(10.0), Collider::sphere(0.5), Visitor)),
        app.spawn((at(10.0), Footing::default())),
        app.spawn((at(10.0), Character::default(), Footing::default())),
    ];
    app.spawn((at(10.0), Character::default(), Layers::layer(1)));
    let entered = |trigger| all.map(|entity| Entered { trigger, entity });
    let left = |trigger| all.map(|entity| Left { trigger, entity });
    assert_eq!(tick(&mut app), entered(east));
    assert_eq!(tick(&mut app), []);
    assert!(app.resource::<Solids>().inside(east).eq(all));
    assert_eq!(app.resource::<Solids>().inside(west).count(), 0);

    all.iter().for_each(|&entity| *app.edit().get_mut(entity).unwrap() = at(-10.0));
    assert_eq!(tick(&mut app), [left(east), entered(west)].concat());
    app.edit().despawn(all[0]).unwrap();
    assert_eq!(tick(&mut app), left(west)[..1]);
    [west, east].into_iter().for_each(|room| app.edit().despawn(room).unwrap());
    assert_eq!(tick(&mut app), left(west)[1..]);
}

#[test]
fn a_thin_trigger_notices_a_dash_through_it_and_not_a_teleport_past_it() {
    let mut app = listening();
    let trigger = app.spawn((at(0.0), Collider::cuboid(Vec3::new(0.01, 9.0, 9.0)).trigger()));
    let entity = app.spawn((at(-0.6), Character::default()));
    let (entered, left) = (Entered { trigger, entity }, Left { trigger, entity });
    for (x, events) in [
        (-0.6, None),
        (0.6, Some(entered)),
        (0.7, Some(left)),
        (-9.0, None),
        (-0.3, Some(entered)),
        (0.5, Some(left)),
    ] {
        *app.edit().get_mut(entity).unwrap() = at(x);
        assert_eq!(tick(&mut app), events.as_slice(), "{x}");
    }
}

#[test]
fn a_trigger_follows_its_parent_onto_one_that_stands_still() {
    let mut app = listening();
    let guard = app.spawn((at(0.0),));
    let trigger = app.spawn((at(1.0), Collider::sphere(1.0).trigger(), Parent(guard)));
    let entity = app.spawn((at(5.0), Character::default()));
    assert_eq!(tick(&mut app), []);
    app.edit().get_mut::<Transform>(guard).unwrap().scale.x = 3.0;
    assert_eq!(tick(&mut app), [Entered { trigger, entity }]);
}
