//! Text as people write it: a file however an editor saved it, and a name however it was misspelt.
//!
//! A file's bytes are UTF-8, unless a byte order mark says that they are UTF-16. The mark is dropped,
//! and line ends stay as they are. UTF-8 is not copied.
//!
//! ```
//! assert_eq!(hecaton::text::decode(b"\xef\xbb\xbfhi")?, "hi");
//! assert_eq!(hecaton::text::decode(b"\xff\xfeh\0i\0")?, "hi");
//! # Ok::<(), std::io::Error>(())
//! ```

use std::borrow::Cow;
use std::io;

use encoding_rs::UTF_8;

/// The text in `bytes`. Fails with [`io::ErrorKind::InvalidData`] if they are in another encoding.
/// The message is written to follow the name of the file.
pub fn decode(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text);
    }
    let before = text.chars().take_while(|&c| c != char::REPLACEMENT_CHARACTER);
    let line = 1 + before.filter(|&c| c == '\n').count();
    let message = format!("it is not {} (see line {line}): save it as UTF-8", encoding.name());
    Err(io::Error::new(io::ErrorKind::InvalidData, message))
}

/// Like [`decode`], but malformed bytes become U+FFFD. Use it for a format such as PEM, where the
/// part that matters is ASCII and the comments may be in any encoding.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// The one of `names` that is most like `name`, for an error to suggest. Of equals it is the first.
///
/// ```
/// assert_eq!(hecaton::text::nearest("helth", ["Heat", "Health", "Wealth"]), Some("Health"));
/// ```
pub fn nearest<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| String::from_iter(text.chars().take(64).flat_map(char::to_lowercase));
    let wanted = fold(name);
    let likeness = |other: String| {
        strsim::jaro_winkler(&wanted, &other)
            + strsim::normalized_damerau_levenshtein(&wanted, &other)
    };
    let ranked = names.into_iter().map(|other| (likeness(fold(other)), other));
    ranked.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, other)| other)
}
