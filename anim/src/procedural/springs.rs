//! Chains of joints that lag and swing: capes, hair and tails.

use hecaton::glam::{Affine3A, Vec3};
use smallvec::SmallVec;

use super::aim::point_at;
use crate::{Joint, Pose};

const LONGEST_STEP_S: f32 = 1.0 / 120.0;
/// After a longer time unposed, or a jump of more chain lengths, the chain starts again at rest.
const LONGEST_GAP_S: f32 = 0.3;
const LONGEST_JUMP: f32 = 20.0;

/// The simulated state of one joint of a chain.
#[derive(Clone, Copy)]
pub(crate) struct Particle {
    /// In the world.
    position: Vec3,
    velocity: Vec3,
    /// From the joint before it, in the model's space, as last posed.
    bone: Vec3,
    /// Seconds since it was last simulated. A chain in a branch with no weight falls behind the others.
    pub behind: f32,
}

impl Particle {
    pub const NEW: Self = Self {
        position: Vec3::ZERO,
        velocity: Vec3::ZERO,
        bone: Vec3::ZERO,
        behind: f32::INFINITY,
    };
}

/// What one evaluation of a graph does with its springs.
pub(crate) enum Springs<'a> {
    /// Chains stay as they are animated. Gameplay reads such poses, since no camera affects them.
    Off,
    /// Chains are bent as they were last posed, this many seconds ago.
    Frozen(&'a [Particle], f32),
    /// Chains are simulated up to now, for a character with this place in the world.
    Simulated(&'a mut [Particle], Affine3A),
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
    pub fn apply(&self, pose: &mut Pose, springs: &mut Springs) {
        let own = self.first_particle..self.first_particle + self.joints.len();
        match springs {
            Springs::Frozen(all, since) if all[own.start].behind + *since <= LONGEST_GAP_S => {
                self.bend(pose, &all[own]);
            }
            Springs::Simulated(all, world) => {
                self.simulate(pose, &mut all[own.clone()], *world);
                self.bend(pose, &all[own]);
            }
            _ => {}
        }
    }

    fn simulate(&self, pose: &Pose, particles: &mut [Particle], world: Affine3A) {
        let mut matrix = world * pose.parent_in_model(self.joints[0]);
        let mut next = |&joint| {
            matrix *= pose.local(joint).to_affine();
            Vec3::from(matrix.translation)
        };
        let animated: SmallVec<[Vec3; 32]> = self.joints.iter().map(&mut next).collect();
        let sphere = |&(joint, center, radius): &(Joint, Vec3, f32)| {
            let matrix = world * pose.in_model(joint);
            let axes =
                [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| axis.length_squared());
            (matrix.transform_point3(center), radius * Vec3::from(axes).max_element().sqrt())
        };
        let spheres: SmallVec<[(Vec3, f32); 16]> = self.colliders.iter().map(sphere).collect();

        let length: f32 = animated.windows(2).map(|bone| bone[0].distance(bone[1])).sum();
        let continuous = particles[0].position.distance(animated[0]) <= LONGEST_JUMP * length;
        let mut seconds = particles[0].behind;
        let is_finite = particles.iter().all(|particle| particle.position.is_finite());
        if !(continuous && seconds <= LONGEST_GAP_S && is_finite) {
            for (particle, &position) in particles.iter_mut().zip(&animated) {
                *particle = Particle { position, ..Particle::NEW };
            }
            seconds = LONGEST_STEP_S;
        }
        let (steps, start) = ((seconds / LONGEST_STEP_S - 0.01).ceil(), particles[0].position);
        for done in 1..=steps as u32 {
            particles[0].position = start.lerp(animated[0], done as f32 / steps);
            self.integrate(particles, &animated, &spheres, seconds / steps);
        }

        let (to_model, mut before) = (world.inverse(), particles[0].position);
        for particle in particles {
            particle.bone = to_model.transform_vector3(particle.position - before);
            (before, particle.behind) = (particle.position, 0.0);
        }
    }

    /// Turns each joint along its particles. Only directions are used, because under uneven scale a
    /// bone that has turned has another length.
    fn bend(&self, pose: &mut Pose, particles: &[Particle]) {
        for (joints, end) in self.joints.windows(2).zip(&particles[1..]) {
            let matrix = pose.in_model(joints[0]);
            let from = matrix.transform_point3(pose.local(joints[1]).translation);
            point_at(pose, joints[0], from, Vec3::from(matrix.translation) + end.bone);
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
            let Particle { position, velocity, .. } = particles[at];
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
            (particles[at].position, particles[at].velocity) = (moved, (moved - position) / h);
        }
    }
}

/// The nearest point to `point` that is as far from `anchor` and not inside the sphere.
fn outside(anchor: Vec3, point: Vec3, center: Vec3, radius: f32) -> Vec3 {
    let (length, distance) = (anchor.distance(point), anchor.distance(center));
    let Some(axis) = (center - anchor).try_normalize() else { return point };
    let along = (length * length - radius * radius + distance * distance) / (2.0 * distance);
    let along = along.max(-length).min(length);
    let sideways =
        (point - anchor).reject_from_normalized(axis).normalize_or(axis.any_orthonormal_vector());
    anchor + axis * along + sideways * (length * length - along * along).max(0.0).sqrt()
}
