//! The names and wounds of those who are near, and what they say.

use std::collections::VecDeque;

use hecaton::prelude::*;
use hecaton_net::FromServer;
use hecaton_viewer::{Corner, Draw, Followed};

use crate::game::{Chat, FULL_HEALTH, Health, Name};

const HEIGHT_M: f32 = 2.05;
const RANGE_M: f32 = 22.0;
const FADE_M: f32 = 4.0;
const CHAT_LINES: usize = 4;

pub fn plugin(app: &mut App) {
    // By then, characters are where this frame shows them.
    app.add_systems(Stage::Cull, (show_names, show_wounds, show_chat));
}

fn show_names(
    draw: Draw,
    own: Query<(Entity, &GlobalTransform), With<Followed>>,
    players: Query<(Entity, &Name, &GlobalTransform)>,
) {
    let Some((own, center)) = own.single() else { return draw.text(Corner::TopLeft, "Joining…") };
    for (player, Name(name), place) in &players {
        let alpha = (RANGE_M - place.translation().distance(center.translation())) / FADE_M;
        let [r, g, b, _] = if player == own { color::YELLOW } else { color::WHITE };
        if alpha > 0.0 {
            draw.label(place.translation() + Vec3::Y * HEIGHT_M, name, [r, g, b, alpha.min(1.0)]);
        }
    }
}

fn show_wounds(
    draw: Draw,
    own: Query<&GlobalTransform, With<Followed>>,
    characters: Query<(&Health, &GlobalTransform)>,
) {
    let Some(center) = own.single().map(GlobalTransform::translation) else { return };
    for (health, place) in characters.iter().filter(|found| (1..FULL_HEALTH).contains(&found.0.0)) {
        if place.translation().distance(center) < RANGE_M {
            let share = f32::from(health.0) / f32::from(FULL_HEALTH);
            draw.bar_at(place.translation() + Vec3::Y * HEIGHT_M, share, color::RED);
        }
    }
}

fn show_chat(
    draw: Draw,
    (mut heard, names): (EventReader<FromServer<Chat>>, Query<&Name>),
    mut lines: Local<VecDeque<String>>,
) {
    for FromServer(Chat { speaker, text }) in heard.read() {
        lines.extend(names.get(*speaker).map(|Name(name)| format!("{name}: {text}")));
    }
    let old = lines.len().saturating_sub(CHAT_LINES);
    lines.drain(..old);
    lines.iter().for_each(|line| draw.text(Corner::BottomRight, line));
}
