//! Players push one ball with WASD, and kick it with Space. Try `cargo run -p pitch -- dev --clients 2 --lag 150ms`.
//!
//! This file has the rules, and `screen` what only a client does.

mod screen;
#[cfg(test)]
mod tests;

use hecaton::prelude::*;
use hecaton_collision::{Collider, Controller, Footing, Solids};
use hecaton_net::*;
use hecaton_physics::{Body, Velocity};

const BALL_RADIUS: f32 = 0.5;
const CENTRE_SPOT: Transform = Transform::from_xyz(0.0, BALL_RADIUS, 0.0);
/// The goal lines are this far from the centre, along X.
const GOAL_LINE: f32 = 12.0;

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
    #[input(press)]
    kick: bool,
}

#[derive(Clone, PartialEq, Replicate)]
struct Ball;

/// A player's side. Side 0 defends the goal at -X.
#[derive(Clone, PartialEq, Replicate)]
struct Side(u8);

/// The goals of each side.
#[derive(Clone, Default, PartialEq, Replicate)]
struct Score([u32; 2]);

/// This player has kicked the ball.
#[derive(Clone, PartialEq, Replicate)]
struct Kicked(Entity);

fn main() -> std::process::ExitCode {
    launch(game)
}

fn game(app: &mut App) {
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Velocity>().predicted().predictors_only();
    app.replicate::<Footing>().predicted().predictors_only();
    app.replicate::<Ball>();
    app.replicate::<Side>();
    app.message::<Kicked>().predicted();
    app.insert_resource(Score::default()).replicate_resource::<Score>();

    app.add_plugin(hecaton_physics::plugin).add_plugin(build_pitch);
    app.add_systems(Stage::Frame, inflate_ball).input(screen::read_controls);
    app.shared((walk, kick)).server((spawn_players, count_goals)).on_client(screen::plugin);
    app.on_server(|app| {
        app.spawn((Replicated::EVERYWHERE, PredictedWithin::SIGHT, CENTRE_SPOT, Ball));
    });
}

fn build_pitch(app: &mut App) {
    let mut block = |at: [f32; 3], size: [f32; 3], color: Option<color::Color>| {
        let place = Transform::from_translation(at.into());
        let block = app.spawn((place, Collider::cuboid(size.into())));
        app.edit().set(block, color.map(|it| Primitive::cuboid(size.into(), it)).as_ref());
    };
    block([0.0, -0.5, 0.0], [32.0, 1.0, 18.0], None);
    for (end, color) in [-1.0, 1.0].into_iter().zip(screen::COLORS) {
        // Each wall goes on unseen above its boards.
        for (height, boards, goal) in [(1.0, Some(color::WHITE), Some(color)), (40.0, None, None)] {
            let y = height / 2.0;
            block([0.0, y, end * 7.75], [2.0 * GOAL_LINE + 1.0, height, 0.5], boards);
            block([end * (GOAL_LINE + 2.25), y, 0.0], [0.5, height, 6.0], goal);
            for side in [-1.0, 1.0] {
                block([end * (GOAL_LINE + 0.25), y, side * 5.25], [0.5, height, 4.5], boards);
                block([end * (GOAL_LINE + 1.0), y, side * 2.75], [2.0, height, 0.5], goal);
            }
        }
    }
}

/// Each side makes the ball a body for itself.
fn inflate_ball(new: Query<Entity, (With<Ball>, Without<Body>)>, mut commands: Commands) {
    let body = Body::dynamic(0.5).with_bounce(0.6).with_damping(0.8);
    new.iter().for_each(|ball| commands.insert(ball, (body, Collider::sphere(BALL_RADIUS))));
}

/// Walking into the ball pushes it.
fn walk(
    (time, solids): (Res<Time>, Res<Solids>),
    mut players: Query<(Entity, &Controls, &mut Transform, &mut Footing)>,
) {
    for (player, controls, place, footing) in &mut players {
        let velocity = controls.walk.with_y(0.0).clamp_length_max(1.0) * 5.0;
        let controller = Controller::default().blocked_by_characters(player);
        controller.advance(&solids, &mut place.translation, footing, velocity, time.delta_secs());
    }
}

fn kick(
    players: Query<(Entity, &Controls, &Transform)>,
    mut balls: Query<(&Transform, &mut Velocity), With<Ball>>,
    mut kicks: EventWriter<ToClients<Kicked>>,
) {
    let Some((ball, velocity)) = balls.single_mut() else { return };
    for (player, controls, place) in &players {
        let way = ball.translation - place.translation;
        if controls.kick && way.length() < 1.6 {
            velocity.linear += way.with_y(0.0).normalize_or_zero() * 12.0 + Vec3::Y * 3.0;
            kicks.send(ToClients(To::All, Kicked(player)));
        }
    }
}

/// Every client predicts every player, so it also foresees what the others do to the ball.
fn spawn_players(mut joined: EventReader<Joined>, mut commands: Commands, mut count: Local<u32>) {
    for joined in joined.read() {
        let (side, row) = (*count % 2, *count / 2 % 4);
        let place = Transform::from_xyz(side as f32 * 8.0 - 4.0, 0.0, row as f32 * 2.0);
        commands.insert(joined.client, (Replicated::EVERYWHERE, PredictedWithin::SIGHT, place));
        commands.insert(joined.client, (Side(side as u8), Controls::default(), Footing::default()));
        *count += 1;
    }
}

fn count_goals(
    mut balls: Query<(Entity, &mut Transform, &mut Velocity), With<Ball>>,
    mut score: ResMut<Score>,
    mut commands: Commands,
) {
    for (ball, place, velocity) in &mut balls {
        if place.translation.x.abs() > GOAL_LINE + BALL_RADIUS {
            score.0[usize::from(place.translation.x < 0.0)] += 1;
            (*place, *velocity) = (CENTRE_SPOT, Velocity::default());
            commands.teleport(ball);
        }
    }
}
