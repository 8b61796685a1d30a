//! The solids around a character. A move makes several casts, and this finds their solids only once.

use parry3d::bounding_volume::{Aabb, BoundingVolume};

use crate::tree::Tree;
use crate::{Layers, Solid};

pub struct Nearby<'a> {
    tree: &'a Tree,
    layers: Layers,
    region: Aabb,
    solids: Vec<&'a Solid>,
}

impl<'a> Nearby<'a> {
    /// `region` is where most casts are expected.
    pub fn new(tree: &'a Tree, layers: Layers, region: Aabb) -> Self {
        let mut solids = Vec::new();
        for solid in tree.find(layers, |it| it.intersects(&region)) {
            solids.push(solid);
        }
        Self { tree, layers, region, solids }
    }

    /// Gives the solids whose bounds touch a box, which may be anywhere.
    pub fn each_in(&self, bounds: &Aabb, each: impl FnMut(&'a Solid)) {
        if self.region.contains(bounds) {
            self.solids
                .iter()
                .copied()
                .filter(|it| it.placed.bounds.intersects(bounds))
                .for_each(each);
        } else {
            self.tree.find(self.layers, |it| it.intersects(bounds)).for_each(each);
        }
    }
}
