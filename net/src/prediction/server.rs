//! What the server tells an owner about each entity that it predicts.

use hecaton::Tracked;
use hecaton::prelude::*;

use super::Predicted;
use super::spawn_key::SpawnKeys;
use crate::value::{OpenLists, Precision, Reader, Schema, Writer};
use crate::{Replicate, Replication};

/// The tick that a predicted entity's state is from. An entity always arrives as of one tick, so this
/// dates all its components. It changes in every tick, so an owner also learns when nothing else did.
#[derive(Clone, Copy, Default, PartialEq, Replicate)]
pub struct StateTick {
    /// The lowest bits of the tick.
    tick: u16,
    /// Whether the entity has the game's input.
    pub controlled: bool,
}

impl StateTick {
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
pub fn install_server(app: &mut App) {
    app.insert_resource(SpawnKeys::default())
        .check_rollback(super::Shared)
        .require::<Predicted, StateTick>()
        .add_systems(Stage::PreTick, SpawnKeys::begin_tick)
        .add_systems(Stage::PostTick, write_state_ticks.in_set(Replication));
}

/// Goes before the systems that quantise.
pub fn install_exact<T: Tracked>(app: &mut App) {
    app.require::<Predicted, Exact<T>>()
        .add_systems(Stage::PostTick, copy_exact::<T>.in_set(Replication));
}

fn copy_exact<T: Tracked>(mut all: Query<(Option<&T>, &mut Exact<T>), With<Predicted>>) {
    all.iter_mut().for_each(|(value, exact)| exact.0 = value.cloned());
}

fn write_state_ticks(
    time: Res<Time>,
    mut predicted: Query<&mut StateTick, With<Predicted>>,
    released: Query<Entity, (With<StateTick>, Without<Predicted>)>,
    mut commands: Commands,
) {
    predicted.iter_mut().for_each(|state| state.tick = time.tick().0 as u16);
    released.iter().for_each(|entity| commands.remove::<StateTick>(entity));
}
