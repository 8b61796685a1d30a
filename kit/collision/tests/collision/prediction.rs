//! The controller in a client's rollbacks.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_collision::{Collider, Controller, Footing, Solids};
use hecaton_net::*;

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
}

/// Both sides move the raft alike, by the tick's number.
fn drift(time: Res<Time>, mut rafts: Query<&mut Transform, With<Collider>>) {
    let angle = time.tick().0 as f32 / 30.0;
    for raft in &mut rafts {
        *raft = Transform::from_xyz(2.0 * angle.sin(), angle.cos() - 1.0, 0.0);
        raft.rotate_y(angle / 3.0);
    }
}

fn walk(
    time: Res<Time>,
    solids: Res<Solids>,
    mut all: Query<(&Controls, &mut Transform, &mut Footing)>,
) {
    for (controls, place, footing) in &mut all {
        Controller::default().advance_transform(
            &solids,
            place,
            footing,
            controls.walk,
            time.delta_secs(),
        );
    }
}

fn welcome(mut joined: EventReader<Joined>, mut commands: Commands) {
    for joined in joined.read() {
        let place = Transform::from_xyz(0.0, 1.0, 0.0);
        commands.insert(
            joined.client,
            (Replicated::NEARBY, place, Footing::default(), Controls::default()),
        );
    }
}

fn game(app: &mut App) {
    app.replicate::<Transform>().predicted();
    app.replicate::<Footing>().predicted();
    app.input(Controls::default).shared(walk).server(welcome);
    app.add_plugin(hecaton_collision::plugin).add_systems(Stage::Tick, drift);
    app.spawn((Transform::IDENTITY, Collider::cuboid(Vec3::new(30.0, 0.2, 30.0))));
}

#[test]
fn one_correction_on_a_moving_solid_takes_one_rollback() -> Result {
    let mut bed = Testbed::new(game)?;
    bed.conditions = Conditions::new(Duration::from_millis(150), Duration::ZERO, 0.0);
    let ada = bed.join("Ada")?;
    bed.set_input(ada, Controls { walk: Vec3::X * 0.5 });
    bed.run(Duration::from_secs(4))?;
    let rollbacks = |bed: &mut Testbed| bed.client(ada).resource::<PredictionStats>().rollbacks;
    let (before, player) = (rollbacks(&mut bed), bed.connection(ada).unwrap());
    bed.run(Duration::from_secs(1))?;
    assert_eq!(rollbacks(&mut bed), before);

    bed.server.edit().get_mut::<Transform>(player).unwrap().translation.z += 1.0;
    bed.run(Duration::from_secs(2))?;
    assert_eq!(rollbacks(&mut bed), before + 1);
    assert!(bed.server.get::<Footing>(player).unwrap().is_grounded());
    Ok(())
}
