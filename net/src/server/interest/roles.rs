//! Gives each slot of a view its role: whether the client predicts its entity, and is in one of its groups.

use fearless_simd::{Level, dispatch, prelude::*, u32x16};
use hecaton::glam::{Vec3, Vec3Swizzles};
use hecaton::hecs::Entity;
use smallvec::SmallVec;

use super::Scene;
use crate::Viewer;
use crate::server::simd::{QUARTERS, gather, ones};
use crate::server::state::Audience;
use crate::server::view::{Block, View};

/// A client goes on predicting an entity until it is this share, and then this many metres, further out.
const HYSTERESIS_SHARE: f32 = 0.1;
const HYSTERESIS_METRES: f32 = 1.0;
/// A client with no eye looks from this many of the entities that it owns, at most.
const MAX_OWN_EYES: usize = 16;

/// The view's `owned` slots must be up to date.
pub fn assign(
    scene: &Scene,
    (client, viewer, eye): (Entity, &Viewer, Option<Vec3>),
    view: &mut View,
) {
    let (entities, policies) = (&scene.store.entities, &scene.store.policies);
    let position = |index: u32| scene.index.position(entities.records[index as usize].entity);
    let mut eyes: SmallVec<[Vec3; MAX_OWN_EYES]> = eye.into_iter().collect();
    if eyes.is_empty() && policies.has_ranged() {
        let owned = entities.audiences.members(Audience::Owner(client));
        eyes.extend(owned.filter_map(position).take(MAX_OWN_EYES));
    }
    // With no position on either side, an entity is near, as it is for interest.
    let is_within = |index: u32, radius: f32| match position(index) {
        Some(at) if !eyes.is_empty() => eyes.iter().any(|eye| eye.xz().distance(at.xz()) <= radius),
        _ => true,
    };

    let with_policy = |block: &Block| match policies.is_empty() {
        true => 0,
        false => flagged(block, &policies.flags) & block.visible,
    };
    let is_near = |block: &Block, lane: usize| {
        let index = block.index[lane];
        let radius = policies.get(index).predicted_within.map(|radius| {
            match block.predicting & (1 << lane) {
                0 => radius,
                _ => radius * (1.0 + HYSTERESIS_SHARE) + HYSTERESIS_METRES,
            }
        });
        radius.is_some_and(|radius| radius == f32::INFINITY || is_within(index, radius))
    };

    let mut keys = SmallVec::<[Entity; 32]>::new();
    for block in view.blocks.iter().filter(|_| policies.has_together()) {
        for lane in ones(with_policy(block)) {
            let key = policies.get(block.index[lane]).together;
            keys.extend(key.filter(|_| block.owned & (1 << lane) != 0 || is_near(block, lane)));
        }
    }
    keys.sort_unstable();

    for block in &mut view.blocks {
        let (mut predicting, mut member, mut paced) = (block.owned, 0, 0);
        for lane in ones(with_policy(block) & !block.owned) {
            let (index, bit) = (block.index[lane], 1 << lane);
            let policy = policies.get(index);
            if is_near(block, lane)
                || policy.together.is_some_and(|key| keys.binary_search(&key).is_ok())
            {
                predicting |= bit;
            }
            // Without such a component, shared rows serve a member too.
            if policy.groups.iter().any(|group| viewer.groups.contains(group))
                && entities.records[index as usize].components & scene.store.group_only != 0
            {
                member |= bit;
            }
            if policy.is_paced() {
                paced |= bit;
            }
        }
        let changed = (block.predicting ^ predicting) | (block.member ^ member);
        ones(changed).for_each(|lane| block.restart(lane, scene.store.round));
        (block.predicting, block.member, block.paced) = (predicting, member, paced);
    }
}

/// The slots whose entity's flag is set.
fn flagged(block: &Block, flags: &[u32]) -> u64 {
    let mut set = 0;
    dispatch!(Level::new(), simd => for at in QUARTERS {
        let flags = u32x16::from_fn(simd, gather(simd, flags, &block.index[at..]));
        set |= flags.simd_gt(0).to_bitmask() << at;
    });
    set
}
