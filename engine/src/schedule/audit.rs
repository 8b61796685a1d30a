//! Finds what a rollback of one set of systems must restore, or names what it could not.

use std::any::{TypeId, type_name};

use super::Registry;
use super::registry::Entry;
use crate::system::access::Use;
use crate::type_key::TypeKey;
use crate::{Error, Fired, Gather, Parallel, Timers};

/// The set for a tick's system that takes care of its own state, such as one that rewinds an index. A
/// [rollback](crate::Rollback) replays it with the others, but neither checks it nor undoes what it does.
#[derive(Clone, Copy, Debug)]
pub struct RestoresItself;

/// The set of the systems that keep one resource going, such as timers. Each is replayed with the systems
/// that write its resource.
pub(crate) struct Driver;

/// What the game has said of a type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Registration {
    RolledBack,
    Exempt,
    Unknown,
}

/// How a rollback treats a type that its systems use.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    /// They write the resource, so it is restored.
    Restore,
    /// Other systems write it in each tick, so a replay is shown what it was. If one of those runs
    /// between the reader and the save, that is its value of the tick before.
    Show { lags: bool },
    /// They read the event.
    Log,
}

impl Entry {
    fn is_in<Set: 'static>(&self) -> bool {
        self.order.sets.contains(&TypeId::of::<Set>())
    }

    fn is_in_tick(&self) -> bool {
        self.phase.is_some_and(|phase| phase.is_tick())
    }

    /// Whether what it reads can make a difference to a later tick.
    fn has_effects(&self, is_exempt: impl Fn(TypeKey) -> bool) -> bool {
        let reads =
            |kind| matches!(kind, Use::ReadsResource | Use::ReadsEvents | Use::ReadsChanges);
        let writes = |&(kind, key): &(Use, TypeKey)| !reads(kind) && !is_exempt(key);
        self.declaration.commands || self.declaration.uses.iter().any(writes)
    }
}

impl Registry {
    /// Checks the sorted systems of `set`. In an app that `rolls_back`, it also checks the others against
    /// them, and makes them undoable.
    pub fn audit(
        &mut self,
        set: TypeId,
        rolls_back: bool,
        registration: impl Fn(TypeId) -> Registration,
    ) -> Result<Vec<(TypeId, Need)>, Error> {
        let is_member =
            |entry: &Entry| entry.order.sets.contains(&set) && !entry.is_in::<RestoresItself>();
        for entry in &mut self.entries {
            entry.is_timed_by_tick = is_member(entry);
            entry.is_undoable = rolls_back && is_member(entry);
            entry.replayed_with = entry.is_in::<RestoresItself>().then_some(set);
        }
        let sorted = || self.sorted.iter().map(|&index| &self.entries[index]).enumerate();
        let writes = |entry: &Entry, id| entry.declaration.has_use(Use::WritesResource, id);
        let is_written = |id| sorted().any(|(_, entry)| is_member(entry) && writes(entry, id));
        // On a server they are never replayed, so what its other systems write does not matter.
        let other_writers = |id| {
            sorted().filter(move |(_, it)| {
                rolls_back && !is_member(it) && !it.is_startup() && writes(it, id)
            })
        };

        // The place of the system that saves each tick.
        let mut savers = sorted().filter(|(_, it)| it.is_in_tick() && it.declaration.replays);
        let saved = savers.next_back().map_or(usize::MAX, |(place, _)| place);

        let mut needs = Vec::new();
        for (place, entry) in sorted().filter(|(_, entry)| is_member(entry)) {
            let has_effects = entry
                .has_effects(|key| registration(key.id) == Registration::Exempt || is_scratch(key));
            for &(kind, key) in &entry.declaration.uses {
                let (registration, mut writers) = (registration(key.id), other_writers(key.id));
                let is_needed = match kind {
                    _ if registration == Registration::Exempt && kind != Use::ReadsChanges => false,
                    Use::KeepsLocal => !is_scratch(key),
                    Use::ReadsEvents => has_effects || registration == Registration::RolledBack,
                    Use::ReadsChanges => has_effects,
                    Use::ReadsResource => {
                        !is_written(key.id) && writers.clone().any(|(_, it)| it.is_in_tick())
                    }
                    Use::WritesComponent | Use::WritesResource | Use::WritesAll => true,
                };
                if !is_needed {
                    continue;
                }
                if registration != Registration::RolledBack || kind == Use::ReadsChanges {
                    let subject = format!("system \"{}\"", entry.label.name());
                    return Err(cannot_restore(&subject, kind, key));
                }
                let need = match kind {
                    Use::WritesResource => match writers.find(|(_, it)| !it.is_in::<Driver>()) {
                        Some((_, other)) => return Err(would_lose(entry, other, key)),
                        None => Need::Restore,
                    },
                    Use::ReadsResource => Need::Show {
                        lags: writers
                            .any(|(at, it)| (place..saved).contains(&at) && it.is_in_tick()),
                    },
                    Use::ReadsEvents => Need::Log,
                    _ => continue,
                };
                let is_alike = |it: &&(TypeId, Need)| {
                    it.0 == key.id && (it.1 == Need::Log) == (need == Need::Log)
                };
                match needs.iter().find(is_alike) {
                    None => needs.push((key.id, need)),
                    Some(&(_, old)) if old != need => return Err(reads_two_values(entry, key)),
                    Some(_) => {}
                }
            }
        }
        for driver in self.entries.iter_mut().filter(|entry| rolls_back && entry.is_in::<Driver>())
        {
            let drives = |&(id, need): &(TypeId, Need)| need == Need::Restore && writes(driver, id);
            driver.is_undoable = needs.iter().any(drives);
            driver.replayed_with = driver.is_undoable.then_some(set);
        }
        Ok(needs)
    }
}

/// Whether it is one of the engine's types that only save work.
fn is_scratch(key: TypeKey) -> bool {
    key.id == TypeId::of::<Parallel>() || is_like::<Gather<()>>(key)
}

/// Whether it is the generic type `T`, with any parameter in place of `()`. Only its name tells.
fn is_like<T>(key: TypeKey) -> bool {
    key.path.starts_with(type_name::<T>().trim_end_matches("()>"))
}

pub(crate) fn cannot_restore(subject: &str, kind: Use, key: TypeKey) -> Error {
    let name = key.name();
    let register = format!(
        "call app.roll_back::<{name}>(), which needs Clone, or app.never_roll_back::<{name}>() if \
         it makes no difference to any tick"
    );
    let (what, fix) = match kind {
        _ if is_like::<Timers<()>>(key) || is_like::<Fired<()>>(key) => {
            let parameter = name.trim_start_matches(char::is_alphabetic);
            (format!("uses {name}"), format!("call app.add_timers::{parameter}()"))
        }
        Use::WritesComponent => (
            format!("writes the component {name}"),
            format!(
                "if clients get it from the server, call app.replicate::<{name}>().predicted(). \
                 If each side adds its own, {register}"
            ),
        ),
        Use::WritesResource => (
            format!("writes the resource {name}"),
            format!(
                "if clients get it from the server, call app.predict_resource::<{name}>(). If \
                 each side keeps its own, {register}"
            ),
        ),
        Use::ReadsResource => {
            (format!("reads the resource {name} that other ticks change"), register)
        }
        Use::KeepsLocal => (format!("keeps a Local<{name}>"), register),
        Use::ReadsEvents => (format!("reads the event {name}"), register),
        Use::ReadsChanges => (
            format!("acts on Changes<{name}>"),
            "keep the last value in a component that is rolled back, and compare with that".into(),
        ),
        Use::WritesAll => (format!("takes {name}"), "use queries, resources and Commands".into()),
    };
    Error::Invalid(format!("{subject} {what}, which a rollback cannot restore: {fix}"))
}

fn would_lose(member: &Entry, other: &Entry, key: TypeKey) -> Error {
    Error::Invalid(format!(
        "a rollback of system \"{}\" restores the resource {}, and would lose what \"{}\" writes to \
         it: give that system a resource of its own, or have it send an event",
        member.label.name(),
        key.name(),
        other.label.name()
    ))
}

fn reads_two_values(reader: &Entry, key: TypeKey) -> Error {
    Error::Invalid(format!(
        "the resource {} changes between system \"{}\" and an earlier one that is rolled back, and \
         a replay can show them only one value: write it in PreTick or PostTick",
        key.name(),
        reader.label.name()
    ))
}
