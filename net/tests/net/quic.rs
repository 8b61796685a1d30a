//! Real QUIC on loopback.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hecaton::prelude::*;
use hecaton_net::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::relay::Relay;
use crate::rig::*;

pub struct Network {
    threads: Threads,
    server: App,
    clients: Vec<App>,
    trust: Fingerprint,
}

impl Network {
    pub fn new(configure: impl FnOnce(&mut ServerConfig)) -> Self {
        let (threads, identity) = (Threads::new(1).unwrap(), Identity::generate().unwrap());
        let trust = identity.fingerprint();
        let mut config = ServerConfig::listen("127.0.0.1:0".parse().unwrap(), identity);
        configure(&mut config);
        Self { server: server_app(&threads, protocol, config), threads, clients: Vec::new(), trust }
    }

    fn address(&self) -> SocketAddr {
        self.server.resource::<Server>().address().unwrap()
    }

    fn join(&mut self, name: &str, configure: impl FnOnce(&mut ClientConfig)) {
        let mut app = client_app(&self.threads, protocol);
        configure(&mut app.resource_mut::<Client>().config);
        app.resource_mut::<Client>().connect(self.address(), self.trust, name).unwrap();
        self.clients.push(app);
    }

    /// Runs everything in real time until `done`, and returns how long that took.
    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = Instant::now();
        while !done(self) {
            assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
            self.clients.iter_mut().chain([&mut self.server]).for_each(|app| app.update().unwrap());
            std::thread::sleep(ms(4));
        }
        start.elapsed()
    }

    fn until_connected(&mut self) {
        self.until(|net| {
            net.clients.iter().all(|app| *app.resource::<Client>().status() == Status::Connected)
        });
    }

    /// Connects one more client, and says why it was turned away, if it was.
    pub fn refusal(&mut self, credentials: impl Into<Credentials>) -> Option<Disconnect> {
        let mut app = client_app(&self.threads, protocol);
        app.resource_mut::<Client>().connect(self.address(), self.trust, credentials).unwrap();
        self.clients.insert(0, app);
        self.until(|net| *net.clients[0].resource::<Client>().status() != Status::Connecting);
        ended(&self.clients[0]).cloned()
    }

    fn ending(&mut self, client: usize) -> Disconnect {
        self.until(|net| ended(&net.clients[client]).is_some());
        ended(&self.clients[client]).unwrap().clone()
    }
}

#[test]
fn one_entitys_nan_does_not_stop_a_server_with_players() {
    let mut net = Network::new(|_| {});
    let faulty = net.server.spawn((Replicated::EVERYWHERE, Tag(1), Health(1.0)));
    net.join("Ada", |_| {});
    net.until(|net| tags(&mut net.clients[0]) == [1]);
    net.server.edit().insert(faulty, (Health(f32::NAN),)).unwrap();
    net.server.spawn((Replicated::EVERYWHERE, Tag(2)));
    net.until(|net| tags(&mut net.clients[0]) == [1, 2]);
    let shown = net.clients[0].run_once(|all: Query<&Health>| all.single().map(|it| it.0));
    assert_eq!(shown.unwrap(), Some(1.0));
}

#[test]
fn state_and_large_messages_cross_a_bad_link_both_ways() {
    let mut net = Network::new(|config| config.conditions = Conditions::new(ms(40), ms(20), 0.1));
    net.server.spawn((Replicated::NEARBY, Tag(1), Label("x".repeat(100_000))));
    net.join("Zoë", |_| {});
    net.clients[0].send(ToServer(Chat("y".repeat(30_000))));
    net.until(|net| {
        tags(&mut net.clients[0]) == [1]
            && !net.server.resource::<Heard<FromClient<Chat>>>().0.is_empty()
    });
    assert_eq!(Truth::of(&net.server).client_mismatches(&mut net.clients[0]), 0);
    assert!(net.clients[0].resource::<ClientStats>().round_trip > Some(ms(20)));
    let zones = net.clients[0].recorder().totals();
    assert!(["enqueue", "validate", "apply"].iter().all(|zone| zones.contains_key(zone)));
}

#[test]
fn each_side_hears_why_the_other_left() {
    let mut net = Network::new(|_| {});
    ["leaver", "cheat", "stayer"].into_iter().for_each(|name| net.join(name, |_| {}));
    net.until_connected();
    net.clients[0].resource_mut::<Client>().disconnect();
    net.until(|net| !net.server.resource::<Heard<Left>>().0.is_empty());
    assert_eq!(take::<Left>(&mut net.server)[0].reason.to_string(), "the client left");
    let cheat = connection(&mut net.server, "cheat").unwrap();
    net.server.resource::<Server>().disconnect(cheat, "banned\u{1b}until Monday");
    assert_eq!(net.ending(1).to_string(), "banned until Monday");
    net.server = App::with_threads(&net.threads);
    assert_eq!(net.ending(2).to_string(), "the server has stopped");
}

#[test]
fn a_wrong_fingerprint_a_full_server_and_silence_each_have_their_cause() {
    let mut net = Network::new(|config| config.max_connections = 1);
    net.join("first", |_| {});
    net.until_connected();
    net.join("second", |_| {});
    assert_eq!(net.ending(1).cause(), Cause::Full);

    let mut net = Network::new(|_| {});
    net.trust = Identity::generate().unwrap().fingerprint();
    net.join("wary", |_| {});
    assert_eq!(net.ending(0).cause(), Cause::Untrusted);

    let (silent, client) =
        (UdpSocket::bind("127.0.0.1:0").unwrap(), net.clients[0].resource_mut::<Client>());
    client.config.connect_timeout = ms(100);
    client.connect(silent.local_addr().unwrap(), net.trust, "lonely").unwrap();
    assert_eq!(net.ending(0).cause(), Cause::Unreachable);
}

#[test]
fn a_certificate_is_trusted_only_for_its_host_and_from_its_authority() {
    let folder = tempfile::Builder::new().prefix("autorité ").tempdir().unwrap();
    let save = |name: &str, label: &str, der: &[u8]| {
        let (path, text) = (folder.path().join(name), STANDARD.encode(der));
        let pem = format!("\u{feff}-----BEGIN {label}-----\r\n{text}\r\n-----END {label}-----\r\n");
        std::fs::write(&path, pem).unwrap();
        path
    };
    let mut about = CertificateParams::default();
    about.distinguished_name.push(DnType::CommonName, "an authority");
    about.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(about, KeyPair::generate().unwrap()).unwrap();
    let (key, about) = (KeyPair::generate().unwrap(), CertificateParams::new(["game.test".into()]));
    let certificate = about.unwrap().signed_by(&key, &authority).unwrap();
    let roots = save("roots.pem", "CERTIFICATE", authority.der());
    let chain = save("chain.pem", "CERTIFICATE", certificate.der());
    let identity = Identity::from_pem(&chain, save("key.pem", "PRIVATE KEY", &key.serialize_der()));
    assert!(Identity::from_pem(&chain, &roots).unwrap_err().to_string().contains("no private key"));

    let address = "127.0.0.1:0".parse().unwrap();
    let mut net = Network::new(|config| *config = ServerConfig::listen(address, identity.unwrap()));
    net.clients.push(client_app(&net.threads, protocol));
    let connect = |net: &mut Network, trust: Trust| {
        let address = net.address();
        net.clients[0].resource_mut::<Client>().connect(address, trust, "Ada").unwrap();
    };
    for wrong in [Trust::authority("other.test", &roots).unwrap(), Trust::public("game.test")] {
        connect(&mut net, wrong);
        assert_eq!(net.ending(0).cause(), Cause::Untrusted);
    }
    connect(&mut net, Trust::authority("game.test", &roots).unwrap());
    net.until_connected();
}

#[test]
fn each_refusal_of_a_token_crosses_the_wire_with_its_cause() {
    let key = TokenKey::generate().unwrap();
    let mut net = Network::new(|config| config.tokens = Some(key.clone()));
    let good = key.issue(&Ticket::new("Ada")).unwrap();
    let expired = key.issue(&Ticket::new("Ada").expiring_at(std::time::UNIX_EPOCH)).unwrap();
    let forged = TokenKey::generate().unwrap().issue(&Ticket::new("Ada")).unwrap();
    let connect = |net: &mut Network, token: Token| {
        let mut app = client_app(&net.threads, protocol);
        app.resource_mut::<Client>().connect(net.address(), net.trust, token).unwrap();
        net.clients.insert(0, app);
    };
    connect(&mut net, good.clone());
    net.until_connected();
    for (token, cause) in [
        (good, Cause::TokenReplayed),
        (expired, Cause::TokenExpired),
        (forged, Cause::TokenInvalid),
    ] {
        connect(&mut net, token);
        assert_eq!(net.ending(0).cause(), cause);
    }
}

#[test]
fn a_link_can_be_made_worse_and_better_while_it_runs() {
    let mut net = Network::new(|_| {});
    net.server.spawn((Replicated::NEARBY, Tag(1)));
    net.join("Ada", |_| {});
    net.until_connected();
    let round_trip = |net: &mut Network| {
        net.clients[0]
            .send(ToServer(Chat("ping".into())))
            .resource::<ClientStats>()
            .round_trip
            .unwrap()
    };
    net.server.resource_mut::<Server>().set_conditions(Conditions::new(ms(200), ms(0), 0.0));
    net.until(|net| round_trip(net) > ms(150));
    net.server.resource_mut::<Server>().set_conditions(Conditions::default());
    net.until(|net| round_trip(net) < ms(100));
}

#[test]
fn junk_datagrams_disconnect_nobody() {
    let mut net = Network::new(|_| {});
    net.join("honest", |_| {});
    net.until_connected();
    let (socket, mut random) =
        (UdpSocket::bind("127.0.0.1:0").unwrap(), fastrand::Rng::with_seed(1));
    for _ in 0..2000 {
        // Half of them begin as a handshake does.
        let start: &[u8] = if random.bool() { &[0xc0, 0, 0, 0, 1, 8] } else { &[] };
        let junk: Vec<u8> =
            start.iter().copied().chain((0..random.usize(..1400)).map(|_| random.u8(..))).collect();
        socket.send_to(&junk, net.address()).unwrap();
    }
    net.server.spawn((Replicated::NEARBY, Tag(1)));
    net.until(|net| tags(&mut net.clients[0]) == [1]);
    assert_eq!(net.server.resource::<Server>().stats().clients, 1);
}

#[test]
fn a_stalled_game_backs_up_through_the_worker_and_loses_nothing_silently() {
    let mut net = Network::new(|_| {});
    net.join("stalled", |config| config.max_queued_packets = 8);
    net.until_connected();
    let mut stalled = net.clients.remove(0);
    net.until(|net| {
        !net.server
            .send(ToClients(To::All, Chat("news".into())))
            .resource::<Heard<Left>>()
            .0
            .is_empty()
    });
    stalled.update().unwrap();
    assert!(ended(&stalled).unwrap().to_string().contains("depth of 8 packets"));
}

#[test]
fn an_identity_lasts_and_a_damaged_one_is_refused_untouched() {
    let folder = tempfile::Builder::new().prefix("clés du serveur").tempdir().unwrap();
    let (path, file) = (folder.path(), |name: &str| folder.path().join(name));
    let fingerprint = Identity::load_or_create(path).unwrap().fingerprint();
    std::fs::write(file("fingerprint.txt"), format!("\u{feff}{fingerprint}\r\n")).unwrap();
    assert_eq!(Fingerprint::load(path).unwrap(), fingerprint);
    assert_eq!(Identity::load_or_create(path).unwrap().fingerprint(), fingerprint);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&file("key.der").metadata().unwrap()) & 0o077,
        0
    );
    std::fs::write(file("key.der"), "damaged").unwrap();
    assert!(Identity::load_or_create(path).unwrap_err().to_string().contains("key.der"));
    assert_eq!(std::fs::read(file("key.der")).unwrap(), b"damaged");
    assert!("abc".parse::<Fingerprint>().is_err());
}

#[test]
fn the_key_files_of_format_1_still_let_a_client_in() {
    let kept = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/net/keys-1");
    let folder = tempfile::tempdir().unwrap();
    for file in ["certificate.der", "key.der", "token.key"] {
        std::fs::copy(kept.join(file), folder.path().join(file)).unwrap();
    }
    let mut net = Network::new(|config| {
        let identity = Identity::load_or_create(folder.path()).unwrap();
        *config = ServerConfig::listen("127.0.0.1:0".parse().unwrap(), identity);
        config.tokens = Some(TokenKey::load_or_create(folder.path()).unwrap().for_server("town"));
    });
    // A login service derives this by the manual. These keys guard nothing but this test.
    let town: TokenKey = include_str!("keys-1/town.key").parse().unwrap();
    let (token, trust) =
        (town.issue(&Ticket::new("Ada")).unwrap(), Fingerprint::load(&kept).unwrap());
    let mut app = client_app(&net.threads, protocol);
    app.resource_mut::<Client>().connect(net.address(), trust, token).unwrap();
    net.clients.push(app);
    net.until_connected();
}

fn swarm(net: &mut Network, count: usize) -> Swarm {
    let protocol = net.server.protocol().unwrap();
    let bots = (0..count).map(|number| Bot::new(&protocol, format!("bot {number}")));
    Swarm::connect(net.address(), net.trust, bots.collect()).unwrap()
}

fn drive_until_synced(net: &mut Network, swarm: &mut Swarm) {
    net.until(|_| {
        swarm.receive();
        swarm.send();
        swarm.bots().iter().all(|bot| bot.received().synced)
    });
}

#[test]
fn bots_that_are_replaced_or_dropped_are_heard_to_the_end() {
    let mut net = Network::new(|config| config.conditions = Conditions::new(ms(20), ms(0), 0.05));
    net.server.spawn((Replicated::NEARBY, Tag(1)));
    let mut swarm = swarm(&mut net, 2);
    drive_until_synced(&mut net, &mut swarm);
    for bot in swarm.bots_mut() {
        (0..4).for_each(|_| bot.send(&Chat("x".repeat(30_000))).unwrap());
    }
    swarm.replace(0, Bot::new(&net.server.protocol().unwrap(), "newcomer"), net.address());
    drop(swarm);
    net.until(|net| net.server.resource::<Heard<Left>>().0.len() == 2);
    assert_eq!(take::<FromClient<Chat>>(&mut net.server).len(), 8);
}

#[test]
fn a_client_that_runs_no_frame_after_it_disconnects_still_leaves() {
    let mut net = Network::new(|_| {});
    net.join("Ada", |_| {});
    net.until_connected();
    let mut idle = net.clients.remove(0);
    idle.resource_mut::<Client>().disconnect();
    net.until(|net| !net.server.resource::<Heard<Left>>().0.is_empty());
    assert_eq!(take::<Left>(&mut net.server)[0].reason.cause(), Cause::Closed);
}

#[test]
fn a_client_whose_link_is_full_still_hears_that_the_server_stopped() {
    let mut net = Network::new(|_| {});
    net.server.spawn((Replicated::NEARBY, Tag(1)));
    let mut slow = swarm(&mut net, 1);
    slow.set_rejoin_for(Duration::ZERO);
    drive_until_synced(&mut net, &mut slow);
    net.server.send(ToClients(To::All, Chat("x".repeat(200_000))));
    let start = Instant::now();
    net.until(|_| start.elapsed() > ms(500));
    net.server = App::with_threads(&net.threads);
    net.until(|_| {
        slow.receive();
        slow.send();
        *slow.bots()[0].status() != Status::Connected
    });
    let Status::Disconnected(reason) = slow.bots()[0].status() else { panic!("it is connecting") };
    assert_eq!(reason.to_string(), "the server has stopped");
}

#[test]
fn abandoned_handshakes_a_flood_and_a_client_that_never_reads_disconnect_no_honest_one() {
    let mut net = Network::new(|config| config.max_backlog_bytes = 100_000);
    net.server.spawn((Replicated::NEARBY, Tag(1)));
    net.join("early", |_| {});
    let (mut flooder, mut deaf) = (swarm(&mut net, 1), swarm(&mut net, 1));
    drive_until_synced(&mut net, &mut flooder);
    drive_until_synced(&mut net, &mut deaf);
    let mut abandoned = Vec::from_iter((0..4).map(|_| swarm(&mut net, 100)));
    for swarm in &mut abandoned {
        // The first send dials, and the second sends the opening packets. No answer is read.
        (0..2).for_each(|_| swarm.send());
    }
    net.join("late", |_| {});
    let mut causes = Vec::new();
    net.until(|net| {
        (0..500).for_each(|_| _ = flooder.bots_mut()[0].send(&Chat("!".into())));
        flooder.receive();
        flooder.send();
        deaf.send();
        net.server.send(ToClients(To::All, Chat("x".repeat(2000))));
        causes.extend(take::<Left>(&mut net.server).iter().map(|left| left.reason.cause()));
        causes.len() >= 2
    });
    assert_eq!(causes, [Cause::Overflow; 2]);
    net.until_connected();
}

#[test]
#[cfg(target_os = "linux")]
fn several_socket_threads_share_a_port_and_a_bot_can_be_replaced() {
    let mut net = Network::new(|config| config.socket_threads = 3);
    net.server.spawn((Replicated::NEARBY, Tag(1)));
    let mut swarms = Vec::from_iter((0..12).map(|_| swarm(&mut net, 2)));
    swarms.iter_mut().for_each(|swarm| drive_until_synced(&mut net, swarm));
    let newcomer = Bot::new(&net.server.protocol().unwrap(), "newcomer");
    assert!(swarms[0].replace(1, newcomer, net.address()).received().synced);
    drive_until_synced(&mut net, &mut swarms[0]);
    net.until(|net| net.server.resource::<Server>().stats().clients == 24);
    assert!(connection(&mut net.server, "newcomer").is_some());

    let mut second = ServerConfig::listen(net.address(), Identity::generate().unwrap());
    second.socket_threads = 2;
    assert!(App::with_threads(&net.threads).add_server(second).is_err(), "the port is taken");
}

#[test]
fn a_client_whose_nat_changes_its_port_stays_connected() {
    for threads in [1, if cfg!(target_os = "linux") { 4 } else { 1 }] {
        let mut net = Network::new(|config| config.socket_threads = threads);
        let (mut relay, mut app) = (Relay::to(net.address()), client_app(&net.threads, protocol));
        app.resource_mut::<Client>().connect(relay.address(), net.trust, "Ada").unwrap();
        net.clients.push(app);
        for tag in 1..=8 {
            net.server.spawn((Replicated::NEARBY, Tag(tag)));
            net.clients[0].send(ToServer(Chat("here".into())));
            net.until(|net| {
                relay.carry(usize::MAX);
                assert_eq!(ended(&net.clients[0]), None);
                let heard = net.server.resource::<Heard<FromClient<Chat>>>().0.len();
                [heard, tags(&mut net.clients[0]).len()] == [tag as usize; 2]
            });
            relay.change_port();
        }
    }
}

fn swarm_ending(net: &mut Network, swarm: &mut Swarm, mut also: impl FnMut()) -> Disconnect {
    net.until(|_| {
        also();
        swarm.receive();
        swarm.send();
        *swarm.bots()[0].status() != Status::Connecting
    });
    let Status::Disconnected(reason) = swarm.bots()[0].status() else { panic!("it was let in") };
    reason.clone()
}

#[test]
fn bots_that_are_left_waiting_hear_the_servers_own_reason() {
    let mut net = Network::new(|_| {});
    let identity = Identity::generate().unwrap();
    net.trust = identity.fingerprint();
    let mut config = ServerConfig::listen(([127, 0, 0, 1], 0).into(), identity);
    // Longer than a swarm waits for an answer.
    config.login_timeout = Duration::from_secs(11);
    let full = |app: &mut App| {
        protocol(app.screen_logins(|mut logins: ResMut<Logins>| logins.set_full(true)))
    };
    net.server = server_app(&net.threads, full, config);
    let mut swarm = swarm(&mut net, 2);
    assert_eq!(swarm_ending(&mut net, &mut swarm, || {}).cause(), Cause::Full);
}

#[test]
fn a_server_whose_answers_arrive_damaged_is_not_called_silent() {
    let mut net = Network::new(|_| {});
    let mut relays = [(); 2].map(|()| Relay::to(net.address()));
    let mut app = client_app(&net.threads, protocol);
    app.resource_mut::<Client>().connect(relays[0].address(), net.trust, "Ada").unwrap();
    net.clients.push(app);
    let bots = vec![Bot::new(&net.server.protocol().unwrap(), "bot")];
    let mut swarm = Swarm::connect(relays[1].address(), net.trust, bots).unwrap();
    let carry = || relays.iter_mut().for_each(|relay| relay.carry(300));
    for reason in [swarm_ending(&mut net, &mut swarm, carry), net.ending(0)] {
        assert_eq!(reason.cause(), Cause::TimedOut, "{reason}");
        assert!(reason.to_string().contains("handshake"), "{reason}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_off_loopback_needs_a_key_or_to_be_called_open() {
    // The port is taken, so nothing is exposed even if the server goes on to bind.
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let start = |ip: &str, configure: fn(&mut ServerConfig)| {
        let address = SocketAddr::new(ip.parse().unwrap(), taken.local_addr().unwrap().port());
        let mut config = ServerConfig::listen(address, Identity::generate().unwrap());
        configure(&mut config);
        App::with_threads(&Threads::new(1).unwrap()).add_server(config).map(drop).unwrap_err()
    };
    let refusal = start("0.0.0.0", |_| {}).to_string();
    assert!(refusal.contains("`tokens`") && refusal.contains("`open`"), "{refusal}");
    let errors = [
        start("127.0.0.1", |_| {}),
        start("0.0.0.0", |config| config.tokens = TokenKey::generate().ok()),
        start("0.0.0.0", |config| config.open = true),
    ];
    assert!(errors.iter().all(|error| matches!(error, Error::Socket { .. })), "{errors:?}");
}
