//! Makes the world follow the [`Level`] resource, and that resource follow its file.

use hecaton::Types;
use hecaton::prelude::*;
use hecaton::render::HasGround;

use super::bound::Bound;
use super::entities::Role;
use super::{Level, LevelEntities};
use crate::Error;
use crate::watch::Watch;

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
    /// What [`load_level`](crate::SceneApp::load_level) could not return.
    pub load_error: Option<Error>,
}

impl Following {
    fn see(&mut self, level: Option<&Level>) {
        self.seen = level.cloned();
        self.watch = level.and_then(|it| it.source.as_ref()).map(|it| Watch::new(it.1.clone()));
    }

    /// The level that the file now holds, once it has been saved and read.
    fn poll(&mut self, threads: &Threads) -> Option<Result<Level, Error>> {
        let (seen, watch) = self.seen.as_ref().zip(self.watch.as_mut())?;
        let (source, skips_unknown) = (seen.source.clone()?, seen.skips_unknown);
        let load = move || Level::load(&source.0).map(|level| Level { skips_unknown, ..level });
        watch.poll(threads.background(), load)
    }
}

pub(super) fn follow_level(
    (mut wanted, mut following): (Option<ResMut<Level>>, ResMut<Following>),
    (types, threads): (Res<Types>, Res<Threads>),
    mut entities: ResMut<LevelEntities>,
    (mut changes, mut has_ground): (EventWriter<LevelChanged>, ResMut<HasGround>),
) -> Result<(), Error> {
    following.load_error.take().map_or(Ok(()), Err)?;
    let is_replaced = match (wanted.as_deref(), &following.seen) {
        (Some(wanted), Some(seen)) => !wanted.is(seen),
        (wanted, seen) => wanted.is_some() != seen.is_some(),
    };
    let bound = if is_replaced {
        following.see(wanted.as_deref());
        wanted.as_deref().map(|level| Bound::new(level, &types)).transpose()?
    } else {
        let Some(loaded) = following.poll(&threads) else { return Ok(()) };
        match loaded.and_then(|level| Bound::new(&level, &types)) {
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
