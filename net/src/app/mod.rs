//! The verbs that networking adds to an app.

mod checks;
mod options;
mod parts;
mod roles;

use std::any::TypeId;
use std::fmt::Debug;
use std::marker::PhantomData;

use hecaton::hecs::Entity;
use hecaton::{
    App, Clock, IntoSystem, IntoSystems, Outcome, Parent, Resources, Stage, Stateless, Systems,
    Tracked, Types, short_type_name,
};
pub use options::{ComponentOptions, MessageOptions};
pub use parts::replicated_types;
use parts::{ComponentPart, MessagePart};
use roles::{Role, Setup, Step};

use crate::branch::Branch;
use crate::input::{self, InputAck, Inputs, Relayed};
use crate::prespawned::Prespawns;
use crate::protocol::{Kind, Kinds};
use crate::request::registry::check_requests;
use crate::request::wire::{Call, Response};
use crate::{
    Change, ClientConfig, Error, Input, Interpolate, Logins, Predicted, Prespawned, Protocol,
    Replicate, Request, ServerConfig, Shared, client, compensation, request, resources, server,
};

/// Networking for an [`App`]. Describe the game in the same way on both sides, and then give the app
/// its role, or let [`launch`](crate::launch()) do that.
///
/// What is meant for a role is added when the app gets it, in the order written.
pub trait NetApp: sealed::Sealed {
    /// Sends the `T` of each [`Replicated`](crate::Replicated) entity to the clients that see it.
    ///
    /// # Panics
    /// If the app has a role already. So do the next six.
    fn replicate<T: Replicate + Tracked>(&mut self) -> ComponentOptions<'_, T>;

    /// Sends the resource `R` to every client. Until it arrives, once the connection ends, and while
    /// the server has none, a client has the `R` that it inserted itself, or none.
    fn replicate_resource<R: Replicate + Tracked>(&mut self) -> &mut Self;

    /// [Sends](Self::replicate_resource) the resource `R`, and lets [shared](Self::shared) systems change it.
    /// Every client predicts it, and the server corrects it.
    fn predict_resource<R: Replicate + Tracked + Debug>(&mut self) -> &mut Self;

    /// Merges each [`Prespawned`] entity that arrives on a client with the client's own.
    fn replicate_prespawned(&mut self) -> &mut Self;

    /// Lets `M` be sent both ways, reliably and in order among its type: as the events
    /// [`ToClients`](crate::ToClients) and [`ToServer`](crate::ToServer), which arrive as
    /// [`FromServer`](crate::FromServer) and [`FromClient`](crate::FromClient). If a system
    /// takes one of those for a type that is not registered, the first frame fails.
    fn message<M: Replicate>(&mut self) -> MessageOptions<'_, M>;

    /// Lets a client send `R` with a [`Requester`](crate::Requester), and the server answer it with a
    /// [`Responder`](crate::Responder). If a system takes one of those for a type that is not
    /// registered, the first frame fails.
    fn request<R: Request>(&mut self) -> &mut Self;

    /// Gives the game its [`Input`], which the system `read` returns in each of a client's frames.
    ///
    /// # Panics
    /// If the game has one already.
    fn input<M: 'static>(&mut self, read: impl IntoSystem<M, Output: Input>) -> &mut Self;

    /// Runs systems in each tick of the server, and of a client on the entities that it
    /// [predicts](Predicted). A query with the filter `Everyone` can still read all the others.
    ///
    /// A rollback takes back all that they did, and runs them again. If they use anything that it could
    /// not restore, the first frame fails and says what to register. A closure that changes what it has
    /// captured is not [`Stateless`], and does not compile: keep that in a `Local`.
    fn shared<M>(&mut self, systems: impl IntoSystems<M, Functions: Stateless>) -> &mut Self;

    /// Runs systems in each tick of the server only.
    fn server<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self;

    /// Runs systems in each frame of a client only, in `Stage::Frame`.
    fn client<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self;

    /// Runs systems in each frame of a client that is not [connected](crate::Status::Connected), in
    /// `Stage::Frame`. They can show [`Client::progress`](crate::Client::progress), and call
    /// [`Client::join`](crate::Client::join). They do not run during a hand-off, unless that ends in a
    /// queue. With a menu, [`launch`](crate::launch()) starts there unless it is told to `join`, and does
    /// not exit when the connection ends.
    fn menu<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self;

    /// Adds a plugin to the server only. It may return a `Result`.
    fn on_server<O: Outcome>(
        &mut self,
        plugin: impl FnOnce(&mut App) -> O + Send + 'static,
    ) -> &mut Self;

    /// Adds a plugin to a client only. It may return a `Result`.
    fn on_client<O: Outcome>(
        &mut self,
        plugin: impl FnOnce(&mut App) -> O + Send + 'static,
    ) -> &mut Self;

    /// Makes the server keep the [`Past`](crate::Past) of every `T`, replicated or not.
    fn compensate<T: Interpolate>(&mut self) -> &mut Self;

    /// Makes each client wait until one of these systems lets it in, through [`Logins`].
    fn screen_logins<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self;

    /// What has been registered, for [`Bot`](crate::Bot)s. Set the `Clock` first.
    fn protocol(&mut self) -> Result<Protocol, Error>;

    /// Makes the app a [`Server`](crate::Server). Set its `Clock` first, and its spatial grid if
    /// the default does not cover the world. Replicated entities with no `Category` get the default.
    fn add_server(&mut self, config: ServerConfig) -> Result<&mut Self, Error>;

    /// Makes the app a [`Client`](crate::Client), which can then connect.
    fn add_client(&mut self, config: ClientConfig) -> Result<&mut Self, Error>;

    /// On a client, calls `listener` with each change that the server makes to a `T`, in order, as it
    /// is shown. `T` must be replicated.
    fn listen<T: Replicate + Tracked>(
        &mut self,
        listener: impl FnMut(Entity, Change<T>, &mut Resources) + Send + Sync + 'static,
    ) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::App {}
}

fn on_role<O: Outcome>(
    app: &mut App,
    wanted: Role,
    plugin: impl FnOnce(&mut App) -> O + Send + 'static,
) -> &mut App {
    Setup::defer(
        app,
        move |app, role| if role == wanted { plugin(app).into_result() } else { Ok(()) },
    );
    app
}

#[track_caller]
fn add_input<M: 'static, I: Input>(app: &mut App, read: impl IntoSystem<M, Output = I>) {
    let before = Setup::open::<I>(app).input.replace(short_type_name::<I>());
    assert!(
        before.is_none(),
        "the game's input is {} already: put it all in one type",
        before.unwrap_or_default()
    );
    app.add_plugin(options::register_prediction);
    app.message::<Inputs<I>>().unreliable().part().kind.name =
        format!("input {}", short_type_name::<I>());
    app.message::<InputAck>().unreliable();
    options::replicate_unwritten::<Relayed<I>>(app, "relayed input".into()).kind.predictors_only =
        true;
    #[cfg(feature = "launch")]
    app.insert_resource(crate::launch::RandomSteering::of::<I>());
    // Each tick is given its input anew.
    app.never_roll_back::<I>();
    Setup::of(app)
        .server(Step::Input, input::server::install_first::<I>)
        .server(Step::Last, input::server::install::<I>)
        .client(Step::Input, input::client::install_first::<I>);
    let read = Systems::sending(read);
    app.on_client(|app| input::client::install_last::<I>(app, read));
}

impl NetApp for App {
    #[track_caller]
    fn replicate<T: Replicate + Tracked>(&mut self) -> ComponentOptions<'_, T> {
        Setup::open::<T>(self);
        if self.resource_mut::<Types>().attach::<T, _>(ComponentPart::new::<T>()) {
            Setup::of(self).server(Step::Types, server::add_component::<T>);
            if TypeId::of::<T>() == TypeId::of::<Parent>() {
                options::replicate_unwritten::<Branch>(self, "branches of hierarchies".into());
            }
        }
        ComponentOptions { app: self, component: PhantomData }
    }

    #[track_caller]
    fn replicate_resource<R: Replicate + Tracked>(&mut self) -> &mut Self {
        Setup::open::<R>(self);
        if self.resource::<Types>().part::<resources::Carried<R>, ComponentPart>().is_none() {
            Setup::of(self)
                .server(Step::First, resources::add_to_server::<R>)
                .client(Step::Types, resources::add_to_client::<R>);
            self.replicate::<resources::Carried<R>>().kind().name = short_type_name::<R>();
        }
        self
    }

    #[track_caller]
    fn predict_resource<R: Replicate + Tracked + Debug>(&mut self) -> &mut Self {
        if !ComponentPart::of::<resources::Carried<R>>(self.replicate_resource::<R>()).is_predicted
        {
            self.never_roll_back::<R>().replicate::<resources::Carried<R>>().predicted();
            Setup::of(self)
                .server(Step::Types, resources::predict_on_server::<R>)
                .client(Step::Show, resources::predict_on_client::<R>);
        }
        self
    }

    #[track_caller]
    fn replicate_prespawned(&mut self) -> &mut Self {
        if self.resource::<Types>().part::<Prespawned, ComponentPart>().is_none() {
            self.replicate::<Prespawned>().on_arrival().once();
            Setup::of(self).client(Step::Types, Prespawns::install);
        }
        self
    }

    #[track_caller]
    fn message<M: Replicate>(&mut self) -> MessageOptions<'_, M> {
        Setup::open::<M>(self);
        let events = checks::events_of::<M>().map(|(id, _)| id);
        let part = MessagePart { kind: Kind::of::<M>(), is_predicted: false, events };
        if self.resource_mut::<Types>().attach::<M, _>(part) {
            Setup::of(self)
                .server(Step::Types, server::add_message::<M>)
                .client(Step::Types, client::add_message::<M>);
        }
        MessageOptions { app: self, message: PhantomData }
    }

    #[track_caller]
    fn request<R: Request>(&mut self) -> &mut Self {
        Setup::open::<R>(self);
        if request::registry::register::<R>(self) {
            self.message::<Call<R>>().part().kind.name =
                format!("request {}", short_type_name::<R>());
            self.message::<Response<R>>().part().kind.name =
                format!("response to {}", short_type_name::<R>());
            Setup::of(self)
                .server(Step::Input, request::server::add_sending::<R>)
                .server(Step::Received, request::server::add_receiving::<R>)
                .client(Step::Input, request::client::add_sending::<R>)
                .client(Step::Received, request::client::add_receiving::<R>);
        }
        self
    }

    #[track_caller]
    fn input<M: 'static>(&mut self, read: impl IntoSystem<M, Output: Input>) -> &mut Self {
        add_input(self, read);
        self
    }

    fn shared<M>(&mut self, systems: impl IntoSystems<M, Functions: Stateless>) -> &mut Self {
        let systems = systems.in_set(Shared).into_systems();
        Setup::defer(self, |app, role| {
            let systems =
                if role == Role::Client { systems.only_on::<Predicted>() } else { systems };
            app.add_systems(Stage::Tick, systems);
            Ok(())
        });
        self
    }

    fn server<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        let systems = systems.into_systems();
        self.on_server(|app| _ = app.add_systems(Stage::Tick, systems))
    }

    fn client<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        let systems = systems.into_systems();
        self.on_client(|app| _ = app.add_systems(Stage::Frame, systems))
    }

    fn menu<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        self.insert_resource(client::HasMenu).client(systems.run_if(client::is_out_of_game))
    }

    fn on_server<O: Outcome>(
        &mut self,
        plugin: impl FnOnce(&mut App) -> O + Send + 'static,
    ) -> &mut Self {
        on_role(self, Role::Server, plugin)
    }

    fn on_client<O: Outcome>(
        &mut self,
        plugin: impl FnOnce(&mut App) -> O + Send + 'static,
    ) -> &mut Self {
        on_role(self, Role::Client, plugin)
    }

    fn compensate<T: Interpolate>(&mut self) -> &mut Self {
        self.on_server(|app| _ = app.add_plugin(compensation::install::<T>))
    }

    fn screen_logins<M>(&mut self, systems: impl IntoSystems<M>) -> &mut Self {
        let systems = systems.into_systems();
        self.on_server(|app| {
            app.add_systems(Stage::Receive, systems).resource_mut::<Logins>().is_screened = true;
        })
    }

    fn protocol(&mut self) -> Result<Protocol, Error> {
        let has_input = Setup::of(self).input.is_some();
        let types = self.resource::<Types>();
        let components = || types.parts::<ComponentPart>().map(|(_, part)| part);
        let counts_ticks = has_input || components().any(|part| part.is_interpolated);
        checks::check_options(types)?;
        let mut protocol = Protocol::new(Kinds {
            components: components().map(|part| part.kind(types)).collect(),
            messages: types.parts::<MessagePart>().map(|(_, part)| part.kind.clone()).collect(),
            step: counts_ticks.then_some(self.resource::<Clock>().step()),
        })?;
        protocol.set_content(self.resources().get());
        Ok(protocol)
    }

    fn add_server(&mut self, config: ServerConfig) -> Result<&mut Self, Error> {
        Setup::of(self).check_has_no_role()?;
        let protocol = self.protocol()?;
        server::install(self, config, protocol)?;
        Setup::of(self)
            .server(Step::Reading, server::add_reading)
            .server(Step::Last, server::add_sending);
        Setup::take_role(self, Role::Server)?;
        Ok(self.add_systems(Stage::Startup, (checks::check_messages, check_requests)))
    }

    fn add_client(&mut self, config: ClientConfig) -> Result<&mut Self, Error> {
        Setup::of(self).check_has_no_role()?;
        let protocol = self.protocol()?;
        let mirror = parts::new_mirror(self.resource(), &protocol.kinds);
        client::install(self, config, protocol, mirror);
        Setup::of(self)
            .client(Step::Reading, client::add_reading)
            .client(Step::Playhead, client::add_playhead)
            .client(Step::Last, client::add_sending);
        Setup::take_role(self, Role::Client)?;
        Ok(self.add_systems(Stage::Startup, (checks::check_messages, check_requests)))
    }

    fn listen<T: Replicate + Tracked>(
        &mut self,
        listener: impl FnMut(Entity, Change<T>, &mut Resources) + Send + Sync + 'static,
    ) -> &mut Self {
        self.on_client(|app| {
            let added = client::add_listener(app, Box::new(listener));
            let name = short_type_name::<T>();
            added.ok_or_else(|| format!("cannot listen to {name}: call replicate::<{name}>() too"))
        })
    }
}
