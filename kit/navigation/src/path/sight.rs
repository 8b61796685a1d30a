//! What a search knows of the way to a portal: its last corner, and the funnel from there.

use hecaton::prelude::*;

use crate::mesh::Portal;

/// Measuring from the middle of one portal to the next would make a way through large polygons seem far
/// longer than it is. So a search carries the funnel along, and measures from corner to corner.
#[derive(Clone, Copy, Default)]
pub struct Sight {
    apex: Vec2,
    /// The cost of the way as far as the apex.
    cost: f32,
    /// The points that bound the wedge. One that is at the apex bounds nothing.
    left: Vec2,
    right: Vec2,
}

impl Sight {
    pub fn all_round(apex: Vec2, cost: f32) -> Self {
        Self { apex, cost, left: apex, right: apex }
    }

    #[inline]
    fn leftness(&self, side: Vec2, point: Vec2) -> f32 {
        (side - self.apex).perp_dot(point - self.apex)
    }

    /// What is left of it beyond a portal, over ground that costs `per_m`.
    #[inline]
    pub fn through(&self, portal: &Portal, per_m: f32) -> Self {
        let Portal { left, right, .. } = *portal;
        let bent = |apex: Vec2| Self {
            apex,
            cost: self.cost + per_m * self.apex.distance(apex),
            left,
            right,
        };
        if self.leftness(self.right, left) < 0.0 {
            bent(self.right)
        } else if self.leftness(self.left, right) > 0.0 {
            bent(self.left)
        } else {
            let left = if self.leftness(self.left, left) <= 0.0 { left } else { self.left };
            let right = if self.leftness(self.right, right) >= 0.0 { right } else { self.right };
            Self { left, right, ..*self }
        }
    }

    /// The cost of the whole way to a point on the last portal, or in the polygon beyond it.
    #[inline]
    pub fn cost_to(&self, point: Vec2, per_m: f32) -> f32 {
        let round = |corner: Vec2| self.apex.distance(corner) + corner.distance(point);
        let length = if self.leftness(self.right, point) < 0.0 {
            round(self.right)
        } else if self.leftness(self.left, point) > 0.0 {
            round(self.left)
        } else {
            self.apex.distance(point)
        };
        self.cost + per_m * length
    }

    /// About where the cheapest way to `target` crosses a portal. That is on the straight line, unless
    /// the ground beyond costs `ratio` times as much: then it bends, to cross less of the dearer side.
    #[inline]
    pub fn crossing(&self, portal: &Portal, target: Vec2, ratio: f32) -> Vec2 {
        let depth =
            |point: Vec2| (portal.left - portal.right).perp_dot(point - portal.right).abs() + 1e-6;
        let mut between =
            self.apex.lerp(target, depth(self.apex) / (depth(self.apex) + depth(target)));
        if ratio != 1.0 {
            let (dear, cheap) = if ratio > 1.0 { (target, self.apex) } else { (self.apex, target) };
            let along = (portal.left - portal.right).normalize();
            let foot = portal.right + (dear - portal.right).project_onto_normalized(along);
            // Snell's law, with the cheap side's angle taken as that of a line to the foot.
            let sine = (foot - cheap).normalize_or_zero().dot(along).abs() * ratio.min(1.0 / ratio);
            between =
                foot.move_towards(between, foot.distance(dear) * sine / (1.0 - sine * sine).sqrt());
        }
        // A portal lies along an axis, so this is its nearest point.
        between.max(portal.left.min(portal.right)).min(portal.left.max(portal.right))
    }
}
