//! One suite, which every transport must pass.

use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

#[derive(Clone, Copy)]
enum Transport {
    Memory,
    Quic,
}

#[derive(Clone, Replicate)]
struct Order(Entity);

fn game(app: &mut App) {
    app.add_plugin(protocol).message::<Order>();
}

/// A server and one client.
struct Pair {
    threads: Threads,
    server: App,
    client: App,
    link: Option<MemoryLink>,
    now: Duration,
}

impl Pair {
    fn connecting(transport: Transport, configure: impl FnOnce(&mut ServerConfig)) -> Self {
        let (threads, identity) = (Threads::new(1).unwrap(), Identity::generate().unwrap());
        let trust = identity.fingerprint();
        let mut config = match transport {
            Transport::Memory => ServerConfig::in_memory(),
            Transport::Quic => ServerConfig::listen(([127, 0, 0, 1], 0).into(), identity),
        };
        configure(&mut config);
        let server = server_app(&threads, game, config);
        let (mut client, mut link) = (client_app(&threads, game), None);
        let (own, other) = (client.resource_mut::<Client>(), server.resource::<Server>());
        match transport {
            Transport::Memory => {
                own.connect_in_memory(link.insert(MemoryLink::new(other, 1)), "Ada")
            }
            Transport::Quic => own.connect(other.address().unwrap(), trust, "Ada").unwrap(),
        }
        Self { threads, server, client, link, now: Duration::ZERO }
    }

    /// Connected, over a link that delays, reorders, loses and duplicates.
    fn new(transport: Transport) -> Self {
        let mut pair = Self::connecting(transport, |_| {});
        pair.until(|pair| *pair.client().status() == Status::Connected);
        pair.set_conditions(Conditions::new(ms(20), ms(10), 0.05).with_duplication(0.05));
        pair.step();
        pair
    }

    fn set_conditions(&mut self, conditions: Conditions) {
        self.server.resource_mut::<Server>().set_conditions(conditions);
        self.link.iter_mut().for_each(|link| link.conditions = conditions);
    }

    /// From now on nothing gets through.
    fn cut(&mut self) {
        self.set_conditions(Conditions::new(ms(0), ms(0), 1.0));
        self.link.iter_mut().for_each(|link| link.outage = true);
        (0..20).for_each(|_| self.step());
    }

    fn client(&mut self) -> &mut Client {
        self.client.resource_mut()
    }

    fn player(&mut self) -> Entity {
        connection(&mut self.server, "Ada").unwrap()
    }

    /// One frame on each side. The server ticks in every fourth.
    fn step(&mut self) {
        let frame = STEP / 4 + Duration::from_nanos(1);
        self.now += frame;
        for app in [&mut self.server, &mut self.client] {
            self.link.iter_mut().for_each(|link| link.carry(self.now));
            app.advance(frame).unwrap();
        }
        if self.link.is_none() {
            std::thread::sleep(ms(4));
        }
    }

    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let deadline = self.now + Duration::from_secs(60);
        while !done(self) {
            assert!(self.now < deadline, "it never happened");
            self.step();
        }
    }

    fn client_ending(&mut self) -> Disconnect {
        self.until(|pair| ended(&pair.client).is_some());
        ended(&self.client).unwrap().clone()
    }

    fn server_ending(&mut self) -> Disconnect {
        self.until(|pair| !pair.server.resource::<Heard<Left>>().0.is_empty());
        take::<Left>(&mut self.server).remove(0).reason
    }

    fn send_up(&mut self, texts: &[String]) {
        texts.iter().for_each(|text| _ = self.client.send(ToServer(Chat(text.clone()))));
    }

    fn send_down(&mut self, texts: &[String]) {
        let to = [To::Client(self.player()), To::All].into_iter().cycle();
        texts
            .iter()
            .zip(to)
            .for_each(|(text, to)| _ = self.server.send(ToClients(to, Chat(text.clone()))));
    }

    #[track_caller]
    fn assert_server_heard(&mut self, texts: &[String]) {
        let heard = take::<FromClient<Chat>>(&mut self.server);
        assert!(heard.iter().map(|it| &it.message.0).eq(texts), "it heard {}", heard.len());
    }

    #[track_caller]
    fn assert_client_heard(&mut self, texts: &[String]) {
        let heard = take::<FromServer<Chat>>(&mut self.client);
        assert!(heard.iter().map(|it| &it.0.0).eq(texts), "it heard {}", heard.len());
    }
}

/// From empty to many packets long, and in all more than one send takes.
fn texts() -> Vec<String> {
    (0..10).map(|number| number.to_string().repeat(number * 2000)).collect()
}

fn reliable_messages_arrive_once_and_in_order(transport: Transport) {
    let (mut pair, texts) = (Pair::new(transport), texts());
    pair.send_up(&texts);
    pair.send_down(&texts);
    pair.until(|pair| {
        let up = pair.server.resource::<Heard<FromClient<Chat>>>().0.len();
        up.min(pair.client.resource::<Heard<FromServer<Chat>>>().0.len()) >= texts.len()
    });
    pair.assert_server_heard(&texts);
    pair.assert_client_heard(&texts);
}

fn datagrams_go_both_ways(transport: Transport) {
    let mut pair = Pair::new(transport);
    pair.server.add_plugin(record::<FromClient<Spark>>);
    (0..200).for_each(|tag| _ = pair.server.spawn((Replicated::EVERYWHERE, Tag(tag), at(1.0))));
    pair.until(|pair| {
        pair.client.send(ToServer(Spark(Entity::DANGLING, 1.0)));
        tags(&mut pair.client).len() == 200
            && !pair.server.resource::<Heard<FromClient<Spark>>>().0.is_empty()
    });
    assert_eq!(Truth::of(&pair.server).client_mismatches(&mut pair.client), 0);
    assert!(pair.client.resource::<ClientStats>().received.datagrams > 1);
}

fn both_sides_learn_the_round_trip(transport: Transport) {
    let mut pair = Pair::new(transport);
    pair.set_conditions(Conditions::new(ms(200), ms(0), 0.0));
    let player = pair.player();
    pair.until(|pair| {
        pair.send_up(&["ping".into()]);
        pair.send_down(&["ping".into()]);
        let server = pair.server.resource::<Server>().round_trip(player).unwrap();
        Some(server).min(pair.client.resource::<ClientStats>().round_trip) > Some(ms(150))
    });
}

fn a_full_server_says_so_and_counts_it(transport: Transport) {
    let mut pair = Pair::connecting(transport, |config| config.max_connections = 0);
    assert_eq!(pair.client_ending().cause(), Cause::Full);
    pair.until(|pair| pair.server.resource::<Server>().stats().refusals > 0);
}

fn a_client_that_disconnects_is_heard_to_the_end(transport: Transport) {
    let (mut pair, texts) = (Pair::new(transport), texts());
    pair.send_up(&texts);
    pair.client().disconnect();
    assert_eq!(pair.server_ending().to_string(), "the client left");
    pair.assert_server_heard(&texts);
}

fn a_backlog_beyond_the_servers_limit_for_a_frame_arrives_too(transport: Transport) {
    let (mut pair, texts) = (Pair::new(transport), vec!["x".repeat(30_000); 50]);
    pair.set_conditions(Conditions::default());
    pair.send_up(&texts);
    pair.client().disconnect();
    assert_eq!(pair.server_ending().to_string(), "the client left");
    pair.assert_server_heard(&texts);
}

fn a_last_message_finds_its_sender_and_its_entities_in_a_tick(transport: Transport) {
    let mut pair = Pair::new(transport);
    let anvil = pair.server.spawn((Replicated::EVERYWHERE, Tag(1)));
    let read = |mut orders: EventReader<FromClient<Order>>,
                players: Query<&Connection>,
                mut found: ResMut<Heard<(bool, Entity)>>| {
        let each = orders.read().iter().map(|it| (players.get(it.client).is_some(), it.message.0));
        found.0.extend(each);
    };
    pair.server.insert_resource(Heard::<(bool, Entity)>(Vec::new())).add_systems(Stage::Tick, read);
    pair.until(|pair| tags(&mut pair.client) == [1]);
    let replica = pair.client.run_once(|all: Query<(Entity, &Tag)>| all.single().unwrap().0);
    pair.client.send(ToServer(Order(replica.unwrap())));
    pair.client().disconnect();
    pair.server_ending();
    assert_eq!(take::<(bool, Entity)>(&mut pair.server), [(true, anvil)]);
}

fn a_client_that_is_dropped_is_heard_to_the_end_of_its_last_frame(transport: Transport) {
    let (mut pair, texts) = (Pair::new(transport), texts());
    let last = texts.clone();
    pair.client.add_systems(Stage::Frame, move |mut server: EventWriter<ToServer<Chat>>| {
        server.send_all(last.iter().cloned().map(Chat).map(ToServer));
    });
    pair.client.advance(ms(1)).unwrap();
    pair.client = App::with_threads(&pair.threads);
    assert_eq!(pair.server_ending().to_string(), "the client left");
    pair.assert_server_heard(&texts);
}

fn a_client_that_is_turned_away_first_gets_its_messages(transport: Transport) {
    let (mut pair, texts) = (Pair::new(transport), texts());
    pair.send_down(&texts);
    let player = pair.player();
    pair.server.resource::<Server>().disconnect(player, "banned");
    pair.step();
    assert_eq!(take::<Left>(&mut pair.server).len(), 1);
    let reason = pair.client_ending();
    assert_eq!((reason.cause(), &*reason.to_string()), (Cause::Refused, "banned"));
    pair.assert_client_heard(&texts);
}

fn a_client_that_is_despawned_in_a_tick_first_gets_that_ticks_messages(transport: Transport) {
    let mut pair = Pair::new(transport);
    let player = pair.player();
    pair.server.edit().insert(player, (Viewer::default().in_group(Group(7)),)).unwrap();
    (0..4).for_each(|_| pair.step());
    let dismiss = |all: Query<(Entity, &Connection)>,
                   mut clients: EventWriter<ToClients<Chat>>,
                   mut commands: Commands| {
        for (player, _) in &all {
            clients.send(ToClients(To::Group(Group(7)), Chat("farewell".into())));
            commands.despawn(player);
        }
    };
    pair.server.add_systems(Stage::Tick, dismiss);
    assert_eq!(pair.client_ending().cause(), Cause::Closed);
    pair.assert_client_heard(&["farewell".into()]);
}

fn a_server_that_stops_first_delivers_its_messages(transport: Transport) {
    // With a slowdown, the messages are still waiting for a send.
    for slowdown in [1, 16] {
        let (mut pair, texts) = (Pair::new(transport), texts());
        pair.server.resource_mut::<Server>().set_send_slowdown(slowdown);
        pair.send_down(&texts);
        pair.server.tick().unwrap();
        pair.server = App::with_threads(&pair.threads);
        assert_eq!(pair.client_ending().to_string(), "the server has stopped");
        pair.assert_client_heard(&texts);
    }
}

fn closing_gives_up_on_a_dead_link_long_before_it_times_out(transport: Transport) {
    let mut pair = Pair::new(transport);
    pair.cut();
    pair.send_up(&texts());
    pair.send_down(&texts());
    (0..4).for_each(|_| pair.step());
    let start = Instant::now();
    pair.client().disconnect();
    if pair.link.is_some() {
        let left_at = pair.now;
        pair.server_ending();
        assert!((ms(2000)..ms(2100)).contains(&(pair.now - left_at)));
    }
    drop(pair);
    assert!(start.elapsed() < Duration::from_secs(12), "silence alone ends it after 15 s");
}

macro_rules! on_every_transport {
    ($($test:ident,)*) => {
        on_every_transport!(memory, Memory: $($test)*);
        on_every_transport!(quic, Quic: $($test)*);
    };
    ($module:ident, $transport:ident: $($test:ident)*) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::$test(super::Transport::$transport);
            })*
        }
    };
}

on_every_transport! {
    reliable_messages_arrive_once_and_in_order,
    datagrams_go_both_ways,
    both_sides_learn_the_round_trip,
    a_full_server_says_so_and_counts_it,
    a_client_that_disconnects_is_heard_to_the_end,
    a_backlog_beyond_the_servers_limit_for_a_frame_arrives_too,
    a_last_message_finds_its_sender_and_its_entities_in_a_tick,
    a_client_that_is_dropped_is_heard_to_the_end_of_its_last_frame,
    a_client_that_is_turned_away_first_gets_its_messages,
    a_client_that_is_despawned_in_a_tick_first_gets_that_ticks_messages,
    a_server_that_stops_first_delivers_its_messages,
    closing_gives_up_on_a_dead_link_long_before_it_times_out,
}
