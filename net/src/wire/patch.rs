//! A patch: the parts of a tail that have changed since a baseline.
//!
//! A client holds the tail of its baseline or of any later round, and those have different lengths, so no
//! offset is right for them all. But a client knows which round it holds. So a patch walks the tail from its
//! start, and dates each run of bytes that was added or removed after the baseline. From the dates a client
//! can tell whether its own tail has that run, and so whether to step over it.
//!
//! Say `abcd` lost `b` in round 5 and gained `X` after `c` in round 7. The patch is: keep 1; 1 byte was
//! removed in round 5; keep 1; `X` was added in round 7. It makes `acXd` of `abcd`, `acd` and `acXd` alike.
//!
//! ```text
//! patch = runs. What follows the last is kept
//! run   = bytes kept before it, length * 4 + flags, age if ADDED, and age if REMOVED or else its bytes
//! ```
//!
//! A number has seven bits to a byte, and an age counts rounds back from the snapshot's. A run with no flag
//! overwrites as many bytes.

const ADDED: u32 = 1;
const REMOVED: u32 = 2;
const FLAG_BITS: u32 = 2;

/// What has become of a run of bytes since the baseline.
pub enum Fate<'a> {
    /// It is now these bytes.
    Written(&'a [u8]),
    Removed {
        len: u32,
        round: u32,
    },
}

/// Appends a run that follows `kept` unchanged bytes to a patch of the round `now`. `added` is the round in
/// which the run came, if that was after the baseline.
pub fn put_run(kept: u32, added: Option<u32>, fate: Fate, now: u32, patch: &mut Vec<u8>) {
    let (len, removed, bytes) = match fate {
        Fate::Written(bytes) => (bytes.len() as u32, None, bytes),
        Fate::Removed { len, round } => (len, Some(round), &[][..]),
    };
    put_number(kept, patch);
    put_number(
        len << FLAG_BITS | added.map_or(0, |_| ADDED) | removed.map_or(0, |_| REMOVED),
        patch,
    );
    added.into_iter().chain(removed).for_each(|round| put_number(now - round, patch));
    patch.extend_from_slice(bytes);
}

/// Sets `new` to what a patch of the round `now` makes of `old`, the tail of the round `held`. That is no
/// longer than the two together. `None` if the patch is malformed or does not fit `old`.
pub fn apply(
    (mut patch, now): (&[u8], u32),
    (mut old, held): (&[u8], u32),
    new: &mut Vec<u8>,
) -> Option<()> {
    let has_happened = |patch: &mut &[u8]| Some(now.checked_sub(take_number(patch)?)? <= held);
    new.clear();
    while !patch.is_empty() {
        new.extend_from_slice(old.split_off(..take_number(&mut patch)? as usize)?);
        let head = take_number(&mut patch)?;
        let len = (head >> FLAG_BITS) as usize;
        let mut is_held = head & ADDED == 0 || has_happened(&mut patch)?;
        match head & REMOVED {
            0 => new.extend_from_slice(patch.split_off(..len)?),
            _ => is_held &= !has_happened(&mut patch)?,
        }
        if is_held {
            old = old.get(len..)?;
        }
    }
    new.extend_from_slice(old);
    Some(())
}

fn put_number(mut number: u32, patch: &mut Vec<u8>) {
    while number >= 0x80 {
        patch.push(number as u8 | 0x80);
        number >>= 7;
    }
    patch.push(number as u8);
}

fn take_number(patch: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let &byte = patch.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return number.try_into().ok();
        }
    }
    None
}
