//! Animation, as a game uses it.

mod app;
mod attachments;
mod bad_input;
mod baked;
mod gltf_writer;
mod graphs;
mod import;
mod kernels;
mod montages;
mod notifies;
mod plain_model;
mod procedural;
mod rigs;
mod root_motion;
