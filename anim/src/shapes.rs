//! A model's meshes as shapes that the engine draws.

use hecaton::glam::{Affine3A, Vec3};
use hecaton::render::{Assets, Bounds, Matrix3x4, Mesh, ShapeId};

use crate::data::{StoredPart, Target, bare_name};
use crate::error::Result;
use crate::{Model, rest_pose};

impl Model {
    /// Adds the model's meshes and materials to `assets`, as a shape for a
    /// [`Drawable`](hecaton::render::Drawable). An [`Animator`](crate::Animator) of this model on the
    /// same entity poses it, and without one it is drawn and culled in its rest pose.
    pub fn add_shape(&self, assets: &mut Assets) -> Result<ShapeId> {
        let visuals = &self.data.visuals;
        let meshes = visuals.meshes.iter().map(|mesh| mesh.to_mesh().into()).collect();
        let looks = (meshes, visuals.to_materials().collect());
        rest_pose::add_shape(assets, looks, &visuals.parts, (self, self), self.bounds())
    }

    /// Adds the model's meshes as a shape for a [`Follower`](crate::Follower) of `leader`: armour or
    /// clothes that use the leader's palette. Joints are matched by name, and one that the leader lacks
    /// follows its nearest ancestor that it has. Morph targets keep their weights at rest.
    pub fn add_follower_shape(&self, leader: &Self, assets: &mut Assets) -> Result<ShapeId> {
        let visuals = &self.data.visuals;
        let (mut meshes, mut parts, mut overhang) = (Vec::new(), Vec::new(), 0.0_f32);
        for (mesh, stored) in (0..).zip(&visuals.parts) {
            meshes.push(self.rebind(stored, leader, &mut overhang)?.into());
            parts.push(StoredPart { mesh, first_entry: 0, first_curve: 0, ..*stored });
        }
        let bounds =
            Bounds { half_extents: leader.bounds().half_extents + overhang, ..leader.bounds() };
        let looks = (meshes, visuals.to_materials().collect());
        rest_pose::add_shape(assets, looks, &parts, (self, leader), bounds)
    }

    /// The leader's joint for one of ours, and where ours is in its space at rest.
    fn counterpart(&self, joint: usize, leader: &Self) -> Result<(usize, Affine3A)> {
        let (ours, theirs, mut offset) = (&self.data, &leader.data.joints, Affine3A::IDENTITY);
        for ancestor in ours.self_and_ancestors(joint) {
            let name = &ours.joints[ancestor].name;
            let (same, bare) = (theirs.iter().position(|it| it.name == *name), bare_name(name));
            let alike = || theirs.iter().position(|other| bare_name(&other.name) == bare);
            if let Some(found) = same.or_else(alike) {
                return Ok((found, offset));
            }
            offset = ours.rest_of(ancestor).to_affine() * offset;
        }
        leader.data.joint(&ours.joints[joint].name).map(|found| (found, offset))
    }

    /// Moves the vertices into the leader's bind pose, and points them at the leader's palette.
    fn rebind(&self, part: &StoredPart, leader: &Self, overhang: &mut f32) -> Result<Mesh> {
        let stored = &self.data.visuals.meshes[part.mesh as usize];
        let mut mesh = stored.to_mesh();
        for (curve, target) in (part.first_curve..).zip(std::mem::take(&mut mesh.morph_targets)) {
            let weight = self.data.layout().get(&self.data.rest, Target::Curve(curve)).x;
            rest_pose::morph(&mut mesh, &target, weight);
        }
        mesh.joints.resize(mesh.positions.len(), [0; 4]);
        mesh.weights.resize(mesh.positions.len(), [1.0, 0.0, 0.0, 0.0]);
        let mut links = vec![None; stored.entries()];
        for vertex in 0..mesh.positions.len() {
            let (mut position, mut normal, mut joints) = (Vec3::ZERO, Vec3::ZERO, [0; 4]);
            let weights = mesh.weights[vertex].into_iter().enumerate().filter(|it| it.1 > 0.0);
            for (slot, weight) in weights.clone() {
                let ours = usize::from(mesh.joints[vertex][slot]);
                let (entry, to_leader) = match links[ours] {
                    Some(link) => link,
                    None => {
                        let entry = self.data.palette[part.first_entry as usize + ours];
                        let (joint, offset) = self.counterpart(entry.joint.into(), leader)?;
                        let (theirs, bind) = leader.data.bind_of(joint);
                        let to_joint = Affine3A::from(Matrix3x4(entry.inverse_bind));
                        *links[ours].insert((theirs, bind * offset * to_joint))
                    }
                };
                joints[slot] = entry as u16;
                position += to_leader.transform_point3(mesh.positions[vertex]) * weight;
                let own = mesh.normals.get(vertex).copied().unwrap_or_default();
                normal += to_leader.transform_vector3(own) * weight;
            }
            for (slot, _) in weights {
                let entry = leader.data.palette[usize::from(joints[slot])];
                let local =
                    Affine3A::from(Matrix3x4(entry.inverse_bind)).transform_point3(position);
                let stretch = leader.data.joints[usize::from(entry.joint)].stretch;
                *overhang = overhang.max(local.length() * stretch - entry.radius.max(0.0));
            }
            (mesh.positions[vertex], mesh.joints[vertex]) = (position, joints);
            if let Some(kept) = mesh.normals.get_mut(vertex) {
                *kept = normal.normalize_or(Vec3::Y);
            }
        }
        Ok(mesh)
    }
}
