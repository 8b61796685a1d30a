//! Chains of joints that lag and swing: capes, hair and tails.

use hecaton::glam::{Affine3A, Vec3};
use smallvec::SmallVec;

use super::aim::point_at;
use crate::{Joint, Pose};

const LONGEST_STEP_S: f32 = 1.0 / 120.0;
/// After a longer time unposed, or a jump of more chain lengths, the chain starts again at rest.
const LONGEST_GAP_S: f32 = 0.3;
const LONGEST_JUMP: f32 = 20.0;

/// A joint of a chain, in the world.
#[derive(Clone, Copy, Default)]
pub(crate) struct Particle {
    position: Vec3,
    velocity: Vec3,
}

/// What springs need from outside the graph.
pub(crate) struct SpringStep<'a> {
    pub particles: &'a mut [Particle],
    pub world: Affine3A,
    /// Since the character was last posed.
    pub seconds: f32,
}

pub(crate) struct Chain {
    /// From the root, which stays where it is animated, to the tip.
    pub joints: Vec<Joint>,
    pub first_particle: usize,
    pub stiffness: f32,
    pub damping: f32,
    pub gravity: Vec3,
    /// Each sphere's joint, and its centre and radius in that joint's space.
    pub colliders: Vec<(Joint, Vec3, f32)>,
}

impl Chain {
    pub fn swing(&self, pose: &mut Pose, step: &mut SpringStep) {
        let mut matrix = step.world * pose.parent_in_model(self.joints[0]);
        let mut next = |&joint| {
            matrix *= pose.local(joint).to_affine();
            Vec3::from(matrix.translation)
        };
        let animated: SmallVec<[Vec3; 32]> = self.joints.iter().map(&mut next).collect();
        let sphere = |&(joint, center, radius): &(Joint, Vec3, f32)| {
            let matrix = step.world * pose.in_model(joint);
            let axes =
                [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| axis.length_squared());
            (matrix.transform_point3(center), radius * Vec3::from(axes).max_element().sqrt())
        };
        let spheres: SmallVec<[(Vec3, f32); 16]> = self.colliders.iter().map(sphere).collect();
        let particles = &mut step.particles[self.first_particle..][..self.joints.len()];

        let length: f32 = animated.windows(2).map(|bone| bone[0].distance(bone[1])).sum();
        let continuous = particles[0].position.distance(animated[0]) <= LONGEST_JUMP * length;
        let mut seconds = step.seconds;
        if !(continuous
            && seconds <= LONGEST_GAP_S
            && particles.iter().all(|p| p.position.is_finite()))
        {
            particles
                .iter_mut()
                .zip(&animated)
                .for_each(|(p, &position)| *p = Particle { position, velocity: Vec3::ZERO });
            seconds = LONGEST_STEP_S;
        }
        let (steps, start) = ((seconds / LONGEST_STEP_S - 0.01).ceil(), particles[0].position);
        for done in 1..=steps as u32 {
            particles[0].position = start.lerp(animated[0], done as f32 / steps);
            self.integrate(particles, &animated, &spheres, seconds / steps);
        }

        let to_model = step.world.inverse();
        // By direction, because under uneven scale a bone that has turned is another length.
        for (bone, ends) in self.joints.windows(2).zip(particles.windows(2)) {
            let matrix = pose.in_model(bone[0]);
            let from = matrix.transform_point3(pose.local(bone[1]).translation);
            let way = to_model.transform_vector3(ends[1].position - ends[0].position);
            point_at(pose, bone[0], from, Vec3::from(matrix.translation) + way);
        }
    }

    fn integrate(
        &self,
        particles: &mut [Particle],
        animated: &[Vec3],
        spheres: &[(Vec3, f32)],
        h: f32,
    ) {
        for at in 1..particles.len() {
            let (anchor, bone) = (particles[at - 1].position, animated[at] - animated[at - 1]);
            let Particle { position, velocity } = particles[at];
            // Implicit, so that no stiffness or damping makes it unstable.
            let pull = (anchor + bone - position) * self.stiffness + self.gravity;
            let velocity =
                (velocity + pull * h) / (1.0 + self.damping * h + self.stiffness * h * h);
            let on_bone =
                |point: Vec3| anchor + (point - anchor).normalize_or_zero() * bone.length();
            let mut moved = on_bone(position + velocity * h);
            for &(center, radius) in spheres {
                if moved.distance_squared(center) < radius * radius {
                    moved = outside(anchor, moved, center, radius);
                }
            }
            particles[at] = Particle { position: moved, velocity: (moved - position) / h };
        }
    }
}

/// The nearest point to `point` that is as far from `anchor` and not inside the sphere.
fn outside(anchor: Vec3, point: Vec3, center: Vec3, radius: f32) -> Vec3 {
    let (length, distance) = (anchor.distance(point), anchor.distance(center));
    let Some(axis) = (center - anchor).try_normalize() else { return point };
    let along = ((length * length - radius * radius + distance * distance) / (2.0 * distance))
        .max(-length)
        .min(length);
    let sideways =
        (point - anchor).reject_from_normalized(axis).normalize_or(axis.any_orthonormal_vector());
    anchor + axis * along + sideways * (length * length - along * along).max(0.0).sqrt()
}
