//! Fuzzes the text of tokens and keys, and a server with edits to a real token.
#![no_main]

use std::cell::RefCell;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hecaton::prelude::*;
use hecaton_net::*;
use hecaton_net_fuzz::Script;

struct Door {
    key: TokenKey,
    threads: Threads,
    server: App,
    client: App,
}

impl Door {
    fn new() -> Result<Self> {
        let (key, threads) = (TokenKey::generate()?, Threads::new(1)?);
        let (mut server, mut client) = (App::with_threads(&threads), App::with_threads(&threads));
        let mut config = ServerConfig::in_memory();
        config.tokens = Some(key.clone());
        server.add_server(config)?;
        client.add_client(ClientConfig::default())?;
        Ok(Self { key, threads, server, client })
    }

    fn admits(&mut self, token: Token) -> Result<bool> {
        let mut link = MemoryLink::new(self.server.resource(), 0);
        self.client.resource_mut::<Client>().connect_in_memory(&mut link, token);
        while matches!(self.client.resource::<Client>().status(), Status::Connecting) {
            link.carry(Duration::ZERO);
            self.server.tick()?;
            link.carry(Duration::ZERO);
            self.client.tick()?;
        }
        let is_in = matches!(self.client.resource::<Client>().status(), Status::Connected);
        self.client.resource_mut::<Client>().disconnect();
        drop(link);
        self.server.tick()?;
        Ok(is_in)
    }

    fn try_edits(&mut self, script: &[u8]) -> Result {
        let real = self.key.issue(&Ticket::new("Zoë").with_claims("château"))?.to_string();
        let mut bytes = BASE64.decode(&real)?;
        Script::new(script).edit(&mut bytes);
        let text = BASE64.encode(bytes);
        if let Ok(token) = text.parse::<Token>() {
            assert_eq!(token.to_string(), text);
            assert_eq!(self.admits(token)?, text == real, "only the real token gets in");
        }
        Ok(())
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for text in [String::from_utf8_lossy(bytes).into_owned(), BASE64.encode(bytes)] {
        let _ = (text.parse::<Token>(), text.parse::<TokenKey>());
    }
    thread_local!(static DOOR: RefCell<Door> = RefCell::new(Door::new().expect("the apps start")));
    DOOR.with_borrow_mut(|door| {
        let threads = door.threads.clone();
        threads.jobs().run(|| door.try_edits(bytes)).expect("no frame fails");
    });
});
