//! Input for the bots of a game that has no script.

use std::time::Duration;

use fastrand::Rng;
use hecaton::Result;

use super::{Script, Turn};
use crate::Input;
use crate::ids::Unmapped;
use crate::value::{Encoding, OpenLists, Precision, Reader, Schema};

/// How long a bot holds one input.
const HOLD_MS: std::ops::Range<u64> = 200..2000;
/// A whole number in an input is mostly an index, such as of a weapon.
const MAX_NUMBER: u32 = 3;

/// The [`Script`] of a game that has none. Each bot holds a random value of the game's input for about a
/// second, and makes its presses once. Floats are anywhere in their ranges, whole numbers are from 0
/// to 3, and strings, lists and entities are empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct RandomInput;

impl Script for RandomInput {
    fn act(&mut self, turn: &mut Turn) -> Result {
        turn.random_steering.map_or(Ok(()), |RandomSteering(steer)| steer(turn))
    }
}

/// The resource by which bots steer without knowing the game's input type.
#[derive(Clone, Copy)]
pub(crate) struct RandomSteering(fn(&mut Turn) -> Result);

#[derive(Default)]
struct Held<I> {
    input: I,
    until: Duration,
}

impl RandomSteering {
    pub fn of<I: Input>() -> Self {
        Self(|turn| {
            let (now, number) = (turn.time, turn.number);
            let held = turn.state::<Held<I>>();
            if now >= held.until {
                let random = &mut Rng::with_seed((number as u64) << 32 | now.as_millis() as u64);
                (held.input, held.until) =
                    (draw(random), now + Duration::from_millis(random.u64(HOLD_MS)));
            }
            let input = held.input.clone();
            I::default().take_presses(&mut held.input);
            turn.steer(&input)
        })
    }
}

fn draw<I: Input>(random: &mut Rng) -> I {
    let mut drawing = Drawing { random, fields: Vec::new(), tail: Vec::new() };
    drawing.add(&I::describe(&mut OpenLists::default(), Precision::EXACT));
    let drawn = Reader::value::<I>(&drawing.fields, &drawing.tail, &Unmapped);
    drawn.filter(|input| input.invalid_axis().is_none()).unwrap_or_default()
}

/// A value as it is on the wire.
struct Drawing<'a> {
    random: &'a mut Rng,
    fields: Vec<u32>,
    tail: Vec<u8>,
}

impl Drawing<'_> {
    fn add(&mut self, schema: &Schema) {
        match schema {
            Schema::Scalar(name, _) if name == "Entity" => self.skip(schema),
            Schema::Scalar(_, bits) => {
                self.fields.push(self.random.u32(..=if *bits == 1 { 1 } else { MAX_NUMBER }));
                self.fields.extend((*bits == 64).then_some(0));
            }
            Schema::Float(encoding) => self.add_float(*encoding),
            Schema::Rotation(encoding) => (0..4).for_each(|_| self.add_float(*encoding)),
            Schema::Array(length, part) => (0..*length).for_each(|_| self.add(part)),
            Schema::Tuple(parts) => parts.iter().for_each(|part| self.add(part)),
            Schema::Option(part) => {
                let is_some = self.random.bool();
                self.fields.push(is_some.into());
                if is_some { self.add(part) } else { self.skip(part) }
            }
            Schema::Variants(variants) => {
                let chosen = self.random.usize(..variants.len().max(1));
                self.fields.extend((variants.len() > 1).then_some(chosen as u32));
                for (number, (_, members)) in variants.iter().enumerate() {
                    for (_, part) in members {
                        if number == chosen { self.add(part) } else { self.skip(part) }
                    }
                }
            }
            Schema::Duration => self.skip(schema),
            Schema::Text | Schema::List(_) | Schema::Recursion(_) | Schema::TooDeep => {
                self.tail.push(0)
            }
        }
    }

    fn add_float(&mut self, encoding: Encoding) {
        self.fields.push(match encoding {
            Encoding::Exact => (2.0 * self.random.f32() - 1.0).to_bits(),
            quantised => self.random.u32(..) >> (32 - quantised.bits()),
        });
    }

    fn skip(&mut self, schema: &Schema) {
        self.fields.extend(schema.layout().widths.iter().map(|_| 0));
    }
}

#[cfg(test)]
mod tests {
    use hecaton::prelude::*;

    use super::*;
    use crate::Replicate;

    #[derive(Clone, Debug, Default, PartialEq, Replicate)]
    enum Order {
        #[default]
        Rest,
        Say(String),
        Go(Vec2),
    }

    #[derive(Clone, Debug, Default, PartialEq, Input)]
    struct Controls {
        walk: Vec3,
        #[replicate(range = -20.0..=90.0, bits = 9)]
        pitch: f32,
        weapon: u64,
        order: Order,
        #[input(press)]
        target: Option<Entity>,
        names: Vec<String>,
        look: Quat,
    }

    #[test]
    fn every_draw_is_a_valid_input_and_every_part_varies() {
        let random = &mut Rng::with_seed(1);
        let all = Vec::from_iter((0..200).map(|_| draw::<Controls>(random)));
        assert!(
            all.iter().all(|it| *it != Controls::default() && (-20.0..=90.0).contains(&it.pitch))
        );
        let kinds: [fn(&Controls) -> bool; 7] = [
            |it| it.walk.z < -0.8,
            |it| it.pitch > 80.0,
            |it| it.weapon == 3,
            |it| matches!(it.order, Order::Say(_)),
            |it| matches!(it.order, Order::Go(to) if to.y > 0.0),
            |it| it.target.is_some(),
            |it| it.look.x > 0.5,
        ];
        assert_eq!(kinds.map(|kind| all.iter().any(kind) && !all.iter().all(kind)), [true; 7]);
    }
}
