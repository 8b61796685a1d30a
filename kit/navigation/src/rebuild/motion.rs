//! Tells solids that have moved from those that keep moving, which are left out of the mesh.

use std::collections::BTreeMap;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_collision::SolidChange;

/// A solid counts as at rest once it has been still for this long.
const REST: Duration = Duration::from_millis(300);

type Bounds = (Vec3, Vec3);

struct Recent {
    last_change: Duration,
    /// Where it was in the tick of that change.
    bounds: Vec<Bounds>,
    is_moving: bool,
}

/// The solids that have changed since they last were at rest.
#[derive(Default)]
pub struct Motion(BTreeMap<Entity, Recent>);

impl Motion {
    pub fn is_moving(&self, solid: Entity) -> bool {
        self.0.get(&solid).is_some_and(|recent| recent.is_moving)
    }

    /// Takes one tick's changes, and returns the places that have to be baked again: where a solid first
    /// changes, where it then turns out to be moving, and where it comes to rest.
    pub fn note<'a>(
        &mut self,
        time: &Time,
        changes: impl Iterator<Item = &'a SolidChange>,
    ) -> Vec<(Entity, Bounds)> {
        let (now, mut stale) = (time.elapsed(), Vec::new());
        for &SolidChange { entity, min, max, .. } in changes {
            let first = Recent { last_change: now, bounds: Vec::new(), is_moving: false };
            let recent = self.0.entry(entity).or_insert(first);
            if recent.last_change != now {
                let was_baked = !std::mem::replace(&mut recent.is_moving, true);
                stale.extend(recent.bounds.drain(..).filter(|_| was_baked).map(|it| (entity, it)));
                recent.last_change = now;
            }
            recent.bounds.push((min, max));
            stale.extend((!recent.is_moving).then_some((entity, (min, max))));
        }
        let rested =
            self.0.extract_if(.., |_, recent| now.saturating_sub(recent.last_change) >= REST);
        for (entity, recent) in rested.filter(|(_, recent)| recent.is_moving) {
            stale.extend(recent.bounds.into_iter().map(|bounds| (entity, bounds)));
        }
        stale
    }
}
