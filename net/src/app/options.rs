//! The options of a replicated component and of a message.

use std::fmt::Debug;
use std::marker::PhantomData;

use hecaton::{App, Tracked, short_type_name};

use super::parts::ComponentPart;
use super::roles::{Setup, Step};
use crate::client::TypedWriter;
use crate::prediction::{self, Exact, Predictor, SpawnKey, StateTick};
use crate::protocol::Kind;
use crate::teleport::{self, Teleports};
use crate::{Confirmed, Interpolate, NetApp, Replicate, interpolation};

/// The options of a replicated component.
pub struct ComponentOptions<'a, T> {
    pub(super) app: &'a mut App,
    pub(super) component: PhantomData<T>,
}

impl<T: Replicate + Tracked> ComponentOptions<'_, T> {
    pub(super) fn kind(&mut self) -> &mut Kind {
        &mut ComponentPart::of::<T>(self.app).kind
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

    /// On a [`Predicted`](crate::Predicted) entity, the owner's [shared](NetApp::shared) systems
    /// change it, and a rollback restores it. Ask for this on everything that they write.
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

fn predict<T: Replicate + Tracked + Debug>(app: &mut App) {
    ComponentPart::of::<T>(app).is_predicted = true;
    app.add_plugin(receive_confirmed::<T>).add_plugin(register_prediction);
    let name = format!("prediction of {}", short_type_name::<T>());
    app.replicate::<Exact<T>>().predictors_only().kind().name = name;
    Setup::of(app)
        .server(Step::Stamps, prediction::install_exact::<T>)
        .client(Step::Received, prediction::add_history::<T>);
}

fn interpolate<T: Replicate + Tracked + Interpolate>(app: &mut App) {
    ComponentPart::of::<T>(app).is_interpolated = true;
    app.add_plugin(receive_confirmed::<T>);
    Setup::of(app).client(Step::Show, interpolation::install_show::<T>);
}

/// With prediction or interpolation, a client receives the component as [`Confirmed`].
fn receive_confirmed<T: Replicate + Tracked>(app: &mut App) {
    ComponentPart::of::<T>(app).new_writer = TypedWriter::<Confirmed<T>>::boxed;
    Setup::of(app.add_plugin(register_teleports)).client(Step::Received, |app| {
        let is_predicted = ComponentPart::of::<T>(app).is_predicted;
        interpolation::install::<T>(app, is_predicted);
    });
}

fn register_teleports(app: &mut App) {
    app.replicate::<Teleports>().kind().name = "teleports".into();
    Setup::of(app)
        .server(Step::Stamps, |app| _ = app.require::<crate::Replicated, Teleports>())
        .client(Step::Last, teleport::install);
}

pub fn register_prediction(app: &mut App) {
    app.add_plugin(register_teleports);
    app.replicate::<StateTick>().predictors_only().kind().name = "prediction ticks".into();
    app.replicate::<SpawnKey>().owner_only().once().kind().name = "predicted spawns".into();
    Setup::of(app)
        .server(Step::Stamps, prediction::install_server)
        .client(Step::Input, |app| _ = app.insert_resource(Predictor::default()))
        .client(Step::Rollback, prediction::install_rollback);
}

/// The options of a message.
pub struct MessageOptions<'a>(pub(super) &'a mut Kind);

impl MessageOptions<'_> {
    /// It may be lost or overtaken, and never waits for one that was.
    pub fn unreliable(self) -> Self {
        self.0.unreliable = true;
        self
    }
}
