//! Carries an edit of one printed value over to another, field by field.
//!
//! The texts are RON as [`Data::print`](super::Data::print) writes it, so they have no comments, and
//! equal values have equal text. From `(a: 1, b: 1)` to `(a: 2, b: 1)` is an edit of `a` alone, and it
//! turns `(a: 5, b: 5)` into `(a: 2, b: 5)`. Where the three have different shapes, such as two variants
//! of an enum or lists of two lengths, the edit replaces that part whole.

use std::collections::BTreeMap;

/// `own`, with whatever differs between `before` and `after` as `after` has it.
pub(super) fn merge(own: &str, before: &str, after: &str) -> String {
    match () {
        () if before == after => own.into(),
        () if before == own => after.into(),
        () => merge_members(own, before, after).unwrap_or_else(|| after.into()),
    }
}

fn merge_members(own: &str, before: &str, after: &str) -> Option<String> {
    let (own, before, after) = (Compound::of(own)?, Compound::of(before)?, Compound::of(after)?);
    let is_alike = |other: &Compound| other.open == own.open && other.list.len() == own.list.len();
    if !(is_alike(&before) && is_alike(&after)) {
        return None;
    }
    let list = own.list.iter().zip(before.list.iter().zip(&after.list));
    let list = list.map(|(own, (before, after))| merge(own, before, after));
    let added = after.named.keys().filter(|name| !own.named.contains_key(*name));
    let named = own.names.iter().chain(added).filter_map(|name| {
        let value = match [&own, &before, &after].map(|it| it.named.get(name).copied()) {
            [Some(own), Some(before), Some(after)] => merge(own, before, after),
            [own, before, after] => if before == after { own } else { after }?.into(),
        };
        Some(format!("{name}: {value}"))
    });
    Some(format!("{}{}{}", own.open, Vec::from_iter(list.chain(named)).join(", "), own.close))
}

/// A struct, a tuple, a list or a map, taken apart by one level.
#[derive(Default)]
struct Compound<'a> {
    /// The opening bracket, with any variant before it.
    open: &'a str,
    close: &'a str,
    /// The members that have no name.
    list: Vec<&'a str>,
    /// The others, by field or key, and their order.
    named: BTreeMap<&'a str, &'a str>,
    names: Vec<&'a str>,
}

impl<'a> Compound<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (mut compound, mut name) = (Self::default(), None);
        let (mut depth, mut start) = (0_usize, 0);
        for (at, mark) in unquoted(text) {
            match (mark, depth) {
                ('(' | '[' | '{', 0) => (compound.open, start) = (&text[..=at], at + 1),
                (':' | ',' | ')' | ']' | '}', 1) => {
                    let part = text[std::mem::replace(&mut start, at + 1)..at].trim();
                    match name.take() {
                        Some(name) => {
                            compound.named.insert(name, part);
                            compound.names.push(name);
                        }
                        None if mark == ':' => name = Some(part),
                        None => compound.list.extend(Some(part).filter(|it| !it.is_empty())),
                    }
                    compound.close = &text[at..];
                }
                _ => {}
            }
            match mark {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.checked_sub(1)?,
                _ => {}
            }
        }
        (depth == 0 && !compound.open.is_empty()).then_some(compound)
    }
}

/// The characters that are in no string or `char`, with their places.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut is_escaped) = (None, false);
    text.char_indices().filter(move |&(_, next)| {
        match (quote, next) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None, '"' | '\'') => quote = Some(next),
            (None, _) => return true,
            (Some(_), '\\') => is_escaped = true,
            (Some(_), _) => quote = quote.filter(|&open| open != next),
        }
        false
    })
}
