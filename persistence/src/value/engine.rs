//! `Persist` for the types of the engine, hecs and glam.

use hecaton::glam::{DVec2, DVec3, IVec2, IVec3, Quat, Vec2, Vec3, Vec3A, Vec4};
use hecaton::hecs::Entity;
use hecaton::{Parent, Tick, Transform};

use super::Persist;
use super::standard::saved_as;
use super::{Mismatch, Value, Visit, Writer};
use crate::{BelongsTo, StableId};

saved_as! {
    Vec2 => [f32; 2]: Self::to_array, Self::from_array;
    Vec3 => [f32; 3]: Self::to_array, Self::from_array;
    Vec3A => [f32; 3]: Self::to_array, Self::from_array;
    Vec4 => [f32; 4]: Self::to_array, Self::from_array;
    DVec2 => [f64; 2]: Self::to_array, Self::from_array;
    DVec3 => [f64; 3]: Self::to_array, Self::from_array;
    IVec2 => [i32; 2]: Self::to_array, Self::from_array;
    IVec3 => [i32; 3]: Self::to_array, Self::from_array;
    Quat => [f32; 4]: |turn| turn.to_array(), Self::from_array;
    Tick => u64: |tick| tick.0, Self;
    StableId => u64: |id| id.0, Self;
}

impl Persist for Transform {
    const NAME: &'static str = "hecaton.Transform";

    fn write(&self, out: &mut Writer) {
        (self.translation, self.rotation, self.scale).write(out);
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        let (translation, rotation, scale) = Persist::read(value)?;
        Ok(Self { translation, rotation, scale })
    }
}

/// Entities are swapped for their stand-ins before a value is written, and back after it is read.
impl Persist for Entity {
    fn write(&self, out: &mut Writer) {
        StableId::behind(*self).write(out);
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        match Option::<StableId>::read(value)? {
            None => Ok(Self::DANGLING),
            Some(id) if id.0 < StableId::LIMIT => Ok(id.stand_in()),
            Some(_) => Err(Mismatch::expected("an entity", value)),
        }
    }

    fn visit_entities(&mut self, visit: Visit) {
        visit(self);
    }
}

macro_rules! links {
    ($($Link:ident)*) => {$(
        impl Persist for $Link {
            const NAME: &'static str = concat!("hecaton.", stringify!($Link));

            fn write(&self, out: &mut Writer) {
                self.0.write(out);
            }

            fn read(value: &Value) -> Result<Self, Mismatch> {
                Entity::read(value).map(Self)
            }

            fn visit_entities(&mut self, visit: Visit) {
                visit(&mut self.0);
            }
        }
    )*};
}
links!(Parent BelongsTo);
