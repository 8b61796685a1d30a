//! What a player says reaches those who can see it.

use hecaton::prelude::*;
use hecaton_net::{FromClient, Replicate, Replicated, To, ToClients};

use super::TICK_HZ;

const MAX_BYTES: usize = 200;
const TICKS_BETWEEN_LINES: u64 = TICK_HZ as u64;

/// A line from a player. One that is too long, too soon or has a control character goes nowhere.
#[derive(Clone, Replicate)]
pub struct Say(pub String);

#[derive(Clone, Replicate)]
pub struct Chat {
    pub speaker: Entity,
    pub text: String,
}

/// The first tick in which a player may speak again.
#[derive(Default)]
pub struct NextLine(Tick);

pub fn relay_chat(
    (time, mut said): (Res<Time>, EventReader<FromClient<Say>>),
    mut speakers: Query<&mut NextLine, With<Replicated>>,
    mut heard: EventWriter<ToClients<Chat>>,
) {
    for FromClient { client: speaker, message: Say(text), .. } in said.read() {
        if let Some(next) = speakers.get_mut(*speaker).filter(|next| next.0 <= time.tick())
            && text.len() <= MAX_BYTES
            && !text.contains(char::is_control)
        {
            next.0 = Tick(time.tick().0 + TICKS_BETWEEN_LINES);
            heard.send(ToClients(
                To::Viewers(*speaker),
                Chat { speaker: *speaker, text: text.clone() },
            ));
        }
    }
}
