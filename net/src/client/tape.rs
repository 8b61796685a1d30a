//! Records what a client applies, and plays it back in place of a server.

use std::path::Path;

use hecaton::{Res, ResMut};

use super::Client;
use super::recording::{Recording, Writer};
use crate::{Error, Timeline};

impl Client {
    /// Records all that this connection receives, with its timing. Call it between connecting and
    /// the next frame. It replaces an older recording, and no other kind of file.
    pub fn record(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let is_new = !self.is_playing_back() && self.session().is_some_and(|it| !it.is_connected());
        let Some(link) = self.link.as_mut().filter(|_| is_new) else {
            let late =
                "a recording must start with its connection: call record right after connect";
            return Err(Error::Invalid(late.into()));
        };
        // An earlier recording may be writing to the same file.
        link.recording = None;
        let writer = Writer::create(path, &self.protocol, &self.recorder);
        link.recording = Some(writer.map_err(Error::file(path))?);
        Ok(())
    }

    /// Ends the recording, and says whether all of it was written. It also ends with the connection,
    /// and a failure is then logged.
    pub fn finish_recording(&mut self) -> Result<(), Error> {
        self.link.as_mut().and_then(|link| link.recording.as_mut()).map_or(Ok(()), Writer::finish)
    }

    /// Plays a recording in place of any connection, in the app's own time. Nothing is predicted, so
    /// the player's character is shown as the server had it. At the end the client is disconnected
    /// with [`Cause::Closed`](crate::Cause::Closed).
    ///
    /// An earlier release or another build of the game may have recorded it. Types are matched by name,
    /// and one whose fields have changed is refused by name. One that the game lacks is skipped, unless
    /// it is a component in a recording of version 1, which is refused.
    pub fn play_back(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let recording = Recording::load(path, &self.protocol, self.config.max_replica_bytes)
            .map_err(Error::file(path))?;
        let mut link = self.new_link("recording".into(), false);
        link.playback = Some(recording);
        self.begin(link);
        Ok(())
    }

    /// Whether its packets come from a recording.
    pub fn is_playing_back(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.playback.is_some())
    }
}

pub fn play_back(timeline: Res<Timeline>, client: Option<ResMut<Client>>) {
    let Some(link) = client.and_then(|client| client.into_inner().link.as_mut()) else { return };
    let (Some(recording), inbound) = (&mut link.playback, &link.inbound) else { return };
    inbound.outbound.lock().frames.clear();
    if inbound.ended().is_none() {
        let played = recording.play(timeline.age, |channel, packet| inbound.offer(channel, packet));
        played.unwrap_or_else(|reason| inbound.close(reason));
    }
}
