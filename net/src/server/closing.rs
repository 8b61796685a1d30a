//! Sends a client its last reliable messages when the game ends its connection.
//!
//! Messages are events, which are encoded only at the end of a tick. So `Server::disconnect`, or a
//! despawn, only marks the peer as dismissed, and its pipe is closed here, after the next encoding.
//! If a frame begins before that, the game hears `Left`, and the peer waits in `Server::leaving`.

use hecaton::{Changes, Res, ResMut, Time};

use super::state::Store;
use crate::{Disconnect, Server, Viewer};

pub fn close_dismissed(
    time: Res<Time>,
    viewers: Changes<Viewer>,
    server: ResMut<Server>,
    store: Res<Store>,
) {
    let Server { peers, leaving, outgoing, latest, .. } = server.into_inner();
    *latest = (store.round, time.tick());
    for peer in peers.iter_mut().filter(|_| !viewers.is_empty()) {
        let Some(client) = peer.client else { continue };
        match viewers.get(client) {
            Some(viewer) => peer.groups.clone_from(&viewer.groups),
            None if viewers.removed().iter().any(|it| it.entity == client && it.despawned) => {
                peer.dismiss(Disconnect::despawned());
            }
            None => peer.groups.clear(),
        }
    }
    let all = peers.iter_mut().chain(&mut *leaving);
    for (count, peer) in all.filter(|peer| peer.dismissal.get().is_some()).enumerate() {
        if count == 0 {
            outgoing.sort();
        }
        peer.close(outgoing, *latest);
    }
    leaving.clear();
}
