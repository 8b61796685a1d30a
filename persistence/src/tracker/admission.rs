//! What refuses a load although every value in it can be read.
//!
//! A type that is renamed with no `was` looks like one that was removed and another that was added. So
//! each character and zone lists the types of the builds that have loaded it. A stored name that no type
//! claims is suspect only beside a type that is new to that list, is missing there, and could read the
//! value. An older build has no new type, and so loads what a newer one has saved.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use hecaton::Edit;

use super::types::{Decoded, SavedTypes};
use crate::{Error, StableId};

/// The name of the row with that list.
pub(crate) const KNOWN_TYPES: &str = "@types";
/// A saved world has this instead: the types that had no resource, which tells those from a later build's.
pub(crate) const ABSENT: &str = "@absent";

type Check = dyn Fn(&dyn Any, &mut Edit) -> Result<(), String> + Send + Sync;

/// The resource with what a game has said about loading.
#[derive(Clone, Default)]
pub(crate) struct Admission {
    pub retired: BTreeSet<String>,
    /// Each is shown every loaded resource.
    pub checks: Vec<Arc<Check>>,
}

/// The engine's types and rows change only with the format.
fn is_games(name: &str) -> bool {
    !name.starts_with('@') && !name.starts_with("hecaton.")
}

/// The names in a row such as [`KNOWN_TYPES`].
pub(crate) fn listed<'a>(root: &'a Decoded, row: &'a str) -> impl Iterator<Item = &'a str> {
    let lists = root.unknown.iter().filter(move |(name, _)| name == row);
    lists.filter_map(|(_, list)| list.as_array()).flatten().filter_map(|name| name.as_str())
}

impl SavedTypes {
    /// Fails if one of `loaded` seems to have a type under a name that the type has since lost.
    pub fn check_renames(&self, owner: &str, loaded: &[(StableId, Decoded)]) -> Result<(), Error> {
        let all = || loaded.iter().map(|it| &it.1);
        let is_unclaimed = |name: &str| is_games(name) && !self.admission.retired.contains(name);
        let mut unclaimed =
            all().flat_map(|it| &it.unknown).filter(|it| is_unclaimed(&it.0)).peekable();
        if unclaimed.peek().is_none() {
            return Ok(());
        }
        let lists = all().flat_map(|it| listed(it, KNOWN_TYPES).chain(listed(it, ABSENT)));
        let listed = lists.filter_map(|name| self.named(name)).map(|it| it.part.name);
        let stored = all().flat_map(|it| &it.values).map(|it| self.all[it.0].part.name);
        let known = BTreeSet::from_iter(listed.chain(stored));
        let new =
            self.all.iter().filter(|it| is_games(it.part.name) && !known.contains(it.part.name));
        unclaimed.try_for_each(|(name, value)| {
            let Some(heir) = new.clone().find(|it| it.can_read(value)) else { return Ok(()) };
            let heir = heir.entry.name();
            let cause = format!(
                "no type has that name, and {heir} is new and could be it: if so, give {heir} \
                 #[persist(was = {name:?})], and otherwise call app.retire({name:?})"
            );
            Err(Error::unreadable(owner, name, cause))
        })
    }

    /// Shows the resources that `root` has to the game's checks.
    pub fn check_resources(
        &self,
        owner: &str,
        root: &Decoded,
        edit: &mut Edit,
    ) -> Result<(), Error> {
        for (kind, value) in &root.values {
            let refusal = |cause| Error::unreadable(owner, self.all[*kind].part.name, cause);
            self.admission
                .checks
                .iter()
                .try_for_each(|check| check(&**value, edit))
                .map_err(refusal)?;
        }
        Ok(())
    }

    /// The list for a character or a zone that this build has loaded, unless `root` has it already. It
    /// lacks former names, so a build from before a rename refuses what it would miss.
    pub fn new_list(&self, root: Option<&Decoded>) -> Option<Vec<String>> {
        let old = BTreeSet::from_iter(root.into_iter().flat_map(|it| listed(it, KNOWN_TYPES)));
        let others = old.iter().copied().filter(|name| self.named(name).is_none());
        let own = self.all.iter().map(|it| it.part.name).filter(|name| is_games(name));
        let new: BTreeSet<&str> = others.chain(own.map(|name| -> &str { name })).collect();
        (new != old).then(|| new.into_iter().map(String::from).collect())
    }
}
