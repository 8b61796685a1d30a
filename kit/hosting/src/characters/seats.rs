//! Logs connections in. Each name has one *seat* in a process, so a second login takes the place of the
//! first, whose client may have crashed, in whichever zone or instance that is.

use std::collections::HashMap;
use std::sync::Arc;

use hecaton::prelude::*;
use hecaton_net::{Joined, Left, Server};
use hecaton_persistence::Login;
use parking_lot::Mutex;

/// The connections of one app that have lost their seats.
type Evicted = Arc<Mutex<Vec<Entity>>>;

/// Who has each name.
#[derive(Default)]
pub struct Seats(Mutex<HashMap<String, (Evicted, Entity)>>);

/// One app's access to the seats.
pub struct Usher {
    seats: Arc<Seats>,
    evicted: Evicted,
}

impl Usher {
    pub fn new(seats: Arc<Seats>) -> Self {
        Self { seats, evicted: Evicted::default() }
    }

    fn seat(&self, name: &str, client: Entity) {
        let earlier = self.seats.0.lock().insert(name.into(), (self.evicted.clone(), client));
        earlier.into_iter().for_each(|(evicted, client)| evicted.lock().push(client));
    }

    fn vacate(&self, name: &str, client: Entity) {
        let mut seats = self.seats.0.lock();
        if seats
            .get(name)
            .is_some_and(|seat| Arc::ptr_eq(&seat.0, &self.evicted) && seat.1 == client)
        {
            seats.remove(name);
        }
    }
}

impl Drop for Usher {
    fn drop(&mut self) {
        // Each of its seats holds a count.
        if Arc::strong_count(&self.evicted) > 1 {
            self.seats.0.lock().retain(|_, seat| !Arc::ptr_eq(&seat.0, &self.evicted));
        }
    }
}

pub fn log_in(
    (mut joined, mut left): (EventReader<Joined>, EventReader<Left>),
    (usher, server): (Res<Usher>, Res<Server>),
    mut commands: Commands,
) {
    for Joined { name, client, .. } in joined.read() {
        tracing::debug!(player = name.as_str(), "a player has joined");
        usher.seat(name, *client);
        commands.insert(*client, (Login::new(name),));
    }
    for Left { name, client, reason, .. } in left.read() {
        tracing::debug!(player = name.as_str(), reason = reason.to_string(), "a player has left");
        usher.vacate(name, *client);
    }
    for earlier in usher.evicted.lock().drain(..) {
        server.disconnect(earlier, "this character has logged in from somewhere else");
        commands.despawn(earlier);
    }
}
