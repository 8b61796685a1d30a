//! Structural changes that a system asks for while the world is shared.

use std::any::Any;
use std::collections::VecDeque;

use hecs::{Component, DynamicBundle, Entity, NoSuchEntity};

use super::access::Access;
use super::context::{Context, Grant, SharedWorld};
use super::erased::{Missing, Setup};
use super::param::SystemParam;
use crate::rollback::Watch;
use crate::world::{IdStream, Storage, Undo};
use crate::{Edit, Error, Resource, Resources, Tick};

const MAX_COMMANDS: usize = 1 << 24;

/// A resource that counts what [`Commands`] could not do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CommandStats {
    /// Commands that were skipped because their entity was gone.
    pub skipped: u64,
}

pub(crate) enum Refusal {
    Gone,
    Failed(Error),
}

impl From<NoSuchEntity> for Refusal {
    fn from(_: NoSuchEntity) -> Self {
        Self::Gone
    }
}

trait Queue: Any + Send {
    fn run_next(&mut self, edit: &mut Edit, resources: &mut Resources) -> Result<(), Refusal>;
}

impl<F> Queue for VecDeque<F>
where
    F: FnOnce(&mut Edit, &mut Resources) -> Result<(), Refusal> + Send + 'static,
{
    fn run_next(&mut self, edit: &mut Edit, resources: &mut Resources) -> Result<(), Refusal> {
        self.pop_front().map_or(Ok(()), |command| command(edit, resources))
    }
}

/// One queue for each type of command, so that none is boxed.
#[derive(Default)]
pub struct Buffer {
    queues: Vec<Box<dyn Queue>>,
    order: VecDeque<u32>,
    overflowed: bool,
    /// The tick of the commands, if a rollback may undo them.
    undoable: Option<Tick>,
}

/// Spawns, despawns, inserts and removes.
///
/// They apply in order at the end of the stage, or sooner for a system that is explicitly ordered
/// after this one. A command whose entity is gone is skipped and counted in [`CommandStats`]. One
/// run of a system may issue 16,777,216 commands; the rest are refused, and the frame reports it.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Wielding(Entity);
///
/// fn spawn_knight(mut commands: Commands) {
///     let knight = commands.spawn((Transform::IDENTITY,));
///     let sword = commands.spawn((Transform::from_xyz(0.5, 1.0, 0.0), Parent(knight)));
///     commands.insert(knight, (Wielding(sword),));
/// }
/// # let mut app = App::new();
/// # app.run_once(spawn_knight).unwrap();
/// # assert_eq!(app.world().len(), 2);
/// ```
pub struct Commands<'a> {
    buffer: &'a mut Buffer,
    storage: &'a Storage,
    ids: IdStream,
}

impl Commands<'_> {
    /// Creates an entity from a tuple of components. The id is real at once, and does not depend on
    /// the number of threads.
    pub fn spawn(&mut self, components: impl DynamicBundle + Send + 'static) -> Entity {
        if self.is_full() {
            return Entity::DANGLING;
        }
        let entity = self.storage.reserve(self.ids);
        if self.buffer.undoable.is_some() {
            self.queue_unjournalled(move |edit, _| edit.0.note_spawn(entity));
        }
        self.insert(entity, components);
        entity
    }

    /// Adds or replaces a tuple of components.
    pub fn insert(&mut self, entity: Entity, components: impl DynamicBundle + Send + 'static) {
        self.push(move |edit, _| Ok(edit.insert_undoably(entity, components)?));
    }

    /// Takes the component `T` off an entity, if it has one. A bundle in place of `T` fails the frame.
    pub fn remove<T: Component>(&mut self, entity: Entity) {
        self.push(move |edit, _| {
            edit.check_removal::<T>().map_err(Refusal::Failed)?;
            edit.remove_undoably::<T>(entity);
            if edit.contains(entity) { Ok(()) } else { Err(Refusal::Gone) }
        });
    }

    /// Removes an entity and its descendants.
    pub fn despawn(&mut self, entity: Entity) {
        self.push(move |edit, _| match edit.0.journal.tick {
            Some(tick) => Ok(edit.0.bury(entity, tick, None)?),
            None => Ok(edit.despawn(entity)?),
        });
    }

    /// Adds or replaces a resource.
    pub fn insert_resource<T: Resource>(&mut self, value: T) {
        self.queue_unjournalled(|edit, resources| note_resource(edit, resources.insert(value)));
    }

    /// Removes a resource, if the app has it.
    pub fn remove_resource<T: Resource>(&mut self) {
        self.queue_unjournalled(|edit, resources| note_resource(edit, resources.remove::<T>()));
    }

    /// Runs `command` in its turn.
    ///
    /// A [rollback](crate::Rollback) undoes it as it does any other. For that, a type that it changes in place
    /// or removes, and a resource that it inserts, must be [registered](crate::App::roll_back). If one is not, or
    /// it takes the whole world, the frame fails in an app that rolls back.
    pub fn queue(&mut self, command: impl FnOnce(&mut Edit, &mut Resources) + Send + 'static) {
        match self.buffer.undoable {
            Some(_) => {
                self.push(|edit, all| Watch::run(command, edit, all).map_err(Refusal::Failed))
            }
            None => self.queue_unjournalled(command),
        }
    }

    /// Like [`queue`](Self::queue), but a rollback neither checks nor undoes it. That suits a library's command
    /// that keeps track of replays itself.
    pub fn queue_unjournalled(
        &mut self,
        command: impl FnOnce(&mut Edit, &mut Resources) + Send + 'static,
    ) {
        self.push(|edit, resources| {
            command(edit, resources);
            Ok(())
        });
    }

    fn is_full(&mut self) -> bool {
        self.buffer.overflowed |= self.buffer.order.len() >= MAX_COMMANDS;
        self.buffer.overflowed
    }

    pub(crate) fn push<F>(&mut self, command: F)
    where
        F: FnOnce(&mut Edit, &mut Resources) -> Result<(), Refusal> + Send + 'static,
    {
        if self.is_full() {
            return;
        }
        let Buffer { queues, order, .. } = &mut *self.buffer;
        for (index, queue) in queues.iter_mut().enumerate() {
            if let Some(queue) = (&mut **queue as &mut dyn Any).downcast_mut::<VecDeque<F>>() {
                queue.push_back(command);
                return order.push_back(index as u32);
            }
        }
        order.push_back(queues.len() as u32);
        queues.push(Box::new(VecDeque::from([command])));
    }
}

/// Journals that a resource was `old`.
fn note_resource<T: Resource>(edit: &mut Edit, old: Option<T>) {
    edit.0.note(|| Undo::Resource(Box::new(|resources| resources.set(old))));
}

impl SystemParam for Commands<'_> {
    type State = (Grant<SharedWorld>, Buffer);
    type Item<'a> = Commands<'a>;

    fn init(setup: &mut Setup) -> Self::State {
        setup.declaration.commands = true;
        (setup.declaration.shared_world(Access::default()), Buffer::default())
    }

    fn fetch<'a>(
        (grant, buffer): &'a mut Self::State,
        context: &'a Context,
    ) -> Result<Commands<'a>, Missing> {
        buffer.undoable = context.job.is_undoable.then(|| context.job.time.tick());
        Ok(Commands { buffer, storage: context.storage(grant), ids: context.job.ids })
    }

    fn apply(
        (_, buffer): &mut Self::State,
        edit: &mut Edit,
        resources: &mut Resources,
    ) -> Result<(), Error> {
        let mut result = Ok(());
        edit.0.journal.tick = buffer.undoable;
        while let Some(queue) = buffer.order.pop_front() {
            match buffer.queues[queue as usize].run_next(edit, resources) {
                Ok(()) => {}
                Err(Refusal::Gone) => {
                    resources.get_or_insert_with(CommandStats::default).skipped += 1
                }
                Err(Refusal::Failed(error)) => result = result.and(Err(error)),
            }
        }
        edit.0.journal.tick = None;
        if std::mem::take(&mut buffer.overflowed) {
            return Err(Error::Invalid(format!(
                "a system issued more than {MAX_COMMANDS} commands in one run, and the rest were \
                 refused: spread the work over several frames"
            )));
        }
        result
    }
}
