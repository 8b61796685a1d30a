//! The engine as a game sees it. Fast code is checked against plain models kept here.

mod channels;
mod clock;
mod commands;
mod data;
mod determinism;
mod events;
mod feed;
mod harness;
mod hierarchy;
mod jobs;
mod library;
mod log;
mod math;
mod ordering;
mod profiling;
mod render;
mod replay;
mod soundness;
mod spatial;
mod states;
mod systems;
mod tasks;
mod text;
mod threads;
mod timers;
mod world;
