//! Finds the game's type for each recorded one.

use crate::client::recording::manifest::Entry;
use crate::protocol::Kind;
use crate::value::Schema;

/// What becomes of the values of one recorded type.
pub enum Conversion {
    /// They go as they are to the game's type with this number.
    Kept(usize),
    /// The same, once they have been read by this schema, whose floats are quantised differently.
    Escaped(usize, Schema),
    /// The game lacks the type.
    Skipped,
    /// The game's type of that name cannot take them, for this reason.
    Refused(String),
}

/// The conversion of each of `recorded`, which are all of one `role`.
pub fn conversions(role: &str, recorded: &[Entry], game: &[Kind]) -> Vec<Conversion> {
    let conversion = |(at, entry): (usize, &Entry)| {
        let count = |entries: &[Entry]| entries.iter().filter(|it| it.name == entry.name).count();
        let namesakes = Vec::from_iter((0..game.len()).filter(|&it| game[it].name == entry.name));
        if namesakes.is_empty() {
            return Conversion::Skipped;
        } else if namesakes.len() != count(recorded) {
            return Conversion::Refused(refusal(
                role,
                entry,
                "cannot be told from another of that name",
            ));
        }
        // Types from different modules can share a name, and are then taken in order.
        let number = namesakes[count(&recorded[..at])];
        let Kind { schema: own, layout, .. } = &game[number];
        match &entry.schema {
            Some(schema) if schema == own && entry.layout.iter().all(|it| it == layout) => {
                Conversion::Kept(number)
            }
            Some(schema) if own.is_like(schema) => Conversion::Escaped(number, schema.clone()),
            Some(_) => Conversion::Refused(refusal(role, entry, "has other fields in this game")),
            None => {
                Conversion::Refused(refusal(role, entry, "has other fields or ranges in this game"))
            }
        }
    };
    recorded.iter().enumerate().map(conversion).collect()
}

pub fn refusal(role: &str, entry: &Entry, cause: &str) -> String {
    let name = entry.name.escape_debug();
    format!("the recorded {role} {name} {cause}: play it in the build that recorded it")
}
