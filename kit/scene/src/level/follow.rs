//! Makes the world follow the [`Level`] resource, and that resource follow its file.

use std::sync::Arc;

use hecaton::Types;
use hecaton::prelude::*;
use hecaton::render::HasGround;

use super::bound::Bound;
use super::entities::Role;
use super::files::{LevelFiles, Origin};
use super::{Level, LevelEntities};
use crate::watch::Version;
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
    /// The last version of its file that was spawned or refused.
    version: Version,
    /// What [`switch_level`] is to spawn in this frame: a level, or none.
    next: Option<Option<Bound>>,
    /// A reload that was refused, and the prefab that it lacks. It is tried again when that appears.
    waiting: Option<(Level, String)>,
    /// Whether the level was spawned before the prefabs that it names were loaded.
    is_unchecked: bool,
    /// That of the next level.
    origin: Option<Origin>,
    /// What [`load_level`](crate::SceneApp::load_level) could not return.
    pub load_error: Option<Error>,
}

impl Following {
    pub fn see(&mut self, level: Option<&Level>) {
        (self.seen, self.waiting) = (level.cloned(), None);
        self.version = level.map(Level::version).unwrap_or_default();
    }

    /// The level that the file now holds, once it has been saved and read.
    fn poll(&mut self, threads: &Threads) -> Option<Result<Level, Error>> {
        self.seen.as_ref()?.poll_file(&mut self.version, threads.background())
    }

    /// Readies a level to be spawned, unless it is refused.
    fn admit(
        &mut self,
        level: &Level,
        (types, files): (&Types, Option<&LevelFiles>),
        prefabs: Option<&Prefabs>,
    ) -> Result<Bound, Error> {
        let bound = Bound::new(level, types)?;
        prefabs.map_or(Ok(()), |prefabs| bound.check_prefabs(prefabs)).inspect_err(|_| {
            let lacking = bound.prefabs().find(|(_, name)| prefabs.is_some_and(|it| !it.has(name)));
            self.waiting = lacking.map(|(_, name)| (level.clone(), name.into()));
        })?;
        let origin = Origin::of(level);
        if let Some((files, origin)) = files.zip(origin.as_ref()) {
            let refusal = |cause| level.data.blame(level.path(), Error::Invalid(cause));
            files.check(origin).map_err(refusal)?;
        }
        (self.origin, self.is_unchecked) = (origin, prefabs.is_none());
        Ok(bound)
    }
}

pub(super) fn follow_level(
    (mut wanted, mut following): (Option<ResMut<Level>>, ResMut<Following>),
    (types, threads, prefabs): (Res<Types>, Res<Threads>, Option<Res<Prefabs>>),
    (mut entities, files): (ResMut<LevelEntities>, Option<Res<LevelFiles>>),
    (mut changes, mut has_ground): (EventWriter<LevelChanged>, ResMut<HasGround>),
) -> Result<(), Error> {
    following.load_error.take().map_or(Ok(()), Err)?;
    let prefabs = prefabs.as_deref().filter(|it| it.is_loaded());
    if let Some((bound, prefabs)) = entities.bound.as_ref().zip(prefabs)
        && std::mem::take(&mut following.is_unchecked)
    {
        bound.check_prefabs(prefabs)?;
    }
    let known = (&*types, files.as_deref());
    let is_replaced = match (wanted.as_deref(), &following.seen) {
        (Some(wanted), Some(seen)) => !wanted.is(seen),
        (wanted, seen) => wanted.is_some() != seen.is_some(),
    };
    let bound = if is_replaced {
        following.see(wanted.as_deref());
        wanted.as_deref().map(|level| following.admit(level, known, prefabs)).transpose()?
    } else {
        let retry = following.waiting.take_if(|(_, name)| prefabs.is_some_and(|it| it.has(name)));
        let Some(loaded) = following.poll(&threads).or(retry.map(|it| Ok(it.0))) else {
            return Ok(());
        };
        following.waiting = None;
        match loaded.and_then(|level| following.admit(&level, known, prefabs)) {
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
    let take = |it: &mut Following| Some((it.next.take()?, it.origin.take().map(Arc::new)));
    if let Some((next, origin)) = resources.get_mut().and_then(take) {
        zone!("spawn level");
        let mut entities = resources.remove::<LevelEntities>().unwrap_or_default();
        entities.origin = origin;
        entities.switch(next, &mut edit, resources);
        resources.insert(entities);
    }
    // This is for every frame, as a load replaces the resource.
    if let Some(origin) = resources.get::<LevelEntities>().and_then(|it| it.origin.clone()) {
        resources.get_or_insert_with(LevelFiles::default).claim(&origin);
    }
}
