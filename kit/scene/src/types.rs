//! The types that levels and prefabs can name.

use hecaton::{App, Data, TypeEntry, Types};

use crate::error::{Error, Result};

/// Registers those of the kit on every side, also where nothing navigates.
pub(crate) fn plugin(app: &mut App) {
    app.add_plugin(hecaton_collision::plugin).add_plugin(hecaton_navigation::register_types);
}

/// The component with this name or path. A game's own `Area` or `Link` hides navigation's.
pub(crate) fn find<'a>(name: &str, types: &'a Types) -> Result<(&'a TypeEntry, &'a Data)> {
    types.data(name).or_else(|error| {
        let named = types.parts::<Data>().filter(|(entry, _)| entry.name() == name);
        let mut own = named.filter(|(entry, _)| !entry.path().starts_with("hecaton_navigation::"));
        match (own.next(), own.next()) {
            (Some(only), None) => Ok(only),
            (Some(_), Some(_)) => Err(Error::invalid(error)),
            (None, _) => Err(Error::Invalid(format!("{error} on both server and client"))),
        }
    })
}
