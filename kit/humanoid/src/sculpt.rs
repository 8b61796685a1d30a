//! Builds a skinned mesh from tubes, each a stack of oval rings with closed ends.

use std::f32::consts::{PI, TAU};

use hecaton::prelude::*;
use hecaton::render::Mesh;
use hecaton::render::color::Color;

use crate::skeleton::{SIDES, SKELETON};

/// How far away a mesh is meant to be seen from.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Near,
    Middle,
    Far,
}

/// Its height above its joint, half of its width, half of its depth, and how far back it is.
pub type Ring = [f32; 4];

pub struct Sculpt {
    pub mesh: Mesh,
    level: Level,
    side: (&'static str, f32),
}

impl Sculpt {
    pub fn new(level: Level) -> Self {
        Self { mesh: Mesh::default(), level, side: SIDES[1] }
    }

    /// Parts are described for the right side. This adds them to the left too.
    pub fn on_both_sides(&mut self, parts: impl Fn(&mut Self)) {
        for side in SIDES {
            self.side = side;
            parts(self);
        }
    }

    pub fn on_the_left(&mut self, parts: impl Fn(&mut Self)) {
        self.side = SIDES[0];
        parts(self);
        self.side = SIDES[1];
    }

    /// A tube that follows one joint, and is there up to the level `until`.
    pub fn rigid(&mut self, until: Level, color: Color, joint: &str, at: Affine3A, rings: &[Ring]) {
        let joint = SKELETON.index(joint, self.side.0);
        self.tube(until, color, at, rings.iter().map(|&ring| ([joint; 2], ring)).collect());
    }

    /// A tube over several joints. A ring that is level with its joint bends halfway with it.
    pub fn bending(&mut self, until: Level, color: Color, rings: &[(&str, Ring)]) {
        let bind = |&(joint, ring): &(&str, Ring)| {
            let joint = SKELETON.index(joint, self.side.0);
            let other = SKELETON.joints[joint].parent.filter(|_| ring[0] == 0.0);
            ([joint, other.unwrap_or(joint)], ring)
        };
        self.tube(until, color, Affine3A::IDENTITY, rings.iter().map(bind).collect());
    }

    fn tube(
        &mut self,
        until: Level,
        color: Color,
        at: Affine3A,
        mut rings: Vec<([usize; 2], Ring)>,
    ) {
        if self.level > until {
            return;
        }
        while self.level == Level::Far && rings.len() > 3 {
            rings.remove(if rings.len().is_multiple_of(2) { 1 } else { rings.len() - 2 });
        }
        let is_thin = rings.iter().all(|(_, ring)| ring[1].min(ring[2]) < 0.03);
        let sides: u32 = if is_thin || self.level > Level::Near { 4 } else { 8 };
        let (mesh, mirror) = (&mut self.mesh, Vec3::new(self.side.1, 1.0, 1.0));
        let (first, swell) = (mesh.positions.len() as u32, (PI / sides as f32).cos().powf(-0.8));
        for &([joint, other], [y, half_x, half_z, back]) in &rings {
            for side in 0..sides {
                let around = Vec2::from_angle(TAU * (side as f32 + 0.5) / sides as f32) * swell;
                let local = Vec3::new(around.x * half_x, y, around.y * half_z + back);
                mesh.positions
                    .push(SKELETON.joints[joint].place + at.transform_point3(local) * mirror);
                mesh.colors.push(color);
                mesh.joints.push([joint as u16, other as u16, 0, 0]);
                mesh.weights.push([0.5, 0.5, 0.0, 0.0]);
            }
        }

        let last = first + sides * (rings.len() as u32 - 1);
        let walls = (first..last).flat_map(|a| {
            let b = a - (a - first) % sides + (a - first + 1) % sides;
            [[a, b, b + sides], [a, b + sides, a + sides]]
        });
        let ends = (2..sides)
            .flat_map(|i| [[first, first + i, first + i - 1], [last, last + i - 1, last + i]]);
        let triangles: Vec<_> = walls.chain(ends).collect();
        // Rings may run either way and be mirrored, so the sign of the volume says which side is out.
        let volume = |corners: &[u32; 3]| {
            let [a, b, c] =
                corners.map(|at| mesh.positions[at as usize] - mesh.positions[first as usize]);
            a.dot(b.cross(c))
        };
        let inverted = triangles.iter().map(volume).sum::<f32>() < 0.0;
        let outwards = |[a, b, c]: [u32; 3]| if inverted { [a, c, b] } else { [a, b, c] };
        mesh.indices.extend(triangles.into_iter().flat_map(outwards));
    }
}
