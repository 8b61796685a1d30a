//! Records what a client applies, and plays it back in place of a server.

use std::path::Path;

use hecaton::{Res, ResMut};

use super::recording::{Recording, Writer};
use super::{Client, Status};
use crate::{Error, Timeline};

impl Client {
    /// Records all that this connection receives, with its timing. Call it between connecting or
    /// joining and the next frame. It replaces an older recording, and no other kind of file.
    ///
    /// In a session it holds the first connection that gets in, and ends with that.
    pub fn record(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        if self.is_playing_back() || self.status != Status::Connecting {
            let late =
                "a recording must start with its connection: call record right after connect";
            return Err(Error::Invalid(late.into()));
        }
        // An earlier recording may be writing to the same file.
        *self.writer() = None;
        let writer = Writer::create(path, &self.protocol, &self.recorder);
        *self.writer() = Some(writer.map_err(Error::file(path))?);
        Ok(())
    }

    /// Ends the recording, and says whether all of it was written. It also ends with the connection,
    /// and a failure is then logged.
    pub fn finish_recording(&mut self) -> Result<(), Error> {
        self.writer().as_mut().map_or(Ok(()), Writer::finish)
    }

    /// Begins a recording that has no packets yet again, if it names content that the client has left.
    pub(super) fn restart_recording(&mut self) {
        let (content, is_new) = (self.protocol.content(), self.status == Status::Connecting);
        let stale = self.writer().as_ref().filter(|it| is_new && it.is_open_with_other(&content));
        if let Some(path) = stale.map(|writer| writer.path.clone()) {
            self.record(path).unwrap_or_else(|error| tracing::error!("{error}"));
        }
    }

    fn writer(&mut self) -> &mut Option<Writer> {
        self.link.as_mut().map_or(&mut self.recording, |link| &mut link.recording)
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
