//! The calls that add levels and prefabs to an app.

use hecaton::App;

/// Levels and prefabs for an [`App`].
pub trait SceneApp: sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::App {}
}

impl SceneApp for App {}
