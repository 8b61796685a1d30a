//! Who is waiting to log in, who is being loaded, and who is playing.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use ahash::AHashSet;
use hecaton::hecs::Entity;

use super::batcher::Batcher;
use super::messages::{Loaded, Name};
use crate::Error;

const MAX_CHARACTERS: usize = 65_536;
const MAX_NAMES_PER_LOAD: usize = 128;
pub(crate) const MAX_LOADS: usize = 2;
const RETRY: Duration = Duration::from_millis(100);

struct Attempt {
    entity: Entity,
    since: Duration,
    next_try: Duration,
    /// The database may hold a claim for it, which must be given up if the login ends.
    was_sent: bool,
    last_error: Option<Error>,
}

#[derive(Default)]
pub(crate) struct Logins {
    attempts: BTreeMap<Name, Attempt>,
    /// The names in a load whose answer has not been taken. They are neither sent again nor released.
    loading: AHashSet<Name>,
    answers: VecDeque<(Name, Loaded)>,
    playing: AHashSet<Name>,
}

impl Logins {
    pub fn waiting(&self) -> usize {
        self.attempts.len()
    }

    pub fn playing(&self) -> usize {
        self.playing.len()
    }

    pub fn is_known(&self, entity: Entity, name: &str) -> bool {
        self.attempts.get(name).is_some_and(|attempt| attempt.entity == entity)
    }

    pub fn begin(&mut self, entity: Entity, name: &Name, now: Duration) -> Result<(), Error> {
        crate::names::check_name("character", name)?;
        if self.playing.contains(name) || self.attempts.contains_key(name) {
            return Err(Error::AlreadyLoggedIn { name: name.to_string() });
        }
        if self.playing.len() + self.attempts.len() >= MAX_CHARACTERS {
            let full = format!("a zone holds {MAX_CHARACTERS} characters: try another, or later");
            return Err(Error::Invalid(full));
        }
        let attempt =
            Attempt { entity, since: now, next_try: now, was_sent: false, last_error: None };
        self.attempts.insert(name.clone(), attempt);
        Ok(())
    }

    /// Ends the logins that are no longer wanted, and returns those that have run out of time.
    pub fn prune(
        &mut self,
        is_wanted: impl Fn(Entity, &str) -> bool,
        (now, timeout): (Duration, Duration),
        batcher: &mut Batcher,
    ) -> Vec<(Entity, Option<Error>)> {
        let mut late = Vec::new();
        self.attempts.retain(|name, attempt| {
            if is_wanted(attempt.entity, name) {
                if now.saturating_sub(attempt.since) <= timeout {
                    return true;
                }
                late.push((attempt.entity, attempt.last_error.take()));
            }
            if attempt.was_sent && !self.loading.contains(name) {
                batcher.unsaved.released.insert(name.clone());
            }
            false
        });
        late
    }

    /// The next names to load, oldest first. A quick re-login waits here for its own logout.
    pub fn next_load(&mut self, now: Duration, batcher: &Batcher) -> Option<Vec<Name>> {
        // Answers are taken a few in each tick, and loading does not run ahead of that.
        if self.answers.len() > MAX_NAMES_PER_LOAD {
            return None;
        }
        let is_free = |name: &Name| !self.loading.contains(name) && !batcher.is_releasing(name);
        let mut ready: Vec<_> = (self.attempts.iter_mut())
            .filter(|(name, attempt)| attempt.next_try <= now && is_free(name))
            .collect();
        ready.sort_by_key(|(_, attempt)| attempt.next_try);
        ready.truncate(MAX_NAMES_PER_LOAD);
        ready.iter_mut().for_each(|(_, attempt)| attempt.was_sent = true);
        let names: Vec<_> = ready.into_iter().map(|(name, _)| name.clone()).collect();
        self.loading.extend(names.iter().cloned());
        (!names.is_empty()).then_some(names)
    }

    pub fn receive(&mut self, answers: Vec<(Name, Loaded)>) {
        self.answers.extend(answers);
    }

    /// The logins that were answered, up to one tick's limit. Each now counts as playing, so the caller
    /// must call [`leave`](Self::leave) for one that failed or is no longer wanted.
    pub fn take_answers(
        &mut self,
        now: Duration,
        batcher: &mut Batcher,
    ) -> Vec<(Entity, Name, Loaded)> {
        let mut decided = Vec::new();
        for (name, loaded) in self.answers.drain(..self.answers.len().min(MAX_NAMES_PER_LOAD)) {
            self.loading.remove(&name);
            match (self.attempts.get_mut(&name), loaded) {
                (None, _) => drop(batcher.unsaved.released.insert(name)),
                (
                    Some(attempt),
                    Err(error @ (Error::HeldElsewhere { .. } | Error::Storage { .. })),
                ) => {
                    (attempt.was_sent, attempt.last_error) = (true, Some(error));
                    attempt.next_try = now + RETRY;
                }
                (Some(attempt), loaded) => {
                    decided.push((attempt.entity, name.clone(), loaded));
                    self.attempts.remove(&name);
                    self.playing.insert(name);
                }
            }
        }
        decided
    }

    pub fn leave(&mut self, name: Name, batcher: &mut Batcher) {
        self.playing.remove(&name);
        batcher.unsaved.released.insert(name);
    }

    /// A lost lease takes all claims with it. Those who wait go on waiting.
    pub fn lose_claims(&mut self) {
        self.loading.clear();
        self.answers.clear();
        self.playing.clear();
        self.attempts.values_mut().for_each(|attempt| attempt.was_sent = false);
    }
}
