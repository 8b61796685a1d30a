//! Counts one player's casts in each way that a shared system can keep state. None of it is replicated, so
//! the server never covers up what a rollback failed to restore.

use hecaton::prelude::*;
use hecaton_net::*;

use super::game::{Controls, Kind, Tag};
use crate::rig::ms;

/// The number of the player whose casts are counted. On the server it is the first.
pub struct Me(pub u32);

/// As a component, a `Local` and what commands insert.
#[derive(Clone, Default)]
struct Count(u32);
struct Token(u32);
struct Receipt(u32);
pub struct Spark;
#[derive(Clone)]
struct Cast;

#[derive(Clone, Default)]
struct Counts {
    direct: u32,
    local: u32,
    events: u32,
    /// By a system that runs before the one that sends them.
    earlier_events: u32,
    fired: u32,
}

pub fn install(app: &mut App) {
    app.insert_resource(Me(0)).insert_resource(Counts::default()).insert_resource(Receipt(0));
    app.roll_back::<Count>().roll_back::<Counts>().roll_back::<Cast>().add_timers::<Cast>();
    app.shared((hear_late, count, hear)).spawn((Count(0), Token(0), Predicted));
}

fn count(
    (me, receipt, actors): (Res<Me>, Res<Receipt>, Query<(&Tag, &Controls)>),
    mut ledgers: Query<(Entity, &mut Count, &Token)>,
    (mut counts, mut local): (ResMut<Counts>, Local<Count>),
    (mut timers, mut casts): (ResMut<Timers<Cast>>, EventWriter<Cast>),
    mut commands: Commands,
) {
    let casts_now = actors.iter().any(|it| *it.0 == Tag(Kind::Player, me.0) && it.1.cast != 0);
    for (ledger, count, token) in ledgers.iter_mut().filter(|_| casts_now) {
        (count.0, counts.direct, local.0) = (count.0 + 1, counts.direct + 1, local.0 + 1);
        timers.after(ledger, ms(200), Cast).unwrap();
        casts.send(Cast);
        commands.insert(ledger, (Token(token.0 + 1),));
        commands.insert_resource(Receipt(receipt.0 + 1));
        commands.spawn((Spark,));
    }
    counts.local = local.0;
}

fn hear(
    (mut casts, mut fired): (EventReader<Cast>, EventReader<Fired<Cast>>),
    mut counts: ResMut<Counts>,
) {
    counts.events += casts.read().len() as u32;
    counts.fired += fired.read().len() as u32;
}

fn hear_late(mut casts: EventReader<Cast>, mut counts: ResMut<Counts>) {
    counts.earlier_events += casts.read().len() as u32;
}

/// Each way's count, if there were `last_casts` in the last tick.
pub fn read(app: &mut App, last_casts: u32) -> [(&'static str, u32); 9] {
    let (counts, receipt) = (app.resource::<Counts>().clone(), app.resource::<Receipt>().0);
    let (running, edit) = (app.resource::<Timers<Cast>>().count() as u32, app.edit());
    let ledger = edit.entities_with::<Count>().next().unwrap();
    [
        ("component", edit.get::<Count>(ledger).unwrap().0),
        ("resource", counts.direct),
        ("Local", counts.local),
        ("event", counts.events),
        ("event of the tick before", counts.earlier_events + last_casts),
        ("timer", counts.fired + running),
        ("inserted component", edit.get::<Token>(ledger).unwrap().0),
        ("inserted resource", receipt),
        ("spawn", edit.entities_with::<Spark>().count() as u32),
    ]
}
