//! `Replicate` for vectors, rotations, transforms and parents.

use hecaton::glam::{IVec2, Quat, Vec2, Vec3, Vec4};
use hecaton::hecs::Entity;
use hecaton::{Edit, Parent, Transform};

use super::{Layout, Precision, Quantize, Reader, Replicate, Writer};

macro_rules! vector {
    ($($T:ty: $Part:ty, $($axis:ident)*;)*) => {$(
        impl Replicate for $T {
            const LANES: usize = size_of::<$T>() / 4;

            fn describe(layout: &mut Layout, precision: Precision) {
                <[$Part; Self::LANES]>::describe(layout, precision);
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

/// Steps of 1/1024, about a tenth of a degree, among which are 0 and 1.
const ROTATION: Precision = Precision::range::<f32>(-2.0, 2.0, 12);
/// Steps of 1/128.
const TRANSLATION: Precision = Precision::range::<f32>(-65_536.0, 65_536.0, 24);
/// Steps of 1/1024.
const SCALE: Precision = Precision::range::<f32>(-512.0, 512.0, 20);

/// A rotation to about a tenth of a degree. It always arrives with a length of 1.
impl Replicate for Quat {
    const LANES: usize = 4;

    fn describe(layout: &mut Layout, precision: Precision) {
        layout.name("Quat");
        Vec4::describe(layout, precision.field(ROTATION));
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        Vec4::from(*self).write(out, precision.field(ROTATION));
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        let read = Vec4::read(input, precision.field(ROTATION))?;
        let is_exact = precision.lossless && read.is_normalized();
        Some(Self::from_vec4(if is_exact { read } else { read.normalize_or(Vec4::W) }))
    }
}

/// The translation is in steps of 1/128 within ±65,536, and the scale in steps of 1/1024 within ±512.
impl Replicate for Transform {
    const LANES: usize = 10;

    fn describe(layout: &mut Layout, precision: Precision) {
        Vec3::describe(layout, precision.field(TRANSLATION));
        Quat::describe(layout, precision);
        Vec3::describe(layout, precision.field(SCALE));
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        self.translation.write(out, precision.field(TRANSLATION));
        self.rotation.write(out, precision);
        self.scale.write(out, precision.field(SCALE));
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        let translation = Vec3::read(input, precision.field(TRANSLATION))?;
        let rotation = Quat::read(input, precision)?;
        Some(Self { translation, rotation, scale: Vec3::read(input, precision.field(SCALE))? })
    }
}

/// A client's entity has its `Parent` only while the client holds the parent.
impl Replicate for Parent {
    const LANES: usize = Entity::LANES;

    fn describe(layout: &mut Layout, precision: Precision) {
        Entity::describe(layout, precision);
    }

    fn write(&self, out: &mut Writer, precision: Precision) {
        self.0.write(out, precision);
    }

    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        Entity::read(input, precision).map(Self)
    }

    /// Two entities that swap places can arrive apart, and would make a circle until both have.
    fn fits(&self, entity: Entity, world: &Edit) -> bool {
        const MAX_ANCESTORS: usize = 1024;
        let above = |&child: &Entity| world.get::<Self>(child).map(|parent| parent.0);
        let mut ancestors = std::iter::successors(Some(self.0), above).enumerate();
        world.contains(self.0)
            && ancestors.all(|(depth, ancestor)| ancestor != entity && depth < MAX_ANCESTORS)
    }
}
