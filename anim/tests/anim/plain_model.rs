//! Random skeletons and clips, and what they mean, computed plainly in `f64`.

use fastrand::Rng;
use hecaton::glam::{DAffine3, DQuat, DVec3, DVec4};
use hecaton::prelude::*;
use hecaton::render::{Material, Mesh};
use hecaton_anim::{Keys, Model, ModelBuilder};

/// A joint's translation, rotation and scale, and the value of its attribute.
pub type Local = [DVec4; 4];

pub struct Track {
    times: Vec<f32>,
    /// Tangent in, value, tangent out.
    values: Vec<[DVec4; 3]>,
    /// Step, linear or cubic.
    kind: u8,
}

pub struct Plain {
    pub parents: Vec<Option<usize>>,
    pub rest: Vec<Local>,
    pub clips: Vec<Vec<[Option<Track>; 4]>>,
    /// In an order of its own.
    pub skin: Vec<(usize, DAffine3)>,
    pub mesh: Mesh,
}

fn vector(random: &mut Rng) -> DVec4 {
    DVec4::from_array([(); 4].map(|()| f64::from(random.f32()) * 2.0 - 1.0))
}

fn value(random: &mut Rng, part: usize, scaled: bool) -> DVec4 {
    match part {
        1 => vector(random).normalize(),
        2 if scaled => {
            (DVec4::ONE + vector(random) * 0.2)
                * if random.u8(..8) == 0 { DVec4::new(-1.0, 1.0, 1.0, 1.0) } else { DVec4::ONE }
        }
        2 => DVec4::ONE,
        _ => vector(random) * 0.5,
    }
}

impl Track {
    /// Clips last a second. Their keys are on a grid, or with `uneven` anywhere.
    fn random(random: &mut Rng, part: usize, scaled: bool, uneven: bool) -> Self {
        let somewhere =
            |key: u8| (random.u8(..6) == 0).then(|| f32::from(key) / 31.0 + random.f32() * 0.03);
        let mut times: Vec<_> = (0..=30).filter_map(somewhere).collect();
        if !uneven {
            times = (0..10).map(|key| key as f32 / 10.0).collect();
        }
        times.push(1.0);
        let (center, kind) = (value(random, part, scaled), if uneven { random.u8(..3) } else { 1 });
        let mut key = |_| {
            let value =
                if uneven { value(random, part, scaled) } else { center + vector(random) * 0.1 };
            // A rotation's keys may be on either side.
            let value = if part == 1 {
                value.normalize() * if kind < 2 && random.bool() { -1.0 } else { 1.0 }
            } else {
                value
            };
            [vector(random), value, vector(random)]
        };
        Self { values: (0..times.len()).map(&mut key).collect(), times, kind }
    }

    fn keys<T>(&self, convert: fn(DVec4) -> T) -> Keys<T> {
        let keys = self.times.iter().copied().zip(self.values.iter().map(|key| key.map(convert)));
        match self.kind {
            0 => Keys::step(keys.map(|(time, [_, value, _])| (time, value))),
            1 => Keys::linear(keys.map(|(time, [_, value, _])| (time, value))),
            _ => Keys::cubic(keys),
        }
    }

    fn sample(&self, time: f32, is_rotation: bool) -> DVec4 {
        let Some(at) = self.times.iter().rposition(|&key| key <= time) else {
            return self.values[0][1];
        };
        if at + 1 == self.times.len() || self.kind == 0 {
            return self.values[at][1];
        }
        let span = f64::from(self.times[at + 1] - self.times[at]);
        let (t, [_, a, out], [into, b, _]) =
            (f64::from(time - self.times[at]) / span, self.values[at], self.values[at + 1]);
        match self.kind {
            1 if is_rotation => DQuat::from_vec4(a).slerp(DQuat::from_vec4(b), t).into(),
            1 => a.lerp(b, t),
            _ => {
                let (t2, t3) = (t * t, t * t * t);
                a * (2.0 * t3 - 3.0 * t2 + 1.0)
                    + out * span * (t3 - 2.0 * t2 + t)
                    + b * (3.0 * t2 - 2.0 * t3)
                    + into * span * (t3 - t2)
            }
        }
    }
}

fn rotation(value: DVec4) -> DQuat {
    DQuat::from_vec4(value.normalize())
}

/// The blend that takes the shorter arc.
pub fn mix(a: &Local, b: &Local, t: f64) -> Local {
    let mut mixed = [0, 1, 2, 3].map(|part| a[part].lerp(b[part], t));
    mixed[1] = rotation(a[1]).lerp(rotation(b[1]), t).into();
    mixed
}

/// `base`, changed by a share of the way from `reference` to `over`.
pub fn add(base: &Local, over: &Local, reference: &Local, t: f64) -> Local {
    let change = DQuat::IDENTITY.lerp(rotation(reference[1]).inverse() * rotation(over[1]), t);
    let mut sum = [0, 1, 2, 3].map(|part| base[part] + (over[part] - reference[part]) * t);
    sum[1] = (rotation(base[1]) * change).into();
    sum[2] = base[2] * DVec4::ONE.lerp(over[2] / reference[2], t);
    sum
}

impl Plain {
    pub fn random(random: &mut Rng) -> Self {
        let (count, scaled, uneven) = (random.usize(1..50), random.bool(), random.bool());
        // Children come before their parents as often as after.
        let mut order: Vec<_> = (0..count).collect();
        random.shuffle(&mut order);
        let mut parents = vec![None; count];
        (1..count).for_each(|at| {
            parents[order[at]] = (random.u8(..12) > 0).then(|| order[random.usize(..at)])
        });
        let rest =
            (0..count).map(|_| [0, 1, 2, 3].map(|part| value(random, part, scaled))).collect();
        let mut track = |joint, part| {
            ((joint, part) == (0, 0) || (random.bool() && (scaled || part != 2)))
                .then(|| Track::random(random, part, scaled, uneven))
        };
        let clips = (0..3)
            .map(|_| (0..count).map(|joint| [0, 1, 2, 3].map(|part| track(joint, part))).collect())
            .collect();
        random.shuffle(&mut order);
        order.truncate(random.usize(1..=count));
        let bind = |joint| {
            (
                joint,
                DAffine3::from_rotation_translation(
                    rotation(vector(random)),
                    vector(random).truncate(),
                ),
            )
        };
        let skin: Vec<_> = order.into_iter().map(bind).collect();
        let mut mesh = Mesh::cuboid(Vec3::ONE);
        mesh.joints = (0..24).map(|_| [(); 4].map(|()| random.u16(..skin.len() as u16))).collect();
        mesh.weights = (0..24)
            .map(|at| if at % 2 == 0 { [0.5, 0.3, 0.2, 0.0] } else { [1.0, 0.0, 0.0, 0.0] })
            .collect();
        Self { parents, rest, clips, skin, mesh }
    }

    /// Joints and their attributes are called `j0`, `j1` and so on, and clips `0`, `1` and `2`.
    pub fn build(&self) -> Model {
        let (vector, quaternion) =
            (|v: DVec4| v.truncate().as_vec3(), |v: DVec4| Quat::from_vec4(v.as_vec4()));
        let mut model = ModelBuilder::new();
        for (joint, (&parent, rest)) in self.parents.iter().zip(&self.rest).enumerate() {
            let transform = Transform {
                translation: vector(rest[0]),
                rotation: quaternion(rest[1]),
                scale: vector(rest[2]),
            };
            model.add_joint(&format!("j{joint}"), parent, transform);
            model.add_curve(&format!("j{joint}"), Some(joint), rest[3].x as f32);
        }
        let skin =
            model.add_skin(self.skin.iter().map(|(joint, bind)| (*joint, bind.as_affine3a())));
        model.add_mesh(self.mesh.clone(), &Material::default(), 0, Some(skin));
        for (index, joints) in self.clips.iter().enumerate() {
            let clip = model.add_clip(&index.to_string());
            for (joint, [translation, rotation, scale, attribute]) in joints.iter().enumerate() {
                translation
                    .iter()
                    .for_each(|track| _ = clip.translation(joint, track.keys(vector)));
                rotation.iter().for_each(|track| _ = clip.rotation(joint, track.keys(quaternion)));
                scale.iter().for_each(|track| _ = clip.scale(joint, track.keys(vector)));
                attribute
                    .iter()
                    .for_each(|track| _ = clip.curve(joint, track.keys(|v| v.x as f32)));
            }
        }
        model.build().unwrap()
    }

    pub fn sample(&self, clip: usize, joint: usize, time: f32) -> Local {
        [0, 1, 2, 3].map(|part| {
            self.clips[clip][joint][part]
                .as_ref()
                .map_or(self.rest[joint][part], |track| track.sample(time, part == 1))
        })
    }

    pub fn in_model(&self, pose: &[Local], joint: usize) -> DAffine3 {
        let [translation, turn, scale, _] = pose[joint];
        let local = DAffine3::from_scale_rotation_translation(
            scale.truncate(),
            rotation(turn),
            translation.truncate(),
        );
        self.parents[joint].map_or(local, |parent| self.in_model(pose, parent) * local)
    }

    pub fn is_under(&self, joint: usize, top: usize) -> bool {
        joint == top || self.parents[joint].is_some_and(|parent| self.is_under(parent, top))
    }

    pub fn vertices(&self, pose: &[Local]) -> Vec<DVec3> {
        let vertex = |at: usize| {
            let moved = |slot: usize| {
                let (joint, bind) = self.skin[usize::from(self.mesh.joints[at][slot])];
                (self.in_model(pose, joint) * bind)
                    .transform_point3(self.mesh.positions[at].as_dvec3())
                    * f64::from(self.mesh.weights[at][slot])
            };
            (0..4).map(moved).sum()
        };
        (0..self.mesh.positions.len()).map(vertex).collect()
    }
}
