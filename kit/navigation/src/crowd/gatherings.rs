//! The crowds that stand round a goal while more are joining them.
//!
//! Newcomers stop where they meet such a crowd. So it would grow back along their way as a queue, and
//! could plug a doorway. Instead all who stand in it *drift*. The drift has one part that takes the crowd's
//! middle to the goal, and one that squeezes it where it is longer than a disc of as many, and stretches it
//! where it is narrower. Both change smoothly from place to place, so neighbours do not get in each other's way.

use ahash::AHashMap;
use hecaton::glam::Mat2;
use hecaton::prelude::*;

use super::body::Body;
use crate::agent::Goal;

/// The shares of the middle's offset, and of the error in shape, that are made good in a second.
const CENTRING: f32 = 2.0;
const ROUNDING: f32 = 1.0;
/// The disc is this much wider than if it had no gaps.
const LOOSENESS: f32 = 1.2;

/// Sums over those who stand at one goal.
struct Gathering {
    count: f32,
    squared_radii: f32,
    /// Of each one's offset from the goal, and of that offset's outer product with itself.
    offsets: Vec2,
    products: Mat2,
}

impl Gathering {
    const EMPTY: Self =
        Self { count: 0.0, squared_radii: 0.0, offsets: Vec2::ZERO, products: Mat2::ZERO };

    fn add(&mut self, offset: Vec2, radius: f32) {
        self.count += 1.0;
        self.squared_radii += radius * radius;
        self.offsets += offset;
        self.products += outer_product(offset);
    }

    fn drift(&self, offset: Vec2) -> Vec2 {
        let middle = self.offsets / self.count;
        let covariance = self.products / self.count - outer_product(middle);
        // A disc's variance is a quarter of its squared radius, in every direction.
        let of_disc = LOOSENESS * LOOSENESS * self.squared_radii / 4.0;
        let outwards = offset - middle;
        ROUNDING * (outwards - covariance * outwards / of_disc) - CENTRING * middle
    }
}

fn outer_product(vector: Vec2) -> Mat2 {
    Mat2::from_cols(vector * vector.x, vector * vector.y)
}

/// By the bits of each goal.
#[derive(Default)]
pub struct Gatherings(AHashMap<[u32; 3], Gathering>);

impl Gatherings {
    pub fn find(&mut self, bodies: &[&Body]) {
        self.0.clear();
        let joined = bodies.iter().filter(|body| body.is_joining).filter_map(|body| place_of(body));
        self.0.extend(joined.map(|(goal, _)| (goal, Gathering::EMPTY)));
        if self.0.is_empty() {
            return;
        }
        for body in bodies.iter().filter(|body| body.is_gathered) {
            if let Some((goal, offset)) = place_of(body)
                && let Some(gathering) = self.0.get_mut(&goal)
            {
                gathering.add(offset, body.radius);
            }
        }
    }

    /// The velocity that one who stands wants. It is zero unless somebody is joining its crowd.
    #[inline]
    pub fn drift(&self, body: &Body) -> Vec2 {
        let place = place_of(body).filter(|_| body.is_gathered);
        place.and_then(|(goal, offset)| Some(self.0.get(&goal)?.drift(offset))).unwrap_or_default()
    }
}

/// The bits of its goal, if that is a point, and its offset from there.
fn place_of(body: &Body) -> Option<([u32; 3], Vec2)> {
    let Goal::Point(goal) = body.goal else { return None };
    Some((goal.to_array().map(f32::to_bits), (body.position - goal).xz()))
}
