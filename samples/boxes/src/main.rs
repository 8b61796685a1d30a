//! Each player drives a box with WASD. Try `cargo run -p boxes -- dev --clients 2 --lag 150ms`.

use hecaton::prelude::*;
use hecaton_net::*;
use hecaton_viewer::{Followed, UserInput};

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
}

fn main() -> std::process::ExitCode {
    launch(game)
}

fn game(app: &mut App) {
    app.replicate::<Transform>().predicted().interpolated();
    app.on_client(hecaton_viewer::plugin);
    app.input(|keys: Res<UserInput>| Controls { walk: keys.wasd() });
    app.shared(walk).server(spawn_players).client(show_players);
}

/// Runs on the server, and at once on the client whose box it is.
fn walk(time: Res<Time>, mut boxes: Query<(&mut Transform, &Controls)>) {
    for (transform, controls) in &mut boxes {
        let way = controls.walk.with_y(0.0).clamp_length_max(1.0);
        transform.translation += way * 5.0 * time.delta_secs();
    }
}

fn spawn_players(mut joined: EventReader<Joined>, mut commands: Commands, mut count: Local<u32>) {
    for joined in joined.read() {
        let place = Transform::from_xyz((*count % 8) as f32 * 2.0, 0.5, 0.0);
        commands.insert(joined.client, (Replicated::EVERYWHERE, place, Controls::default()));
        *count += 1;
    }
}

fn show_players(new: Query<(Entity, Option<&Owned>), Bare>, mut commands: Commands) {
    for (player, owned) in &new {
        match owned {
            Some(_) => commands.insert(player, (Primitive::cube(1.0, color::ORANGE), Followed)),
            None => commands.insert(player, (Primitive::cube(1.0, color::BLUE),)),
        }
    }
}

type Bare = (With<Remote>, Without<Primitive>);
