//! What a name may be, and when two spellings are one name.

use std::sync::Arc;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use crate::Error;

/// The name of a character or a zone.
pub(crate) type Name = Arc<str>;

/// Normalising can make a name eleven times as long, which is too much for an index.
const MAX_KEY_BYTES: usize = 1024;

pub(crate) fn check_name(what: &str, name: &str) -> Result<(), Error> {
    if (1..=256).contains(&name.len()) && !name.contains('\0') {
        return Ok(());
    }
    Err(Error::Invalid(format!("the name of a {what} must be 1 to 256 bytes, with no NUL")))
}

/// What all spellings of a name have in common: its form for Unicode's identifier caseless match,
/// with spaces trimmed and collapsed. Keys are stored, so a change here needs a new format.
pub(crate) fn name_key(name: &str) -> String {
    let visible = name.chars().filter(|&letter| !is_invisible(letter));
    let folded = visible.nfd().default_case_fold().nfkd().default_case_fold().nfkc();
    let mut key = String::from_iter(folded).split_whitespace().collect::<Vec<_>>().join(" ");
    key.truncate(key.floor_char_boundary(MAX_KEY_BYTES));
    key
}

/// A control, a symbol that is drawn as nothing, or a default-ignorable code point, which is the only
/// kind that UTS 39's skeleton drops.
fn is_invisible(letter: char) -> bool {
    let is_ignorable = || unicode_security::skeleton(letter.encode_utf8(&mut [0; 4])).count() == 0;
    let is_blank = matches!(letter, '\u{2800}' | '\u{fff9}'..='\u{fffc}' | '\u{1d159}');
    !letter.is_whitespace()
        && (letter.is_control() || is_blank || !letter.is_ascii() && is_ignorable())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_keys_stay_as_they_are() {
        let names = [" Zoe\u{308}\u{200b}\u{a0} STRAßE", "Ａ\u{202e}\u{1}d\u{3164}a", "ΟΔΟΣ 🦀"];
        assert_eq!(names.map(name_key), ["zoë strasse", "ada", "οδοσ 🦀"]);
        assert!(name_key(&"\u{fdfa}".repeat(85)).len() <= MAX_KEY_BYTES);
    }
}
