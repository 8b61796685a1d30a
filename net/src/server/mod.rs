//! The server's core. It does no I/O: a transport fills and empties one pipe for each connection.
//!
//! Each send is a *round*, and a value goes through four stages on its way to a client:
//!
//! | Stage | Runs | Takes | Gives |
//! | --- | --- | --- | --- |
//! | [`state`] | for each change | the change feed | quantised values, stamped with their round |
//! | [`interest`] | for each client | positions, audiences and trees | a slot in its [`view`] for each relevant entity |
//! | [`delta`] | for each age of baseline | values and their history | rows that all clients share |
//! | [`send`] | for each client | its view, those rows and its budget | packets, and later new baselines |
//!
//! [`replicate`] runs the last three, and [`receive`] takes in what clients send. Deltas depend on no
//! client's interest, so they are encoded first.
//!
//! An entity has one *index* on the whole server, and a *slot* in each view that it is in. A slot is a
//! *lane* of a block of 64. Within a snapshot, its *offset* counts slots from the snapshot's first.

mod closing;
mod components;
mod config;
mod delta;
mod interest;
mod issuer;
mod losses;
mod messages;
mod outbox;
mod peer;
mod port;
mod receive;
mod replicate;
mod resource;
mod send;
mod simd;
pub(crate) mod state;
mod view;

pub use components::{Group, Joined, Left, Owner, Replicated, Viewer};
pub use config::ServerConfig;
use hecaton::hecs::Entity;
use hecaton::spatial::{self, Category, Grid, UpdateIndex};
use hecaton::{App, Clock, IntoSystems, Resources, Stage, Tracked};
pub use messages::{FromClient, To, ToClients};
pub use port::Port;
pub(crate) use replicate::settled_views;
pub use resource::{Server, ServerStats};

use crate::ids::EntityMap;
use crate::{
    Error, Logins, NetId, Predicted, PredictedTogether, PredictedWithin, Protocol, Replicate,
    Replication,
};

/// Starts the server, and adds its resources.
pub fn install(app: &mut App, config: ServerConfig, protocol: Protocol) -> Result<(), Error> {
    let step = app.resource::<Clock>().step();
    config.check_rewind(step)?;
    let rounds = config.history_rounds(step)?;
    let ids = config.ids.clone();
    let server = Server::start(config, protocol.clone(), app)?;
    let store = state::Store::new(protocol, ids, server.address().is_some());
    app.insert_resource(delta::Deltas::new(&store, rounds))
        .insert_resource(store)
        .insert_resource(Logins::default())
        .insert_resource(messages::Incoming::default())
        .insert_resource(server);
    Ok(())
}

pub fn add_reading(app: &mut App) {
    app.add_plugin(spatial::plugin(Grid::default()))
        .require::<Replicated, Category>()
        .require::<PredictedWithin, Predicted>()
        .require::<PredictedTogether, Predicted>()
        .add_systems(Stage::Receive, receive::receive_requests.in_set(Replication))
        .add_systems(Stage::PostTick, state::track_replicated.in_set(Replication));
    if app.resource::<state::Store>().has_hierarchy {
        app.add_systems(Stage::PostTick, state::write_branches.in_set(Replication));
    }
}

pub fn add_sending(app: &mut App) {
    let send = replicate::send_snapshots.after(UpdateIndex);
    app.add_systems(Stage::PostTick, closing::close_dismissed.in_set(Replication))
        .add_systems(Stage::PostTick, send.in_set(Replication));
}

/// The id of an entity that a server replicates.
pub fn net_id(resources: &Resources, entity: Entity) -> Option<NetId> {
    resources.get::<state::Store>()?.entities.net_id(entity)
}

pub fn add_component<T: Replicate + Tracked>(app: &mut App) {
    app.add_systems(Stage::PostTick, state::quantise::<T>.in_set(Replication));
}

pub fn add_message<M: Replicate>(app: &mut App) {
    app.add_systems(Stage::Receive, messages::deliver::<M>.in_set(Replication))
        .add_systems(Stage::PostTick, replicate::post::<M>.in_set(Replication));
}

/// Tells the trees of a teleport. Those `descendants` whose parents are not sent jump by themselves.
pub fn note_teleport(resources: &mut Resources, entity: Entity, descendants: &[Entity]) {
    let Some(state::Store { entities, forest, .. }) = resources.get_mut() else { return };
    for &moved in descendants.iter().chain([&entity]) {
        let is_own = |&index: &usize| moved == entity || !forest.has_parent(index);
        if let Some(index) = entities.index(moved).filter(is_own) {
            forest.teleport(moved, index);
        }
    }
}
