//! What waits for the app to become a server or a client: each role's systems and plugins.

use hecaton::{App, BoxError, short_type_name};
use parking_lot::Mutex;

use crate::Error;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Server,
    Client,
}

/// When a role's systems are added, which is the order in which they run within a stage.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Step {
    First,
    /// Before snapshots are built or messages sent.
    Input,
    Stamps,
    /// Each side reads the other's packets, and the server its world.
    Reading,
    /// A client shows what is due.
    Playhead,
    Types,
    /// From here on, this frame's snapshots and messages have arrived.
    Received,
    Rollback,
    Show,
    Ease,
    Last,
}

type Hook = (Role, Step, fn(&mut App));
type Plugin = Box<dyn FnOnce(&mut App, Role) -> Result<(), BoxError> + Send>;

/// The resource that collects them.
#[derive(Default)]
pub struct Setup {
    /// The name of the game's input type.
    pub input: Option<String>,
    hooks: Vec<Hook>,
    plugins: Mutex<Vec<Plugin>>,
    role: Option<Role>,
}

impl Setup {
    pub fn of(app: &mut App) -> &mut Self {
        app.resources().get_or_insert_with(Self::default)
    }

    /// The same, when `T` is being registered. It panics if the app has its role.
    #[track_caller]
    pub fn open<T>(app: &mut App) -> &mut Self {
        let (setup, name) = (Self::of(app), short_type_name::<T>());
        assert!(
            setup.role.is_none(),
            "{name} is registered too late: both sides need it, before add_server or add_client"
        );
        setup
    }

    pub fn server(&mut self, step: Step, add: fn(&mut App)) -> &mut Self {
        self.hooks.push((Role::Server, step, add));
        self
    }

    pub fn client(&mut self, step: Step, add: fn(&mut App)) -> &mut Self {
        self.hooks.push((Role::Client, step, add));
        self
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

    /// Adds the role's systems, step by step, and then the game's plugins.
    pub fn take_role(app: &mut App, role: Role) -> Result<(), Error> {
        let mut hooks = std::mem::take(&mut Self::of(app).hooks);
        hooks.retain(|hook| hook.0 == role);
        hooks.sort_by_key(|hook| hook.1);
        hooks.into_iter().for_each(|(.., add)| add(app));

        let setup = Self::of(app);
        setup.role = Some(role);
        let plugins = std::mem::take(setup.plugins.get_mut());
        let added = plugins.into_iter().try_for_each(|plugin| plugin(app, role));
        added.map_err(|cause| Error::Invalid(cause.to_string()))
    }

    pub fn check_has_no_role(&self) -> Result<(), Error> {
        let taken = "the app is a server or a client already: use another";
        self.role.map_or(Ok(()), |_| Err(Error::Invalid(taken.into())))
    }
}
