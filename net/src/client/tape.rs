//! Records what a client applies, and plays it back in place of a server.

use std::path::Path;
use std::time::Duration;

use hecaton::{Res, ResMut};

use super::Client;
use super::recording::{Recording, Writer};
use crate::wire::frames::Channel;
use crate::{Cause, Disconnect, Error, Timeline};

pub enum Tape {
    None,
    Writing(Writer),
    Playing(Box<Recording>),
}

impl Tape {
    pub fn note(&mut self, time: Duration, channel: Channel, packet: &[u8]) {
        if let Self::Writing(writer) = self {
            writer.note(time, channel, packet);
        }
    }
}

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
        link.tape = Tape::None;
        let writer = Writer::create(path, &self.protocol, &self.recorder);
        link.tape = Tape::Writing(writer.map_err(Error::file(path))?);
        Ok(())
    }

    /// Ends the recording, and says whether all of it was written. It also ends with the connection,
    /// and a failure is then logged.
    pub fn finish_recording(&mut self) -> Result<(), Error> {
        match self.link.as_mut().map(|link| &mut link.tape) {
            Some(Tape::Writing(writer)) => writer.finish(),
            _ => Ok(()),
        }
    }

    /// Plays a recording in place of any connection, in the app's own time. Nothing is predicted, so
    /// the player's character is shown as the server had it. At the end the client is disconnected
    /// with [`Cause::Closed`].
    ///
    /// An earlier release or another build of the game may have recorded it. Types are matched by name,
    /// and one whose fields have changed is refused by name. One that the game lacks is skipped, unless
    /// it is a component in a recording of version 1, which is refused.
    pub fn play_back(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let recording = Recording::load(path, &self.protocol, self.config.max_replica_bytes)
            .map_err(Error::file(path))?;
        let mut link = self.new_link("recording".into(), false);
        link.tape = Tape::Playing(recording.into());
        self.begin(link);
        Ok(())
    }

    /// Whether its packets come from a recording.
    pub fn is_playing_back(&self) -> bool {
        self.link.as_ref().is_some_and(|link| matches!(link.tape, Tape::Playing(_)))
    }
}

pub fn play_back(timeline: Res<Timeline>, client: Option<ResMut<Client>>) {
    let Some(link) = client.and_then(|client| client.into_inner().link.as_mut()) else { return };
    if let Tape::Playing(recording) = &mut link.tape {
        link.inbound.outbound.lock().frames.clear();
        if link.inbound.ended().is_some() {
            return;
        }
        let mut played = 0;
        let has_more = recording.play(timeline.age, |channel, packet| {
            let is_taken = link.inbound.offer(channel, packet)?;
            played += usize::from(is_taken);
            Ok(is_taken)
        });
        match has_more {
            // It ends a frame after its last packet, so that the game sees the last state.
            Ok(false) if played == 0 => {
                link.inbound.close(Disconnect::new(Cause::Closed, "the recording has ended"));
            }
            Ok(_) => {}
            Err(reason) => link.inbound.close(reason),
        }
    }
}
