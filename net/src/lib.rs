//! Replication and prediction over QUIC, for games with big crowds.
//!
//! Register what both sides exchange, and give each app its role. From then on, every client holds
//! exactly the entities that it may see.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton_net::*;
//!
//! #[derive(Clone, PartialEq, Replicate)]
//! struct Health(u16);
//!
//! fn protocol(app: &mut App) {
//!     app.replicate::<Transform>();
//!     app.replicate::<Health>();
//! }
//!
//! let (mut server, mut client) = (App::new(), App::new());
//! let identity = Identity::generate()?;
//! let trust = identity.fingerprint();
//! server.add_plugin(protocol).add_server(ServerConfig::listen("127.0.0.1:0".parse()?, identity))?;
//! server.spawn((Replicated::NEARBY, Transform::IDENTITY, Health(100)));
//!
//! let address = server.resource::<Server>().address().unwrap();
//! client.add_plugin(protocol).add_client(ClientConfig::default())?;
//! client.resource_mut::<Client>().connect(address, trust, "Ada")?;
//! while !client.resource::<ClientStats>().received.synced {
//!     server.update()?;
//!     client.update()?;
//! #   assert!(!matches!(client.resource::<Client>().status(), Status::Disconnected(_)));
//! }
//! assert_eq!(client.run_once(|all: Query<&Health>| all.single().unwrap().0)?, 100);
//! # Ok::<(), hecaton::BoxError>(())
//! ```
//!
//! - [`NetApp`] has the verbs, and [`Replicate`] says how values are sent. [`launch`] runs a game.
//! - On the server, [`Replicated`], [`Owner`] and [`Viewer`] decide who sees what, and [`TokenKey`]
//!   and [`Logins`] who comes in.
//! - On a client, [`Client`] connects, [`Budget`] paces it and [`ClientStats`] measures it.
//! - A [`Request`](trait@Request) gets a typed answer, an error or a timeout.
//! - [`Input`], [`Predicted`], [`Interpolate`], [`Timeline`] and [`Past`] hide the lag.
//! - [`Testbed`], [`MemoryLink`], [`Bot`], [`Swarm`] and [`Truth`] are for tests and load tests.
//!
//! The features `quic` and `launch` are on by default. Without them the crate has no socket or
//! command line, and connects only in memory.

extern crate self as hecaton_net;

mod app;
mod branch;
mod client;
mod commands;
mod compensation;
mod content;
mod data_folder;
mod error;
mod ids;
mod input;
mod interpolation;
mod key_files;
#[cfg(feature = "launch")]
mod launch;
mod login;
mod prediction;
mod prespawned;
mod protocol;
mod replication;
mod request;
mod resources;
mod server;
mod teleport;
mod testing;
mod timeline;
mod transport;
mod value;
mod wire;

pub use app::{ComponentOptions, MessageOptions, NetApp, replicated_types};
pub use client::{
    Budget, Change, Client, ClientConfig, ClientStats, Confirmed, FromServer, InputDelay, Overrun,
    Owned, Received, Remote, Status, ToServer,
};
pub use commands::NetCommands;
pub use compensation::{Moment, Past, SeenAt};
pub use content::Content;
pub use data_folder::DataFolder;
pub use error::{Cause, Disconnect, Error};
pub use hecaton_net_derive::{Input, Interpolate, Replicate, Request};
pub use ids::{IdPools, NetId};
pub use input::{Input, InputStats};
pub use interpolation::Interpolate;
#[cfg(feature = "launch")]
pub use launch::{StderrLog, launch, stop_on_signal};
pub use login::{Applicant, Connection, Credentials, Logins, Ticket, Token, TokenKey};
pub use prediction::{
    Mispredicted, Predicted, PredictedTogether, PredictedWithin, PredictionStats, Random, Shared,
    Verdict,
};
pub use prespawned::Prespawned;
pub use protocol::Protocol;
pub use replication::Replication;
pub use request::{
    BotRequester, Completed, Reply, Request, RequestError, RequestId, Requester, Responder,
};
pub use server::{
    FromClient, Group, Joined, Left, Owner, Replicated, Server, ServerConfig, ServerStats, To,
    ToClients, Viewer,
};
#[cfg(feature = "quic")]
pub use testing::Swarm;
pub use testing::{Bot, Pilot, Sighting, Testbed, Truth};
pub use timeline::Timeline;
pub use transport::conditions::Conditions;
pub use transport::memory::MemoryLink;
#[cfg(feature = "quic")]
pub use transport::quic::{Fingerprint, Identity, Trust};
pub use value::Replicate;

/// What Hecaton's own crates, derives and tests use. Any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::input::take_press;
    pub use crate::transport::memory::Direction;
    pub use crate::value::{
        OpenLists, Precision, Quantize, Reader, Schema, Writer, has_valid_axes,
    };
    pub use crate::wire::frames::Channel;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/networking.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/prediction.md")]
struct PredictionManual;
