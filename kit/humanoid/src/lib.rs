//! A generated character, for games that have no art yet. It is 1.8 m tall, faces -Z and has 62
//! joints, a weapon in its right hand and a cape.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton::render::Drawable;
//! use hecaton_anim::{Animator, RootMotion};
//! use hecaton_humanoid::Look;
//!
//! let mut app = App::new();
//! let shape = Look::Knight.add_shape(app.add_plugin(hecaton_anim::plugin).resource_mut())?;
//! let mut animator = Animator::new(&hecaton_humanoid::model().graph(&hecaton_humanoid::graph())?);
//! animator.play_montage("attack")?;
//! let dyed = Drawable::new(shape).with_tint(color::BLUE);
//! let knight = app.spawn((Transform::IDENTITY, dyed, animator, RootMotion::applied()));
//! for _ in 0..60 {
//!     app.tick()?;
//! }
//! let lunged = -app.get::<Transform>(knight).unwrap().translation.z;
//! assert!((lunged - hecaton_humanoid::LUNGE).abs() < 0.01);
//! # Ok::<(), hecaton::BoxError>(())
//! ```

mod clips;
mod hitboxes;
mod looks;
mod sculpt;
mod shapes;
mod skeleton;
mod stance;

use std::sync::LazyLock;

pub use clips::{ATTACK_SECONDS, LUNGE, RUN_SPEED, STRIKE_SECONDS, WALK_SPEED};
use hecaton::prelude::*;
use hecaton::render::Bounds;
use hecaton_anim::{Detail, GraphBuilder, Model, ModelBuilder, Montage, Node};
pub use hitboxes::{BODY, Hitbox, WEAPON};
pub use looks::Look;
use sculpt::Level;
pub use shapes::Outfit;
use skeleton::SKELETON;

/// In metres from a default camera, where the coarser meshes and poses begin.
const MIDDLE_DISTANCE: f32 = 22.0;
const FAR_DISTANCE: f32 = 55.0;

/// The skeleton, which wears the knight's mesh, with these clips:
///
/// | Clips | |
/// | --- | --- |
/// | `idle`, `walk`, `run` | loop on the spot |
/// | `attack` | an overhead cut, in which the joint `root` moves forwards by [`LUNGE`] |
/// | `slash` | the same cut, on the spot |
/// | `hurt` | a flinch |
/// | `jump`, `die` | end in a pose to be held: in the air, and on the ground |
///
/// It is built once, and every call shares it.
pub fn model() -> Model {
    static MODEL: LazyLock<Model> = LazyLock::new(|| {
        let mut model = ModelBuilder::new();
        for joint in &SKELETON.joints {
            model.add_joint(&joint.name, joint.parent, Transform::from_translation(joint.offset));
        }
        let binds = SKELETON.joints.iter().map(|joint| Affine3A::from_translation(-joint.place));
        let skin = model.add_skin(binds.enumerate());
        let mesh = Look::Knight.mesh(&looks::WHOLE, Level::Near);
        model.add_mesh(mesh, &shapes::material(), 0, Some(skin));
        clips::add_to(&mut model);
        model.build().expect("the humanoid is always the same, and a test builds it")
    });
    MODEL.clone()
}

/// Stands, walks or runs by the parameter `speed`, in metres a second. It is [`locomotion`] under
/// [`with_actions`].
pub fn graph() -> GraphBuilder {
    with_actions(locomotion())
}

/// Blends `idle`, `walk` and `run` by the parameter `speed`.
pub fn locomotion() -> Node {
    Node::line("speed", [(0.0, "idle"), (WALK_SPEED, "walk"), (RUN_SPEED, "run")], 1.0)
}

/// A graph with the parameter `speed`, coarser poses for a distance, and these montages over `base`:
///
/// | Montage | Plays |
/// | --- | --- |
/// | `attack` | the attack with the whole body, with root motion |
/// | `slash` | the attack from the waist up, so that the legs can go on running |
/// | `hurt` | the flinch from the waist up |
///
/// Both attacks send the ranged notify `strike` during [`STRIKE_SECONDS`].
pub fn with_actions(base: Node) -> GraphBuilder {
    GraphBuilder::new(base.slot("body", &[]).slot("torso", &["waist"]))
        .parameter("speed", 0.0)
        .montage("attack", Montage::new("attack", "body").with_blends(0.08, 0.15))
        .montage("slash", Montage::new("slash", "torso").with_blends(0.08, 0.15))
        .montage("hurt", Montage::new("hurt", "torso").with_blends(0.04, 0.15))
        .ranged_notify("attack", "strike", STRIKE_SECONDS)
        .ranged_notify("slash", "strike", STRIKE_SECONDS)
        .root_motion("root", &["attack"], false)
        .detail(distant_detail())
}

/// From about 20 m away, leaves out the joints that are too small to see, such as fingers.
pub fn distant_detail() -> Detail {
    let large = ["head", "hand_l", "hand_r", "ankle_l", "ankle_r", "cape3"];
    Detail::below(screen_size_at(model().bounds(), MIDDLE_DISTANCE)).with_joints(&large)
}

/// The share of a default camera's picture that a box covers.
fn screen_size_at(bounds: Bounds, distance: f32) -> f32 {
    bounds.half_extents.length() / (30_f32.to_radians().tan() * distance)
}
