//! The joints at rest: upright, with the arms down and no joint turned.

use std::sync::LazyLock;

use hecaton::glam::Vec3;

pub const THIGH: f32 = 0.44;
pub const SHIN: f32 = 0.42;
pub const HIP_HEIGHT: f32 = 0.99;
pub const FINGERS: [&str; 5] = ["thumb", "index", "middle", "ring", "little"];
/// The end of a joint's name, and the sign of its X.
pub const SIDES: [(&str, f32); 2] = [("_l", -1.0), ("_r", 1.0)];

pub static SKELETON: LazyLock<Skeleton> = LazyLock::new(Skeleton::new);

pub struct Joint {
    pub name: String,
    pub parent: Option<usize>,
    /// From its parent.
    pub offset: Vec3,
    /// In the model.
    pub place: Vec3,
}

pub struct Skeleton {
    pub joints: Vec<Joint>,
}

impl Skeleton {
    fn new() -> Self {
        let mut all = Self { joints: Vec::new() };
        let trunk = [
            ("root", [0.0; 3]),
            ("hips", [0.0, HIP_HEIGHT, 0.0]),
            ("waist", [0.0, 0.12, 0.0]),
            ("spine", [0.0, 0.12, 0.0]),
            ("chest", [0.0, 0.12, 0.0]),
            ("neck", [0.0, 0.16, 0.0]),
            ("head", [0.0, 0.06, 0.0]),
            ("crown", [0.0, 0.23, 0.0]),
        ];
        all.chain("", ("", 1.0), &trunk);
        let fall = [0.0, -0.34, 0.04];
        let cape =
            [("cape1", [0.0, 0.13, 0.14]), ("cape2", fall), ("cape3", fall), ("cape4", fall)];
        all.chain("chest", ("", 1.0), &cape);
        for side in SIDES {
            let arm = [
                ("collar", [0.04, 0.1, 0.0]),
                ("shoulder", [0.2, -0.02, 0.0]),
                ("elbow", [0.02, -0.28, 0.0]),
                ("hand", [0.0, -0.26, 0.0]),
                ("grip", [-0.015, -0.075, 0.0]),
            ];
            all.chain("chest", side, &arm);
            for (finger, z) in FINGERS.into_iter().zip([-0.052, -0.032, -0.01, 0.012, 0.034]) {
                let [a, b, c] = [1, 2, 3].map(|bone| format!("{finger}{bone}"));
                let bone = [0.0, -0.035, 0.0];
                all.chain("hand", side, &[(&a, [0.02, -0.085, z]), (&b, bone), (&c, bone)]);
            }
            let leg = [
                ("hip", [0.1, -0.05, 0.0]),
                ("knee", [0.0, -THIGH, 0.0]),
                ("ankle", [0.0, -SHIN, 0.0]),
                ("ball", [0.0, -0.05, -0.12]),
                ("toe", [0.0, -0.01, -0.07]),
            ];
            all.chain("hips", side, &leg);
        }
        all
    }

    /// Adds joints that each hang from the one before.
    fn chain(&mut self, from: &str, (side, sign): (&str, f32), links: &[(&str, [f32; 3])]) {
        let mut parent = (!from.is_empty()).then(|| self.index(from, side));
        for &(name, [x, y, z]) in links {
            let offset = Vec3::new(x * sign, y, z);
            let place = parent.map_or(Vec3::ZERO, |parent| self.joints[parent].place) + offset;
            self.joints.push(Joint { name: format!("{name}{side}"), parent, offset, place });
            parent = Some(self.joints.len() - 1);
        }
    }

    /// The joint called `name`, or if there is one on each side, the one on `side`.
    pub fn index(&self, name: &str, side: &str) -> usize {
        let is_it = |joint: &Joint| joint.name.strip_suffix(side).unwrap_or(&joint.name) == name;
        self.joints.iter().position(is_it).unwrap_or_else(|| panic!("no joint is called {name}"))
    }
}
