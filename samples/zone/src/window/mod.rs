//! Shows a client: in a window, or in one picture with no display.

mod controls;
mod figures;
mod loot;
mod plates;
mod woods;

use std::path::{Path, PathBuf};

pub use figures::{Relay, of_server as serve_overlay};
use hecaton::prelude::*;
use hecaton_scene::Level;
use hecaton_viewer::Window;

/// Where a client is shown.
#[derive(Clone)]
pub enum Screen {
    Window,
    Picture(PathBuf),
}

impl Screen {
    /// A window, or with a path a picture. It fails if there is nothing to draw with or on.
    pub fn open(picture: Option<&Path>) -> Result<Self> {
        match (picture, hecaton_viewer::probe()) {
            (Some(path), Ok(()) | Err(hecaton_viewer::Error::NoDisplay(_))) => {
                Ok(Self::Picture(path.into()))
            }
            (_, probed) => Ok(probed.map(|()| Self::Window)?),
        }
    }

    /// Whether somebody is there to steer.
    pub fn is_window(&self) -> bool {
        matches!(self, Self::Window)
    }

    /// Adds what only a client that is shown needs.
    pub fn furnish(&self, client: &mut App) -> Result {
        client.insert_resource(Window::titled("Hecaton zone")).add_plugin(hecaton_viewer::plugin);
        client
            .add_plugin(controls::camera)
            .add_plugin(plates::plugin)
            .add_plugin(figures::of_client);
        let screen = self.clone();
        client.set_runner(move |app| screen.show(app, |app| Ok(app.update()?)));
        if self.is_window() {
            client.add_plugin(controls::keys);
        }
        if client.resources().get::<Level>().is_none() {
            return woods::plant(client);
        }
        client.add_systems(Stage::Frame, loot::show_chests);
        Ok(())
    }

    /// Calls `frame` until there is an `Exit`, as there is when the window is closed.
    pub fn show(&self, client: &mut App, frame: impl FnMut(&mut App) -> Result) -> Result {
        Ok(match self {
            Self::Window => hecaton_viewer::play_with(client, frame),
            Self::Picture(path) => hecaton_viewer::screenshot_with(client, frame)?.save(path),
        }?)
    }
}
