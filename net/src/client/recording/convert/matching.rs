//! Finds the game's type for each recorded one.

use super::version_1::OBSOLETE;
use crate::client::recording::manifest::Entry;
use crate::protocol::Kind;
use crate::value::Schema;

/// What becomes of the values of one recorded type.
pub enum Conversion {
    /// They are read by this schema, and go to the game's type with this number.
    Matched(usize, Schema),
    /// The game lacks the type.
    Skipped,
    /// The game's type of that name cannot take them, for this reason.
    Refused(String),
}

/// The conversion of each of `recorded`, which are all of one `role`. It logs those that are skipped.
pub fn conversions(role: &str, recorded: &[Entry], game: &[Kind]) -> Vec<Conversion> {
    let conversion = |(at, entry): (usize, &Entry)| {
        let count = |entries: &[Entry]| entries.iter().filter(|it| it.name == entry.name).count();
        let namesakes = Vec::from_iter((0..game.len()).filter(|&it| game[it].name == entry.name));
        let refused = |cause| Conversion::Refused(refusal(role, entry, cause));
        if namesakes.is_empty() {
            if entry.name != OBSOLETE {
                tracing::warn!("the recording's {:?} is skipped: the game lacks it", entry.name);
            }
            return Conversion::Skipped;
        } else if namesakes.len() != count(recorded) {
            return refused("cannot be told from another of that name");
        }
        // Types from different modules can share a name, and are then taken in order.
        let number = namesakes[count(&recorded[..at])];
        match &entry.schema {
            Some(its) if game[number].schema.is_like(its) => {
                Conversion::Matched(number, its.clone())
            }
            Some(_) => refused("has other fields in this game"),
            None => refused("has other fields or ranges in this game"),
        }
    };
    recorded.iter().enumerate().map(conversion).collect()
}

pub fn refusal(role: &str, entry: &Entry, cause: &str) -> String {
    let name = entry.name.escape_debug();
    format!("the recorded {role} {name} {cause}: play it in the build that recorded it")
}
