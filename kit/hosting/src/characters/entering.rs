//! Puts a character that has been loaded into the world, and takes out what is left of one that has gone.

use std::sync::Arc;

use hecaton::Systems;
use hecaton::prelude::*;
use hecaton_persistence::{Character, HandOff};

use super::Defaults;
use super::travel::InstanceVisit;
use crate::instances::Handle;

pub fn enter<D: Defaults>(defaults: D) -> Systems {
    let enter = move |characters: Changes<Character>, mut commands: Commands| {
        for gone in characters.removed().iter().filter(|gone| !gone.despawned) {
            let player = gone.entity;
            commands.queue(move |edit, _| D::remove(player, edit));
        }
        for (player, _) in characters.added() {
            let defaults = defaults.clone();
            commands.queue(move |edit, resources| {
                if arrive(player, edit, resources.get::<Arc<Handle>>().map(Arc::as_ref)) {
                    defaults.fill_in(player, edit);
                }
            });
        }
    };
    enter.named("enter characters").into_systems()
}

/// Returns whether the character stays here, which is in `instance` if there is one.
fn arrive(player: Entity, edit: &mut Edit, instance: Option<&Handle>) -> bool {
    let Some(instance) = instance else {
        // However its visit has ended, it is back where it set out.
        if let Some(place) = edit.remove::<InstanceVisit>(player).and_then(|visit| visit.from) {
            let _ = edit.insert(player, (place,));
        }
        return true;
    };
    // An old ticket may lead to an instance that the character has left.
    let visit = edit.get::<InstanceVisit>(player);
    let is_guest = visit.is_some_and(|visit| visit.instance == instance.id.0);
    if !is_guest {
        let _ = edit.insert(player, (HandOff::to(instance.zone.home()),));
    }
    is_guest
}
