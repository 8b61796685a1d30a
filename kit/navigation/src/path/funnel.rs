//! The next corner of the shortest line through a corridor.
//!
//! The funnel is the wedge in which a straight line from the present point passes all the portals so
//! far. Each portal narrows it. When one lies wholly outside, the line has to bend at the end of the
//! portal that bounds the wedge on that side.

use hecaton::prelude::*;

use super::corridor::{Corridor, Step};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Left,
    Right,
    Link(u32),
    Goal,
}

#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub at: Vec2,
    pub turn: Turn,
    /// The step that it is on. For the goal, it is the number of steps.
    pub step: usize,
    /// That of the portal whose end it is.
    pub width: f32,
}

impl Corridor {
    /// The first corner for one who is at `from`, and has made this many steps.
    #[inline]
    pub fn corner_after(&self, from: Vec2, passed: usize) -> Corner {
        let bend = |corner: Corner| {
            let Step { left, right, .. } = self.steps[corner.step];
            Corner { width: left.distance(right), ..corner }
        };
        // A side that is at `from` bounds nothing, and the next portal replaces it.
        let mut left = Corner { at: from, turn: Turn::Left, step: passed, width: 0.0 };
        let mut right = Corner { turn: Turn::Right, ..left };
        let leftness = |side: &Corner, point: Vec2| (side.at - from).perp_dot(point - from);
        let mut end = Corner { at: self.goal.at, turn: Turn::Goal, step: self.steps.len(), ..left };
        for (index, step) in (passed..).zip(self.steps.range(passed..)) {
            if let Some(link) = step.link {
                end = Corner { at: step.left, turn: Turn::Link(link), step: index, ..end };
                break;
            }
            if leftness(&right, step.left) < 0.0 {
                return bend(right);
            }
            if leftness(&left, step.right) > 0.0 {
                return bend(left);
            }
            if leftness(&left, step.left) <= 0.0 {
                (left.at, left.step) = (step.left, index);
            }
            if leftness(&right, step.right) >= 0.0 {
                (right.at, right.step) = (step.right, index);
            }
        }
        if leftness(&right, end.at) < 0.0 {
            bend(right)
        } else if leftness(&left, end.at) > 0.0 {
            bend(left)
        } else {
            end
        }
    }
}
