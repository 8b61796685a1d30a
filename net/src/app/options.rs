//! The options of a replicated component and of a message.

use std::any::TypeId;
use std::fmt::Debug;
use std::marker::PhantomData;

use hecaton::{App, Tracked, Types, short_type_name};

use super::parts::{ComponentPart, MessagePart, Timing};
use super::roles::{Setup, Step};
use crate::prediction::{self, Exact, SpawnKey, StateTick, messages, rollback};
use crate::protocol::Kind;
use crate::teleport::{self, Teleports};
use crate::{Interpolate, NetApp, Replicate, interpolation, server};

/// The options of a replicated component.
pub struct ComponentOptions<'a, T> {
    pub(super) app: &'a mut App,
    pub(super) component: PhantomData<T>,
}

impl<T: Replicate + Tracked> ComponentOptions<'_, T> {
    pub(super) fn kind(&mut self) -> &mut Kind {
        &mut ComponentPart::of::<T>(self.app).kind
    }

    /// For what networking itself needs to know, which never waits for the shown tick.
    pub(super) fn on_arrival(self) -> Self {
        ComponentPart::of::<T>(self.app).timing = Timing::Arrival;
        self
    }

    /// Only the entity's [`Owner`](crate::Owner) is sent it.
    pub fn owner_only(mut self) -> Self {
        self.kind().owner_only = true;
        self
    }

    /// Only the entity's [`Owner`](crate::Owner) and the members of its groups are sent it. Give it those
    /// with [`in_group`](crate::Replicated::in_group) or
    /// [`with_group_access`](crate::Replicated::with_group_access).
    pub fn group_only(mut self) -> Self {
        self.kind().group_only = true;
        self
    }

    /// Only the entity's [`Owner`](crate::Owner) and the clients that it is
    /// [`PredictedWithin`](crate::PredictedWithin) reach of are sent it.
    pub fn predictors_only(mut self) -> Self {
        self.kind().predictors_only = true;
        self
    }

    /// A client keeps the value that it had when it arrived. Changes are not sent.
    pub fn once(mut self) -> Self {
        self.kind().once = true;
        self
    }

    /// On a [`Predicted`](crate::Predicted) entity, a client's [shared](NetApp::shared) systems
    /// change it, and the server corrects it. Each replicated component that they write needs this.
    pub fn predicted(self) -> Self
    where
        T: Debug,
    {
        self.app.add_plugin(predict::<T>);
        self
    }

    /// A client shows it a little in the past, moving smoothly from one snapshot to the next.
    pub fn interpolated(self) -> Self
    where
        T: Interpolate,
    {
        self.app.add_plugin(interpolate::<T>);
        self
    }
}

/// Replicates a component that a client reads from its replica, and never writes to its world.
pub fn replicate_unwritten<T: Replicate + Tracked>(
    app: &mut App,
    name: String,
) -> &mut ComponentPart {
    if app.resource_mut::<Types>().attach::<T, _>(ComponentPart::unwritten::<T>()) {
        Setup::of(app).server(Step::Types, server::add_component::<T>);
    }
    let part = ComponentPart::of::<T>(app);
    part.kind.name = name;
    part
}

fn predict<T: Replicate + Tracked + Debug>(app: &mut App) {
    ComponentPart::of::<T>(app).is_predicted = true;
    app.roll_back::<T>().add_plugin(register_prediction);
    let exact =
        replicate_unwritten::<Exact<T>>(app, format!("prediction of {}", short_type_name::<T>()));
    (exact.exact_of, exact.kind.predictors_only) = (Some(TypeId::of::<T>()), true);
    Setup::of(app)
        .server(Step::Stamps, prediction::install_exact::<T>)
        .client(Step::Received, prediction::add_component::<T>);
}

fn interpolate<T: Replicate + Tracked + Interpolate>(app: &mut App) {
    ComponentPart::of::<T>(app).interpolate::<T>();
    Setup::of(app.add_plugin(register_teleports)).client(Step::Show, |app| {
        let is_predicted = ComponentPart::of::<T>(app).is_predicted;
        interpolation::install::<T>(app, is_predicted);
    });
}

fn register_teleports(app: &mut App) {
    app.replicate::<Teleports>().on_arrival().kind().name = "teleports".into();
    Setup::of(app)
        .server(Step::Stamps, |app| _ = app.require::<crate::Replicated, Teleports>())
        .client(Step::Last, teleport::install);
}

pub fn register_prediction(app: &mut App) {
    app.add_plugin(register_teleports);
    replicate_unwritten::<StateTick>(app, "prediction ticks".into()).kind.predictors_only = true;
    app.replicate::<SpawnKey>().on_arrival().owner_only().once().kind().name =
        "predicted spawns".into();
    Setup::of(app)
        .server(Step::Stamps, prediction::install_server)
        .client(Step::First, rollback::install_first)
        .client(Step::Rollback, rollback::install_rollback)
        .client(Step::Ease, rollback::install_easing)
        .client(Step::Last, rollback::install_last);
}

fn register_fences(app: &mut App) {
    app.message::<messages::Fence>().part().kind.name = "prediction fences".into();
    Setup::of(app)
        .server(Step::Last, messages::install_fence_on_server)
        .client(Step::Rollback, messages::install_fence_on_client);
}

/// The options of a message.
pub struct MessageOptions<'a, M> {
    pub(super) app: &'a mut App,
    pub(super) message: PhantomData<M>,
}

impl<M: Replicate> MessageOptions<'_, M> {
    pub(super) fn part(&mut self) -> &mut MessagePart {
        self.app.resource_mut::<Types>().part_mut::<M, _>().expect("message has attached it")
    }

    /// It may be lost or overtaken, and never waits for one that was.
    pub fn unreliable(mut self) -> Self {
        self.part().kind.unreliable = true;
        self
    }

    /// When a [shared](NetApp::shared) system sends it as [`ToClients`](crate::ToClients), a client that
    /// predicts the tick gets its [`FromServer`](crate::FromServer) at once, and not again from the server.
    /// A [`Verdict`](crate::Verdict) follows. It cannot be unreliable.
    pub fn predicted(mut self) -> Self
    where
        M: Clone + PartialEq,
    {
        if !std::mem::replace(&mut self.part().is_predicted, true) {
            Setup::of(self.app.add_plugin(register_fences))
                .client(Step::Show, messages::install::<M>);
        }
        self
    }
}
