//! Finds an input's floats that are outside -1 to 1.
//!
//! The derive calls `(&Probe(&field)).strays()`. Method lookup picks `ProbeAxes` for a type that is
//! made of floats, and otherwise borrows once more and finds `ProbeOther`.

use hecaton::glam::{Vec2, Vec3, Vec4};

/// Normalising a vector can leave a part just over 1.
const LIMIT: f64 = 1.0001;

pub trait Axes {
    fn strays(&self) -> bool;
}

impl Axes for f64 {
    fn strays(&self) -> bool {
        !(-LIMIT..=LIMIT).contains(self)
    }
}

impl Axes for f32 {
    fn strays(&self) -> bool {
        f64::from(*self).strays()
    }
}

macro_rules! made_of_axes {
    ($([$($generics:tt)*] $T:ty, $parts:ident;)*) => {$(
        impl<$($generics)*> Axes for $T {
            fn strays(&self) -> bool {
                self.$parts().iter().any(Axes::strays)
            }
        }
    )*};
}

made_of_axes! {
    [] Vec2, to_array;
    [] Vec3, to_array;
    [] Vec4, to_array;
    [T: Axes] Option<T>, as_slice;
    [T: Axes] Vec<T>, as_slice;
    [T: Axes, const N: usize] [T; N], as_slice;
}

/// One field of an input.
pub struct Probe<'a, T>(pub &'a T);

/// For a field that is made of floats.
pub trait ProbeAxes {
    /// Whether one of them is out of range.
    fn strays(&self) -> bool;
}

impl<T: Axes> ProbeAxes for Probe<'_, T> {
    fn strays(&self) -> bool {
        self.0.strays()
    }
}

/// For any other field.
pub trait ProbeOther {
    /// It has no axis.
    fn strays(&self) -> bool {
        false
    }
}

impl<T> ProbeOther for &Probe<'_, T> {}
