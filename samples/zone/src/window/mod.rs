//! Shows a client: in a window, or in one picture with no display.

mod controls;
mod figures;
mod loot;
mod plates;
mod woods;

use std::path::{Path, PathBuf};

use hecaton::prelude::*;
use hecaton_scene::Level;
use hecaton_viewer::Window;

/// Where a client is shown.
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
        if self.is_window() {
            client.add_plugin(controls::keys);
        }
        if client.resources().get::<Level>().is_none() {
            return woods::plant(client);
        }
        client.add_systems(Stage::Frame, loot::show_chests);
        Ok(())
    }

    /// Adds to the client's overlay the figures and sliders of a server in this process.
    pub fn watch(&self, server: &mut App, client: &mut App) {
        figures::of_server(server, client);
    }

    /// Calls `frame` until there is an `Exit`, as there is when the window is closed.
    pub fn show(&self, client: &mut App, frame: impl FnMut(&mut App) -> Result) -> Result {
        Ok(match self {
            Self::Window => hecaton_viewer::play_with(client, frame),
            Self::Picture(path) => hecaton_viewer::screenshot_with(client, frame)?.save(path),
        }?)
    }
}
