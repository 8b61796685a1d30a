//! Lag compensation: where things were, as a client saw them.

use std::collections::VecDeque;

use hecaton::prelude::*;

use crate::teleport::Teleports;
use crate::{Interpolate, Server};

/// On the server, beside an [`Input`](crate::Input): the moment that its player was looking at when
/// it gave this tick's input. The default is the present.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SeenAt(f64);

impl Default for SeenAt {
    fn default() -> Self {
        Self(f64::INFINITY)
    }
}

impl SeenAt {
    /// The end of a tick, or with a fraction some way into the next.
    pub fn from_tick(tick: f64) -> Self {
        Self(tick)
    }
}

/// One tick's values.
struct Frame<T> {
    tick: Tick,
    rows: Vec<(Entity, Teleports, T)>,
    /// By `Entity::id`, the entity's row. It is never cleared, so `get` checks what it finds.
    index: Vec<u32>,
}

impl<T> Frame<T> {
    fn get(&self, entity: Entity) -> Option<&(Entity, Teleports, T)> {
        self.rows.get(*self.index.get(entity.id() as usize)? as usize).filter(|row| row.0 == entity)
    }
}

/// The server's resource with every `T` of the last moments, for a type that is
/// [compensated](crate::NetApp::compensate).
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_net::*;
/// #[derive(Clone, Default, PartialEq, Input)]
/// struct Controls { #[input(press)] fire: Option<Vec3> }
///
/// fn shoot(past: Res<Past<Transform>>, shooters: Query<(Entity, &Transform, &Controls, &SeenAt)>) {
///     for (shooter, from, controls, &seen) in &shooters {
///         let Some(aim) = controls.fire.and_then(Vec3::try_normalize) else { continue };
///         for (target, was) in past.at(seen).iter().filter(|found| found.0 != shooter) {
///             let way = was.translation - from.translation;
///             if way.dot(aim) > 0.0 && way.reject_from(aim).length() < 0.5 {
///                 println!("{shooter:?} hit {target:?}");
///             }
///         }
///     }
/// }
/// # App::new().compensate::<Transform>().server(shoot).add_server(ServerConfig::in_memory())?.tick()?;
/// # Ok::<(), hecaton::BoxError>(())
/// ```
pub struct Past<T> {
    frames: VecDeque<Frame<T>>,
    max_frames: usize,
}

hecaton::opaque_debug!(Past<T>);

/// The `T` of all entities at one moment, between two ticks just as a client shows it.
pub struct Moment<'a, T> {
    frames: Option<[&'a Frame<T>; 2]>,
    fraction: f32,
    is_clamped: bool,
}

impl<T: Interpolate> Past<T> {
    /// That moment, or the nearest within [`max_rewind`](crate::ServerConfig::max_rewind).
    pub fn at(&self, SeenAt(tick): SeenAt) -> Moment<'_, T> {
        let later = self.frames.partition_point(|frame| (frame.tick.0 as f64) < tick);
        let after = self.frames.get(later).or(self.frames.back());
        let frames = self.frames.get(later.saturating_sub(1)).zip(after).map(<[_; 2]>::from);
        let fraction = frames.map_or(1.0, |[before, _]| (tick - before.tick.0 as f64) as f32);
        let is_clamped = self.frames.front().is_some_and(|oldest| tick < oldest.tick.0 as f64);
        Moment {
            frames,
            is_clamped,
            fraction: if fraction < 1.0 { fraction.max(0.0) } else { 1.0 },
        }
    }
}

impl<T: Interpolate> Moment<'_, T> {
    /// Whether the moment that was asked for is older than the past goes, so that this is a later one. The
    /// limit keeps a slow player from hitting those who have long since taken cover.
    pub fn is_clamped(&self) -> bool {
        self.is_clamped
    }

    /// One entity's value, in constant time, if it had one.
    pub fn get(&self, entity: Entity) -> Option<T> {
        let [before, after] = self.frames?;
        let (_, teleports, to) = after.get(entity)?;
        Some(match before.get(entity).filter(|_| self.fraction < 1.0) {
            Some((_, earlier, from)) if earlier == teleports => from.interpolate(to, self.fraction),
            Some((_, _, from)) => from.clone(),
            None => to.clone(),
        })
    }

    /// Every entity that had one. Some may have been despawned since.
    pub fn iter(&self) -> impl Iterator<Item = (Entity, T)> {
        let rows = self.frames.into_iter().flat_map(|[_, after]| &after.rows);
        rows.filter_map(|&(entity, ..)| Some((entity, self.get(entity)?)))
    }
}

pub fn install<T: Interpolate>(app: &mut App) {
    let step = app.resource::<Clock>().step();
    let max_frames = app.resource::<Server>().config.rewind_ticks(step) as usize;
    app.insert_resource(Past::<T> { frames: VecDeque::new(), max_frames })
        .add_systems(Stage::PostTick, remember::<T>);
}

fn remember<T: Interpolate>(
    time: Res<Time>,
    all: Query<(Entity, Option<&Teleports>, &T)>,
    past: ResMut<Past<T>>,
) {
    let (Past { frames, max_frames }, tick) = (past.into_inner(), time.tick());
    // The game may have set its clock back.
    frames.retain(|frame| frame.tick < tick);
    let spare = if frames.len() == *max_frames { frames.pop_front() } else { None };
    let (mut rows, mut index) = spare.map(|spare| (spare.rows, spare.index)).unwrap_or_default();
    rows.clear();
    all.iter().for_each(|(entity, teleports, value)| {
        let id = entity.id() as usize;
        if index.len() <= id {
            index.resize(id + 1, 0);
        }
        index[id] = rows.len() as u32;
        rows.push((entity, teleports.copied().unwrap_or_default(), value.clone()));
    });
    frames.push_back(Frame { tick, rows, index });
}
