//! All that is known of version 1.
//!
//! Its packets are those of version 2 with nothing escaped. Its manifest is text, with only a hash for
//! each type. So a type's schema is found by working out what the game's type of that name would have
//! been in version 1, and checking that against the hash.

use std::f64::consts::TAU;

use crate::client::recording::manifest::{Entry, Manifest};
use crate::protocol::{Kind, Kinds};
use crate::value::{Encoding, Schema};

/// The contents of a list this deep were not hashed.
const MAX_DEPTH: usize = 16;
/// Stands for the name of a message that only a live client needed. No type has it, so it is skipped.
pub const OBSOLETE: &str = "";

/// `None` if it is damaged. A line is like `component Gold\t6e0d720735788bdb[1, 0, 0]`, where the
/// flags are for `owner_only`, `once` and `unreliable`.
pub fn manifest(text: &[u8], game: &Kinds) -> Option<Manifest> {
    let mut manifest = Manifest::default();
    for line in str::from_utf8(text).ok()?.lines() {
        match line.split_once(' ')? {
            ("component", rest) => manifest.components.push(entry(rest, &game.components)?),
            ("message", rest) => manifest.messages.push(entry(rest, &game.messages)?),
            _ => {
                let hz = line.strip_prefix("tick rate of ")?.strip_suffix(" Hz")?;
                manifest.tick_hz = Some(hz.parse().ok()?);
            }
        }
    }
    // The message after the input acknowledged it.
    let input = manifest.messages.iter().position(|entry| entry.name.starts_with("input "));
    if let Some(ack) = input.and_then(|input| manifest.messages.get_mut(input + 1)) {
        ack.name = OBSOLETE.into();
    }
    for component in &mut manifest.components {
        component.layout = component.schema.as_ref().map(Schema::layout);
    }
    Some(manifest)
}

fn entry(line: &str, game: &[Kind]) -> Option<Entry> {
    let (name, rest) = line.split_once('\t')?;
    let (hash, flags) = rest.split_once('[')?;
    let hash = u64::from_str_radix(hash, 16).ok()?;
    let schema = game.iter().filter(|kind| kind.name == name).find_map(|kind| {
        let (mut schema, mut hasher) = (kind.schema.clone(), Hasher::default());
        hasher.downgrade(&mut schema, 0);
        (hasher.0 == hash).then_some(schema)
    });
    Some(Entry { name: name.into(), schema, layout: None, once: flags.split(", ").nth(1)? == "1" })
}

#[derive(Default)]
struct Hasher(u64);

impl Hasher {
    fn mix(&mut self, value: u64) {
        self.0 = (self.0 ^ value).wrapping_mul(0x100_0000_01b3).rotate_left(5);
    }

    fn name(&mut self, name: &str) {
        name.bytes().chain([0]).for_each(|byte| self.mix(byte.into()));
    }

    fn fields(&mut self, count: u32, kind: &str, bits: u32) {
        for _ in 0..count {
            self.name(kind);
            self.mix(bits.into());
        }
    }

    fn list(&mut self, item: impl FnOnce(&mut Self)) {
        self.name("list");
        item(self);
        self.name("end");
    }

    /// Every quantised float had `2^bits` equal steps, of which the last was short of the range's end.
    fn floats(&mut self, count: u32, encoding: &mut Encoding) {
        let equal =
            |min: f64, max: f64, bits: u32| (min, (max - min) / (1_u64 << bits) as f64, bits);
        let wraps = matches!(encoding, Encoding::Angle { .. });
        let (min, step, bits) = match *encoding {
            Encoding::Exact => (0.0, 0.0, 32),
            Encoding::Range { min, max, bits, .. } => equal(min, max, bits),
            Encoding::Angle { bits } => equal(0.0, TAU, bits),
            Encoding::Linear { min, step, bits } => (min, step, bits),
            Encoding::Scale => equal(-512.0, 512.0, 20),
        };
        for _ in 0..count {
            [min.to_bits(), step.to_bits(), wraps.into()].into_iter().for_each(|it| self.mix(it));
            self.fields(1, "f32", bits);
        }
        if *encoding != Encoding::Exact {
            *encoding = Encoding::Linear { min, step, bits };
        }
    }

    /// Turns a schema that is `depth` lists deep into what it was in version 1, and hashes it.
    fn downgrade(&mut self, schema: &mut Schema, depth: usize) {
        match schema {
            Schema::Scalar(name, bits) => self.fields(bits.div_ceil(32), name, (*bits).min(32)),
            Schema::Duration => self.fields(2, "Duration", 32),
            Schema::Float(encoding) => self.floats(1, encoding),
            Schema::Rotation(encoding) => {
                self.name("Quat");
                self.floats(4, encoding);
            }
            Schema::Array(len, item) => {
                let present = item.clone();
                for _ in 0..*len {
                    item.clone_from(&present);
                    self.downgrade(item, depth);
                }
            }
            Schema::Tuple(parts) => parts.iter_mut().for_each(|part| self.downgrade(part, depth)),
            Schema::Option(part) => {
                self.fields(1, "Option", 1);
                self.downgrade(part, depth);
            }
            Schema::Text if depth < MAX_DEPTH => self.list(|it| it.name("text")),
            Schema::Text | Schema::Recursion(_) | Schema::TooDeep => self.list(|_| {}),
            // A string counted as a list of strings, so in another it was a recursion.
            Schema::List(item) if **item == Schema::Text => self.list(|it| it.list(|_| {})),
            Schema::List(item) => self.list(|it| it.downgrade(item, depth + 1)),
            Schema::Variants(variants) => {
                self.fields((variants.len() > 1).into(), "tag", Schema::tag_bits(variants.len()));
                for (name, fields) in variants {
                    self.name(name);
                    for (name, field) in fields {
                        self.name(name);
                        self.downgrade(field, depth);
                    }
                }
            }
        }
    }
}
