//! A client's keys, and what it shows.

use hecaton::prelude::*;
use hecaton_net::{FromServer, NetApp, Owned};
use hecaton_viewer::{CameraRig, Corner, Draw, Key, UserInput};

use crate::{BALL_RADIUS, Ball, Controls, Kicked, Score, Side};

/// Those of the two sides.
pub const COLORS: [color::Color; 2] = [color::ORANGE, color::BLUE];

/// It has been given its look.
struct Dressed;

pub fn plugin(app: &mut App) {
    app.add_plugin(hecaton_viewer::plugin).client((dress, show_match, show_kicks));
    app.spawn((CameraRig::orbit(Vec3::ZERO, 23.0).turned(0.0, 0.95),));
}

pub fn read_controls(keys: Res<UserInput>) -> Controls {
    Controls { walk: keys.wasd(), kick: keys.just_pressed(Key::Space) }
}

fn dress(
    players: Query<(Entity, &Side), Without<Dressed>>,
    balls: Query<Entity, (With<Ball>, Without<Dressed>)>,
    mut commands: Commands,
) {
    for (player, side) in &players {
        let look = Primitive::capsule(0.35, 1.8, COLORS[usize::from(side.0 % 2)]);
        commands.spawn((Parent(player), Transform::from_xyz(0.0, 0.9, 0.0), look));
        commands.insert(player, (Dressed,));
    }
    for ball in &balls {
        // Its spots show how it rolls.
        for way in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
            let place = Transform::from_translation(way * BALL_RADIUS * 0.36);
            commands.spawn((
                Parent(ball),
                place,
                Primitive::sphere(BALL_RADIUS * 0.68, color::BLACK),
            ));
        }
        commands.insert(ball, (Dressed, Primitive::sphere(BALL_RADIUS, color::WHITE)));
    }
}

fn show_match(score: Res<Score>, own: Query<&GlobalTransform, With<Owned>>, draw: Draw) {
    let [orange, blue] = score.0;
    draw.text(Corner::TopLeft, format!("Orange {orange} : {blue} Blue"));
    draw.text(Corner::BottomLeft, "WASD runs, and Space kicks");
    draw.circle(Vec3::Y * 0.02, Vec3::Y, 2.5, color::WHITE);
    own.iter().for_each(|it| draw.label(it.translation() + Vec3::Y * 2.4, "You", color::WHITE));
}

/// A ring spreads from the last kicker. A player's own kick comes at once, and only once.
fn show_kicks(
    mut kicks: EventReader<FromServer<Kicked>>,
    (time, places): (Res<Time>, Query<&GlobalTransform>),
    mut ring: Local<Option<(Entity, f32)>>,
    draw: Draw,
) {
    let new = kicks.read().last().map(|FromServer(Kicked(player))| (*player, 0.4));
    let grown = ring.map(|(player, radius)| (player, radius + 5.0 * time.delta_secs()));
    *ring = new.or(grown).filter(|&(_, radius)| radius < 1.6);
    if let Some((place, radius)) = ring.and_then(|(it, radius)| Some((places.get(it)?, radius))) {
        draw.circle(place.translation() + Vec3::Y * 0.1, Vec3::Y, radius, color::YELLOW);
    }
}
