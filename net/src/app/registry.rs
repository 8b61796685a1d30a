//! What a game has registered, kept until the app has its role.

use std::any::TypeId;

use hecaton::{App, BoxError, Clock, short_type_name};
use parking_lot::Mutex;

use crate::client::Writes;
use crate::protocol::Kinds;
use crate::{Error, Protocol};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Server,
    Client,
}

/// When a role's systems are added, which is the order in which they run within a stage.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Step {
    /// Before snapshots are built or messages posted.
    Input,
    Stamps,
    Resources,
    Types,
    /// From here on, this frame's snapshots and messages have arrived.
    News,
    Rollback,
    Playhead,
    Show,
    Last,
}

type Hook = (Role, Step, fn(&mut App));
type Plugin = Box<dyn FnOnce(&mut App, Role) -> Result<(), BoxError> + Send>;

#[derive(Default)]
pub struct Registry {
    pub kinds: Kinds,
    pub writers: Vec<fn() -> Box<dyn Writes>>,
    /// The components that are predicted, and those that are interpolated, by number.
    pub predicted: Vec<usize>,
    pub interpolated: Vec<usize>,
    pub input: Option<String>,
    /// The events that carry the registered messages.
    pub message_events: Vec<TypeId>,
    hooks: Vec<Hook>,
    plugins: Mutex<Vec<Plugin>>,
    role: Option<Role>,
}

impl Registry {
    pub fn of(app: &mut App) -> &mut Self {
        app.resources().get_or_insert_with(Self::default)
    }

    /// The registry, to add `T` to.
    #[track_caller]
    pub fn open<T>(app: &mut App) -> &mut Self {
        let (registry, name) = (Self::of(app), short_type_name::<T>());
        assert!(
            registry.role.is_none(),
            "{name} is registered too late: both sides need it, before add_server or add_client"
        );
        registry
    }

    pub fn hook(&mut self, role: Role, step: Step, add: fn(&mut App)) -> &mut Self {
        self.hooks.push((role, step, add));
        self
    }

    /// Adds a role's systems, for the steps that pass `filter`.
    pub fn run_hooks(app: &mut App, role: Role, filter: fn(Step) -> bool) {
        let mut hooks = Self::of(app).hooks.clone();
        hooks.retain(|hook| hook.0 == role && filter(hook.1));
        hooks.sort_by_key(|hook| hook.1);
        hooks.into_iter().for_each(|(.., add)| add(app));
    }

    /// Calls `plugin` once the app has a role. If it has one already, a failure ends the next frame.
    pub fn defer(
        app: &mut App,
        plugin: impl FnOnce(&mut App, Role) -> Result<(), BoxError> + Send + 'static,
    ) {
        let Some(role) = Self::of(app).role else {
            return Self::of(app).plugins.get_mut().push(Box::new(plugin));
        };
        if let Err(cause) = plugin(app, role) {
            let mut cause = Some(cause);
            app.add_systems(hecaton::Stage::Startup, move || cause.take().map_or(Ok(()), Err));
        }
    }

    pub fn take_role(app: &mut App, role: Role) -> Result<(), Error> {
        let registry = Self::of(app);
        registry.role = Some(role);
        let plugins = std::mem::take(registry.plugins.get_mut());
        let added = plugins.into_iter().try_for_each(|plugin| plugin(app, role));
        added.map_err(|cause| Error::Invalid(cause.to_string()))
    }

    pub fn protocol(app: &mut App) -> Result<Protocol, Error> {
        let (step, registry) = (app.resource::<Clock>().step(), Self::of(app));
        let counts_ticks = registry.input.is_some() || !registry.interpolated.is_empty();
        Protocol::new(Kinds { step: counts_ticks.then_some(step), ..registry.kinds.clone() })
    }

    pub fn protocol_for_role(app: &mut App) -> Result<Protocol, Error> {
        if Self::of(app).role.is_some() {
            return Err(Error::Invalid(
                "the app is a server or a client already: use another".into(),
            ));
        }
        Self::protocol(app)
    }
}
