//! The player's keys, and the camera that follows the player.

use hecaton::prelude::*;
use hecaton_net::{Owned, Replication};
use hecaton_viewer::{CameraRig, Corner, Draw, Followed, Key, Overlay, UserInput};

use crate::game::{Gait, Intent, Kind, heading_of};

const HELP: &str = "WASD: run    Shift: walk    Space: attack    Right button: look    F1: overlay";

pub fn camera(app: &mut App) {
    app.add_systems(Stage::Frame, follow_player);
    app.spawn((CameraRig::follow(7.5).with_focus(Vec3::Y * 1.6).turned(0.0, 0.27),));
}

pub fn keys(app: &mut App) {
    app.add_systems(Stage::Receive, read_keys.before(Replication));
    app.add_systems(Stage::Frame, |draw: Draw| draw.text(Corner::TopLeft, HELP));
}

fn follow_player(
    new: Query<Entity, (With<Owned>, With<Kind>, Without<Followed>)>,
    mut overlay: ResMut<Overlay>,
    mut commands: Commands,
) {
    for player in &new {
        commands.insert(player, (Followed,));
        overlay.selected = Some(player);
    }
}

fn read_keys(input: Res<UserInput>, mut intent: ResMut<Intent>, mut commands: Commands) {
    if input.just_pressed(Key::Escape) {
        commands.insert_resource(Exit);
    }
    let way = input.wasd();
    intent.0.attack = input.held(Key::Space) || input.held(Key::MouseLeft);
    if way != Vec3::ZERO {
        intent.0.heading = heading_of(way);
    }
    let moving = if input.held(Key::Shift) { Gait::Walk } else { Gait::Run };
    intent.0.gait = if way == Vec3::ZERO { Gait::Idle } else { moving };
}
