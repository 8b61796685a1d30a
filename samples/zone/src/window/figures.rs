//! The zone's part of the overlay: network and save statistics, and sliders that spoil the link.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::{ClientStats, Conditions, PredictionStats, Received, Server};
use hecaton_persistence::SaveStats;
use hecaton_viewer::Overlay;

use crate::game::{Gait, Kind, Name};
use crate::measure::mean;

const RATE_WINDOW: Duration = Duration::from_secs(1);

pub fn of_client(client: &mut App) {
    client.add_systems(Stage::Frame, show_network);
    if client.resources().get::<Relay>().is_some() {
        client.add_systems(Stage::Frame, show_server);
    }
    client.resource_mut::<Overlay>().inspect::<Name>().inspect::<Kind>().inspect::<Gait>();
}

fn show_network(
    (stats, predicted): (Res<ClientStats>, Res<PredictionStats>),
    mut overlay: ResMut<Overlay>,
    mut last: Local<Option<(Instant, Received)>>,
) {
    let now = stats.received;
    let (since, then) = last.get_or_insert_with(|| (Instant::now(), now));
    if since.elapsed() < RATE_WINDOW {
        return;
    }
    let rate = |count: fn(&Received) -> u64| {
        count(&now).saturating_sub(count(then)) as f64 / since.elapsed().as_secs_f64()
    };
    let sent = now.datagrams_sent.saturating_sub(then.datagrams_sent);
    let lost = sent.saturating_sub(now.datagrams.saturating_sub(then.datagrams));
    let loss = mean(100.0 * lost as f64, sent as f64).map(|percent| format!("{percent:.1}%"));
    let mut row = |name, text: String| overlay.reading("Network", name, text);
    row(
        "Round trip",
        format!(
            "{}, {} lost",
            measured(stats.round_trip.unwrap_or_default()),
            loss.as_deref().unwrap_or("-")
        ),
    );
    row(
        "Receiving",
        format!("{:.0} kB/s, {:.0} ticks/s", rate(|all| all.bytes) / 1e3, rate(|all| all.ticks)),
    );
    row("Entities", stats.entities.to_string());
    row("Backlog", format!("{} packets", stats.queued_packets));
    row("Corrections", format!("{} in {} rollbacks", predicted.corrections, predicted.rollbacks));
    *last = Some((Instant::now(), now));
}

/// Statistics hold zero for a time that has not been measured.
fn measured(time: Duration) -> String {
    if time.is_zero() { "-".into() } else { format!("{time:.1?}") }
}

/// If a server and a client share this resource, the overlay has the server's figures and sliders.
#[derive(Clone, Default)]
pub struct Relay(Arc<Mutex<Relayed>>);

#[derive(Default)]
struct Relayed {
    conditions: Conditions,
    saves: SaveStats,
}

impl Relay {
    fn lock(&self) -> MutexGuard<'_, Relayed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn of_server(server: &mut App) {
    let Some(relay) = server.resources().get::<Relay>().cloned() else { return };
    relay.lock().conditions = server.resource::<Server>().conditions();
    server.add_systems(Stage::Frame, relay_figures);
}

fn relay_figures(relay: Res<Relay>, saves: Res<SaveStats>, mut server: ResMut<Server>) {
    let mut relayed = relay.lock();
    relayed.saves = saves.clone();
    if relayed.conditions != server.conditions() {
        server.set_conditions(relayed.conditions);
    }
}

fn show_server(relay: Res<Relay>, mut overlay: ResMut<Overlay>) {
    let Relayed { conditions, saves } = &mut *relay.lock();
    for (name, delay, most) in
        [("Lag, ms", &mut conditions.lag, 500.0), ("Jitter, ms", &mut conditions.jitter, 100.0)]
    {
        let mut ms = delay.as_secs_f32() * 1e3;
        if overlay.slider("Network", name, &mut ms, 0.0..=most) {
            *delay = Duration::from_secs_f32(ms / 1e3);
        }
    }
    let mut percent = 100.0 * conditions.loss as f32;
    if overlay.slider("Network", "Loss, %", &mut percent, 0.0..=30.0) {
        conditions.loss = f64::from(percent) / 100.0;
    }
    let mut row = |name, text: String| overlay.reading("Saves", name, text);
    row("Characters", saves.characters.to_string());
    row("On disk", format!("tick {}, {} ms behind", saves.durable_tick.0, saves.lag.as_millis()));
    row("Last save", if saves.failing { "failing".into() } else { measured(saves.last_save) });
    row("Written", format!("{} rows in {} saves", saves.rows, saves.batches));
}

#[cfg(test)]
mod tests {
    use hecaton_net::{Identity, NetApp, ServerConfig};

    use super::*;

    #[test]
    fn a_time_that_was_never_measured_is_a_dash() {
        assert_eq!([SaveStats::default().last_save, RATE_WINDOW].map(measured), ["-", "1.0s"]);
    }

    #[test]
    fn the_sliders_spoil_the_servers_link() {
        let (mut server, mut client) = (App::new(), App::new());
        let config =
            ServerConfig::listen(([127, 0, 0, 1], 0).into(), Identity::generate().unwrap());
        server.insert_resource(SaveStats::default()).add_server(config).unwrap();
        let relay = Relay::default();
        of_server(server.insert_resource(relay.clone()));
        client.insert_resource(Overlay::default()).insert_resource(relay);
        client.add_systems(Stage::Frame, show_server);
        client.resource_mut::<Overlay>().move_slider("Network", "Lag, ms", 250.0);
        client.resource_mut::<Overlay>().move_slider("Network", "Loss, %", 10.0);
        client.tick().and_then(|()| server.tick()).unwrap();
        let expected = Conditions::new(Duration::from_millis(250), Duration::ZERO, 0.1);
        assert_eq!(server.resource::<Server>().conditions(), expected);
    }
}
