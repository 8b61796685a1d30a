//! Lets a client change its content to the server's before it goes in.

use super::Client;
use crate::{Cause, Content, Disconnect};

impl Client {
    /// Changes what it tells a server that it has. That holds for a connection that
    /// [waits for it](Self::wanted_content), and from the next one on.
    pub fn set_content(&mut self, content: Option<&Content>) {
        self.protocol.set_content(content);
        self.wanted.take_if(|wanted| content.is_some_and(|own| own.hash == wanted.hash));
    }

    /// Lists content that the game could change to, such as another level. It replaces any offer of
    /// the same name.
    pub fn offer_content(&mut self, content: &Content) {
        self.offered.retain(|old| old.name != content.name);
        self.offered.push(content.clone());
    }

    /// The [offered](Self::offer_content) content that the server has, while the client has another.
    /// The client waits with its token unspent, until the game has loaded that and calls
    /// [`set_content`](Self::set_content). A recording asks for its content too, and does not wait.
    pub fn wanted_content(&self) -> Option<&Content> {
        self.wanted.as_ref()
    }

    /// Answers a server that has other content than the hello had: with a new hello, by waiting for
    /// the game, or by leaving.
    pub(super) fn agree_on_content(&mut self) {
        let Some(link) = &mut self.link else { return };
        if let Some(recorded) = link.playback.as_ref().and_then(|it| it.content.as_ref()) {
            let is_own = self.protocol.content().is_some_and(|own| own.hash == recorded.hash);
            self.wanted =
                self.offered.iter().find(|it| !is_own && it.hash == recorded.hash).cloned();
        }
        let Some(servers) = link.inbound.notices.lock().content.clone() else { return };
        let own = self.protocol.content();
        let is_servers =
            |offer: &&Content| servers.as_ref().is_some_and(|it| it.hash == offer.hash);
        match Content::difference(servers.as_ref(), own.as_ref()) {
            None => {
                (link.inbound.notices.lock().content, self.wanted) = (None, None);
                link.session.greet_with(own.as_ref());
            }
            Some(difference) => {
                self.wanted = self.offered.iter().find(is_servers).cloned();
                if self.wanted.is_none() {
                    self.lose(Disconnect::new(Cause::Mismatch, difference));
                }
                return;
            }
        }
        self.restart_recording();
    }
}
