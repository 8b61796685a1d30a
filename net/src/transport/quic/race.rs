//! Tries all of a server's addresses together, and keeps the first whose handshake is done (RFC 8305).
//!
//! The client's own handler is given only to the winner, so its hello and token go to one address.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use polling::Events;

use super::driver::Driver;
use super::socket::{self, Socket};
use super::waker::{POLL_INTERVAL, Waker, Watched};
use super::{Trust, settings};
use crate::transport::Handler;
use crate::transport::pipe::Path;
use crate::wire::frames::{Channel, Frames};
use crate::{Cause, Conditions, Disconnect};

/// The head start that an address has on the next, unless it fails sooner.
const STAGGER: Duration = Duration::from_millis(100);

/// How long a server has.
#[derive(Clone, Copy)]
pub struct Timeouts {
    /// To answer at all.
    pub silence: Duration,
    /// To finish the handshake.
    pub handshake: Duration,
}

/// The handler of a connection in the race. A server sends nothing before the hello.
#[derive(Default)]
struct Outcome {
    is_open: bool,
    ended: Option<Disconnect>,
}

impl Handler for Outcome {
    fn opened(&mut self) {
        self.is_open = true;
    }

    fn deliver(&mut self, _: Channel, _: &[u8]) -> Result<(), Disconnect> {
        Err(Disconnect::corrupt("it came before the hello"))
    }

    fn collect(&mut self, _: Path, _: &mut Frames) -> Result<(), Disconnect> {
        Ok(())
    }

    fn closed(&mut self, reason: Disconnect) {
        self.ended = Some(reason);
    }
}

/// A socket, with one connection to one address.
pub struct Entrant {
    pub driver: Driver,
    pub socket: Watched,
    /// One, as a driver takes a list.
    outcome: Vec<Outcome>,
    began: Instant,
}

impl Entrant {
    pub fn open(address: SocketAddr, trust: &Trust, waker: &Arc<Waker>) -> io::Result<Self> {
        let own = socket::bind_towards(address)?;
        let socket = waker.watch(own.try_clone()?)?;
        let own = Socket::new(own, Conditions::default())?;
        let mut driver = Driver::new(own, settings::endpoint(), None);
        driver.is_eager = true;
        driver.connect(trust, address, 0).map_err(io::Error::other)?;
        Ok(Self { driver, socket, outcome: vec![Outcome::default()], began: Instant::now() })
    }

    /// Moves its handshake on, and returns whether that is done.
    fn poll(&mut self, timeouts: Timeouts) -> Result<bool, Disconnect> {
        self.driver.receive(&mut self.outcome);
        if let Some(connection) = self.driver.connection(0).filter(|it| !it.established) {
            let silence = timeouts.silence.min(timeouts.handshake);
            let limit = if connection.has_replied() { timeouts.handshake } else { silence };
            if self.began.elapsed() >= limit {
                let reason = connection.no_handshake();
                self.close(reason);
            }
        }
        self.outcome[0].ended.take().map_or(Ok(self.outcome[0].is_open), Err)
    }

    fn close(&mut self, reason: Disconnect) {
        self.driver.close(0, &mut self.outcome, reason);
        self.driver.send(&mut self.outcome);
    }
}

/// Runs those that have been `entered` and then the `others`, until one is connected, all have failed,
/// or `check` does.
pub fn run(
    (mut entered, others): (Vec<Entrant>, Vec<SocketAddr>),
    (trust, timeouts, waker): (&Trust, Timeouts, &Arc<Waker>),
    mut check: impl FnMut() -> Result<(), Disconnect>,
) -> Result<Entrant, Disconnect> {
    let (mut others, mut events) = (others.into_iter(), Events::new());
    let mut failures = Vec::new();
    let result = 'race: loop {
        if let Err(reason) = check() {
            break Err(reason);
        }
        while entered.last().is_none_or(|last| last.began.elapsed() >= STAGGER)
            && let Some(address) = others.next()
        {
            match Entrant::open(address, trust, waker) {
                Ok(entrant) => entered.push(entrant),
                Err(cause) => failures.push(settings::cannot_reach(&address.to_string(), &cause)),
            }
        }
        for at in (0..entered.len()).rev() {
            match entered[at].poll(timeouts) {
                Ok(false) => {}
                Ok(true) => break 'race Ok(entered.remove(at)),
                Err(reason) => {
                    entered.remove(at);
                    failures.push(reason);
                }
            }
        }
        if entered.is_empty() && others.len() == 0 {
            // What a server said tells more than another address's silence.
            let telling = failures.into_iter().max_by_key(|it| it.cause() != Cause::Unreachable);
            break Err(telling.unwrap_or_else(Disconnect::client_left));
        }
        let sockets = entered.iter().map(|entrant| &entrant.socket);
        waker.sleep_until(Instant::now() + POLL_INTERVAL, sockets, &mut events);
    };
    entered.iter_mut().for_each(|loser| loser.close(Disconnect::client_left()));
    result
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;

    use hecaton::{App, Threads};

    use super::*;
    use crate::{Identity, NetApp, Server, ServerConfig};

    const TIMEOUTS: Timeouts =
        Timeouts { silence: Duration::from_secs(20), handshake: Duration::from_secs(20) };

    fn serve(identity: &Identity) -> (App, SocketAddr) {
        let mut app = App::with_threads(&Threads::new(1).unwrap());
        app.add_server(ServerConfig::listen(([127, 0, 0, 1], 0).into(), identity.clone())).unwrap();
        let address = app.resource::<Server>().address().unwrap();
        (app, address)
    }

    fn winner(
        addresses: &[SocketAddr],
        identity: &Identity,
        timeouts: Timeouts,
    ) -> Result<SocketAddr, Cause> {
        let (trust, waker) = (identity.fingerprint().into(), Waker::new().unwrap());
        let won = run((Vec::new(), addresses.to_vec()), (&trust, timeouts, &waker), || Ok(()));
        let address = |mut it: Entrant| it.driver.connection(0).unwrap().quic.remote_address();
        won.map(address).map_err(|reason| reason.cause())
    }

    /// On IPv6, if the machine has that.
    fn silent() -> UdpSocket {
        UdpSocket::bind("[::1]:0").or_else(|_| UdpSocket::bind("127.0.0.1:0")).unwrap()
    }

    #[test]
    fn an_address_that_is_silent_or_untrusted_holds_up_no_other() {
        let identity = Identity::generate().unwrap();
        let (silent, stranger) = (silent(), serve(&Identity::generate().unwrap()));
        let (server, start) = (serve(&identity), Instant::now());
        let addresses = [silent.local_addr().unwrap(), stranger.1, server.1];
        assert_eq!(winner(&addresses, &identity, TIMEOUTS), Ok(server.1));
        assert!(start.elapsed() < TIMEOUTS.silence / 2);
        silent.set_nonblocking(true).unwrap();
        assert!(silent.recv(&mut [0; 2048]).is_ok(), "the first address was tried");
    }

    #[test]
    fn a_servers_answer_is_reported_before_the_silence_of_another_address() {
        let (silent, stranger) = (silent(), serve(&Identity::generate().unwrap()));
        let timeouts = Timeouts { silence: Duration::from_secs(2), ..TIMEOUTS };
        let addresses = [stranger.1, silent.local_addr().unwrap()];
        let outcome = winner(&addresses, &Identity::generate().unwrap(), timeouts);
        assert_eq!(outcome, Err(Cause::Untrusted));
    }
}
