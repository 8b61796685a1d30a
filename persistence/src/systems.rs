//! The three steps of a tick's saving: admit who was loaded, collect changes, and submit them.
//!
//! They run next to each other in `PostTick`, so every type is collected from the same world, and
//! the feed has seen a loaded character before gameplay can touch it.

use std::path::Path;

use hecaton::prelude::*;

use crate::messages::Loaded;
use crate::persist::SavedTypes;
use crate::{Character, Error, Login, LoginFailed, Persist, Saves};

/// Adds saving to an [`App`].
pub trait PersistApp: sealed::Sealed {
    /// Opens the SQLite file at `path`, or creates it and its folders, and adds [`Saves`]. A file
    /// that is corrupt, foreign, newer or in use by another server is refused and left as it is.
    fn open_saves(&mut self, path: impl AsRef<Path>) -> Result<&mut Self, Error>;

    /// Saves the `T` of every [`Character`], and loads it at login. It does nothing in an app with
    /// no [`Saves`], so a client can share the server's plugin.
    fn persist<T: Persist>(&mut self) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::App {}
}

impl PersistApp for App {
    fn open_saves(&mut self, path: impl AsRef<Path>) -> Result<&mut Self, Error> {
        if self.resources().get::<Saves>().is_some() {
            return Err(Error::Invalid("an app has one save file: call open_saves once".into()));
        }
        let saves = Saves::open(path.as_ref(), self.recorder())?;
        Ok(self.add_plugin(plugin).insert_resource(saves))
    }

    fn persist<T: Persist>(&mut self) -> &mut Self {
        match self.add_plugin(plugin).resource_mut::<SavedTypes>().add::<T>() {
            Ok(true) => {
                let collect = collect_saves::<T>.after(admit_characters).before(submit_saves);
                self.add_systems(Stage::PostTick, collect.run_if(resource_exists::<Saves>))
            }
            Ok(false) => self,
            Err(clash) => {
                let report = move || Err::<(), _>(clash.clone());
                self.add_systems(Stage::Startup, report.named("persist"))
            }
        }
    }
}

fn plugin(app: &mut App) {
    app.insert_resource(SavedTypes::default())
        .add_systems(Stage::PostTick, (admit_characters, submit_saves).chain());
}

/// It is a command so that earlier systems' commands are applied, and so saved, along with it.
fn admit_characters(mut commands: Commands) {
    commands.queue(|edit, resources| {
        let Some(saves) = resources.get_mut::<Saves>() else { return };
        saves.ledger.outbox.begin_tick();
        saves.receive();
        for (entity, name, loaded) in saves.ledger.roster.take_answers() {
            if edit.get::<Login>(entity).is_some_and(|login| login.name == name) {
                let outcome = admit(entity, loaded, edit, resources);
                outcome.unwrap_or_else(|error| refuse(entity, error, edit));
            }
        }
    });
}

fn admit(
    entity: Entity,
    loaded: Loaded,
    edit: &mut Edit,
    resources: &mut Resources,
) -> Result<(), Error> {
    let (stored, Some(Login { name })) = (loaded?, edit.remove(entity)) else { return Ok(()) };
    let types = resources.get_or_insert_with(SavedTypes::default);
    let decoded = stored.as_ref().map(|stored| types.decode(&name, stored));
    let mut components = decoded.transpose()?.unwrap_or_default();
    let Some(saves) = resources.get_mut::<Saves>() else { return Ok(()) };
    components.add(saves.ledger.roster.admit(entity, name, stored.map(|stored| stored.id)));
    saves.joined.push(entity);
    edit.remove::<LoginFailed>(entity);
    let _ = edit.insert(entity, components.build());
    Ok(())
}

fn refuse(entity: Entity, error: Error, edit: &mut Edit) {
    tracing::warn!("a login was refused: {error}");
    edit.remove::<Login>(entity);
    let _ = edit.insert(entity, (LoginFailed { error },));
}

fn collect_saves<T: Persist>(changes: Changes<T>, saves: ResMut<Saves>) {
    let Saves { ledger, joined, .. } = saves.into_inner();
    let dirty = ledger.outbox.column::<T>();
    // A despawn is a logout, which keeps the last value. Any other removal is saved as one.
    let removed =
        (changes.removed().iter()).map(|gone| (gone.entity, gone.despawned.then_some(&gone.value)));
    let joined = joined.iter().filter_map(|&entity| Some((entity, changes.get(entity)?)));
    let present = changes.changed().chain(joined).map(|(entity, value)| (entity, Some(value)));
    removed.chain(present).for_each(|(entity, value)| {
        if let Some(id) = ledger.roster.id_of(entity) {
            dirty.insert(id, value.cloned());
        }
    });
}

fn submit_saves(
    time: Res<Time>,
    logins: Query<(Entity, &Login)>,
    characters: Query<(), With<Character>>,
    mut saves: Option<ResMut<Saves>>,
    mut commands: Commands,
) {
    // Logouts come first, so that a name can be given up and taken in one tick.
    if let Some(saves) = &mut saves {
        let wants = |entity, name: &str| logins.get(entity).is_some_and(|(_, l)| l.name() == name);
        saves.ledger.roster.retain(wants, |entity| characters.contains(entity));
    }
    for (entity, login) in &logins {
        let queued = match &mut saves {
            Some(saves) => saves.ledger.roster.log_in(entity, &login.name),
            None => Err(Error::Invalid("the app has no save file: call open_saves".into())),
        };
        if let Err(error) = queued {
            commands.queue(move |edit, _| refuse(entity, error, edit));
        }
    }
    if let Some(saves) = &mut saves {
        saves.joined.clear();
        saves.ledger.outbox.end_tick(time.tick());
        saves.send(false);
    }
}
