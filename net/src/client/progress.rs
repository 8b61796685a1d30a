//! What a menu shows while a client is not in the game.

use hecaton::Res;

use super::{Client, Status};
use crate::session::Goal;
use crate::{Content, Disconnect};

/// The resource of an app that has a [menu](crate::NetApp::menu), and so joins and exits by itself.
pub struct HasMenu;

pub fn is_out_of_game(client: Option<Res<Client>>) -> bool {
    // A hand-off is over in a moment, unless it ends in a queue.
    let is_passing = |client: &Client| client.is_transferring() && client.queue_place().is_none();
    client.is_some_and(|client| client.status != Status::Connected && !is_passing(&client))
}

impl Client {
    /// Whether its session has lost its connection, and is getting it back. The status is then
    /// [`Connecting`](Status::Connecting).
    pub fn is_rejoining(&self) -> bool {
        self.status == Status::Connecting && self.effort().0 == Goal::Rejoin
    }

    /// Whether a server has [sent it on](crate::Server::send_on), and it has yet to get in there. The
    /// status is then [`Connecting`](Status::Connecting).
    pub fn is_transferring(&self) -> bool {
        self.status == Status::Connecting && self.effort().0 == Goal::Transfer
    }

    /// Its place in the server's login queue, from 1, once it has waited there for a moment.
    pub fn queue_place(&self) -> Option<usize> {
        let link = self.link.as_ref().filter(|_| self.status == Status::Connecting)?;
        link.inbound.notices.lock().place
    }

    /// Where it stands, as one sentence for the player.
    pub fn progress(&self) -> String {
        match &self.status {
            Status::Idle => "Not connected.".into(),
            Status::Connected => "Connected.".into(),
            Status::Disconnected(reason) => format!("Disconnected: {}.", clause(reason)),
            Status::Connecting => {
                match (self.wanted.as_ref().map(Content::name), self.queue_place(), self.effort()) {
                    (Some(content), ..) => format!("Loading {content}."),
                    (_, Some(place), _) => format!("You are number {place} in the queue."),
                    (.., (Goal::Rejoin, Some(why))) => format!("Rejoining, as {}.", clause(why)),
                    (.., (Goal::Transfer, _)) => "Moving to another zone.".into(),
                    _ => "Connecting.".into(),
                }
            }
        }
    }

    /// Why it is connecting, and what went wrong before.
    fn effort(&self) -> (Goal, Option<&Disconnect>) {
        #[cfg(feature = "quic")]
        if let Some(dialer) = self.joining.dialer() {
            return (dialer.goal(), dialer.setback());
        }
        (Goal::Join, None)
    }
}

fn clause(reason: &Disconnect) -> String {
    reason.to_string().trim_end_matches('.').into()
}
