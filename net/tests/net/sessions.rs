//! Joining, rejoining and being sent on, over real sockets.

use std::io::Read;
use std::net::{SocketAddr, UdpSocket};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::*;

use crate::relay::Relay;
use crate::rig::*;

const ANY_PORT: &str = "127.0.0.1:0";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Servers that share a certificate and a key, one client, and perhaps bots.
struct World {
    threads: Threads,
    identity: Identity,
    key: TokenKey,
    servers: Vec<App>,
    client: App,
    swarm: Option<Swarm>,
    relay: Option<Relay>,
}

impl World {
    fn new() -> Self {
        let (threads, identity) = (Threads::new(1).unwrap(), Identity::generate().unwrap());
        let (key, client) = (TokenKey::generate().unwrap(), client_app(&threads, protocol));
        Self { threads, identity, key, servers: Vec::new(), client, swarm: None, relay: None }
    }

    /// Adds a server that holds one entity, with `tag`, and returns its address.
    fn serve(&mut self, address: &str, tag: u32, edit: impl FnOnce(&mut ServerConfig)) -> String {
        let mut config = ServerConfig::listen(address.parse().unwrap(), self.identity.clone());
        config.tokens = Some(self.key.clone());
        edit(&mut config);
        let mut server = server_app(&self.threads, protocol, config);
        server.spawn((Replicated::EVERYWHERE, Tag(tag)));
        let address = server.resource::<Server>().address().unwrap();
        self.servers.push(server);
        address.to_string()
    }

    /// Adds a server with a zone, and a key of that zone's own.
    fn serve_zone(&mut self, address: &str, tag: u32, name: &str) -> String {
        let key = self.key.for_server(name);
        let address = self.serve(address, tag, |config| config.tokens = Some(key));
        self.servers.last_mut().unwrap().insert_resource(Zone::new(name));
        address
    }

    fn invitation(&self, address: &str, key: &TokenKey) -> Invitation {
        let token = key.issue(&Ticket::new("Ada").with_claims("guild=7")).unwrap();
        Invitation::new(address, self.identity.fingerprint(), token)
    }

    /// Joins with one token, and nowhere to get another.
    fn join(&mut self, address: &str, key: &TokenKey) {
        let invitation = self.invitation(address, key);
        self.client().set_destination(invitation);
        self.client().join();
    }

    /// One server, with the client in it.
    fn playing() -> (Self, String) {
        let mut world = Self::new();
        let address = world.serve(ANY_PORT, 1, |_| {});
        world.join(&address, &world.key.clone());
        world.until_sees(1);
        (world, address)
    }

    /// Gives the client a destination that issues tokens, and returns the count of those.
    fn ask_for_tokens(&mut self, address: &str) -> Arc<AtomicUsize> {
        let asked = Arc::new(AtomicUsize::new(0));
        let (count, key, address) = (asked.clone(), self.key.clone(), address.to_owned());
        let trust = self.identity.fingerprint();
        self.client().set_destination(Destination::asking(move || {
            count.fetch_add(1, Relaxed);
            Ok(Invitation::new(&address, trust, key.issue(&Ticket::new("Ada"))?))
        }));
        asked
    }

    fn add_bots(&mut self, address: &str, key: &TokenKey, count: usize) {
        let protocol = self.client.protocol().unwrap();
        let token = |number| key.issue(&Ticket::new(&format!("bot {number}"))).unwrap();
        let bots = (0..count).map(|number| Bot::new(&protocol, token(number))).collect();
        let trust = Trust::from(self.identity.fingerprint());
        self.swarm = Some(Swarm::connect(address.parse().unwrap(), trust, bots).unwrap());
    }

    fn client(&mut self) -> &mut Client {
        self.client.resource_mut()
    }

    fn bots(&self) -> &[Bot] {
        self.swarm.as_ref().map_or(&[], Swarm::bots)
    }

    fn player(&mut self, server: usize) -> Entity {
        connection(&mut self.servers[server], "Ada").unwrap()
    }

    fn send_all_on(&mut self, server: usize, address: Option<&str>, route: &str) {
        let app = &mut self.servers[server];
        let all: Vec<_> =
            app.world().query::<(Entity, &Connection)>().iter().map(|it| it.0).collect();
        all.into_iter().for_each(|it| app.resource::<Server>().send_on(it, address, route));
    }

    /// Stops the first server in good order, while all else runs.
    fn stop_server(&mut self) {
        let server = self.servers.remove(0);
        let stopping = std::thread::spawn(|| drop(server));
        self.until(|_| stopping.is_finished());
    }

    /// Runs everything in real time until `done`, and returns how long that took.
    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = Instant::now();
        while !done(self) {
            assert!(
                start.elapsed() < seconds(40),
                "it never happened: {}",
                self.client().progress()
            );
            self.servers.iter_mut().chain([&mut self.client]).for_each(|app| app.update().unwrap());
            if let Some(swarm) = &mut self.swarm {
                swarm.receive();
                swarm.send();
            }
            self.relay.iter_mut().for_each(|relay| relay.carry(usize::MAX));
            std::thread::sleep(ms(4));
        }
        start.elapsed()
    }

    fn run(&mut self, time: Duration) {
        let start = Instant::now();
        self.until(|_| start.elapsed() >= time);
    }

    /// Runs until the client and every bot hold only `tag`. None may be disconnected meanwhile.
    #[track_caller]
    fn until_sees(&mut self, tag: u32) -> Duration {
        self.until(|world| {
            assert_eq!(ended(&world.client), None);
            let holds = |bot: &Bot| {
                assert!(!matches!(bot.status(), Status::Disconnected(_)), "{:?}", bot.status());
                bot.entities().map(|it| it.get()).eq([Some(Tag(tag))])
            };
            world.bots().iter().all(holds) && tags(&mut world.client) == [tag]
        })
    }

    #[track_caller]
    fn ending(&mut self) -> Disconnect {
        self.until(|world| ended(&world.client).is_some());
        ended(&self.client).unwrap().clone()
    }
}

#[test]
fn a_client_leaves_and_joins_again_on_one_token_and_its_menu_runs_meanwhile() {
    struct Shown(Vec<String>);
    let mut world = World::new();
    let address = world.serve(ANY_PORT, 1, |_| {}).replace("127.0.0.1", "localhost");
    let show = |client: Res<Client>, mut shown: ResMut<Shown>| shown.0.push(client.progress());
    world.client.insert_resource(Shown(Vec::new())).menu(show).update().unwrap();
    world.join(&address, &world.key.clone());
    for _ in 0..3 {
        world.until_sees(1);
        let player = world.player(0);
        assert_eq!(world.servers[0].get::<Connection>(player).unwrap().claims, "guild=7");
        world.client().disconnect();
        world.until(|world| !take::<Left>(&mut world.servers[0]).is_empty());
        assert!(tags(&mut world.client).is_empty() && ended(&world.client).is_some());
        world.client().join();
    }
    let shown = &mut world.client.resource_mut::<Shown>().0;
    shown.dedup();
    assert_eq!(shown[..3], ["Not connected.", "Connecting.", "Disconnected: the client left."]);
}

#[test]
fn a_join_that_fails_says_why_in_its_status() {
    let mut world = World::new();
    let failure = |world: &mut World| {
        world.client().join();
        let reason = world.ending();
        assert_eq!(reason.cause(), Cause::Unreachable);
        reason.to_string()
    };
    assert!(failure(&mut world).contains("set_destination"));
    world.client().set_destination(Destination::asking(|| Err("the login is down".into())));
    assert_eq!(failure(&mut world), "the login is down");
    world.client().set_destination(Destination::asking(|| panic!("on purpose")));
    assert!(failure(&mut world).contains("panicked"));
    let silent = UdpSocket::bind(ANY_PORT).unwrap();
    world.client().config.connect_timeout = ms(200);
    let silent = silent.local_addr().unwrap().to_string();
    for (address, said) in [("localhost", "HOST:PORT"), (&*silent, "no server answers")] {
        let invitation = world.invitation(address, &world.key);
        world.client().set_destination(invitation);
        assert!(failure(&mut world).contains(said));
    }
}

#[test]
fn a_destination_that_blocks_holds_up_no_frame_and_no_drop() {
    let (mut world, (release, blocked)) = (World::new(), std::sync::mpsc::channel::<()>());
    let blocked = std::sync::Mutex::new(blocked);
    let ask = move || Err(blocked.lock().unwrap().recv().unwrap_err().into());
    world.client().set_destination(Destination::asking(ask));
    world.client().join();
    world.run(ms(50));
    assert_eq!(world.client().status(), &Status::Connecting);
    drop(world);
    drop(release);
}

#[test]
fn tickets_are_renewed_before_they_expire_and_the_destination_is_asked_once_they_have() {
    let mut world = World::new();
    let address = world.serve(ANY_PORT, 1, |config| config.ticket_lifetime = seconds(3));
    let asked = world.ask_for_tokens(&address);
    world.client().join();
    world.until_sees(1);
    for (playing, away, expected) in [(4200, 100, 1), (0, 4200, 2)] {
        world.run(ms(playing));
        world.client().disconnect();
        world.run(ms(away));
        world.client().join();
        world.until_sees(1);
        assert_eq!(asked.load(Relaxed), expected);
    }
}

#[test]
fn a_token_that_was_spent_in_the_queue_is_replaced_there() {
    let mut world = World::new();
    let address = world.serve(ANY_PORT, 1, |_| {});
    let door = |is_open: Res<bool>, mut logins: ResMut<Logins>| {
        logins.waiting().filter(|_| *is_open).for_each(Applicant::accept);
    };
    world.servers[0].insert_resource(false).screen_logins(door);
    world.join(&address, &world.key.clone());
    world.until(|world| world.client().queue_place() == Some(1));
    world.client().disconnect();
    world.servers[0].insert_resource(true);
    world.client().join();
    world.until_sees(1);
}

#[test]
fn a_server_that_stops_and_starts_again_gets_its_players_back() {
    let (mut world, address) = World::playing();
    world.add_bots(&address, &world.key.clone(), 3);
    world.until_sees(1);
    world.stop_server();
    world.until(|world| world.client().is_rejoining());
    assert_eq!(world.client().progress(), "Rejoining, as the server has stopped.");
    world.run(ms(50));
    assert!(tags(&mut world.client).is_empty());
    assert!(!world.client.resource::<ClientStats>().received.synced);
    world.serve(&address, 2, |_| {});
    world.until_sees(2);
    assert!(!world.client().is_rejoining());
    let counts = |bot: &Bot| [bot.connections(), bot.rejoins(), bot.transfers()];
    assert!(world.bots().iter().all(|bot| counts(bot) == [2, 1, 0]));
}

#[test]
fn a_server_that_has_stopped_for_good_is_given_up_with_its_own_reason() {
    let (mut world, address) = World::playing();
    world.add_bots(&address, &world.key.clone(), 3);
    world.until_sees(1);
    world.stop_server();
    // Nothing else is to take the port.
    let _port = UdpSocket::bind(&address);
    let is_over = |bot: &Bot| matches!(bot.status(), Status::Disconnected(_));
    let took = world.until(|it| ended(&it.client).is_some() && it.bots().iter().all(is_over));
    assert!((seconds(8)..seconds(12)).contains(&took), "{took:?}");
    let reason = world.ending();
    assert_eq!((reason.cause(), &*reason.to_string()), (Cause::Closed, "the server has stopped"));
    assert_eq!(world.bots()[0].status(), &Status::Disconnected(reason));
}

#[test]
fn with_no_patience_a_session_ends_with_its_connection() {
    let (mut world, _) = World::playing();
    world.client().config.rejoin_for = Duration::ZERO;
    world.run(ms(10));
    world.stop_server();
    world.until(|world| *world.client().status() != Status::Connected);
    assert_eq!(ended(&world.client).map(Disconnect::cause), Some(Cause::Closed));
}

#[test]
fn a_client_that_is_turned_away_or_despawned_stays_out_until_it_joins_again() {
    let (mut world, _) = World::playing();
    for cause in [Cause::Refused, Cause::Closed] {
        let player = world.player(0);
        match cause {
            Cause::Refused => world.servers[0].resource::<Server>().disconnect(player, "no"),
            _ => _ = world.servers[0].edit().despawn(player),
        }
        world.until(|world| *world.client().status() != Status::Connected);
        assert_eq!(ended(&world.client).map(Disconnect::cause), Some(cause));
        world.client().join();
        world.until_sees(1);
    }
}

#[test]
fn a_client_that_misses_the_closing_packet_still_knows_that_it_was_turned_away() {
    let mut world = World::new();
    let relay = Relay::to(world.serve(ANY_PORT, 1, |_| {}).parse().unwrap());
    world.join(&relay.address().to_string(), &world.key.clone());
    world.relay = Some(relay);
    world.until_sees(1);
    let (player, mut relay) = (world.player(0), world.relay.take().unwrap());
    let server = &mut world.servers[0];
    server.send(ToClients(To::All, Chat("farewell".into())));
    server.resource::<Server>().disconnect(player, "you have logged in somewhere else");
    // The server hears nothing more, so it closes only after two seconds, and that is lost.
    world.until(|world| {
        relay.carry_to_client(usize::MAX);
        !take::<FromServer<Chat>>(&mut world.client).is_empty()
    });
    world.run(seconds(4));
    relay.change_port();
    world.relay = Some(relay);
    world.until(|world| *world.client().status() != Status::Connected);
    assert_eq!(ended(&world.client).map(Disconnect::cause), Some(Cause::Refused));
}

#[test]
fn a_client_and_bots_follow_to_a_zone_with_its_own_key_and_level() {
    let mut world = World::new();
    let (town, key) = (world.serve_zone(ANY_PORT, 1, "town"), world.key.for_server("town"));
    let keep = world.serve_zone(ANY_PORT, 2, "keep").replace("127.0.0.1", "localhost");
    let level = Content::new("the keep", 7);
    world.servers[1].resource_mut::<Server>().set_content(Some(&level));
    world.client().offer_content(&level);
    world.join(&town, &key);
    world.add_bots(&town, &key, 3);
    world.until_sees(1);

    world.servers[0].send(ToClients(To::All, Chat("farewell".into())));
    world.send_all_on(0, Some(&keep), "keep");
    world.until(|world| {
        assert!(ended(&world.client).is_none() && !world.client().is_rejoining());
        world.client().wanted_content() == Some(&level)
    });
    assert_eq!(take::<FromServer<Chat>>(&mut world.client).len(), 1);
    world.run(ms(200));
    assert_eq!(world.client().progress(), "Loading the keep.");
    assert!(
        tags(&mut world.client).is_empty() && connection(&mut world.servers[1], "Ada").is_none()
    );
    world.client().set_content(Some(&level));
    assert_eq!(world.client().wanted_content(), None);
    world.until_sees(2);

    let player = world.player(1);
    let arrived = world.servers[1].get::<Connection>(player).unwrap();
    assert_eq!((&*arrived.claims, &*arrived.zone), ("guild=7", "keep"));
    let left = take::<Left>(&mut world.servers[0]);
    assert!(left.iter().map(|it| it.reason.cause()).eq([Cause::SentOn; 4]));
    assert!(world.servers.iter().all(|it| it.resource::<Server>().stats().refusals == 0));
    let counts = |bot: &Bot| [bot.connections(), bot.rejoins(), bot.transfers()];
    assert!(world.bots().iter().all(|bot| counts(bot) == [2, 0, 1]));
}

#[test]
fn a_plain_connection_to_an_open_server_follows_to_a_route_at_the_same_address() {
    let mut world = World::new();
    let address = world.serve(ANY_PORT, 1, |config| config.tokens = None);
    world.servers[0].insert_resource(Zone::new("town"));
    let trust = world.identity.fingerprint();
    world.client().connect(address.parse().unwrap(), trust, "Ada").unwrap();
    world.until_sees(1);
    world.send_all_on(0, None, "town/7");
    world.until(|world| {
        let player = connection(&mut world.servers[0], "Ada");
        player.is_some_and(|it| world.servers[0].get::<Connection>(it).unwrap().zone == "town/7")
    });
    world.until_sees(1);
    world.send_all_on(0, Some("nowhere"), "town");
    assert!(world.ending().to_string().contains("HOST:PORT"));
}

#[test]
fn a_client_that_is_sent_to_a_dead_zone_comes_back_with_no_new_token() {
    let (mut world, _) = World::playing();
    let dead = UdpSocket::bind(ANY_PORT).unwrap();
    world.send_all_on(0, Some(&dead.local_addr().unwrap().to_string()), "keep");
    world.until(|world| world.client().progress() == "Moving to another zone.");
    world.run(ms(50));
    world.until_sees(1);
}

#[test]
fn content_that_was_not_offered_is_refused_and_slow_loading_outlasts_the_login_timeout() {
    let mut world = World::new();
    let address = world.serve(ANY_PORT, 1, |config| config.login_timeout = ms(700));
    let level = Content::new("the keep", 7);
    world.servers[0].resource_mut::<Server>().set_content(Some(&level));
    world.join(&address, &world.key.clone());
    assert_eq!(world.ending().cause(), Cause::Mismatch);
    world.client().offer_content(&level);
    world.client().join();
    world.until(|world| world.client().wanted_content().is_some());
    world.run(ms(1500));
    world.client().set_content(Some(&level));
    world.until_sees(1);
}

#[test]
fn a_recording_has_the_first_connection_with_its_content_and_no_token() {
    let (mut world, folder) = (World::new(), tempfile::tempdir().unwrap());
    let (address, path) = (world.serve(ANY_PORT, 1, |_| {}), folder.path().join("tape"));
    let level = Content::new("the keep", 7);
    world.servers[0].resource_mut::<Server>().set_content(Some(&level));
    world.ask_for_tokens(&address);
    world.client().offer_content(&level);
    world.client().join();
    world.client().record(&path).unwrap();
    world.until(|world| world.client().wanted_content().is_some());
    world.client().set_content(Some(&level));
    world.until_sees(1);
    let other = world.serve(ANY_PORT, 2, |_| {});
    world.servers[1].resource_mut::<Server>().set_content(Some(&level));
    world.send_all_on(0, Some(&other), "");
    world.until_sees(2);

    assert_eq!(Content::of_recording(&path).unwrap(), Some(level));
    let bytes = std::fs::read(&path).unwrap();
    let words = bytes.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte));
    assert!(words.map(<[u8]>::len).max() < Some(64));
    world.client().play_back(&path).unwrap();
    world.run(ms(1));
    world.until(|world| tags(&mut world.client) == [1]);
    assert_eq!(world.ending().to_string(), "the recording has ended");
}

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    #[input(press)]
    hop: bool,
}

#[derive(Clone, Request)]
#[request(answer = u32, error = u32, timeout = Duration::from_secs(600))]
struct Wish(u32);

/// Counts each player's hops in its `Tag`, and leaves wishes pending.
fn hopping(app: &mut App) {
    let welcome = |mut joined: EventReader<Joined>, mut commands: Commands| {
        for joined in joined.read() {
            commands.insert(joined.client, (Replicated::NEARBY, Tag(0), Controls::default()));
        }
    };
    let hop = |mut players: Query<(&mut Tag, &Controls)>| {
        players.iter_mut().for_each(|(hops, controls)| hops.0 += u32::from(controls.hop));
    };
    let hold = |mut wishes: Responder<Wish>, mut held: Local<Vec<(Wish, Reply<Wish>)>>| {
        held.extend(wishes.take());
    };
    app.replicate::<Tag>();
    app.input(Controls::default).request::<Wish>().server((welcome, hop, hold));
}

#[test]
fn a_bot_that_is_sent_on_steers_afresh_and_its_pending_requests_fail() {
    let mut world = World::new();
    let config = ServerConfig::listen(ANY_PORT.parse().unwrap(), world.identity.clone());
    world.servers.push(server_app(&world.threads, hopping, config));
    world.client = client_app(&world.threads, hopping);
    let address = world.servers[0].resource::<Server>().address().unwrap();
    world.add_bots(&address.to_string(), &world.key.clone(), 1);
    let (mut pilot, mut wishes, start) =
        (Pilot::default(), BotRequester::default(), Instant::now());
    let mut outcomes = Vec::new();
    for connection in 1..=2 {
        let mut hops_left = 3;
        world.until(|world| {
            let swarm = world.swarm.as_mut().unwrap();
            swarm.receive();
            let (bot, now) = (&mut swarm.bots_mut()[0], start.elapsed());
            outcomes.extend(wishes.poll(bot, now).unwrap().into_iter().map(|it| it.result));
            let is_in = bot.connections() == connection;
            let hop = is_in && hops_left > 0;
            hops_left -= u32::from(hop);
            pilot.steer(bot, now, &Controls { hop }).unwrap();
            is_in && bot.owned().any(|own| own.get() == Some(Tag(3)))
        });
        wishes.send(start.elapsed(), Wish(1));
        world.send_all_on(0, None, "");
    }
    assert_eq!(outcomes, [Err(RequestError::Disconnected)]);
}

/// A server in a process of its own, which is killed when this is dropped.
struct Process(Child);

impl Process {
    const TEST: &str =
        "sessions::alone_a_killed_server_is_noticed_and_rejoined_by_200_bots_and_a_client";
    const SETTINGS: &str = "HECATON_TEST_SERVER";

    /// Returns once it listens, with its address.
    fn start(world: &mut World, folder: &Path, address: &str, tag: u32) -> (Self, String) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--ignored", "--exact", Self::TEST]).current_dir(folder);
        command.env(Self::SETTINGS, format!("{address} {tag}"));
        let process = Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
        let read = || std::fs::read_to_string(folder.join(format!("address-{tag}"))).ok();
        world.until(|_| read().is_some_and(|text| text.parse::<SocketAddr>().is_ok()));
        (process, read().unwrap())
    }

    /// That process's life, which ends with its parent's.
    fn serve(settings: &str) {
        let (address, tag) = settings.split_once(' ').unwrap();
        let mut world = World::new();
        world.identity = Identity::load_or_create(".").unwrap();
        world.key = TokenKey::load(".").unwrap();
        let address = world.serve(address, tag.parse().unwrap(), |_| {});
        std::fs::write(format!("address-{tag}"), address).unwrap();
        let parent = std::thread::spawn(|| std::io::stdin().read(&mut [0]));
        while !parent.is_finished() {
            world.servers[0].update().unwrap();
            std::thread::sleep(ms(4));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
#[ignore = "needs the machine to itself"]
fn alone_a_killed_server_is_noticed_and_rejoined_by_200_bots_and_a_client() {
    if let Ok(settings) = std::env::var(Process::SETTINGS) {
        return Process::serve(&settings);
    }
    let (mut world, folder) = (World::new(), tempfile::tempdir().unwrap());
    world.identity = Identity::load_or_create(folder.path()).unwrap();
    world.key = TokenKey::load_or_create(folder.path()).unwrap();
    let (mut server, address) = Process::start(&mut world, folder.path(), ANY_PORT, 0);
    world.join(&address, &world.key.clone());
    world.add_bots(&address, &world.key.clone(), 200);
    world.until_sees(0);
    // After the last, QUIC has timed the old connections out.
    for (tag, downtime) in (1..).zip([0, 7, 18]) {
        world.run(ms(300));
        drop(server);
        // A full window leaves QUIC only its retries, which soon come seconds apart.
        for _ in 0..10 {
            world.client.send(ToServer(Chat("x".repeat(30_000))));
            let bots = world.swarm.as_mut().unwrap().bots_mut();
            bots[..4].iter_mut().for_each(|bot| bot.send(&Chat("x".repeat(30_000))).unwrap());
        }
        let port = UdpSocket::bind(&address).unwrap();
        world.run(seconds(downtime));
        drop(port);
        server = Process::start(&mut world, folder.path(), &address, tag).0;
        let noticed = world.until(|world| {
            let is_stale = |bot: &Bot| bot.entities().any(|it| it.get() == Some(Tag(tag - 1)));
            !world.bots().iter().any(is_stale) && tags(&mut world.client) != [tag - 1]
        });
        let playing = noticed + world.until_sees(tag);
        println!("down for {downtime} s: noticed in {noticed:?}, playing in {playing:?}");
        assert!(noticed < seconds(2) && playing < seconds(5));
    }
    assert!(world.bots().iter().all(|bot| bot.rejoins() == 3));
}
