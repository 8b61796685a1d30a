//! Makes the world follow the [`Level`] resource, and that resource follow its file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hecaton::Types;
use hecaton::prelude::*;
use hecaton::render::HasGround;

use super::bound::Bound;
use super::entities::Role;
use super::{Level, LevelEntities, LevelId};
use crate::watch::Watch;
use crate::{Error, Prefabs};

/// The event that a level has been spawned, edited or replaced.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LevelChanged {
    /// The level that is spawned now, if any is.
    pub level: Option<Level>,
}

/// The set of [`follow_level`] in `Receive`.
pub(super) struct FollowLevel;

#[derive(Default)]
pub(super) struct Following {
    /// The resource as it last was, be it spawned or refused.
    seen: Option<Level>,
    watch: Option<Watch<Result<Level, Error>>>,
    /// What [`switch_level`] is to spawn in this frame: a level, or none.
    next: Option<Option<Bound>>,
    /// A reload that was refused, and the prefab that it lacks. It is tried again when that appears.
    waiting: Option<(Level, String)>,
    /// Whether the level was spawned before the prefabs that it names were loaded.
    is_unchecked: bool,
    /// The name and the last hash of each file's level that has been spawned.
    had: BTreeMap<PathBuf, (LevelId, u64)>,
    /// What [`load_level`](crate::SceneApp::load_level) could not return.
    pub load_error: Option<Error>,
}

impl Following {
    fn see(&mut self, level: Option<&Level>) {
        (self.seen, self.waiting) = (level.cloned(), None);
        self.watch = level.and_then(|it| it.source.as_ref()).map(|it| Watch::new(it.1.clone()));
    }

    /// The level that the file now holds, once it has been saved and read.
    fn poll(&mut self, threads: &Threads) -> Option<Result<Level, Error>> {
        let (seen, watch) = self.seen.as_ref().zip(self.watch.as_mut())?;
        let (source, skips_unknown) = (seen.source.clone()?, seen.skips_unknown);
        let load = move || Level::load(&source.0).map(|level| Level { skips_unknown, ..level });
        watch.poll(threads.background(), load)
    }

    /// Readies a level to be spawned, unless it is refused.
    fn admit(
        &mut self,
        level: &Level,
        types: &Types,
        prefabs: Option<&Prefabs>,
    ) -> Result<Bound, Error> {
        let bound = Bound::new(level, types)?;
        prefabs.map_or(Ok(()), |prefabs| bound.check_prefabs(prefabs)).inspect_err(|_| {
            let lacking = bound.prefabs().find(|(_, name)| prefabs.is_some_and(|it| !it.has(name)));
            self.waiting = lacking.map(|(_, name)| (level.clone(), name.into()));
        })?;
        self.claim_name(level)?;
        self.is_unchecked = prefabs.is_none();
        Ok(bound)
    }

    /// Two levels with one name would share their saved state. A source and its bake are one level.
    fn claim_name(&mut self, level: &Level) -> Result<(), Error> {
        let Some(given) = level.path() else { return Ok(()) };
        let path = given.canonicalize().unwrap_or_else(|_| given.into());
        let name = LevelId::of(level.name());
        let mut namesakes = self.had.iter().filter(|(_, had)| had.0 == name);
        let is_known = namesakes.clone().any(|(file, had)| *file == path || had.1 == level.hash());
        if let Some((other, _)) = namesakes.next().filter(|_| !is_known) {
            let cause = format!(
                "{} is another level with the name {:?}, and the two would share their saved state: \
                 rename one file, and bake it again if it is baked",
                other.display(),
                level.name()
            );
            return Err(Error::Invalid(cause).in_file(given));
        }
        self.had.insert(path, (name, level.hash()));
        Ok(())
    }
}

pub(super) fn follow_level(
    (mut wanted, mut following): (Option<ResMut<Level>>, ResMut<Following>),
    (types, threads, prefabs): (Res<Types>, Res<Threads>, Option<Res<Prefabs>>),
    mut entities: ResMut<LevelEntities>,
    (mut changes, mut has_ground): (EventWriter<LevelChanged>, ResMut<HasGround>),
) -> Result<(), Error> {
    following.load_error.take().map_or(Ok(()), Err)?;
    let prefabs = prefabs.as_deref().filter(|it| it.is_loaded());
    if let Some((bound, prefabs)) = entities.bound.as_ref().zip(prefabs)
        && std::mem::take(&mut following.is_unchecked)
    {
        bound.check_prefabs(prefabs)?;
    }
    let is_replaced = match (wanted.as_deref(), &following.seen) {
        (Some(wanted), Some(seen)) => !wanted.is(seen),
        (wanted, seen) => wanted.is_some() != seen.is_some(),
    };
    let bound = if is_replaced {
        following.see(wanted.as_deref());
        wanted.as_deref().map(|level| following.admit(level, &types, prefabs)).transpose()?
    } else {
        let retry = following.waiting.take_if(|(_, name)| prefabs.is_some_and(|it| it.has(name)));
        let Some(loaded) = following.poll(&threads).or(retry.map(|it| Ok(it.0))) else {
            return Ok(());
        };
        following.waiting = None;
        match loaded.and_then(|level| following.admit(&level, &types, prefabs)) {
            Ok(bound) => {
                tracing::info!("reloaded the level {:?}", bound.level.name());
                following.see(Some(&bound.level));
                wanted.iter_mut().for_each(|wanted| **wanted = bound.level.clone());
                Some(bound)
            }
            Err(fault) => {
                tracing::warn!("not reloaded: {fault}");
                entities.reload_error = Some(fault);
                return Ok(());
            }
        }
    };
    entities.reload_error = None;
    has_ground.0 = bound.is_some();
    changes.send(LevelChanged { level: bound.as_ref().map(|it| it.level.clone()) });
    following.next = Some(bound);
    Ok(())
}

/// Whether the spawned level is about to change, in an app that may save it.
pub(super) fn is_leaving(following: Res<Following>, entities: Res<LevelEntities>) -> bool {
    following.next.is_some() && entities.role != Role::Client
}

pub(super) fn switch_level(mut edit: Edit, resources: &mut Resources) {
    let Some(next) = resources.get_mut::<Following>().and_then(|it| it.next.take()) else { return };
    zone!("spawn level");
    let mut entities = resources.remove::<LevelEntities>().unwrap_or_default();
    entities.switch(next, &mut edit, resources);
    resources.insert(entities);
}
