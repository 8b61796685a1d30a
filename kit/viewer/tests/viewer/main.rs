//! The viewer's tests. Those that draw are ignored, because they need a graphics adapter. One that
//! draws in software will do.

mod crowds;
mod interface;
mod meshes;
mod navigation;
mod refusals;
mod reloading;
mod scenery;
mod stage;
mod steering;
