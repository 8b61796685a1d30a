//! Levels and prefabs, through the public API.

mod cache;
mod level;
mod prefabs;
