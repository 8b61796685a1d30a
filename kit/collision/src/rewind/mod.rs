//! Makes the solids as they were in each tick that a client replays.
//!
//! What shared systems move may go elsewhere in a replay, so `predicted` indexes it again. What the client's
//! other systems move is taken back by a `journal`. What it hears of from the server it knows late, so the
//! latest place is the best guess for every tick. So is the latest news of a solid that came or went. `visits`
//! senses the triggers again.

mod journal;
mod predicted;
mod visits;

use hecaton::RestoresItself;
use hecaton::prelude::*;
use hecaton_net::NetApp;
pub use predicted::History;

use crate::indexing::{Indexing, index_characters, index_colliders};
use crate::triggers::{SensesAgain, sense_triggers};

/// As far back as a rollback goes.
const MAX_TICKS: u64 = 256;

pub fn plugin(app: &mut App) {
    app.on_client(|app| {
        let before = journal::rewind_solids.before(index_colliders).in_set(RestoresItself);
        let again = (
            predicted::index_predicted,
            predicted::move_characters.after(index_characters),
            visits::sense_again.after(sense_triggers),
        );
        let after = (journal::record_moves, again.in_set(RestoresItself)).after(index_colliders);
        app.insert_resource(journal::Journal::default())
            .insert_resource(History::default())
            .insert_resource(SensesAgain)
            .add_systems(Stage::PreTick, (before, after).in_set(Indexing));
    });
}
