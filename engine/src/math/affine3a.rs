//! The inverse of an `Affine3A`. Its products are the same everywhere, and so is
//! [`Transform::from_affine`](crate::Transform::from_affine).

use glam::Affine3A;

use super::mat3a;

/// The transform that undoes it. That is not finite if there is none.
#[inline]
pub fn inverse(affine: &Affine3A) -> Affine3A {
    let matrix3 = mat3a::inverse(&affine.matrix3);
    Affine3A { matrix3, translation: -(matrix3 * affine.translation) }
}
