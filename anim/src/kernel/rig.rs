//! Which joints to evaluate and which matrices to write: all of them, a level of detail, or hitboxes.

use hecaton::glam::Affine3A;
use hecaton::render::Matrix3x4;

use crate::data::{Entry, LANES, ModelData};

#[derive(Clone)]
pub(crate) struct Rig {
    /// Each joint that is needed, after its parent, with that parent's index plus 1, or 0 for none.
    pub(super) joints: Vec<[u16; 2]>,
    pub entries: Vec<Entry>,
    /// For each block up to the last that is needed, whether its scales are.
    pub scaled: Vec<bool>,
}

impl Rig {
    /// Evaluates the joints that are `needed`, their ancestors and all roots. An entry of any other joint
    /// follows its nearest evaluated ancestor, as in the rest pose.
    pub fn new(
        data: &ModelData,
        mut needed: Vec<bool>,
        entries: &[Entry],
        scaled: &[bool],
    ) -> Self {
        for joint in (0..needed.len()).rev() {
            match data.parent(joint) {
                Some(parent) => needed[parent] |= needed[joint],
                None => needed[joint] = true,
            }
        }
        let mut stand_ins: Vec<(usize, Affine3A)> = Vec::new();
        for (joint, &needed) in needed.iter().enumerate() {
            let above = data.parent(joint).filter(|_| !needed).map(|parent| stand_ins[parent]);
            stand_ins.push(match above {
                Some((ancestor, offset)) => (ancestor, offset * data.rest_of(joint).to_affine()),
                None => (joint, Affine3A::IDENTITY),
            });
        }
        let follow = |entry: &Entry| {
            let (ancestor, offset) = stand_ins[usize::from(entry.joint)];
            let inverse_bind =
                Matrix3x4::from(offset * Affine3A::from(Matrix3x4(entry.inverse_bind))).0;
            let radius = entry.radius + offset.translation.length() * data.joints[ancestor].stretch;
            Entry { inverse_bind, joint: ancestor as u16, radius }
        };
        let link =
            |joint: usize| [joint as u16, data.parent(joint).map_or(0, |parent| parent as u16 + 1)];
        let joints: Vec<_> = (0..needed.len()).filter(|&joint| needed[joint]).map(link).collect();
        let blocks = joints.last().map_or(0, |&[joint, _]| usize::from(joint) / LANES + 1);
        let entries = entries.iter().map(follow).collect();
        Self { joints, entries, scaled: scaled[..blocks].to_vec() }
    }
}
