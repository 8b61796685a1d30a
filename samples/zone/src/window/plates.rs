//! The names over the players who are near.

use hecaton::prelude::*;
use hecaton_viewer::{Corner, Draw, Followed};

use crate::game::Name;

const HEIGHT_M: f32 = 2.05;
const RANGE_M: f32 = 22.0;
const FADE_M: f32 = 4.0;

pub fn plugin(app: &mut App) {
    // By then, characters are where this frame shows them.
    app.add_systems(Stage::Cull, show_names);
}

fn show_names(
    draw: Draw,
    own: Query<(Entity, &GlobalTransform), With<Followed>>,
    players: Query<(Entity, &Name, &GlobalTransform)>,
) {
    let Some((own, centre)) = own.single() else { return draw.text(Corner::TopLeft, "Joining…") };
    for (player, Name(name), place) in &players {
        let alpha = (RANGE_M - place.translation().distance(centre.translation())) / FADE_M;
        let [r, g, b, _] = if player == own { color::YELLOW } else { color::WHITE };
        if alpha > 0.0 {
            draw.label(place.translation() + Vec3::Y * HEIGHT_M, name, [r, g, b, alpha.min(1.0)]);
        }
    }
}
