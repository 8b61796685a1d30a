//! A window for a Hecaton game, in one line.
//!
//! ```no_run
//! use hecaton::prelude::*;
//!
//! let mut app = App::new();
//! app.add_plugin(hecaton_viewer::plugin);
//! app.spawn((Transform::from_xyz(0.0, 0.5, 0.0), Primitive::cube(1.0, color::RED)));
//! app.play()?;
//! # Ok::<(), hecaton::BoxError>(())
//! ```
//!
//! - [`plugin`] draws the game under a sun and a sky, which [`Scenery`] changes.
//! - [`UserInput`] is the keyboard and the mouse. A [`CameraRig`] orbits, flies or follows.
//! - [`Draw`] puts lines, labels, bars and panels on screen from any system.
//! - F1 opens the [`Overlay`], and a [`LiveModel`] follows its files.
//! - [`screenshot`] needs no display.

mod cameras;
mod draw;
mod environment;
mod error;
mod input;
mod key;
mod live;
mod notices;
mod overlay;
mod picture;
mod presenter;
mod renderer;
mod rig;
mod runner;
mod screenshot;
mod settings;
mod window;

pub use cameras::SunCamera;
pub use draw::{Corner, Draw};
pub use egui;
pub use error::Error;
use hecaton::render::{self, Camera};
use hecaton::{App, Stage, Transform};
pub use input::UserInput;
pub use key::Key;
pub use live::LiveModel;
pub use notices::Notices;
pub use overlay::Overlay;
pub use picture::Picture;
pub use renderer::RenderStats;
pub use rig::{CameraRig, Followed};
pub use runner::{play_with, probe};
pub use screenshot::{screenshot, screenshot_with};
pub use settings::{Graphics, Scenery, Window};

/// Makes [`App::play`] open a window. It adds render-prep, primitives and animation, and touches no
/// display or device until then, so tests can run the same app with `App::tick`.
pub fn plugin(app: &mut App) {
    let resources = app.resources();
    resources.get_or_insert_with(Window::default);
    resources.get_or_insert_with(Scenery::default);
    resources.get_or_insert_with(Graphics::default);
    resources.get_or_insert_with(Overlay::default);
    resources.get_or_insert_with(UserInput::default);
    app.add_plugin(render::primitives)
        .add_plugin(hecaton_anim::plugin)
        .insert_resource(RenderStats::default())
        .insert_resource(Notices::default())
        .insert_resource(draw::Canvas::default())
        .insert_resource(cameras::OwnCameras::default())
        .require::<CameraRig, Camera>()
        .require::<CameraRig, Transform>()
        .add_systems(Stage::Frame, cameras::provide_cameras)
        .add_systems(Stage::Propagate, (rig::steer_rigs, cameras::fit_cameras))
        .add_systems(Stage::Batch, input::settle_input)
        .set_runner(runner::play);
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/viewer.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/getting-started.md")]
struct GettingStarted;
