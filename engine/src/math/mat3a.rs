//! The methods of `Mat3A` that take a cross product. Its products are the same everywhere.

use glam::Mat3A;

use super::vec3a::cross;

/// The factor by which it scales a volume, which is negative for a mirror.
#[inline]
pub fn determinant(matrix: &Mat3A) -> f32 {
    matrix.x_axis.dot(cross(matrix.y_axis, matrix.z_axis))
}

/// The matrix that undoes it. That is not finite if there is none.
#[inline]
pub fn inverse(matrix: &Mat3A) -> Mat3A {
    let &Mat3A { x_axis, y_axis, z_axis } = matrix;
    let (x, y, z) = (cross(y_axis, z_axis), cross(z_axis, x_axis), cross(x_axis, y_axis));
    let shrink = 1.0 / x_axis.dot(x);
    Mat3A::from_cols(x * shrink, y * shrink, z * shrink).transpose()
}
