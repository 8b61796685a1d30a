//! Saving the keyed entities that saved values refer to. The game spawns such an entity again at every
//! start, but a reference finds it only if the save has its key.

use hecaton::hecs::Entity;
use hecaton::{Edit, Parent, Resources};

use super::Tracker;
use super::carried::MAX_ANCESTORS;
use super::holdings::{Node, is_marked};
use super::source::Source;
use super::types::SavedTypes;
use crate::queue::SaveQueue;
use crate::{SaveKey, Saved};

/// Marks `target` and its ancestors as [`Saved`], if all of them have keys, and adds those that were
/// not to `marked`.
fn mark(target: Entity, edit: &mut Edit, marked: &mut Vec<Entity>) {
    let parent = |&entity: &Entity| edit.get::<Parent>(entity).map(|it| it.0);
    let line = std::iter::successors(Some(target), parent).take(MAX_ANCESTORS);
    if line.clone().all(|it| edit.get::<SaveKey>(it).is_some()) {
        for entity in Vec::from_iter(line) {
            if !is_marked(Source::Alive(edit, entity)) {
                let _ = edit.insert(entity, (Saved,));
                marked.push(entity);
            }
        }
    }
}

/// Marks what the saved resources and the entities in `saved` refer to, and adds that to `saved`. It
/// visits every value, for when no round has seen them.
pub(crate) fn mark_targets(
    saved: &mut Vec<Entity>,
    types: &SavedTypes,
    edit: &mut Edit,
    resources: &mut Resources,
) {
    // A child that is saved apart from its parent needs none.
    let kinds = types.all.iter().filter(|it| !it.entry.is::<Parent>());
    let (mut targets, mut next) = (Vec::new(), 0);
    for kind in kinds.clone() {
        kind.resource_mut(resources)
            .into_iter()
            .for_each(|it| it.visit(&mut |to| targets.push(*to)));
    }
    loop {
        targets.drain(..).for_each(|target| mark(target, edit, saved));
        let Some(&holder) = saved.get(next) else { return };
        for kind in kinds.clone() {
            let Some(value) = kind.component_mut(edit, holder) else { continue };
            value.visit(&mut |to| targets.push(*to));
        }
        next += 1;
    }
}

impl Tracker {
    /// Saves what this round's values refer to in the same round, and then those values again.
    pub fn save_targets(&mut self, edit: &mut Edit, queue: &mut SaveQueue) {
        let (zone, parent) = (self.zone_id(), self.types.index_of::<Parent>());
        loop {
            let (mut values, mut marked) = (std::mem::take(&mut self.unresolved), Vec::new());
            for (.., value) in values.iter_mut().filter(|it| Some(it.1) != parent) {
                value.visit(&mut |target| mark(*target, edit, &mut marked));
            }
            if marked.is_empty() {
                return;
            }
            for &entity in &marked {
                let id = self.new_id(queue);
                self.holdings.remove(entity);
                self.holdings.nodes.insert(entity, Node::new(Some(id), Some(zone), None));
                self.entities.insert(id, entity);
                queue.batcher.unsaved.place(id, zone, true);
            }
            self.touched.extend(&marked);
            self.newly_saved.extend(&marked);
            let unsaved = &mut queue.batcher.unsaved;
            for entity in marked {
                self.compare(entity, Source::Alive(edit, entity), Vec::new(), unsaved);
            }
            for (holder, kind, value) in values {
                self.put(holder, kind, Some(&*value), unsaved);
            }
        }
    }
}
