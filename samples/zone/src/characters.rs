//! Dresses the client's characters in a model, and animates them from how they move.

use std::f32::consts::PI;
use std::path::Path;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::{Drawable, Seen, ShapeId};
use hecaton_anim::{
    Animator, Follower, Graph, GraphBuilder, Model, Montage, Node, PoseStats, Poser, Transition,
};
use hecaton_humanoid::{Look, Outfit, RUN_SPEED, WALK_SPEED};
use hecaton_net::{Predicted, Timeline};

use crate::game::{Health, Kind, Swing};

/// The longest side of a model from a file, in metres, whatever units it was made in.
const MODEL_SIZE: f32 = 2.2;
/// Positions come in steps, so speed is averaged over about this long.
const SPEED_SMOOTHING_S: f32 = 0.2;
const MOB_DYES: [u32; 4] = [0x8c2318, 0x5e2a1e, 0x8a5a24, 0x3d3340];

/// On the child of a character that carries its model.
#[derive(Default)]
struct Stride {
    last_position: Option<Vec3>,
    speed: f32,
    is_down: bool,
    is_swinging: bool,
}

/// The model that every character wears.
#[derive(Clone)]
pub struct Wardrobe {
    model: Model,
    /// For a model from a file, what brings it to a person's size, facing forwards.
    fit: Option<Transform>,
}

impl Wardrobe {
    /// Loads a model, or without a path takes the humanoid.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self { model: hecaton_humanoid::model(), fit: None });
        };
        let model = Model::load(path)?;
        let bounds = Poser::default().pose(&mut model.animator()).bounds();
        let size = 2.0 * bounds.half_extents.max_element();
        if model.meshes().len() == 0 || size <= 0.0 {
            return Err(format!("{}: it has no mesh to dress characters in", path.display()).into());
        }
        // A glTF model faces +Z, and an entity faces -Z.
        let turned = Transform::IDENTITY.with_rotation(Quat::from_rotation_y(PI));
        Ok(Self { model, fit: Some(turned.with_scale(Vec3::splat(MODEL_SIZE / size))) })
    }

    /// Adds rendering and animation to `app`, with the systems that dress and steer its characters.
    pub fn install(self, app: &mut App) -> Result {
        let assets = app.add_plugin(hecaton_anim::plugin).resource_mut();
        let clothes = match self.fit {
            Some(fit) => Clothes::Loaded { shape: self.model.add_shape(assets)?, fit },
            None => Clothes::Generated {
                player: Look::Knight.add_outfit(assets)?.into(),
                mob: Look::Orc.add_outfit(assets)?.into(),
            },
        };
        let graph = match (describe_graph(&self.model), self.fit) {
            (graph, None) => graph.detail(hecaton_humanoid::distant_detail()),
            (graph, Some(_)) => graph,
        };
        let graph = self.model.graph(&graph)?;
        app.insert_resource(Costume { clothes, graph })
            .add_systems(Stage::Frame, (dress, match_gaits));
        Ok(())
    }
}

/// Standing, walking and running by speed, and an attack and a fall if there are clips for them. A
/// model without such names makes do with its first clip.
fn describe_graph(model: &Model) -> GraphBuilder {
    let named = |word: &str| {
        model.clips().map(|clip| clip.name).find(|name| name.to_lowercase().contains(word))
    };
    let legs = model.clips().next().map_or(Node::rest(), |first| {
        let [idle, walk] = ["idle", "walk"].map(|word| named(word).unwrap_or(first.name));
        Node::line(
            "speed",
            [(0.0, idle), (WALK_SPEED, walk), (RUN_SPEED, named("run").unwrap_or(walk))],
            1.0,
        )
    });
    let ways =
        [Transition::new("up", "down", "down", 0.1), Transition::new("down", "up", "!down", 0.3)];
    let base = match named("die").or(named("death")) {
        Some(clip) => Node::states([("up", legs), ("down", Node::once(clip, 1.0))], ways),
        None => legs,
    };
    // With a waist, the legs can go on running through a swing.
    let swinging: &[&str] = if model.joint("waist").is_ok() { &["waist"] } else { &[] };
    let graph = GraphBuilder::new(base.slot("body", swinging))
        .parameter("speed", 0.0)
        .parameter("down", 0.0);
    match named("slash").or(named("attack")) {
        Some(clip) => graph.montage("attack", Montage::new(clip, "body")),
        None => graph,
    }
}

struct Costume {
    clothes: Clothes,
    graph: Graph,
}

enum Clothes {
    Generated { player: Box<Outfit>, mob: Box<Outfit> },
    Loaded { shape: ShapeId, fit: Transform },
}

fn dress(characters: Changes<Kind>, costume: Res<Costume>, mut commands: Commands) {
    for (character, &kind) in characters.added() {
        let mut random = fastrand::Rng::with_seed(character.to_bits().get());
        let mut animator = Animator::new(&costume.graph);
        // Out of step with each other.
        animator.advance(Duration::from_secs_f32(3.0 * random.f32()), drop);
        let dye = match kind {
            Kind::Player => color::distinct(random.u64(..)),
            Kind::Mob => color::hex(MOB_DYES[random.usize(..MOB_DYES.len())]),
        };
        let body = commands.spawn((Parent(character), animator, Stride::default()));
        match &costume.clothes {
            Clothes::Generated { player, mob } => {
                let outfit = if kind == Kind::Player { player } else { mob };
                let dyed = |shape| Drawable::new(shape).with_tint(dye);
                commands.insert(body, (Transform::IDENTITY, dyed(outfit.body)));
                commands.spawn((Parent(body), Transform::IDENTITY, dyed(outfit.cape), Follower));
                commands.spawn((
                    Parent(body),
                    Transform::IDENTITY,
                    dyed(outfit.weapon),
                    outfit.grip,
                ));
            }
            // It is tinted all over, and so only faintly.
            &Clothes::Loaded { shape, fit } => {
                commands.insert(
                    body,
                    (fit, Drawable::new(shape).with_tint(dye.map(|part| 0.6 + 0.4 * part))),
                );
            }
        }
    }
}

fn match_gaits(
    (time, timeline): (Res<Time>, Res<Timeline>),
    characters: Query<(&Transform, &Swing, &Health, Option<&Predicted>)>,
    mut bodies: Query<(&Parent, &mut Stride, &mut Animator)>,
) {
    let seconds = time.delta_secs();
    bodies.par_for_each(|(character, stride, animator)| {
        let Some((place, swing, health, own)) = characters.get(character.0) else { return };
        let last = stride.last_position.replace(place.translation);
        let moved = last.map_or(0.0, |last| last.xz().distance(place.translation.xz()));
        let speed = (stride.speed * SPEED_SMOOTHING_S + moved) / (SPEED_SMOOTHING_S + seconds);
        stride.speed = speed.min(2.0 * RUN_SPEED);
        animator
            .set("speed", stride.speed)
            .expect("the graph has this parameter, and the speed is finite");
        if std::mem::replace(&mut stride.is_down, health.0 == 0) != stride.is_down {
            animator.set("down", f32::from(stride.is_down)).expect("the graph has this one too");
        }
        let played = swing.played(&timeline, own.map(|_| &*time));
        if std::mem::replace(&mut stride.is_swinging, played.is_some()) || played.is_some() {
            // A model with no such clip just goes on as it was.
            let _ = animator.follow_montage("attack", played);
        }
    });
}

/// The characters that were posed in the last frame, and those that passed culling.
pub fn counts(app: &App) -> (usize, usize) {
    let seen = app.resource::<Seen>().sights().first().map_or(&[][..], |sight| sight.entities());
    let drawn = seen.iter().filter(|&&entity| app.get::<Stride>(entity).is_some()).count();
    (app.resource::<PoseStats>().evaluated, drawn)
}
