//! A zone and its instances on one real socket.

use std::net::UdpSocket;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton::profiling::Recorder;
use hecaton_net::*;

use crate::rig::*;

struct Town {
    threads: Threads,
    config: ServerConfig,
    port: Port,
    trust: Fingerprint,
    servers: Vec<App>,
    clients: Vec<App>,
}

impl Town {
    fn new(configure: impl FnOnce(&mut ServerConfig)) -> Self {
        let identity = Identity::generate().unwrap();
        let trust = identity.fingerprint();
        let mut config = ServerConfig::listen(([127, 0, 0, 1], 0).into(), identity);
        config.tokens = TokenKey::generate().ok();
        configure(&mut config);
        let port = Port::open(&config, &Recorder::new()).unwrap();
        let (threads, config) = (Threads::new(1).unwrap(), config.on_port(&port));
        Self { threads, config, port, trust, servers: Vec::new(), clients: Vec::new() }
    }

    /// Adds the home zone for 0, and otherwise an instance. Each shows its number as a `Tag`.
    fn open(&mut self, number: u32) -> Result<(), Error> {
        let mut app = new_app(&self.threads, protocol);
        app.insert_resource(zone(number)).add_server(self.config.clone())?;
        app.spawn((Replicated::EVERYWHERE, Tag(number)));
        self.servers.push(app);
        Ok(())
    }

    fn join(&mut self, number: u32) {
        self.join_with(&self.config.tokens.clone().unwrap(), number);
    }

    fn join_with(&mut self, key: &TokenKey, number: u32) {
        let token = key.issue(&Ticket::new("Ada").for_zone(zone(number).route())).unwrap();
        let mut app = client_app(&self.threads, protocol);
        app.resource_mut::<Client>().connect(self.port.address(), self.trust, token).unwrap();
        self.clients.push(app);
    }

    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !done(self) {
            assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
            self.clients.iter_mut().chain(&mut self.servers).for_each(|app| app.update().unwrap());
            std::thread::sleep(ms(4));
        }
    }

    #[track_caller]
    fn until_shown(&mut self, client: usize, wanted: &[u32]) {
        self.until(|town| tags(&mut town.clients[client]) == wanted);
    }

    #[track_caller]
    fn ending(&mut self, client: usize) -> Disconnect {
        self.until(|town| ended(&town.clients[client]).is_some());
        ended(&self.clients[client]).unwrap().clone()
    }
}

fn zone(number: u32) -> Zone {
    let home = Zone::new("town");
    if number == 0 { home } else { home.instance("cave", number.into()) }
}

#[test]
fn a_connection_goes_to_the_instance_that_its_token_names_and_otherwise_home() {
    for threads in [1, if cfg!(target_os = "linux") { 3 } else { 1 }] {
        let mut town = Town::new(|config| config.socket_threads = threads);
        (0..3).for_each(|number| town.open(number).unwrap());
        [2, 0, 1, 2, 9].into_iter().for_each(|number| town.join(number));
        for (client, number) in [2, 0, 1, 2, 0].into_iter().enumerate() {
            town.until_shown(client, &[number]);
        }
        town.join_with(&TokenKey::generate().unwrap(), 1);
        assert_eq!(town.ending(5).cause(), Cause::TokenInvalid);
        assert_eq!(town.servers[1].resource::<Server>().address(), Some(town.port.address()));
    }
}

#[test]
fn a_server_that_panics_ends_only_its_own_connections_after_its_messages() {
    let mut town = Town::new(|config| config.conditions = Conditions::new(ms(1000), ms(0), 0.0));
    for number in 0..3 {
        town.open(number).unwrap();
        town.join(number);
    }
    (0..3).for_each(|number| town.until_shown(number as usize, &[number]));
    let mut doomed = town.servers.remove(1);
    doomed.send(ToClients(To::All, Chat("it caves in".into()))).tick().unwrap();
    let start = Instant::now();
    let unwind = move || {
        let _dropped = doomed;
        std::panic::resume_unwind(Box::new("a bug"))
    };
    assert!(catch_unwind(AssertUnwindSafe(unwind)).is_err());
    assert!(start.elapsed() < ms(900), "it waited for a round trip");
    assert_eq!(town.ending(1).to_string(), "the server has stopped");
    assert_eq!(take::<FromServer<Chat>>(&mut town.clients[1]).len(), 1);
    town.servers.iter_mut().for_each(|app| _ = app.spawn((Replicated::EVERYWHERE, Tag(7))));
    town.until_shown(0, &[0, 7]);
    town.until_shown(2, &[2, 7]);
}

#[test]
fn while_the_zone_is_down_its_players_wait_and_instances_play_on() {
    let mut town = Town::new(|_| {});
    town.open(0).unwrap();
    town.servers.clear();
    town.open(1).unwrap();
    town.join(0);
    town.join(1);
    town.until_shown(1, &[1]);
    let start = Instant::now();
    town.until(|_| start.elapsed() > ms(200));
    assert_eq!(*town.clients[0].resource::<Client>().status(), Status::Connecting);
    town.open(0).unwrap();
    town.until_shown(0, &[0]);
}

#[test]
fn connections_with_no_server_are_bounded_in_number_and_time() {
    let mut town =
        Town::new(|config| (config.max_connections, config.login_timeout) = (1, ms(1500)));
    town.join(0);
    town.join(0);
    let mut reasons = [0, 1].map(|client| town.ending(client).to_string());
    reasons.sort();
    assert!(
        reasons[0].contains("is full") && reasons[1] == "the server has stopped",
        "{reasons:?}"
    );
}

#[test]
fn a_route_has_one_server_at_a_time() {
    let mut town = Town::new(|_| {});
    (0..2).for_each(|number| town.open(number).unwrap());
    assert!(town.open(0).unwrap_err().to_string().contains("no instance already"));
    assert!(town.open(1).unwrap_err().to_string().contains("\"town/1\" already"));
    town.join(1);
    town.until_shown(0, &[1]);
    town.servers.clear();
    (0..2).for_each(|number| town.open(number).unwrap());
}

#[test]
fn a_port_closes_with_its_last_clone_and_server() {
    let mut town = Town::new(|_| {});
    town.open(1).unwrap();
    let (address, server) = (town.port.address(), town.servers.pop());
    drop(town);
    let again = ServerConfig::listen(address, Identity::generate().unwrap());
    let refusal = Port::open(&again, &Recorder::new()).unwrap_err().to_string();
    assert!(refusal.starts_with(&format!("cannot listen on {address}")), "{refusal}");
    drop(server);
    UdpSocket::bind(address).unwrap();
    assert!(Port::open(&ServerConfig::in_memory(), &Recorder::new()).is_err());
}
