//! The `Interpolate` trait, for the types that are commonly replicated.

use hecaton::Transform;
use hecaton::glam::{Affine3A, Quat, Vec2, Vec3, Vec4};

/// A component that can be shown between two of its values. Derive it for a struct.
///
/// A field with `#[interpolate(step)]` keeps the earlier value until the later one is due. Keep an
/// angle as a `Quat`, which turns the short way round.
///
/// ```
/// use hecaton_net::Interpolate;
///
/// #[derive(Clone, Debug, PartialEq, Interpolate)]
/// struct Torch {
///     brightness: f32,
///     #[interpolate(step)]
///     lit: bool,
/// }
///
/// let (dark, bright) = (Torch { brightness: 0.0, lit: false }, Torch { brightness: 8.0, lit: true });
/// assert_eq!(dark.interpolate(&bright, 0.25), Torch { brightness: 2.0, lit: false });
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated",
    note = "add `#[derive(Interpolate)]` to it, or `#[interpolate(step)]` to the field that holds it"
)]
pub trait Interpolate: Clone + Send + Sync + 'static {
    /// The value a fraction `t` of the way to `to`. Above 1, it extrapolates.
    #[must_use]
    fn interpolate(&self, to: &Self, t: f32) -> Self;
}

macro_rules! by_formula {
    ($($($T:ty),+ => |$from:ident, $to:ident, $t:ident| $formula:expr;)*) => {$($(
        impl Interpolate for $T {
            #[inline]
            fn interpolate(&self, $to: &Self, $t: f32) -> Self {
                let $from = self;
                $formula
            }
        }
    )+)*};
}

by_formula! {
    // The difference of two finite values can overflow, and both come from the network.
    f32, Vec2, Vec3, Vec4 => |from, to, t| Some(from + (to - from) * t).filter(|it| it.is_finite()).unwrap_or(*to);
    f64 => |from, to, t| Some(from + (to - from) * f64::from(t)).filter(|it| it.is_finite()).unwrap_or(*to);
    Quat => |from, to, t| from.lerp(*to, t);
    // Only extrapolation can overflow here.
    Transform => |from, to, t| Some(from.lerp(to, t))
        .filter(|it| t <= 1.0 || (it.translation.is_finite() && it.scale.is_finite()))
        .unwrap_or(*to);
    Affine3A => |from, to, t| Transform::from_affine(*from).lerp(&Transform::from_affine(*to), t).to_affine();
}

impl<T: Interpolate, const N: usize> Interpolate for [T; N] {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        std::array::from_fn(|at| self[at].interpolate(&to[at], t))
    }
}

/// Lists of different lengths step.
impl<T: Interpolate> Interpolate for Vec<T> {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        if self.len() != to.len() {
            return if t < 1.0 { self } else { to }.clone();
        }
        self.iter().zip(to).map(|(from, to)| from.interpolate(to, t)).collect()
    }
}

/// To or from `None`, it steps.
impl<T: Interpolate> Interpolate for Option<T> {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        match (self, to) {
            (Some(from), Some(to)) => Some(from.interpolate(to, t)),
            _ => if t < 1.0 { self } else { to }.clone(),
        }
    }
}
