//! Dresses the client's characters in a model, and animates them from how they move.

mod gaits;
mod humanoid;

use std::f32::consts::PI;
use std::path::Path;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::{Drawable, Seen, ShapeId};
use hecaton_anim::{Animator, Graph, GraphBuilder, Model, Node, PoseStats, Poser};

/// The speeds, in metres a second, at which the walk and the run look right.
const WALK_SPEED: f32 = 1.6;
const RUN_SPEED: f32 = 5.0;
/// The longest side of a model from a file, in metres, whatever units it was made in.
const MODEL_SIZE: f32 = 2.2;
/// Positions come in steps, so speed is averaged over about this long.
const SPEED_SMOOTHING_S: f32 = 0.2;

/// Marks an entity with a `Transform` that is to be shown as a character.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Character;

/// On the child of a [`Character`] that carries its model.
#[derive(Default)]
struct Gait {
    last_position: Option<Vec3>,
    speed: f32,
}

/// The model that every character wears.
pub struct Wardrobe {
    model: Model,
    graph: Graph,
    /// Brings the model to a person's size, facing forwards.
    fit: Transform,
}

impl Wardrobe {
    /// Loads a model, or without a path generates the humanoid.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let (model, fit) = match path {
            Some(path) => {
                let model = Model::load(path)?;
                let size = 2.0
                    * Poser::default()
                        .pose(&mut model.animator())
                        .bounds()
                        .half_extents
                        .max_element();
                if model.meshes().len() == 0 || size <= 0.0 {
                    return Err(format!(
                        "{}: it has no mesh to dress characters in",
                        path.display()
                    )
                    .into());
                }
                // A glTF model faces +Z, and an entity faces -Z.
                let turned = Transform::IDENTITY.with_rotation(Quat::from_rotation_y(PI));
                (model, turned.with_scale(Vec3::splat(MODEL_SIZE / size)))
            }
            None => (humanoid::build()?, Transform::IDENTITY),
        };
        let graph = model.graph(&GraphBuilder::new(locomotion(&model)).parameter("speed", 0.0))?;
        Ok(Self { model, graph, fit })
    }

    /// Adds rendering and animation to `app`, with the systems that dress and steer its characters.
    pub fn install(self, app: &mut App) -> Result {
        let shape = self.model.add_shape(app.add_plugin(hecaton_anim::plugin).resource_mut())?;
        app.insert_resource(Outfit { shape, graph: self.graph, fit: self.fit })
            .add_systems(Stage::Frame, (dress, match_gaits));
        Ok(())
    }
}

/// Standing, walking and running by speed. A model without such names makes do with its first clip.
fn locomotion(model: &Model) -> Node {
    let named = |word: &str| {
        model.clips().map(|clip| clip.name).find(|name| name.to_lowercase().contains(word))
    };
    let Some(first) = model.clips().next().map(|clip| clip.name) else { return Node::rest() };
    let (idle, walk) = (named("idle").unwrap_or(first), named("walk").unwrap_or(first));
    Node::line(
        "speed",
        [(0.0, idle), (WALK_SPEED, walk), (RUN_SPEED, named("run").unwrap_or(walk))],
        1.0,
    )
}

struct Outfit {
    shape: ShapeId,
    graph: Graph,
    fit: Transform,
}

fn dress(characters: Changes<Character>, outfit: Res<Outfit>, mut commands: Commands) {
    for (character, _) in characters.added() {
        let mut random = fastrand::Rng::with_seed(character.to_bits().get());
        let mut animator = Animator::new(&outfit.graph);
        // Out of step with each other.
        animator.advance(Duration::from_secs_f32(3.0 * random.f32()), drop);
        let [r, g, b] = [(); 3].map(|()| 0.5 + random.f32() / 2.0);
        let drawable = Drawable::new(outfit.shape).with_tint([r, g, b, 1.0]);
        commands.spawn((Parent(character), outfit.fit, drawable, animator, Gait::default()));
    }
}

fn match_gaits(
    time: Res<Time>,
    places: Query<&Transform>,
    mut bodies: Query<(&Parent, &mut Gait, &mut Animator)>,
) {
    let seconds = time.delta_secs();
    bodies.par_for_each(|(character, gait, animator)| {
        let Some(position) = places.get(character.0).map(|place| place.translation) else { return };
        let moved = gait
            .last_position
            .replace(position)
            .map_or(0.0, |last| last.xz().distance(position.xz()));
        let speed = (gait.speed * SPEED_SMOOTHING_S + moved) / (SPEED_SMOOTHING_S + seconds);
        gait.speed = speed.min(2.0 * RUN_SPEED);
        animator
            .set("speed", gait.speed)
            .expect("the graph has this parameter, and the speed is finite");
    });
}

/// The characters that were posed in the last frame, and those that passed culling.
pub fn counts(app: &App) -> (usize, usize) {
    let seen = app.resource::<Seen>().sights().first().map_or(&[][..], |sight| sight.entities());
    let drawn = seen.iter().filter(|&&entity| app.get::<Gait>(entity).is_some()).count();
    (app.resource::<PoseStats>().evaluated, drawn)
}
