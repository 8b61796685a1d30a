//! Makes each tree relevant as a whole.
//!
//! A public section is relevant from when any member is within the viewer's radius until all are beyond its
//! hysteresis. Asking that of every slot would make a crowd that holds weapons slow. But a member that is
//! relevant by itself needs no answer, so only two kinds of slot are looked at: those that would leave,
//! and those whose sections may lack a member, because they have just arrived or been regrouped.

use super::Scene;
use super::area::Area;
use super::positions::Positions;
use crate::server::simd::ones;
use crate::server::view::Block;

/// A set of indices that is emptied in constant time.
#[derive(Default)]
pub struct Visited {
    stamps: Vec<u64>,
    stamp: u64,
}

impl Visited {
    /// Empties it, for indices below `len`.
    pub fn reset(&mut self, len: usize) {
        self.stamps.resize(len, 0);
        self.stamp += 1;
    }

    /// Returns whether the index is new.
    #[inline]
    pub fn insert(&mut self, index: u32) -> bool {
        std::mem::replace(&mut self.stamps[index as usize], self.stamp) != self.stamp
    }
}

/// What one update of a view has found out about public sections.
#[derive(Default)]
pub struct Trees {
    /// Relevant entities whose sections may lack a member.
    pub seeds: Vec<u32>,
    /// The heads whose entry in `distances` is for this view.
    measured: Visited,
    distances: Vec<f32>,
    completed: Visited,
}

impl Trees {
    pub fn reset(&mut self, len: usize) {
        self.measured.reset(len);
        self.completed.reset(len);
        self.distances.resize(len, f32::NAN);
    }

    /// The squared distance of a section's nearest member, or NaN.
    fn distance(
        &mut self,
        (scene, positions): (&Scene, &Positions),
        area: &Area,
        head: u32,
    ) -> f32 {
        if self.measured.insert(head) {
            let of = |member: u32| area.distance(positions.by_index[member as usize]);
            self.distances[head as usize] =
                scene.store.forest.members(head).map(of).fold(f32::NAN, f32::min);
        }
        self.distances[head as usize]
    }

    /// Those of the `leaving` slots that another member of their section keeps in the view. They take the
    /// distance band of the nearest.
    pub fn keep(
        &mut self,
        scene: (&Scene, &Positions),
        area: &Area,
        block: &mut Block,
        leaving: u64,
    ) -> u64 {
        let mut kept = 0;
        for lane in ones(leaving) {
            let Some(head) = scene.0.store.forest.public_head(block.index[lane]) else { continue };
            let distance = self.distance(scene, area, head);
            if distance <= area.leave {
                block.set_band(lane, area.bands.map(|band| distance > band));
                kept |= 1 << lane;
            }
        }
        kept
    }

    /// Calls `each` with every member of the seeds' public sections, and its section's distance.
    pub fn complete(
        &mut self,
        scene: (&Scene, &Positions),
        area: &Area,
        mut each: impl FnMut(u32, f32),
    ) {
        let forest = &scene.0.store.forest;
        while let Some(seed) = self.seeds.pop() {
            if let Some(head) = forest.public_head(seed).filter(|&it| self.completed.insert(it)) {
                let distance = self.distance(scene, area, head);
                forest.members(head).for_each(|member| each(member, distance));
            }
        }
    }
}
