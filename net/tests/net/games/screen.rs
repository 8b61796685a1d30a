//! What one client has after a frame.

use std::collections::BTreeMap;

use hecaton::prelude::*;
use hecaton_net::*;

use super::ensure;
use super::game::{Controls, Stamp, Tag};
use super::history::{History, Values};
use super::plan::Plan;

#[derive(Debug)]
pub struct Sight {
    /// One that has left and come back is another.
    pub entity: Entity,
    /// The tick that its values are from. A predicted spawn has none until the server's is shown.
    pub stamp: Option<u64>,
    /// The same of the latest to have arrived.
    pub confirmed: u64,
    pub is_predicted: bool,
    pub is_owned: bool,
    pub values: Values,
    pub local: Vec3,
    pub world: Vec3,
    pub controls: Option<Controls>,
}

#[derive(Default)]
pub struct Screen {
    /// The predicted tick, the latest to have arrived, and the shown one.
    pub now: u64,
    pub latest: u64,
    pub shown: f64,
    pub sights: BTreeMap<Tag, Sight>,
}

impl Screen {
    pub fn of(app: &mut App, plan: &Plan) -> Result<Self> {
        let status = app.resource::<Client>().status();
        ensure!(!matches!(status, Status::Disconnected(_)), "disconnected: {status:?}");
        let latest = app.resource::<ClientStats>().received.tick.0;
        let shown =
            if plan.interpolates { app.resource::<Timeline>().shown() } else { latest as f64 };
        let (now, mut sights) = (app.resource::<Clock>().tick().0, BTreeMap::new());
        let edit = app.edit();
        for entity in edit.entities_with::<Tag>() {
            let tag = *edit.get::<Tag>(entity).unwrap();
            let place = edit.get::<Transform>(entity).zip(edit.get::<GlobalTransform>(entity));
            let (local, world) = place.ok_or_else(|| format!("shown with no place: {tag:?}"))?;
            let sight = Sight {
                entity,
                stamp: edit.get::<Stamp>(entity).map(|stamp| stamp.0),
                confirmed: edit.get::<Confirmed<Stamp>>(entity).map_or(0, |stamp| stamp.0.0),
                is_predicted: edit.get::<Predicted>(entity).is_some(),
                is_owned: edit.get::<Owned>(entity).is_some(),
                values: Values::of(entity, &edit),
                local: local.translation,
                world: world.translation(),
                controls: edit.get(entity).cloned(),
            };
            ensure!(sights.insert(tag, sight).is_none(), "shown twice: {tag:?}");
        }
        Ok(Self { now, latest, shown, sights })
    }

    /// The last tick that is both due and here.
    pub fn due(&self) -> u64 {
        (self.shown as u64).min(self.latest)
    }
}

/// All that a check of one client's frame looks at.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub plan: &'a Plan,
    pub history: &'a History,
    pub player: u32,
    pub screen: &'a Screen,
    pub before: &'a Screen,
}
