//! A client: the keys, and how things look.

use hecaton::prelude::*;
use hecaton::render::{Assets, Drawable, ShapeId};
use hecaton_anim::Animator;
use hecaton_humanoid::Look;
use hecaton_net::{Owned, PredictionStats};
use hecaton_viewer::{CameraRig, Corner, Draw, Followed, Key, UserInput};

use crate::fighter::*;

struct Knight(ShapeId);

pub fn plugin(app: &mut App) -> Result {
    let assets: &mut Assets = app.add_plugin(hecaton_viewer::plugin).resource_mut();
    let knight = Knight(Look::Knight.add_shape(assets)?);
    app.insert_resource(knight).spawn((CameraRig::follow(6.0),));
    // A new animator is told its swing before it first advances, so it starts there with no blend.
    app.add_systems(Stage::Frame, (dress, animate.after(dress), show_scores));
    Ok(())
}

pub fn read_controls(keys: Res<UserInput>) -> Controls {
    Controls {
        walk: keys.wasd(),
        jump: keys.just_pressed(Key::Space),
        slash: keys.just_pressed(Key::MouseLeft),
        throw: keys.just_pressed(Key::E),
    }
}

fn dress(
    (fighters, bolts): (Changes<Name>, Changes<Bolt>),
    (own, knight, rig): (Query<&Owned>, Res<Knight>, Res<Rig>),
    mut commands: Commands,
) {
    for (fighter, _) in fighters.added() {
        let is_own = own.get(fighter).is_some();
        let look = Drawable::new(knight.0).with_tint(if is_own { color::BLUE } else { color::RED });
        commands.insert(fighter, (look, Animator::new(&rig.0)));
        if is_own {
            commands.insert(fighter, (Followed,));
        }
    }
    for (bolt, _) in bolts.added() {
        commands.insert(bolt, (Primitive::cuboid(Vec3::new(0.1, 0.1, 0.6), color::YELLOW),));
    }
}

fn show_scores(
    fighters: Query<(&GlobalTransform, &Name, &Health, &Score)>,
    (predictions, draw): (Res<PredictionStats>, Draw),
) {
    for (place, name, health, score) in &fighters {
        let above = place.translation() + Vec3::Y * 2.2;
        draw.label(above, &name.0, color::WHITE);
        draw.bar_at(above, f32::from(health.0) / f32::from(FULL_HEALTH), color::GREEN);
        draw.text(Corner::TopRight, format_args!("{}: {}", name.0, score.0));
    }
    draw.text(Corner::BottomLeft, "WASD runs, Space jumps, a click slashes and E throws");
    draw.text(Corner::BottomRight, format_args!("{} corrections", predictions.corrections));
}
