//! The app: a world, its resources and its systems.

mod frame;
mod hitches;
mod play;
mod register;
mod required;
mod rollback;

use std::collections::BTreeMap;
use std::time::Instant;

use hecaton_profiling::{FrameSet, Recorder};
use hecs::{Component, DynamicBundle, Entity};
pub use hitches::{Hitch, Hitches};
pub use play::Exit;
use required::{Requirements, add_required};

use crate::events::Events;
use crate::jobs::executor::Executor;
use crate::rollback::RolledBack;
use crate::schedule::{Phase, Plan, Registry};
use crate::system::config::set_key;
use crate::system::context::Shared;
use crate::transform::{self, GlobalTransform, Hierarchy, InheritedVisibility, Transform};
use crate::world::World;
use crate::{
    Clock, CommandStats, Edit, IntoSystems, Resource, Resources, Stage, Systems, Threads, Time,
};

/// A world, its resources, and the systems that run on them. Several can live in one process.
///
/// ```
/// use hecaton::prelude::*;
///
/// struct Velocity(Vec3);
///
/// fn fly(time: Res<Time>, mut birds: Query<(&mut Transform, &Velocity)>) {
///     birds.par_for_each(|(transform, velocity)| transform.translation += velocity.0 * time.delta_secs());
/// }
///
/// // A plugin is a plain function.
/// fn birds(app: &mut App) {
///     app.add_systems(Stage::Tick, fly);
/// }
///
/// let mut app = App::new();
/// let bird = app.add_plugin(birds).spawn((Transform::IDENTITY, Velocity(Vec3::X)));
/// app.tick()?;
/// assert!(app.get::<GlobalTransform>(bird).unwrap().translation().x > 0.0);
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct App {
    shared: Shared,
    registry: Registry,
    /// By the number of ticks in the frame, each made when first needed.
    plans: BTreeMap<usize, Plan>,
    /// How many of the registry's entries have been sorted, started and checked for resources.
    sorted: usize,
    started: usize,
    checked: usize,
    threads: Threads,
    executor: Option<Executor>,
    recorder: Recorder,
    frames: FrameSet,
    times: Vec<Time>,
    last_update: Option<Instant>,
    plugins: Vec<std::any::TypeId>,
    rolled_back: Option<RolledBack>,
}

crate::opaque_debug!(App);

impl Default for App {
    fn default() -> Self {
        Self::new()
    }
}

impl App {
    /// An app with threads of its own, one for each core.
    ///
    /// # Panics
    /// If the operating system refuses to start a thread. [`Threads`] returns that as an error.
    pub fn new() -> Self {
        Self::with_threads(&Threads::builder().build().unwrap_or_else(|error| panic!("{error}")))
    }

    /// An app that runs on `threads`, which it may share with other apps.
    pub fn with_threads(threads: &Threads) -> Self {
        let size = threads.jobs().size();
        let mut app = Self {
            shared: Shared::new(),
            registry: Registry::default(),
            plans: BTreeMap::new(),
            sorted: 0,
            started: 0,
            checked: 0,
            threads: threads.clone(),
            executor: (size > 1).then(|| Executor::new(size)),
            recorder: Recorder::new(),
            frames: FrameSet::default(),
            times: Vec::new(),
            last_update: None,
            plugins: Vec::new(),
            rolled_back: None,
        };
        app.insert_resource(threads.clone())
            .insert_resource(Clock::default())
            .insert_resource(crate::types::Types::default())
            .insert_resource(CommandStats::default())
            .insert_resource(Requirements::default())
            .insert_resource(Hierarchy::default());
        for config in (transform::link_parents, add_required).into_systems().0 {
            let index = app.registry.add(&mut app.shared, None, config);
            app.registry.upkeep.push(index);
        }
        app.require::<Transform, GlobalTransform>()
            .insert_resource(InheritedVisibility::default())
            .add_systems(Stage::PreTick, transform::remember_transforms)
            .add_systems(
                Stage::Propagate,
                (transform::propagate_transforms, transform::inherit_visibility),
            );
        app.never_roll_back::<crate::time::Periods>();
        register::register_built_in(&mut app);
        app
    }

    /// Calls `plugin`. A plain function is called only the first time that it is added, so plugins
    /// can add the ones that they depend on.
    pub fn add_plugin<P: FnOnce(&mut Self) + 'static>(&mut self, plugin: P) -> &mut Self {
        let id = std::any::TypeId::of::<P>();
        if size_of::<P>() > 0 || !self.plugins.contains(&id) {
            self.plugins.push(id);
            plugin(self);
        }
        self
    }

    /// Adds a system, or a tuple of them, to a stage. An app has at most 4096.
    pub fn add_systems<M>(&mut self, stage: Stage, systems: impl IntoSystems<M>) -> &mut Self {
        self.add_to(Phase::Stage(stage), systems.into_systems())
    }

    /// Runs every system of the set `first` before every system of the set `second`, whoever adds
    /// them. It orders two plugins that know nothing of each other.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// struct Physics;
    /// struct Steering;
    /// # fn collide() {} fn steer() {}
    ///
    /// App::new()
    ///     .add_systems(Stage::Tick, (collide.in_set(Physics), steer.in_set(Steering)))
    ///     .order_sets(Steering, Physics)
    ///     .tick()?;
    /// # Ok::<(), hecaton::Error>(())
    /// ```
    pub fn order_sets<A: 'static, B: 'static>(&mut self, first: A, second: B) -> &mut Self {
        self.registry.set_orders.push([set_key(&first), set_key(&second)]);
        self.sorted = 0;
        self
    }

    pub(crate) fn add_to(&mut self, phase: Phase, systems: Systems) -> &mut Self {
        for config in systems.0 {
            self.registry.add(&mut self.shared, Some(phase), config);
        }
        self
    }

    /// Gives every entity that has a `T` a default `Required` too, when commands are next applied.
    pub fn require<T: Component, Required: Component + Default>(&mut self) -> &mut Self {
        self.resource_mut::<Requirements>().add::<T, Required>();
        self
    }

    /// Stops writing [`GlobalTransform`], for good. It is for what is drawn, so a server can save that
    /// work. [`WorldTransforms`](crate::WorldTransforms) and the spatial index do not need it.
    pub fn stop_propagating(&mut self) -> &mut Self {
        self.insert_resource(transform::PropagationStopped)
    }

    /// Sends an event from outside a system, to the readers that have been added.
    pub fn send<E: Resource>(&mut self, event: E) -> &mut Self {
        Events::register(self.resources()).send(event);
        self
    }

    /// Adds or replaces a resource.
    pub fn insert_resource<T: Resource>(&mut self, value: T) -> &mut Self {
        self.resources().insert(value);
        self
    }

    /// The resource `T`.
    ///
    /// # Panics
    /// If the app has none. [`resources`](Self::resources) returns an `Option`.
    #[track_caller]
    pub fn resource<T: Resource>(&self) -> &T {
        let Some(resource) = self.shared.resources.get() else { no_resource::<T>() };
        resource
    }

    /// The resource `T`, to change.
    ///
    /// # Panics
    /// If the app has none.
    #[track_caller]
    pub fn resource_mut<T: Resource>(&mut self) -> &mut T {
        let Some(resource) = self.resources().get_mut() else { no_resource::<T>() };
        resource
    }

    /// All the resources.
    pub fn resources(&mut self) -> &mut Resources {
        &mut self.shared.resources
    }

    /// Creates an entity from a tuple of components.
    pub fn spawn(&mut self, components: impl DynamicBundle) -> Entity {
        self.edit().spawn(components)
    }

    /// One component of one entity.
    pub fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        self.shared.get(entity)
    }

    /// The world, for changes that cost the change feed only what they touch.
    pub fn edit(&mut self) -> Edit<'_> {
        self.shared.edit().0
    }

    /// The world itself. The next frame compares every tracked component.
    pub fn world(&mut self) -> &mut World {
        self.edit().0.expose()
    }

    /// Keeps a [`Tombstone`](crate::Tombstone) for each despawned entity that has a `Mark`. Unlike
    /// [`Changes`](crate::Changes), this has all of an entity's components together, and also shows
    /// an entity that was spawned and despawned within one tick.
    ///
    /// They stay in memory until a system [takes](Edit::take_tombstones) them, so take them in
    /// every tick.
    ///
    /// [`World::take`](crate::World::take) leaves only the components that some `Changes` follows. An
    /// entity that `Changes<Alive>` reports as [stale](crate::Removed::stale) may have left none.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// struct Hero;
    /// let mut app = App::new();
    /// let hero = app.keep_tombstones::<Hero>().spawn((Hero, "last words"));
    /// let squire = app.spawn((Hero, Parent(hero)));
    /// let bystander = app.spawn((0_u8,));
    /// app.edit().despawn(hero)?;
    /// app.edit().despawn(bystander)?;
    /// app.tick()?;
    /// let tombstones = app.edit().take_tombstones::<Hero>();
    /// assert_eq!(tombstones[0].get(), Some(&"last words"));
    /// let ends: Vec<_> = tombstones.iter().map(|end| (end.entity, end.with_parent)).collect();
    /// assert_eq!(ends, [(hero, false), (squire, true)]);
    /// # Ok::<(), hecaton::BoxError>(())
    /// ```
    pub fn keep_tombstones<Mark: Component>(&mut self) -> &mut Self {
        self.edit().0.keep_tombstones(std::any::TypeId::of::<Mark>());
        self
    }

    /// The record of this app's zones: totals by name, and the last seconds in full.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Runs the app's systems on other `threads` from the next frame on. Small apps can so take turns on
    /// pools of one thread each, which costs less than sharing each frame out.
    pub fn set_threads(&mut self, threads: &Threads) -> &mut Self {
        let size = threads.jobs().size();
        if size != self.threads.jobs().size() {
            self.executor = (size > 1).then(|| Executor::new(size));
        }
        self.threads = threads.clone();
        *self.resources().get_or_insert_with(|| threads.clone()) = threads.clone();
        self
    }

    /// Records the app's zones in `recorder`, which other apps may share. A recorder takes 1 MB for each
    /// thread, so many small apps should have one between them. Call it before any plugin is added.
    pub fn set_recorder(&mut self, recorder: &Recorder) -> &mut Self {
        self.recorder = recorder.clone();
        self
    }

    /// Gives the app a row of frames of its own in Tracy, for a process with more than one app.
    pub fn name_frames(&mut self, name: &str) -> &mut Self {
        self.frames = FrameSet::new(name);
        self
    }
}

#[track_caller]
fn no_resource<T>() -> ! {
    panic!("the app has no resource {}: add it with insert_resource", crate::short_type_name::<T>())
}
