//! One knight against 20,000 orcs. `rules` is the game, `looks` shows it and `saving` keeps it.

mod looks;
mod rules;
mod saving;
#[cfg(test)]
mod tests;

use hecaton::prelude::*;

const ORCS: u32 = 20_000;

fn game(orcs: u32) -> Result<App> {
    let mut app = App::new();
    app.add_plugin(hecaton_viewer::plugin).add_plugin(saving::plugin);
    rules::add(&mut app, orcs)?;
    looks::add(&mut app)?;
    Ok(app)
}

fn main() -> Result {
    game(ORCS)?.play()
}
