//! The server's core. It does no I/O: a transport fills and empties one pipe for each connection.
//!
//! Each tick, `entities` and `store` take in the change feed and `plan` encodes what changed. Then,
//! for each client, `survey` finds what it may see and `sweep` copies rows into its snapshots.

mod block;
mod components;
mod config;
mod draft;
mod entities;
mod found;
mod history;
mod losses;
mod messages;
mod motion;
mod packing;
mod peer;
mod places;
mod plan;
mod quantise;
mod receive;
mod recipient;
mod resource;
mod rim;
mod rows;
mod send;
mod sight;
mod store;
mod survey;
mod sweep;
mod truth;
mod unsent;
mod view;

pub use components::{Connection, Group, Joined, Left, Owner, Replicated, Viewer};
pub use config::ServerConfig;
use hecaton::hecs::Entity;
use hecaton::spatial::{self, Category, Grid, UpdateIndex};
use hecaton::{App, Clock, IntoSystems, Resources, Stage, Tracked, short_type_name};
pub use messages::{FromClient, To, ToClients};
pub use resource::{Server, ServerStats};
pub use truth::Truth;

use crate::ids::EntityMap;
use crate::{Error, Logins, NetId, Protocol, Replicate};

/// The server's systems: in `Receive`, those that send [`Joined`], [`Left`] and [`FromClient`], and
/// in `PostTick`, those that build snapshots.
#[derive(Clone, Copy, Debug)]
pub struct Replication;

/// Adds the server. `first` adds systems that go before it reads the world, and `types` those that
/// go before it sends.
pub(crate) fn install(
    app: &mut App,
    config: ServerConfig,
    protocol: Protocol,
    [first, types]: [fn(&mut App); 2],
) -> Result<(), Error> {
    let rounds = config.history_rounds(app.resource::<Clock>().step())?;
    let ids = config.ids.clone();
    let server = Server::start(config, protocol.clone(), app)?;
    first(app);
    app.add_plugin(spatial::plugin(Grid::default()))
        .require::<Replicated, Category>()
        .insert_resource(store::Store::new(protocol.clone(), ids, server.address().is_some()))
        .insert_resource(plan::Plans::new(protocol.kinds.components.len(), rounds))
        .insert_resource(Logins::default())
        .insert_resource(messages::Incoming::default())
        .insert_resource(messages::Outgoing::default())
        .insert_resource(server)
        .add_systems(Stage::Receive, receive::receive_requests.in_set(Replication))
        .add_systems(Stage::PostTick, entities::track_replicated.in_set(Replication));
    types(app);
    app.add_systems(Stage::PostTick, send::send_snapshots.after(UpdateIndex).in_set(Replication));
    Ok(())
}

/// The id of an entity that a server replicates.
pub(crate) fn net_id(resources: &Resources, entity: Entity) -> Option<NetId> {
    resources.get::<store::Store>()?.entities.net_id(entity)
}

pub(crate) fn add_component<T: Replicate + Tracked>(app: &mut App) {
    let name = format!("quantise {}", short_type_name::<T>());
    app.add_systems(Stage::PostTick, quantise::quantise::<T>.named(&name).in_set(Replication));
}

pub(crate) fn add_message<M: Replicate>(app: &mut App) {
    let name = |verb: &str| format!("{verb} {}", short_type_name::<M>());
    app.add_systems(
        Stage::Receive,
        messages::deliver::<M>.named(&name("deliver")).in_set(Replication),
    )
    .add_systems(Stage::PostTick, messages::post::<M>.named(&name("post")).in_set(Replication));
}
