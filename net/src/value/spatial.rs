//! `Replicate` for vectors, rotations, transforms and parents.

use hecaton::glam::{DVec4, IVec2, Quat, Vec2, Vec3, Vec4};
use hecaton::hecs::Entity;
use hecaton::math::vec4;
use hecaton::{Parent, Transform};

use super::{Encoding, OpenLists, Precision, Quantize, Reader, Replicate, Schema, Writer};

macro_rules! vector {
    ($($T:ty: $Part:ty, $($axis:ident)*;)*) => {$(
        impl Replicate for $T {
            const FIELDS: usize = size_of::<$T>() / 4;

            fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
                <[$Part; Self::FIELDS]>::describe(lists, precision)
            }

            #[inline(always)]
            fn write(&self, out: &mut Writer, precision: Precision) {
                $(self.$axis.write(out, precision);)*
            }

            #[inline(always)]
            fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
                $(let $axis = <$Part>::read(input, precision)?;)*
                Some(Self::new($($axis),*))
            }
        }
    )*};
}

vector!(Vec2: f32, x y; Vec3: f32, x y z; Vec4: f32, x y z w; IVec2: i32, x y;);
impl Quantize for Vec2 {}
impl Quantize for Vec3 {}
impl Quantize for Vec4 {}

/// Steps of about a tenth of a degree, among which are 0 and 1.
const ROTATION: Precision =
    Precision::new(Encoding::Linear { min: -2.0, step: 1.0 / 1024.0, bits: 12 });
/// Beyond 65,536 m, the steps of an `f32` itself are no finer than these.
const TRANSLATION: Precision =
    Precision::new(Encoding::Linear { min: -65_536.0, step: 1.0 / 128.0, bits: 24 });
const SCALE: Precision = Precision::new(Encoding::Scale);

/// The rotation that a quaternion of any length stands for. NaN and infinity pass through, so that
/// the writer reports them.
#[cold]
fn normalised(parts: Vec4) -> Vec4 {
    if parts.is_finite() { parts.as_dvec4().normalize_or(DVec4::W).as_vec4() } else { parts }
}

/// A rotation to about a tenth of a degree. It always arrives with a length of 1.
impl Replicate for Quat {
    const FIELDS: usize = 4;

    fn describe(_: &mut OpenLists, precision: Precision) -> Schema {
        Schema::Rotation(precision.member(ROTATION).quantiser.encoding)
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        let parts = Vec4::from(*self);
        let is_near_unit = (vec4::dot(parts, parts) - 1.0).abs() < 0.1;
        let parts = if is_near_unit { parts } else { normalised(parts) };
        parts.write(out, precision.member(ROTATION));
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        let read = Vec4::read(input, precision.member(ROTATION))?;
        let is_exact = precision.lossless && vec4::is_normalized(read);
        Some(Self::from_vec4(if is_exact { read } else { vec4::normalize_or(read, Vec4::W) }))
    }
}

/// A transform beyond 65,536 m, or with a scale beyond 386, is escaped.
impl Replicate for Transform {
    const FIELDS: usize = 10;

    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
        Schema::Tuple(vec![
            Vec3::describe(lists, precision.member(TRANSLATION)),
            Quat::describe(lists, precision),
            Vec3::describe(lists, precision.member(SCALE)),
        ])
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        self.translation.write(out, precision.member(TRANSLATION));
        self.rotation.write(out, precision);
        self.scale.write(out, precision.member(SCALE));
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        let translation = Vec3::read(input, precision.member(TRANSLATION))?;
        let rotation = Quat::read(input, precision)?;
        Some(Self { translation, rotation, scale: Vec3::read(input, precision.member(SCALE))? })
    }
}

impl Replicate for Parent {
    const FIELDS: usize = Entity::FIELDS;

    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
        Entity::describe(lists, precision)
    }

    fn write(&self, out: &mut Writer, precision: Precision) {
        self.0.write(out, precision);
    }

    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        Entity::read(input, precision).map(Self)
    }
}
