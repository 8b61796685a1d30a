//! The few entities near the edge of a view. While nothing has moved far, no other can come or go, so a
//! look at these gives what a survey would.

use fearless_simd::prelude::*;
use hecaton::glam::Vec3;

use super::block::lanes;
use super::motion::Motion;
use super::places::{Places, STRIDE};
use super::sight::Sight;
use super::view::View;
use crate::prefetch::Span;

/// How far things may move before the rim is found again, as a share of the radius.
const LEEWAY: f32 = 1.0 / 32.0;
/// The share of that which is used. The rest is for rounding.
const TRUSTED: f32 = 0.95;
/// It is not worth finding if, at the present pace, it would last fewer rounds.
const LEAST_ROUNDS: f32 = 3.0;

#[derive(Default)]
pub struct Rim {
    /// Each one's index, and whether it is visible.
    members: Vec<(u32, bool)>,
    found: Option<Found>,
}

/// How things stood when it was found.
struct Found {
    eye: Vec3,
    way: f64,
    leeway: f32,
    /// The squared distance beyond which nothing matters, as long as it holds.
    reach: f32,
    /// The motion's count at the last look.
    looked: u32,
}

impl Rim {
    pub fn span(&self) -> Span {
        Span::of(&self.members[..])
    }

    pub fn forget(&mut self) {
        self.found = None;
    }

    /// Finds it, for a view that has just been surveyed. What `is_pinned` stays however far it goes.
    #[inline(always)]
    pub fn find(
        &mut self,
        simd: impl Simd,
        places: &Places,
        view: &View,
        sight: Sight,
        is_pinned: impl Fn(u32) -> bool,
    ) {
        let (inner, outer, motion) = (sight.inner.sqrt(), sight.outer.sqrt(), &places.motion);
        let leeway = inner * LEEWAY;
        // The eye moves too.
        if !outer.is_finite() || 2.0 * motion.pace * LEAST_ROUNDS > leeway {
            return;
        }
        let (least, most) =
            (inner.min(outer - leeway).powi(2), sight.outer.max((inner + leeway).powi(2)));
        self.members.clear();
        for mut run in sight.around(places, most) {
            while !run.is_empty() {
                let ring = sight.within(simd, places, &run, most)
                    & !sight.within(simd, places, &run, least);
                for index in lanes(ring).map(|lane| places.indices[run.start + lane]) {
                    if !is_pinned(index) {
                        let slot = view.slot_of(simd, index);
                        let is_visible =
                            slot.is_some_and(|(at, lane)| view.blocks[at].visible >> lane & 1 == 1);
                        self.members.push((index, is_visible));
                    }
                }
                run.start += STRIDE;
            }
        }
        let (eye, way, looked) = (sight.eye, motion.way, motion.count);
        let reach = (outer + 2.0 * leeway).powi(2);
        self.found = Some(Found { eye, way, leeway: leeway * TRUSTED, reach, looked });
    }

    /// Whether still no other entity can have come or gone.
    pub fn holds(&mut self, motion: &Motion, sight: Sight) -> bool {
        let Some(found) = &mut self.found else { return false };
        let moved =
            (motion.way - found.way) as f32 + sight.distance([found.eye.x, found.eye.z]).sqrt();
        let is_far = |&end| sight.distance(end) > found.reach;
        std::mem::replace(&mut found.looked, motion.count).wrapping_add(1) == motion.count
            && moved < found.leeway
            && motion.jumps().is_some_and(|ends| ends.iter().all(is_far))
    }

    /// Empties the slots of those that have left, and lists those that have come and have no slot.
    #[inline(always)]
    pub fn look(
        &mut self,
        simd: impl Simd,
        places: &Places,
        view: &mut View,
        (sight, round): (Sight, u32),
        newcomers: &mut Vec<(f32, u32)>,
    ) {
        for (index, is_visible) in &mut self.members {
            let distance = sight.distance(places.by_index[*index as usize]);
            if (distance <= [sight.inner, sight.outer][usize::from(*is_visible)]) == *is_visible {
                continue;
            }
            *is_visible = !*is_visible;
            match view.slot_of(simd, *index) {
                Some((at, lane)) if *is_visible => {
                    view.blocks[at].fill(lane, *index, round);
                    view.visible += 1;
                }
                Some((at, lane)) => {
                    view.blocks[at].empty(lane, round);
                    view.visible -= 1;
                }
                None => newcomers.push((distance, *index)),
            }
        }
    }
}
