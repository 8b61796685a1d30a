//! Completes the text of a component with the fields that it inherits.
//!
//! This works on text, so the type's own serde code reads the whole value once, with its renames,
//! defaults and checks. The inherited fields go first, which keeps the lines of the rest in order.

use std::collections::HashSet;
use std::marker::PhantomData;

use ron::value::RawValue;
use serde::Deserializer;

use super::source::EntriesVisitor;

/// A value with named fields, such as `Capsule(radius: 1, height: 2)`.
struct Fields<'a> {
    /// What is before the bracket: a variant, or nothing.
    head: &'a str,
    after_bracket: &'a str,
    all: Vec<(String, &'a RawValue)>,
}

impl<'a> Fields<'a> {
    fn of(text: &'a str, type_name: &str) -> Option<Self> {
        let (head, body) = text.split_at(text.find('(')?);
        let head = Some(head.trim()).filter(|&head| head != type_name).unwrap_or("");
        if !head.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return None;
        }
        let mut from = ron::Deserializer::from_str(body).ok()?;
        let all = from.deserialize_struct("", &[], EntriesVisitor(PhantomData)).ok()?.0;
        Some(Self { head, after_bracket: &body[1..], all })
    }
}

/// `own` with the fields of `base` that it lacks, and how many lines those take up. It is `None` if
/// the two are not structs, or not the same variant.
pub(super) fn inherit(type_name: &str, base: &str, own: &str) -> Option<(String, usize)> {
    let (base, own) = (Fields::of(base, type_name)?, Fields::of(own, type_name)?);
    let given = HashSet::<_>::from_iter(own.all.iter().map(|(name, _)| name));
    let lacking = base.all.iter().filter(|(name, _)| !given.contains(name));
    // A raw identifier can hold whatever serde renames a field to.
    let inherited = String::from_iter(lacking.map(|(name, value)| format!("r#{name}:{value},")));
    let text = format!("{}({inherited}{}", own.head, own.after_bracket);
    (base.head == own.head).then(|| (text, inherited.matches('\n').count()))
}
