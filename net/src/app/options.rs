//! The options of a replicated component and of a message.

use std::fmt::Debug;
use std::marker::PhantomData;

use hecaton::{App, Tracked, short_type_name};

use super::parts::ComponentPart;
use super::roles::{Role, Setup, Step};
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

    /// A client keeps the value that it had when it arrived. Changes are not sent.
    pub fn once(mut self) -> Self {
        self.kind().once = true;
        self
    }

    /// On a [`Predicted`](crate::Predicted) entity, the owner's [shared](NetApp::shared) systems
    /// change it, and a rollback restores it. Ask for this on everything that they write.
    pub fn predicted(mut self) -> Self
    where
        T: Debug,
    {
        if self.turn_on(|part| &mut part.is_predicted) {
            self.app.add_plugin(register_prediction);
            let name = format!("prediction of {}", short_type_name::<T>());
            self.app.replicate::<Exact<T>>().owner_only().kind().name = name;
            Setup::of(self.app)
                .hook(Role::Server, Step::Stamps, prediction::install_exact::<T>)
                .hook(Role::Client, Step::Received, prediction::add_history::<T>);
        }
        self
    }

    /// A client shows it a little in the past, moving smoothly from one snapshot to the next.
    pub fn interpolated(mut self) -> Self
    where
        T: Interpolate,
    {
        if self.turn_on(|part| &mut part.is_interpolated) {
            Setup::of(self.app).hook(Role::Client, Step::Show, interpolation::install_show::<T>);
        }
        self
    }

    /// Turns on prediction or interpolation, and returns whether it was off. With either, a client
    /// receives the component as [`Confirmed`].
    fn turn_on(&mut self, flag: fn(&mut ComponentPart) -> &mut bool) -> bool {
        let part = ComponentPart::of::<T>(self.app.add_plugin(register_teleports));
        let was_confirmed = part.is_confirmed();
        let was_on = std::mem::replace(flag(part), true);
        if !was_confirmed {
            part.new_writer = TypedWriter::<Confirmed<T>>::boxed;
            Setup::of(self.app).hook(Role::Client, Step::Received, |app| {
                let is_predicted = ComponentPart::of::<T>(app).is_predicted;
                interpolation::install::<T>(app, is_predicted);
            });
        }
        !was_on
    }
}

fn register_teleports(app: &mut App) {
    app.replicate::<Teleports>().kind().name = "teleports".into();
    Setup::of(app)
        .hook(Role::Server, Step::Stamps, |app| _ = app.require::<crate::Replicated, Teleports>())
        .hook(Role::Client, Step::Last, teleport::install);
}

pub fn register_prediction(app: &mut App) {
    app.add_plugin(register_teleports);
    app.replicate::<StateTick>().owner_only().kind().name = "prediction ticks".into();
    app.replicate::<SpawnKey>().owner_only().once().kind().name = "predicted spawns".into();
    Setup::of(app)
        .hook(Role::Server, Step::Stamps, prediction::install_server)
        .hook(Role::Client, Step::Input, |app| _ = app.insert_resource(Predictor::default()))
        .hook(Role::Client, Step::Rollback, prediction::install_rollback);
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
