//! Computes a character's name from what its player has proved.
//!
//! A name is a readable part, a mark and a *tag*: 80 bits of a SHA-256 of the proof. To get a given
//! name, one would have to find a proof with that tag. So no table of owners is needed, and the hash
//! has no key that could be lost or changed. The tag comes last, in lower-case ASCII, so however a
//! database folds case and Unicode forms, names with different tags stay different.
//!
//! Saves are stored under these names. Nothing that goes into one may ever change.

use std::ops::RangeInclusive;

use ring::digest::{Context, Digest, SHA256};

const GUEST_MARK: char = '#';
const ACCOUNT_MARK: char = '@';
const MAX_GUEST_NAME_BYTES: usize = 40;
const SECRET_BYTES: RangeInclusive<usize> = 32..=128;
const TAG_DIGITS: u32 = 16;
/// Crockford's base 32, which leaves out the letters that look like digits.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

#[rustfmt::skip]
const ADJECTIVES: [&str; 32] = [
    "Amber", "Bold", "Brave", "Bright", "Calm", "Clever", "Coral", "Daring",
    "Eager", "Fleet", "Gentle", "Glad", "Golden", "Grand", "Hardy", "Jade",
    "Jolly", "Keen", "Kind", "Lively", "Lucky", "Merry", "Mighty", "Nimble",
    "Noble", "Proud", "Quiet", "Silver", "Steady", "Sunny", "Swift", "Wise",
];
#[rustfmt::skip]
const ANIMALS: [&str; 32] = [
    "Badger", "Bear", "Bison", "Crane", "Deer", "Eagle", "Elk", "Falcon",
    "Finch", "Fox", "Gecko", "Hare", "Hawk", "Heron", "Ibex", "Koala",
    "Lark", "Lion", "Lynx", "Marten", "Moose", "Orca", "Otter", "Owl",
    "Panda", "Puffin", "Raven", "Robin", "Seal", "Tiger", "Wolf", "Wren",
];

/// Such as `Ada#k3q9x2m7p4w8d1f6`.
pub fn guest_name(name: &str, secret: &str) -> Result<String, String> {
    check_guest(name)?;
    if !SECRET_BYTES.contains(&secret.len()) {
        let (least, most) = SECRET_BYTES.into_inner();
        return Err(format!("a guest's secret must be random text of {least} to {most} bytes"));
    }
    Ok(format!("{name}{GUEST_MARK}{}", tag(&hash(["hecaton guest 1", name, secret]))))
}

/// The name of an account's character, such as `BraveOtter@k3q9x2m7p4w8d1f6`. All of it comes from the
/// issuer and the subject, as whatever else a provider says of an account can change.
pub fn account_name(issuer: &str, subject: &str) -> String {
    let hash = hash(["hecaton account 1", issuer, subject]);
    let word = |words: [&'static str; 32], at: usize| words[usize::from(hash.as_ref()[at]) % 32];
    format!("{}{}{ACCOUNT_MARK}{}", word(ADJECTIVES, 30), word(ANIMALS, 31), tag(&hash))
}

/// Refuses a name that could hide or imitate the tag after it.
fn check_guest(name: &str) -> Result<(), String> {
    // `escape_debug` spells out the characters that have no shape, such as a change of direction.
    let is_shown =
        !name.contains(char::is_control) && !name.escape_debug().to_string().contains(r"\u{");
    let fits = (1..=MAX_GUEST_NAME_BYTES).contains(&name.len()) && name.trim() == name;
    if fits && is_shown && !name.contains([GUEST_MARK, ACCOUNT_MARK]) {
        return Ok(());
    }
    Err(format!(
        "use a name of 1 to {MAX_GUEST_NAME_BYTES} bytes, with no {GUEST_MARK} or {ACCOUNT_MARK}, \
         no invisible character and no space at its ends"
    ))
}

/// Each part follows its length, so that no two lists hash the same bytes.
fn hash(parts: [&str; 3]) -> Digest {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_le_bytes());
        context.update(part.as_bytes());
    }
    context.finish()
}

fn tag(hash: &Digest) -> String {
    let bits = u128::from_be_bytes(std::array::from_fn(|at| hash.as_ref()[at]));
    let digit = |at| char::from(DIGITS[bits.rotate_left(5 * at) as usize % 32]);
    (1..=TAG_DIGITS).map(digit).collect()
}
