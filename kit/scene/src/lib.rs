//! Levels and prefabs for Hecaton games, from files to entities.
