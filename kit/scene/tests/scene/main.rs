//! Levels and prefabs, through the public API.

mod level;
mod prefabs;
