//! `Persist` for the types of the engine, hecs and glam.

use hecaton::glam::{DVec2, DVec3, IVec2, IVec3, Quat, Vec2, Vec3, Vec3A, Vec4};
use hecaton::hecs::Entity;
use hecaton::{Parent, Tick, Transform};
use serde::Serializer;
use serde_json::Value;

use super::reader::Mismatch;
use super::standard::stored_as;
use super::{Persist, Visit};
use crate::ids::StableId;

stored_as! {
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
    Parent, named "hecaton.Parent" => Entity, in field 0: |parent| parent.0, Self;
    Transform, named "hecaton.Transform" => (Vec3, Quat, Vec3):
        |it| (it.translation, it.rotation, it.scale),
        |(translation, rotation, scale)| Self { translation, rotation, scale };
}

/// An entity is stored as its `StableId`. The tracker replaces each entity in a value with its
/// stand-in before the value is written, and does the reverse after it is read.
impl Persist for Entity {
    fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        StableId::behind(*self).write(out)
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
