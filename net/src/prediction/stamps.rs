//! What the server tells an owner about each entity that it predicts.

use hecaton::prelude::*;
use hecaton::{Tracked, short_type_name};

use super::{Births, Predicted};
use crate::value::{OpenLists, Precision, Reader, Schema, Writer};
use crate::{Replicate, Replication};

/// It changes in every tick, so an owner also hears that nothing else did. An entity always arrives
/// as of one tick, so this dates all the rest.
#[derive(Clone, Copy, Default, PartialEq, Replicate)]
pub struct Stamp {
    /// The lowest bits of the tick.
    tick: u16,
    /// Whether the entity has the game's input.
    pub controlled: bool,
}

impl Stamp {
    /// The nearest tick to `near` that ends in these bits.
    pub fn tick(&self, near: Tick) -> Tick {
        Tick(near.0.saturating_add_signed((self.tick.wrapping_sub(near.0 as u16) as i16).into()))
    }
}

/// A predicted component with nothing quantised. A replay from it gives what the server will get,
/// where one from the quantised value would drift until it was rolled back again.
#[derive(Clone, PartialEq)]
pub struct Exact<T>(pub Option<T>);

impl<T> Default for Exact<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Replicate> Replicate for Exact<T> {
    const FIELDS: usize = Option::<T>::FIELDS;

    fn describe(lists: &mut OpenLists, _: Precision) -> Schema {
        Option::<T>::describe(lists, Precision::LOSSLESS)
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, _: Precision) {
        self.0.write(out, Precision::LOSSLESS);
    }

    fn read(input: &mut Reader, _: Precision) -> Option<Self> {
        Option::read(input, Precision::LOSSLESS).map(Self)
    }
}

/// Goes before the systems that quantise.
pub fn install_stamps(app: &mut App) {
    app.insert_resource(Births::default())
        .require::<Predicted, Stamp>()
        .add_systems(Stage::PreTick, Births::begin_tick)
        .add_systems(Stage::PostTick, stamp_predicted.in_set(Replication));
}

/// So does this.
pub fn install_exact<T: Tracked>(app: &mut App) {
    let copy = |mut all: Query<(Option<&T>, &mut Exact<T>), With<Predicted>>| {
        all.iter_mut().for_each(|(value, exact)| exact.0 = value.cloned());
    };
    let name = format!("copy exact {}", short_type_name::<T>());
    app.require::<Predicted, Exact<T>>()
        .add_systems(Stage::PostTick, copy.named(&name).in_set(Replication));
}

fn stamp_predicted(
    time: Res<Time>,
    mut stamps: Query<&mut Stamp, With<Predicted>>,
    released: Query<Entity, (With<Stamp>, Without<Predicted>)>,
    mut commands: Commands,
) {
    stamps.iter_mut().for_each(|stamp| stamp.tick = time.tick().0 as u16);
    released.iter().for_each(|entity| commands.remove::<Stamp>(entity));
}
