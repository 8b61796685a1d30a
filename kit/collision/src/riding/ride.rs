//! How far one rider is moved. That never jumps: a change of carrier leaves an error, which fades.

use hecaton::prelude::*;

use super::carriers::Carrier;
use crate::movers::TELEPORT_M_PER_S;

/// What stands still while a solid moves this far under it is not carried by that.
const SLIP_M: f32 = 0.1;
/// An error fades in this multiple of the time that carriers are ahead, as networking's does when a prediction
/// ends. So the two cancel, and one who steps off a ferry slows down and does not go backwards.
const FADE: f32 = 3.0;
/// A step of up to this is no teleport, however short the frame.
const STRIDE_M: f32 = 0.25;

/// A shift and a turn.
type Offset = (Vec3, Quat);
const NONE: Offset = (Vec3::ZERO, Quat::IDENTITY);

#[derive(Clone, Copy)]
pub struct Ride {
    pub is_predicted: bool,
    /// From its own place to where it is shown.
    pub offset: Offset,
    /// Its carrier, and where on that it was when it last moved.
    seat: Option<(Entity, Vec3)>,
    /// Its own place in the last frame.
    place: Vec3,
    error: Offset,
    /// How much of that has faded, from 0 to 1.
    progress: f32,
}

impl Ride {
    pub fn new(last_drawn: Vec3, is_predicted: bool) -> Self {
        Self {
            is_predicted,
            offset: NONE,
            seat: None,
            place: last_drawn,
            error: NONE,
            progress: 1.0,
        }
    }

    pub fn carrier(&self) -> Option<Entity> {
        self.seat.map(|seat| seat.0)
    }

    pub fn is_over(&self) -> bool {
        self.seat.is_none() && self.progress >= 1.0
    }

    /// Goes on to a frame that takes `seconds`, in which carriers are `ahead_s` of the shown tick.
    pub fn advance(&mut self, place: Vec3, under: Option<Carrier>, (seconds, ahead_s): (f32, f32)) {
        let is_new = self.is_over();
        let step = std::mem::replace(&mut self.place, place).distance(place);
        let ridden = under.and_then(|it| Some((self.seat_on(it, step > 0.0)?, it.mover)));
        let (shift, turn) = ridden.map_or(NONE, |(_, mover)| (mover.shift(place), mover.turn()));
        let old = std::mem::replace(&mut self.seat, ridden.map(|it| it.0));

        // One that a rider has just put down was drawn on the carrier already.
        let longest = if is_new { shift.length() / 2.0 } else { TELEPORT_M_PER_S * seconds };
        if step > longest.max(STRIDE_M) {
            self.progress = 1.0;
        } else if old.map(|seat| seat.0) != self.carrier() {
            self.error = (self.offset.0 - shift, self.offset.1 * turn.inverse());
            self.progress = 0.0;
        }
        let t = (self.progress + seconds / (FADE * ahead_s)).min(1.0);
        let kept = 1.0 - t * t * (3.0 - 2.0 * t);
        self.offset = (shift + self.error.0 * kept, Quat::IDENTITY.lerp(self.error.1, kept) * turn);
        self.progress = t;
    }

    /// `None` if the solid only passes under it, as a ferry does under a signpost.
    fn seat_on(
        &self,
        Carrier { mover, was_still }: Carrier,
        has_moved: bool,
    ) -> Option<(Entity, Vec3)> {
        let (carrier, frame) = (mover.before.entity, mover.before.place());
        if has_moved || was_still {
            return Some((carrier, frame.inverse().transform_point3(self.place)));
        }
        let is_kept = |seat| frame.transform_point3(seat).distance(self.place) <= SLIP_M;
        self.seat.filter(|seat| seat.0 == carrier && is_kept(seat.1))
    }
}
