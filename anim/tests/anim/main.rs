//! Animation, as a game uses it.

mod app;
mod attachments;
mod bad_input;
mod baked;
mod bounds;
mod edges;
mod foreign_rigs;
mod gltf_writer;
mod graphs;
mod import;
mod interruptions;
mod kernels;
mod left_out;
mod montages;
mod notifies;
mod parts;
mod plain_model;
mod procedural;
mod rest_pose;
mod rigs;
mod root_motion;
mod scales;
