//! Generates a person of 58 joints: 1.8 m tall, facing -Z, with arms down.

use hecaton::prelude::*;
use hecaton::render::{Material, Mesh};
use hecaton_anim::{Model, ModelBuilder};

use super::gaits;

const SKIN: [f32; 4] = [0.8, 0.55, 0.4, 1.0];
const CLOTH: [f32; 4] = [0.9, 0.9, 0.9, 1.0];
const LEATHER: [f32; 4] = [0.2, 0.12, 0.07, 1.0];
const SIDES: u32 = 6;

/// The skeleton and the mesh, as they grow.
struct Figure {
    model: ModelBuilder,
    /// Each joint's parent and its place in the model.
    joints: Vec<(Option<usize>, Vec3)>,
    mesh: Mesh,
}

impl Figure {
    fn joint(&mut self, name: &str, parent: Option<usize>, offset: Vec3) -> usize {
        self.joints
            .push((parent, parent.map_or(Vec3::ZERO, |parent| self.joints[parent].1) + offset));
        self.model.add_joint(name, parent, Transform::from_translation(offset))
    }

    /// Adds a joint, and flesh on the bone that leads to it, with a radius at each end.
    fn bone(
        &mut self,
        name: &str,
        parent: usize,
        offset: [f32; 3],
        radii: [f32; 2],
        color: [f32; 4],
    ) -> usize {
        let joint = self.joint(name, Some(parent), offset.into());
        let (start, axis) = (self.joints[parent].1, Vec3::from(offset).normalize());
        let (across, first) = (axis.any_orthonormal_vector(), self.mesh.positions.len() as u32);
        // The first ring is shared with the bone before, so that the limb bends there.
        let before = self.joints[parent].0.unwrap_or(parent);
        let mut vertex = |position: Vec3, normal: Vec3, shared: f32| {
            self.mesh.positions.push(position);
            self.mesh.normals.push(normal);
            self.mesh.colors.push(color);
            self.mesh.joints.push([parent as u16, before as u16, 0, 0]);
            self.mesh.weights.push([1.0 - shared, shared, 0.0, 0.0]);
        };
        for (centre, radius, shared, outwards) in
            [(start, radii[0], 0.4, -axis), (self.joints[joint].1, radii[1], 0.0, axis)]
        {
            for side in 0..SIDES {
                let normal =
                    Quat::from_axis_angle(axis, std::f32::consts::TAU * side as f32 / SIDES as f32)
                        * across;
                vertex(centre + normal * radius, normal, shared);
            }
            vertex(centre + outwards * radius * 0.6, outwards, shared);
        }
        for side in 0..SIDES {
            let (a, b, top) = (side, (side + 1) % SIDES, SIDES + 1);
            let triangles =
                [a, b, top + b, a, top + b, top + a, b, a, SIDES, top + a, top + b, top + SIDES];
            self.mesh.indices.extend(triangles.map(|corner| first + corner));
        }
        joint
    }

    /// `x` is 1 on the right and -1 on the left.
    fn limbs(&mut self, hips: usize, chest: usize, side: &str, x: f32) {
        let name = |part: &str| format!("{part}_{side}");
        let collar = self.joint(&name("collar"), Some(chest), Vec3::new(0.04 * x, 0.12, 0.0));
        let shoulder =
            self.bone(&name("shoulder"), collar, [0.17 * x, -0.02, 0.0], [0.07, 0.065], CLOTH);
        let elbow =
            self.bone(&name("elbow"), shoulder, [0.03 * x, -0.28, 0.0], [0.06, 0.045], CLOTH);
        let hand = self.bone(&name("hand"), elbow, [0.0, -0.26, 0.0], [0.045, 0.035], SKIN);
        for (finger, z) in ["thumb", "index", "middle", "ring", "little"]
            .into_iter()
            .zip([-0.045, -0.025, -0.005, 0.015, 0.033])
        {
            let knuckle =
                self.joint(&name(&format!("{finger}1")), Some(hand), Vec3::new(0.0, -0.04, z));
            let middle =
                self.joint(&name(&format!("{finger}2")), Some(knuckle), Vec3::new(0.0, -0.03, 0.0));
            self.bone(
                &name(&format!("{finger}3")),
                middle,
                [-0.01 * x, -0.04, 0.0],
                [0.012, 0.009],
                SKIN,
            );
        }
        let hip = self.joint(&name("hip"), Some(hips), Vec3::new(0.09 * x, -0.05, 0.0));
        let knee = self.bone(&name("knee"), hip, [0.0, -0.44, 0.0], [0.09, 0.06], CLOTH);
        let ankle = self.bone(&name("ankle"), knee, [0.0, -0.42, 0.0], [0.062, 0.045], LEATHER);
        let ball = self.bone(&name("ball"), ankle, [0.0, -0.04, -0.13], [0.05, 0.04], LEATHER);
        self.bone(&name("toe"), ball, [0.0, -0.01, -0.06], [0.04, 0.03], LEATHER);
        self.joint(&name("grip"), Some(hand), Vec3::new(-0.02 * x, -0.07, 0.0));
    }
}

/// The humanoid, with the clips `idle`, `walk` and `run`.
pub fn build() -> Result<Model> {
    let mut figure =
        Figure { model: ModelBuilder::new(), joints: Vec::new(), mesh: Mesh::default() };
    let root = figure.joint("root", None, Vec3::ZERO);
    let hips = figure.joint("hips", Some(root), Vec3::new(0.0, gaits::HIP_HEIGHT, 0.0));
    let waist = figure.bone("waist", hips, [0.0, 0.12, 0.0], [0.16, 0.13], LEATHER);
    let spine = figure.bone("spine", waist, [0.0, 0.12, 0.0], [0.13, 0.15], CLOTH);
    let chest = figure.bone("chest", spine, [0.0, 0.12, 0.0], [0.15, 0.17], CLOTH);
    let neck = figure.bone("neck", chest, [0.0, 0.16, 0.0], [0.17, 0.07], CLOTH);
    let head = figure.bone("head", neck, [0.0, 0.1, 0.0], [0.05, 0.05], SKIN);
    figure.bone("crown", head, [0.0, 0.13, 0.0], [0.085, 0.1], SKIN);
    figure.limbs(hips, chest, "l", -1.0);
    figure.limbs(hips, chest, "r", 1.0);

    let Figure { mut model, joints, mesh } = figure;
    let skin = model.add_skin(
        joints
            .iter()
            .enumerate()
            .map(|(joint, &(_, place))| (joint, Affine3A::from_translation(-place))),
    );
    model.add_mesh(mesh, &Material::default(), root, Some(skin));
    gaits::add_to(&mut model)?;
    Ok(model.build()?)
}

#[cfg(test)]
mod tests {
    use hecaton_anim::Poser;

    use super::*;

    #[test]
    fn the_humanoid_stands_on_the_ground_and_swings_its_legs() {
        let (model, mut poser) = (build().unwrap(), Poser::default());
        assert_eq!(model.joints().len(), 58);
        assert!(model.clips().map(|clip| (clip.name, clip.exact_tracks)).eq([
            ("idle", 0),
            ("walk", 0),
            ("run", 0)
        ]));
        let mut place = |clip, seconds, joint| {
            let mut animator = model.animator();
            animator.play(clip).unwrap().seek(seconds);
            poser.pose(&mut animator).joint(model.joint(joint).unwrap()).translation
        };
        assert!(place("idle", 0.0, "toe_l").y.abs() < 0.06 && place("idle", 0.0, "crown").y > 1.65);
        assert!(place("walk", 0.25, "ankle_r").z < -0.2 && place("walk", 0.25, "ankle_l").z > 0.2);
    }
}
