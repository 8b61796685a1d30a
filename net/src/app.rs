//! The verbs that networking adds to an app.

use hecaton::hecs::Entity;
use hecaton::{App, Resources, Tracked, short_type_name};

use crate::client::{Typed, Writes};
use crate::protocol::{Kind, Kinds};
use crate::{
    Change, ClientConfig, Error, Protocol, Replicate, ServerConfig, client, resources, server,
};

/// What has been registered, and the systems that each role needs for it.
#[derive(Default)]
struct Registry {
    kinds: Kinds,
    writers: Vec<fn() -> Box<dyn Writes>>,
    on_server: Vec<fn(&mut App)>,
    on_client: Vec<fn(&mut App)>,
    has_role: bool,
}

fn registry(app: &mut App) -> &mut Registry {
    app.resources().get_or_insert_with(Registry::default)
}

#[track_caller]
fn open_registry<T>(app: &mut App) -> &mut Registry {
    let (registry, name) = (registry(app), short_type_name::<T>());
    assert!(!registry.has_role, "{name} is registered too late: do it before serve or add_client");
    registry
}

fn check_no_role(app: &mut App) -> Result<Protocol, Error> {
    if registry(app).has_role {
        return Err(Error::Invalid("the app is a server or a client already: use another".into()));
    }
    app.protocol()
}

/// The options of a replicated component.
pub struct ComponentOptions<'a>(&'a mut Kind);

impl ComponentOptions<'_> {
    /// Only the entity's [`Owner`](crate::Owner) is sent it.
    pub fn owner_only(self) -> Self {
        self.0.owner_only = true;
        self
    }

    /// A client keeps the value that it had when it arrived. Changes are not sent.
    pub fn once(self) -> Self {
        self.0.once = true;
        self
    }
}

/// The options of a message.
pub struct MessageOptions<'a>(&'a mut Kind);

impl MessageOptions<'_> {
    /// It may be lost or overtaken, and never waits for one that was.
    pub fn unreliable(self) -> Self {
        self.0.unreliable = true;
        self
    }
}

/// Networking for an [`App`]. Register the same types in the same order on both sides, and then
/// give the app its role.
pub trait NetApp: sealed::Sealed {
    /// Sends the `T` of each [`Replicated`](crate::Replicated) entity to the clients that see it.
    ///
    /// # Panics
    /// If the app has a role already. So do the other two that register.
    fn replicate<T: Replicate + Tracked>(&mut self) -> ComponentOptions<'_>;

    /// Sends the resource `R` to every client. A client has it while the server does.
    fn replicate_resource<R: Replicate + Tracked>(&mut self) -> &mut Self;

    /// Lets `M` be sent both ways, reliably and in order among its type: as the events
    /// [`ToClients`](crate::ToClients) and [`ToServer`](crate::ToServer), which arrive as
    /// [`FromServer`](crate::FromServer) and [`FromClient`](crate::FromClient).
    fn message<M: Replicate>(&mut self) -> MessageOptions<'_>;

    /// What has been registered, for [`Bot`](crate::Bot)s.
    fn protocol(&mut self) -> Result<Protocol, Error>;

    /// Makes the app a [`Server`](crate::Server). Set its `Clock` first, and its spatial grid if
    /// the default does not cover the world. Replicated entities with no `Category` get the default.
    fn serve(&mut self, config: ServerConfig) -> Result<&mut Self, Error>;

    /// Makes the app a [`Client`](crate::Client), which can then connect.
    fn add_client(&mut self, config: ClientConfig) -> Result<&mut Self, Error>;

    /// Calls `listener` with each change that the server makes to a `T`, in order, as it is applied.
    ///
    /// # Panics
    /// If the app is not a client yet, or does not replicate `T`.
    fn listen<T: Replicate + Tracked>(
        &mut self,
        listener: impl FnMut(Entity, Change<T>, &mut Resources) + Send + Sync + 'static,
    ) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::App {}
}

impl NetApp for App {
    #[track_caller]
    fn replicate<T: Replicate + Tracked>(&mut self) -> ComponentOptions<'_> {
        let Registry { kinds, writers, on_server, .. } = open_registry::<T>(self);
        let number = kinds.component::<T>().unwrap_or_else(|| {
            kinds.components.push(Kind::of::<T>());
            writers.push(Typed::<T>::boxed);
            on_server.push(server::add_component::<T>);
            writers.len() - 1
        });
        ComponentOptions(&mut kinds.components[number])
    }

    #[track_caller]
    fn replicate_resource<R: Replicate + Tracked>(&mut self) -> &mut Self {
        let registry = open_registry::<R>(self);
        if registry.kinds.component::<resources::Carried<R>>().is_none() {
            registry.on_server.insert(0, resources::add_to_server::<R>);
            registry.on_client.push(resources::add_to_client::<R>);
            self.replicate::<resources::Carried<R>>().0.name = short_type_name::<R>();
        }
        self
    }

    #[track_caller]
    fn message<M: Replicate>(&mut self) -> MessageOptions<'_> {
        let Registry { kinds, on_server, on_client, .. } = open_registry::<M>(self);
        let number = kinds.message::<M>().unwrap_or_else(|| {
            kinds.messages.push(Kind::of::<M>());
            on_server.push(server::add_message::<M>);
            on_client.push(client::add_message::<M>);
            kinds.messages.len() - 1
        });
        MessageOptions(&mut kinds.messages[number])
    }

    fn protocol(&mut self) -> Result<Protocol, Error> {
        Protocol::new(registry(self).kinds.clone())
    }

    fn serve(&mut self, config: ServerConfig) -> Result<&mut Self, Error> {
        let (protocol, types) = (check_no_role(self)?, registry(self).on_server.clone());
        server::install(self, config, protocol, |app| types.iter().for_each(|add| add(app)))?;
        registry(self).has_role = true;
        Ok(self)
    }

    fn add_client(&mut self, config: ClientConfig) -> Result<&mut Self, Error> {
        let (protocol, types) = (check_no_role(self)?, registry(self).on_client.clone());
        let writers = registry(self).writers.iter().map(|make| make()).collect();
        client::install(self, config, protocol, writers, |app| {
            types.iter().for_each(|add| add(app))
        });
        registry(self).has_role = true;
        Ok(self)
    }

    #[track_caller]
    fn listen<T: Replicate + Tracked>(
        &mut self,
        listener: impl FnMut(Entity, Change<T>, &mut Resources) + Send + Sync + 'static,
    ) -> &mut Self {
        let (added, name) =
            (client::add_listener(self, Box::new(listener)), short_type_name::<T>());
        assert!(added.is_some(), "cannot listen to {name}: call replicate and add_client first");
        self
    }
}
