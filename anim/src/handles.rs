//! Handles to a model's joints and curves. Each stands for a name, so it is right in any model.

use crate::data::ModelData;
use crate::error::Result;

/// A joint of a [`Model`](crate::Model). In another model it is the joint with the same name, and
/// using it panics if there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Joint(Handle);

/// A curve, joint attribute or morph weight of a [`Model`](crate::Model). In another model it is the
/// curve with the same name, and using it panics if there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Curve(Handle);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Handle {
    /// Where it is in the model that it came from.
    index: u16,
    name_hash: u32,
}

impl Handle {
    #[inline]
    fn find(self, name_hashes: &[u32]) -> Option<usize> {
        let index = usize::from(self.index);
        match name_hashes.get(index) == Some(&self.name_hash) {
            true => Some(index),
            false => name_hashes.iter().position(|&hash| hash == self.name_hash),
        }
    }
}

impl Joint {
    #[inline]
    pub(crate) fn at(model: &ModelData, index: usize) -> Self {
        Self(Handle { index: index as u16, name_hash: model.hashes.joints[index] })
    }

    pub(crate) fn named(model: &ModelData, name: &str) -> Result<Self> {
        Ok(Self::at(model, model.joint(name)?))
    }

    #[inline]
    pub(crate) fn find_in(self, model: &ModelData) -> Option<usize> {
        self.0.find(&model.hashes.joints)
    }

    #[inline]
    pub(crate) fn index_in(self, model: &ModelData) -> usize {
        self.find_in(model).expect("this model has no such joint: take the Joint from this model")
    }
}

impl Curve {
    pub(crate) fn at(model: &ModelData, index: usize) -> Self {
        Self(Handle { index: index as u16, name_hash: model.hashes.curves[index] })
    }

    #[inline]
    pub(crate) fn index_in(self, model: &ModelData) -> usize {
        let found = self.0.find(&model.hashes.curves);
        found.expect("this model has no such curve: take the Curve from this model")
    }
}
