//! A player who walks off the east or west edge goes on in the next zone.
//!
//! The save that logs the character out also binds it for that zone, so it is never in two. Its
//! player is sent there once that save is on disk, and again at any login that comes here instead.

use hecaton::prelude::*;
use hecaton_net::{Connection, Logins, Predicted, Replicated, Server, To, ToClients, Viewer};
use hecaton_persistence::{Character, Error, HandOff, HandedOff, Login, LoginFailed};

use super::{CENTRE, Reach, Steer, TICK_HZ};
use crate::atlas::{Atlas, Transfer};

/// How far inside the next zone a player arrives.
const ARRIVAL_M: f32 = 2.0;
/// A client that was sent on is disconnected if it stays this long.
const LINGER_TICKS: u64 = 10 * TICK_HZ as u64;

pub struct Borders {
    pub zone: String,
    pub atlas: Atlas,
    /// The zones to the west and to the east.
    pub neighbours: [Option<String>; 2],
}

/// The tick in which it is disconnected.
pub struct SentOn(Tick);

pub fn check_tokens(borders: Res<Borders>, mut logins: ResMut<Logins>) {
    for applicant in logins.waiting() {
        if let Err(reason) =
            borders.atlas.check_claims(&applicant.connection().claims, &borders.zone)
        {
            applicant.refuse(reason);
        }
    }
}

pub fn cross_borders(
    borders: Res<Borders>,
    mut players: Query<(Entity, &mut Transform, &Reach), (With<Character>, With<Steer>)>,
    mut commands: Commands,
) {
    for (player, place, &Reach(reach)) in &mut players {
        let east = place.translation.x - CENTRE.x;
        let next = borders.neighbours[usize::from(east > 0.0)].as_ref();
        if let Some(next) = next.filter(|_| east.abs() > reach) {
            place.translation.x = CENTRE.x - (reach - ARRIVAL_M).copysign(east);
            commands.insert(player, (HandOff::to(next), Viewer::within(0.0, 0.0)));
            commands.remove::<Replicated>(player);
            commands.remove::<Predicted>(player);
            commands.remove::<Steer>(player);
        }
    }
}

pub fn send_on(
    (handed, failed): (Changes<HandedOff>, Changes<LoginFailed>),
    (connections, lingering): (Query<&Connection>, Query<(Entity, &SentOn)>),
    (time, borders, server): (Res<Time>, Res<Borders>, Res<Server>),
    (mut transfers, mut commands): (EventWriter<ToClients<Transfer>>, Commands),
) {
    let bound = failed.added().filter_map(|(player, failure)| match &failure.error {
        Error::BoundFor { zone, .. } => Some((player, zone.as_str())),
        error => {
            server.disconnect(player, &error.to_string());
            None
        }
    });
    for (player, zone) in handed.added().map(|(player, it)| (player, &*it.zone)).chain(bound) {
        let Some(connection) = connections.get(player) else { continue };
        if !borders.atlas.has(zone) {
            // That zone has been taken out of the world.
            commands.remove::<LoginFailed>(player);
            commands.insert(player, (Login::new(&connection.name).overriding_hand_off(),));
            continue;
        }
        tracing::debug!(player = connection.name.as_str(), to = zone, "a player is sent on");
        match borders.atlas.transfer(&connection.name, zone) {
            Ok(transfer) => transfers.send(ToClients(To::Client(player), transfer)),
            Err(error) => server.disconnect(player, &error.to_string()),
        }
        commands.insert(player, (SentOn(Tick(time.tick().0 + LINGER_TICKS)),));
    }
    for (player, _) in lingering.iter().filter(|found| found.1.0 == time.tick()) {
        server.disconnect(player, "the character has gone to another zone");
    }
}
