//! Checks that a client has come to hold what the server does, and nothing else.

use hecaton::prelude::*;
use hecaton_net::*;

use super::ensure;
use super::game::{Kind, Litter, Score, Tag};
use super::ledger::Spark;
use super::plan::Plan;
use super::screen::Frame;

fn count<T: hecaton::hecs::Component>(app: &mut App) -> usize {
    app.edit().entities_with::<T>().count()
}

/// The server's side of what has no tag.
pub struct Totals {
    score: Score,
    litter: usize,
}

impl Totals {
    pub fn of(app: &mut App) -> Self {
        Self { score: app.resource::<Score>().clone(), litter: count::<Litter>(app) }
    }
}

/// Fails until the client has converged on a server where nothing happens any more.
pub fn check(
    Frame { history, player, screen, .. }: Frame,
    app: &mut App,
    server: &Totals,
) -> Result {
    let visible = || history.last().0.iter().filter(|it| it.1.is_visible[player as usize]);
    let tags: [Vec<&Tag>; 2] = [screen.sights.keys().collect(), visible().map(|it| it.0).collect()];
    ensure!(tags[0] == tags[1], "other entities: {:?} for {:?}", tags[0], tags[1]);
    for ((tag, record), sight) in visible().zip(screen.sights.values()) {
        let mut expected = record.values_for(player);
        // An actor goes on thinking, which each frame checks.
        expected.actor.clone_from(&sight.values.actor);
        let is_same = sight.values == expected
            && sight.local.distance(record.local) < 0.02
            && sight.is_owned == (record.owner == Some(player))
            && (!sight.is_predicted || history.last().may_predict(player, *tag));
        ensure!(is_same && tag.0 != Kind::Bomb, "other values: {tag:?} {sight:?} for {record:?}");
    }
    let Totals { score, litter } = Totals::of(app);
    ensure!(score == server.score, "another score: {score:?} for {:?}", server.score);
    ensure!(litter == server.litter, "other litter: {litter} for {}", server.litter);
    // A grave is an entity too. The last three are the lift, the ledger and the score's carrier.
    let expected = screen.sights.len() + litter + count::<Spark>(app) + 3;
    let entities = app.world().len() as usize;
    ensure!(entities == expected, "left over: {entities} entities for {expected}");
    let stats = app.resource::<ClientStats>();
    ensure!(stats.received.synced, "never synced");
    Ok(())
}

/// Fails until a client that has left holds nothing of the server's.
pub fn check_disconnected(app: &mut App) -> Result {
    let status = app.resource::<Client>().status();
    ensure!(matches!(status, Status::Disconnected(_)), "never disconnected: {status:?}");
    // The last two are the ledger and a lift of its own.
    let has_lift = !app.resource::<Plan>().replicates_lift;
    let expected = count::<Spark>(app) + 1 + usize::from(has_lift);
    let entities = app.world().len() as usize;
    ensure!(entities == expected, "left over after leaving: {entities} entities for {expected}");
    Ok(())
}
