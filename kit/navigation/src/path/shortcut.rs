//! Straightens the start of a corridor.
//!
//! A corridor can bend in the open, round a point where polygons meet: when its ends have moved, or
//! when the search has settled for a way that is nearly the shortest.

use hecaton::prelude::*;
use smallvec::SmallVec;

use super::corridor::Step;
use super::{Corridor, Turn};
use crate::NavMesh;

impl Corridor {
    /// Leaves out the next corner, if the one after is in sight and no ground on the way costs more.
    /// Returns whether it did.
    pub fn shorten(&mut self, mesh: &NavMesh) -> bool {
        let first = self.corner_after(self.start.at, 0);
        if !matches!(first.turn, Turn::Left | Turn::Right) {
            return false;
        }
        let second = self.corner_after(first.at, first.step + 1);
        // Just short of that corner, in the polygon before its portal.
        let last = self.steps[second.step - 1].polygon;
        let to: Vec2 = mesh
            .surface(last)
            .outline
            .clamp(second.at.move_towards(self.start.at, mesh.size().cell()));
        let mut straight = SmallVec::<[Step; 16]>::new();
        let (end, wall) =
            mesh.walk(self.start, to, |_, portal| straight.push(Step::through(portal)));

        let cost = |step: &Step| mesh.surface(step.polygon).cost;
        let own = mesh.surface(self.start.polygon).cost;
        let is_shorter = wall.is_none() && end.polygon == last && {
            let least = self.steps.range(..second.step).map(cost).fold(own, f32::min);
            straight.iter().map(cost).fold(own, f32::max) <= least
        };
        if is_shorter {
            self.steps.drain(..second.step);
            straight.into_iter().rev().for_each(|step| self.steps.push_front(step));
        }
        is_shorter
    }
}
