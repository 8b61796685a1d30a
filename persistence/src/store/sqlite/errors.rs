//! Turns SQLite's errors into ours, which name the file and the fix.

use rusqlite::ErrorCode;

use crate::Error;

pub(super) fn explain(place: &str, error: &rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => Error::Foreign { place: place.into() },
        // The statements are fixed, so a missing table, column or row is the file's fault.
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => {
            Error::Corrupt { place: place.into(), cause: error.to_string() }
        }
        Some(ErrorCode::ConstraintViolation) => {
            Error::storage(place, error, "remove the second use of that id or name")
        }
        Some(_) => Error::file(place, error),
    }
}
