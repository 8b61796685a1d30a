//! Makes what a staged mirror has received visible, in each frame.

use hecaton::prelude::*;

use super::mirror::{Applier, Mirror};
use super::structure::{Owned, Remote, has_remote_parent};
use super::{Client, ClientStats};
use crate::timeline::Playhead;
use crate::{Cause, Disconnect, Prespawned, Timeline};

/// The most changes that wait for the shown tick, or for the rest of their hierarchy.
const MAX_WAITING: usize = 1 << 22;

pub fn show_changes(mut edit: Edit, resources: &mut Resources) {
    Applier::with(&mut edit, resources, |world| world.show_due());
}

impl Applier<'_, '_> {
    /// Shows what is due. A connection that is ending has nothing more to wait for.
    pub fn show_due(&mut self) {
        let (timeline, client) = (self.resources.get::<Timeline>(), self.resources.get::<Client>());
        let is_live = client.and_then(|it| it.link.as_ref()).is_some_and(|link| !link.is_ending);
        self.mirror.gates.is_predicting = timeline.is_some_and(Timeline::is_synced);
        let playhead = timeline.map(|it| *it.playhead());
        self.show(playhead.filter(|_| is_live && self.mirror.is_delayed));
        let waiting = self.mirror.waiting();
        self.resources.get_or_insert_with(ClientStats::default).waiting_changes = waiting;
        if waiting > MAX_WAITING
            && let Some(client) = self.resources.get_mut::<Client>()
        {
            let detail = format!("over {MAX_WAITING} of the server's changes wait to be shown");
            client.end(Disconnect::new(Cause::Overflow, detail));
        }
    }

    /// Shows the changes up to `playhead`, or all.
    pub fn show(&mut self, playhead: Option<Playhead>) {
        let (mirror, mut departed) = (&mut *self.mirror, Vec::new());
        mirror.gates.playhead = playhead;
        mirror.structure.show(&mut mirror.gates, self.edit, &mut departed);
        for stage in mirror.components.iter_mut().filter_map(|it| it.stage()) {
            stage.show(&mirror.gates, self.edit, self.resources);
        }
        // Those that stay go first, while their parents can still say where they are.
        departed.sort_by_key(|&entity| self.edit.get::<Prespawned>(entity).is_none());
        departed.into_iter().for_each(|entity| self.depart(entity));
        self.mirror.gates.ahead.retain(|_, tick| playhead.is_some_and(|it| !it.has_reached(*tick)));
    }

    /// Despawns an entity that has left. A prespawned one stays as it is.
    pub fn depart(&mut self, entity: Entity) {
        // A prespawned one may have come back already.
        let is_held = self.mirror.table.slot(entity).is_some();
        if !is_held {
            self.mirror.gates.predicted.remove(&entity);
        }
        if self.edit.get::<Prespawned>(entity).is_none() {
            // The game may have despawned it first.
            return drop(self.edit.despawn(entity));
        }
        if has_remote_parent(entity, self.edit) {
            let place = Transform::from_affine(self.edit.world_transform(entity));
            self.edit.remove::<Parent>(entity);
            self.edit.get_mut(entity).into_iter().for_each(|old| *old = place);
        }
        (!is_held).then(|| self.edit.remove::<Remote>(entity));
        self.edit.remove::<Owned>(entity);
        let stages = self.mirror.components.iter_mut().filter_map(|it| it.stage());
        stages.for_each(|stage| stage.freeze(entity, self.edit));
    }
}

/// Why an entity is [`reset`].
#[derive(Clone, Copy, PartialEq)]
pub enum Reset {
    /// It is no longer predicted. It has nothing to show but its latest values, so those are due at once.
    Released,
    /// Commands on it were undone, which may have put back older values than the server has given it since.
    Undone,
    /// The server has had its say on them. If that is yet to be shown, what they did stays until then.
    Committed,
}

/// Gives entities what the server says of them, in place of what predicted commands did. What is predicted
/// of them stays as it is.
pub fn reset(entities: &[Entity], why: Reset, edit: &mut Edit, resources: &mut Resources) {
    let link = |resources: &mut Resources| resources.get_mut::<Client>()?.link.take();
    let Some(link) = (!entities.is_empty()).then(|| link(resources)).flatten() else { return };
    Applier::with(edit, resources, |world| {
        let latest = link.session.received.tick;
        world.mirror.tick = latest;
        for &entity in entities {
            match world.mirror.table.slot(entity) {
                // An entity that was despawned for a while has missed its rows. A bad one fails in the next.
                Some(slot) => _ = world.refresh(&link.session.replica, slot),
                // It has left, and that is yet to be shown.
                None if world.mirror.structure.is_shown(entity) => {}
                None => continue,
            }
            let Mirror { gates, structure, components, .. } = &mut *world.mirror;
            gates.ahead.extend((why == Reset::Released).then_some((entity, latest)));
            structure.write(entity, true, world.edit);
            let stages = components.iter_mut().filter_map(|it| it.stage());
            stages.for_each(|stage| stage.reset((entity, latest), why, gates, world.edit));
        }
    });
    if let Some(client) = resources.get_mut::<Client>() {
        client.link = Some(link);
    }
}
