//! Kinematic colliders that follow a character's joints.

use std::sync::Arc;

use hecaton::glam::Mat3A;
use hecaton::prelude::*;
use hecaton_anim::{Animator, Error, Graph, Hitboxes, Poser};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::cast::{Cast, cast_pieces, keep_first};
use crate::{Collider, Hit};

/// Hitboxes for an entity with an `Animator` and a `Transform`. All characters' are
/// placed in one parallel pass at the end of each tick, from only the joints that they need.
///
/// Make it once for a graph, and give each character a clone. A limb is known by its number in the
/// list that it was made from.
#[derive(Clone)]
pub struct Limbs {
    shared: Arc<(Hitboxes, Vec<Collider>)>,
    places: SmallVec<[Transform; 4]>,
    /// The entity's world scale, in each place's directions. An uneven one shears a turned limb.
    scales: SmallVec<[Mat3A; 4]>,
}

hecaton::opaque_debug!(Limbs);

impl Limbs {
    /// A collider on each of these joints, in that joint's directions and in metres, whatever the
    /// joint's own scale. It is scaled with the entity and its ancestors.
    pub fn new(graph: &Graph, limbs: &[(&str, Collider)]) -> Result<Self, Error> {
        let (joints, colliders): (Vec<_>, _) = limbs.iter().cloned().unzip();
        Ok(Self {
            shared: Arc::new((graph.hitboxes(&joints)?, colliders)),
            places: SmallVec::new(),
            scales: SmallVec::new(),
        })
    }

    /// Where each limb's joint is in the world. There are none before the first tick has ended.
    pub fn places(&self) -> &[Transform] {
        &self.places
    }

    /// The first limb that a ray touches, from `origin` to `origin + motion`.
    pub fn cast_ray(&self, origin: Vec3, motion: Vec3) -> Option<(usize, Hit)> {
        self.cast(&Cast::ray(origin, motion)?)
    }

    /// The first limb that a collider touches as it moves from `place` by `motion`, which may be zero.
    pub fn cast_shape(
        &self,
        collider: &Collider,
        place: &Transform,
        motion: Vec3,
    ) -> Option<(usize, Hit)> {
        cast_pieces(&collider.at(place.to_affine())?, motion, |cast| self.cast(cast))
    }

    fn cast(&self, cast: &Cast) -> Option<(usize, Hit)> {
        let mut first = None;
        let limbs = self.shared.1.iter().zip(&self.places).zip(&self.scales);
        for (number, ((collider, place), &scale)) in limbs.enumerate() {
            let matrix3 = Mat3A::from_quat(place.rotation) * scale;
            let limb = collider.at(Affine3A { matrix3, translation: place.translation.into() });
            let near = limb.filter(|limb| cast.may_touch(&limb.bounds));
            if let Some(hit) = near.and_then(|limb| cast.against(&limb)) {
                keep_first(&mut first, (number, hit));
            }
        }
        first
    }
}

#[cfg(feature = "net")]
impl hecaton_net::Interpolate for Limbs {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        if !Arc::ptr_eq(&self.shared, &to.shared) {
            return to.clone();
        }
        let places = self.places.iter().zip(&to.places).map(|(from, to)| from.lerp(to, t));
        let scales = self.scales.iter().zip(&to.scales).map(|(&from, &to)| from + (to - from) * t);
        Self { shared: self.shared.clone(), places: places.collect(), scales: scales.collect() }
    }
}

pub fn place_limbs(
    mut characters: Query<(Entity, &Animator, &mut Limbs), With<Transform>>,
    world: WorldTransforms,
    posers: Local<Mutex<Vec<Poser>>>,
) -> Result<(), Error> {
    let failure = Mutex::new(Ok(()));
    characters.par_batches(|batch| {
        let mut poser = posers.lock().pop().unwrap_or_default();
        for (entity, animator, Limbs { shared, places, scales }) in batch {
            let body = world.get(entity);
            places.clear();
            scales.clear();
            match poser.hitboxes(animator, &shared.0) {
                Ok(joints) => joints.for_each(|joint| {
                    let place = Transform::from_affine(body * joint);
                    // A joint's own scale is left out: it depends on the units of its model.
                    let turn = Mat3A::from_quat(Transform::from_affine(joint).rotation);
                    scales.push(Mat3A::from_quat(place.rotation.inverse()) * body.matrix3 * turn);
                    places.push(place);
                }),
                Err(error) => *failure.lock() = Err(error),
            }
        }
        posers.lock().push(poser);
    });
    failure.into_inner()
}
