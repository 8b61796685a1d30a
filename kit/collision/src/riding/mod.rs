//! Shows what rides a predicted solid in its place on that solid.
//!
//! A client draws such a *carrier* at the predicted tick, and a passenger that it does not predict at the shown
//! tick, a round trip earlier. Even one that it predicts stands where the carrier was a tick before. So each
//! rider is moved by as much as its carrier has moved since the rider's own tick. `carriers` has those moves and
//! finds what is under an entity, and a `ride` smooths getting on and off.
//!
//! Networking must never see a moved `Transform`, so riders are set down before it runs and taken up after.
//! A predicted rider's is not moved at all: its `Interpolated` draws it elsewhere.

mod carriers;
mod ride;

use ahash::AHashMap;
use carriers::{Carriers, Ground};
use hecaton::hecs::Satisfies;
use hecaton::prelude::*;
use hecaton_net::{NetApp, Predicted, Remote, Replication, Timeline};
use ride::Ride;

use crate::rewind::History;
use crate::{Collider, Footing, Solids};

/// The resource with each entity that rides, or has just got off.
#[derive(Default)]
struct Rides {
    all: AHashMap<Entity, Ride>,
    /// The entities whose `Transform` is moved, each with its own and the moved one.
    taken_up: Vec<(Entity, Transform, Transform)>,
}

pub fn plugin(app: &mut App) {
    app.on_client(|app| {
        let around = (set_down.before(Replication), take_up.after(Replication));
        app.insert_resource(Rides::default())
            .add_systems(Stage::Receive, around)
            .add_systems(Stage::Frame, (set_down, find_rides, take_up));
    });
}

fn set_down(
    mut rides: ResMut<Rides>,
    mut all: Query<&mut Transform>,
    mut eased: Query<&mut Interpolated>,
) {
    for (entity, own, moved) in rides.taken_up.drain(..) {
        // What the game has written since stays, such as a place in a new parent.
        let Some(place) = all.get_mut(entity) else { continue };
        if place.translation == moved.translation {
            place.translation = own.translation;
        }
        if place.rotation == moved.rotation {
            place.rotation = own.rotation;
        }
    }
    for &entity in rides.all.keys() {
        eased.get_mut(entity).into_iter().for_each(|it| it.set_offset(Vec3::ZERO));
    }
}

fn take_up(
    rides: ResMut<Rides>,
    mut remote: Query<&mut Transform, (Without<Predicted>, Without<Parent>)>,
    mut predicted: Query<&mut Interpolated, (With<Predicted>, Without<Parent>)>,
) {
    let Rides { all, taken_up } = rides.into_inner();
    for (&entity, ride) in &*all {
        let (shift, turn) = ride.offset;
        if ride.is_predicted {
            predicted.get_mut(entity).into_iter().for_each(|it| it.set_offset(shift));
        } else if let Some(place) = remote.get_mut(entity) {
            let own = *place;
            (place.translation, place.rotation) = (own.translation + shift, turn * own.rotation);
            taken_up.push((entity, own, *place));
        }
    }
}

fn find_rides(
    (time, timeline, hierarchy): (Res<Time>, Res<Timeline>, Res<Hierarchy>),
    (solids, history): (Res<Solids>, Res<History>),
    (places, colliders): (Query<(&Transform, Option<&Interpolated>)>, Query<&Collider>),
    riders: Query<
        (Entity, &GlobalTransform, Satisfies<&Predicted>, Satisfies<&Footing>),
        (Either<With<Remote>, With<Predicted>>, Without<Parent>),
    >,
    mut rides: ResMut<Rides>,
    (mut carriers, mut next): (Local<[Carriers; 2]>, Local<AHashMap<Entity, Ride>>),
) {
    let local = |entity| {
        let (place, eased) = places.get(entity)?;
        Some(eased.map_or(*place, |it| it.shown(place, time.overstep())))
    };
    let drawn = |entity| {
        let upwards = std::iter::once(entity).chain(hierarchy.ancestors(entity)).filter_map(local);
        let place = upwards.fold(Affine3A::IDENTITY, |below, it| it.to_affine() * below);
        colliders.get(entity)?.at(place)
    };
    // The ticks of the riders that are not predicted, and of those that are.
    let ticks = [timeline.shown(), time.tick().0 as f64 - 1.0 + f64::from(time.overstep())];
    carriers.iter_mut().zip(ticks).for_each(|(it, tick)| it.update(&history, tick, drawn));
    if rides.all.is_empty() && carriers.iter().all(Carriers::is_empty) {
        return;
    }

    let ahead_s = (ticks[1] - ticks[0]).max(1.0) as f32 * time.step().as_secs_f32();
    let ground =
        Ground { solids: &solids, history: &history, hierarchy: &hierarchy, rides: &rides.all };
    for (entity, last_drawn, is_predicted, has_footing) in &riders {
        let Some(place) = local(entity) else { continue };
        // Networking eases it from where it was drawn when it starts or stops being predicted.
        let old = rides.all.get(&entity).filter(|it| it.is_predicted == is_predicted);
        let feet = || {
            let collider = colliders.get(entity).filter(|it| !has_footing && !it.is_trigger());
            let solid = collider.and_then(|it| it.at(place.to_affine()));
            solid.map_or(place.translation, |it| it.bounds.center().with_y(it.bounds.mins.y))
        };
        let carriers = &carriers[usize::from(is_predicted)];
        let under =
            carriers.under((entity, place.translation), feet, old.and_then(Ride::carrier), &ground);
        let mut ride = match (old, under) {
            (Some(&old), _) => old,
            (None, Some(_)) => Ride::new(last_drawn.translation(), is_predicted),
            (None, None) => continue,
        };
        ride.advance(place.translation, under, (time.delta_secs(), ahead_s));
        next.extend((!ride.is_over()).then_some((entity, ride)));
    }
    std::mem::swap(&mut rides.all, &mut *next);
    next.clear();
}
