//! Navigation meshes, paths and crowds for Hecaton games.
