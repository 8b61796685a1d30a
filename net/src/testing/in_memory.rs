//! Plugs a server, and a client or a bot, into a [`MemoryLink`].

use std::time::Duration;

use crate::{Bot, Client, Credentials, MemoryLink, Server};

impl MemoryLink {
    /// A new connection to `server`.
    pub fn new(server: &Server, seed: u64) -> Self {
        Self::open(&server.arrivals, seed)
    }

    /// Like [`carry`](Self::carry), for a bot: it sends, and then applies what has arrived.
    pub fn carry_bot(&mut self, now: Duration, bot: &mut Bot) {
        self.exchange(now, bot);
    }
}

impl Client {
    /// Connects through `link`, with no thread: packets are validated as they are applied.
    pub fn connect_in_memory(
        &mut self,
        link: &mut MemoryLink,
        credentials: impl Into<Credentials>,
    ) {
        let own = self.new_link(credentials.into(), false);
        link.client = Some(Box::new(own.inbound.clone()));
        self.begin(own);
    }
}
