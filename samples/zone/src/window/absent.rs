//! Stands in for the window in a build without it.

use std::path::Path;

use hecaton::{App, Result};

#[derive(Clone, Default)]
pub struct Relay {}

pub fn serve_overlay(_: &mut App) {}

#[derive(Clone)]
pub enum Screen {}

impl Screen {
    pub fn open(_: Option<&Path>) -> Result<Self> {
        Err("this build cannot draw: build it with the feature `window`".into())
    }

    pub fn is_window(&self) -> bool {
        match *self {}
    }

    pub fn furnish(&self, _: &mut App) -> Result {
        match *self {}
    }

    pub fn show(&self, _: &mut App, _: impl FnMut(&mut App) -> Result) -> Result {
        match *self {}
    }
}
