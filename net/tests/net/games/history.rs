//! The model: all that the server had at the end of each tick, and who was allowed to see it.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::RangeInclusive;

use hecaton::prelude::*;
use hecaton_net::*;

use super::game::*;

/// On the server, the plain form of an entity's `Replicated`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Audience {
    pub is_everywhere: bool,
    pub is_private: bool,
    /// The player whose group is sent its orders.
    pub access: Option<u32>,
    pub has_send_rate: bool,
}

/// Counts an entity's teleports on the server.
#[derive(Clone, Copy, Default)]
pub struct Jumps(pub u32);

/// What an entity has that steps from tick to tick. It is read in the same way on both sides.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    pub parent: Option<Tag>,
    pub actor: Option<(Actor, Random)>,
    pub has_shield: bool,
    pub fuse: Option<Fuse>,
    pub is_marked: bool,
    pub bag: Option<Bag>,
    pub secret: Option<Secret>,
    pub orders: Option<Orders>,
}

impl Values {
    pub fn of(entity: Entity, edit: &Edit) -> Self {
        let unknown = Tag(Kind::Prop, u32::MAX);
        Self {
            parent: edit.get::<Parent>(entity).map(|it| *edit.get(it.0).unwrap_or(&unknown)),
            actor: edit.get(entity).cloned().zip(edit.get(entity).cloned()),
            has_shield: edit.get::<Shield>(entity).is_some(),
            fuse: edit.get(entity).cloned(),
            is_marked: edit.get::<Marked>(entity).is_some(),
            bag: edit.get(entity).cloned(),
            secret: edit.get(entity).cloned(),
            orders: edit.get(entity).cloned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub entity: Entity,
    pub stamp: u64,
    pub values: Values,
    pub local: Vec3,
    pub world: Vec3,
    pub jumps: u32,
    pub owner: Option<u32>,
    pub audience: Audience,
    pub controls: Option<Controls>,
    pub predicted_within: Option<f32>,
    /// By player.
    pub is_visible: [bool; 2],
}

impl Record {
    /// Its values, less those that are kept from `player`.
    pub fn values_for(&self, player: u32) -> Values {
        let (mut values, is_owner) = (self.values.clone(), self.owner == Some(player));
        values.secret.take_if(|_| !is_owner);
        values.orders.take_if(|_| !is_owner && self.audience.access != Some(player));
        values
    }
}

#[derive(Default)]
pub struct Moment(pub BTreeMap<Tag, Record>);

impl Moment {
    /// An entity and its ancestors.
    pub fn lineage(&self, tag: Tag) -> impl Iterator<Item = Tag> {
        successors(self.0.contains_key(&tag).then_some(tag), |it| self.0[it].values.parent)
    }

    fn distance(&self, player: u32, record: &Record) -> f32 {
        let eye = self.0.get(&Tag(Kind::Player, player));
        eye.map_or(f32::INFINITY, |eye| eye.world.xz().distance(record.world.xz()))
    }

    /// An entity is seen if anything is relevant that is below its nearest private ancestor, or its root.
    fn mark_visible(&mut self, player: u32) {
        let is_private = |tag: &Tag| self.0[tag].audience.is_private;
        let is_relevant = |&(&tag, record): &(&Tag, &Record)| {
            let is_near = record.audience.is_everywhere || self.distance(player, record) <= SIGHT;
            record.owner == Some(player)
                || (is_near && !self.lineage(tag).any(|it| is_private(&it)))
        };
        let above =
            Vec::from_iter(self.0.iter().filter(is_relevant).flat_map(|it| self.lineage(*it.0)));
        let head = |tag| self.lineage(tag).find(is_private).or(self.lineage(tag).last());
        let seen = Vec::from_iter(self.0.keys().map(|&tag| above.contains(&head(tag).unwrap())));
        for (record, is_seen) in self.0.values_mut().zip(seen) {
            record.is_visible[player as usize] = is_seen;
        }
    }

    /// Whether the server may have had `player` predict an entity.
    pub fn may_predict(&self, player: u32, tag: Tag) -> bool {
        self.0.get(&tag).is_some_and(|record| {
            let is_near = |radius| self.distance(player, record) <= radius * 1.1 + 1.1;
            (record.owner == Some(player) && tag.0 < Kind::Coin)
                || record.predicted_within.is_some_and(is_near)
        })
    }
}

#[derive(Default)]
pub struct History {
    moments: BTreeMap<u64, Moment>,
    /// The first input on which an entity acted that was not its owner's.
    pub stray_input: Option<String>,
}

impl History {
    pub fn last_tick(&self) -> u64 {
        self.moments.last_key_value().map_or(0, |last| *last.0)
    }

    pub fn last(&self) -> &Moment {
        &self.moments[&self.last_tick()]
    }

    pub fn moments(&self, ticks: RangeInclusive<u64>) -> impl Iterator<Item = &Moment> {
        let (first, last) = ticks.into_inner();
        self.moments.range(first.min(last)..=last).map(|it| it.1)
    }

    pub fn get(&self, tick: u64, tag: Tag) -> Option<&Record> {
        self.moments.get(&tick)?.0.get(&tag)
    }

    /// An entity's records in those of `ticks` in which it existed.
    pub fn records(&self, tag: Tag, ticks: RangeInclusive<u64>) -> impl Iterator<Item = &Record> {
        self.moments(ticks).filter_map(move |moment| moment.0.get(&tag))
    }

    pub fn is_visible(&self, tick: u64, tag: Tag, player: u32) -> bool {
        self.get(tick, tag).is_some_and(|record| record.is_visible[player as usize])
    }
}

/// Goes before the app has its role, so that the stamps are sent in their own tick.
pub fn install(app: &mut App) {
    app.add_systems(Stage::PostTick, record);
    app.on_server(|app| _ = app.insert_resource(History::default()));
}

/// Records the tick, and stamps what has changed in it.
fn record(time: Res<Time>, mut edit: Edit, history: Option<ResMut<History>>) {
    let Some(mut history) = history else { return };
    let (tick, mut moment) = (time.tick().0, Moment::default());
    for entity in Vec::from_iter(edit.entities_with::<Tag>()) {
        let tag = *edit.get::<Tag>(entity).unwrap();
        let owner = edit.get::<Owner>(entity).map(|owner| owner.0);
        let owner = owner.or((tag.0 == Kind::Player).then_some(entity));
        let mut record = Record {
            entity,
            stamp: tick,
            values: Values::of(entity, &edit),
            local: edit.get::<Transform>(entity).unwrap().translation,
            world: edit.world_transform(entity).translation.into(),
            jumps: edit.get::<Jumps>(entity).map_or(0, |jumps| jumps.0),
            owner: owner.and_then(|owner| Some(edit.get::<Tag>(owner)?.1)),
            audience: edit.get(entity).copied().unwrap_or_default(),
            controls: edit.get(entity).cloned(),
            predicted_within: edit.get::<PredictedWithin>(entity).map(|within| within.0),
            is_visible: [false; 2],
        };
        // What may be predicted is stamped in every tick, as its state is sent in every tick.
        if let Some(old) = history.get(tick - 1, tag).filter(|_| tag.0 >= Kind::Coin) {
            let Record { stamp, world, is_visible, .. } = *old;
            if *old == (Record { stamp, world, is_visible, ..record.clone() }) {
                record.stamp = stamp;
            }
        }
        let sender = record.controls.as_ref().and_then(|controls| controls.player);
        if sender.is_some() && sender != record.owner {
            history.stray_input.get_or_insert(format!("{tag:?} in tick {tick}: {record:?}"));
        }
        edit.set(entity, Some(&Stamp(record.stamp)));
        moment.0.insert(tag, record);
    }
    (0..2).for_each(|player| moment.mark_visible(player));
    history.moments.insert(tick, moment);
}
