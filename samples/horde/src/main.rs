//! One knight against 20,000 orcs. `rules` is the game, and `looks` shows it.

mod looks;
mod rules;
#[cfg(test)]
mod tests;

use hecaton::prelude::*;

const ORCS: u32 = 20_000;

fn game(orcs: u32) -> Result<App> {
    let mut app = App::new();
    app.add_plugin(hecaton_viewer::plugin);
    rules::add(&mut app, orcs)?;
    looks::add(&mut app)?;
    Ok(app)
}

fn main() -> Result {
    game(ORCS)?.play()
}
