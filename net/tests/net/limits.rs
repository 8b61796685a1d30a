//! What a server refuses, and that it costs only the client at fault.

use hecaton::prelude::*;
use hecaton_net::internal::Direction;
use hecaton_net::*;

use crate::rig::*;

/// Runs on, and returns why the second player ended. The first is unharmed.
fn second_ends(rig: &mut Rig, cause: Cause) -> String {
    rig.spawn(1, 0.0);
    rig.run(3);
    assert_eq!((rig.players[0].tags(), ended(&rig.players[0].app)), (vec![1], None));
    let reason = ended(&rig.players[1].app).expect("it is disconnected").clone();
    assert_eq!((reason.cause(), rig.players[1].tags()), (cause, vec![]), "{reason}");
    reason.to_string()
}

#[test]
fn builds_that_differ_refuse_each_other_and_name_the_type() {
    mod other {
        #[derive(Clone, PartialEq, hecaton_net::Replicate)]
        pub struct Health(#[replicate(range = 0.0..1.0, bits = 8)] pub f32);
    }
    fn with<A: Replicate + hecaton::Tracked, B: Replicate + hecaton::Tracked>(app: &mut App) {
        app.replicate::<A>();
        app.replicate::<B>();
    }
    let builds: [(fn(&mut App), &str); 5] = [
        (with::<Tag, Tag>, "only the server has the component Health"),
        (
            |app| _ = app.add_plugin(with::<Tag, Health>).message::<Chat>(),
            "only the client has the message Chat",
        ),
        (with::<Tag, other::Health>, "the component Health has other fields"),
        (
            |app| _ = app.add_plugin(with::<Tag, Health>).replicate::<Tag>().once(),
            "the component Tag has other",
        ),
        (with::<Health, Tag>, "the component Tag is registered in another order"),
    ];
    for (build, difference) in builds {
        let mut rig = Rig::with(1, with::<Tag, Health>, ServerConfig::in_memory());
        rig.join(build);
        assert!(second_ends(&mut rig, Cause::Mismatch).contains(difference), "{difference}");
    }
}

#[test]
#[should_panic = "Liar describes itself wrongly"]
fn a_type_whose_fields_are_not_those_of_its_schema_is_not_registered() {
    use hecaton_net::internal::{OpenLists, Precision, Reader, Schema, Writer};
    #[derive(Clone, PartialEq)]
    struct Liar;
    impl Replicate for Liar {
        const FIELDS: usize = 40;

        fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
            u8::describe(lists, precision)
        }

        fn write(&self, _: &mut Writer, _: Precision) {}

        fn read(_: &mut Reader, _: Precision) -> Option<Self> {
            Some(Self)
        }
    }
    new_app(&Threads::new(1).unwrap(), |app| _ = app.replicate::<Liar>());
}

#[test]
fn a_full_server_refuses() {
    let mut config = ServerConfig::in_memory();
    config.max_connections = 1;
    assert!(second_ends(&mut Rig::with(2, protocol, config), Cause::Full).contains("full"));
}

#[test]
fn a_bad_name_is_refused() {
    for name in ["", "new\nline", &"x".repeat(65)] {
        let mut rig = Rig::new(2);
        let mut link = rig.link();
        rig.players[1].client().connect_in_memory(&mut link, name);
        rig.players[1].link = link;
        assert!(second_ends(&mut rig, Cause::Refused).contains("name"));
    }
}

#[test]
fn a_corrupt_packet_costs_only_its_sender() {
    let mut rig = Rig::new(2);
    rig.players[1]
        .link
        .set_tap(|to, _, bytes| bytes.fill(0xee * u8::from(to == Direction::ToServer)));
    assert!(second_ends(&mut rig, Cause::Corrupt).contains("corrupt packet"));
    assert!(take::<Left>(&mut rig.server)[0].reason.to_string().contains("no request"));
}

#[test]
fn nan_on_the_wire_never_reaches_a_world() {
    const MARK: f32 = 1234.5;
    for direction in [Direction::ToServer, Direction::ToClient] {
        let mut rig = Rig::new(2);
        rig.players[1].link.set_tap(move |to, _, bytes| {
            if let Some(at) =
                bytes.windows(4).position(|found| to == direction && found == MARK.to_le_bytes())
            {
                bytes[at..at + 4].copy_from_slice(&f32::NAN.to_le_bytes());
            }
        });
        rig.players[1].app.send(ToServer(Spark(Entity::DANGLING, MARK)));
        rig.players[1]
            .app
            .listen::<Health>(|_, change, _| assert!(!format!("{change:?}").contains("NaN")));
        rig.server.spawn((Replicated::NEARBY, Health(MARK)));
        let name = if direction == Direction::ToServer { "valid Spark" } else { "valid Health" };
        assert!(second_ends(&mut rig, Cause::Corrupt).contains(name));
    }
}

#[test]
fn interpolating_between_the_furthest_values_gives_no_nan() {
    for t in [0.0, 0.5, 1.0, 3.0] {
        assert!(f32::MIN.interpolate(&f32::MAX, t).is_finite());
        assert!(f64::MAX.interpolate(&f64::MIN, t).is_finite());
        assert!(Vec3::MAX.interpolate(&Vec3::MIN, t).is_finite());
        for from in [f32::MIN, f32::MAX] {
            assert!(at(from).interpolate(&at(f32::MAX), t).translation.is_finite());
        }
    }
}

#[test]
fn a_client_that_floods_is_disconnected() {
    let mut config = ServerConfig::in_memory();
    config.max_messages_per_second = 100;
    let mut rig = Rig::with(2, protocol, config);
    for _ in 0..200 {
        rig.players[0].app.send(ToServer(Chat("polite".into())));
        (0..10).for_each(|_| _ = rig.players[1].app.send(ToServer(Chat("spam".into()))));
        rig.run(1);
    }
    assert!(second_ends(&mut rig, Cause::Overflow).contains("messages a second"));
}

#[test]
fn a_client_that_never_reads_is_dropped_at_its_backlog_and_delays_nobody() {
    let mut rig = Rig::new(2);
    rig.players[1].link.outage = true;
    for _ in 0..100 {
        rig.server.send(ToClients(To::All, Chat("x".repeat(50_000))));
        rig.run(1);
        assert_eq!(rig.players[0].chats().len(), 1);
    }
    assert!(second_ends(&mut rig, Cause::Overflow).contains("too slow"));
}

#[test]
fn a_connection_that_never_says_hello_loses_its_place() {
    let mut config = ServerConfig::in_memory();
    config.max_connections = 1;
    let mut rig = Rig::with(0, protocol, config);
    let _silent = rig.link();
    rig.join(protocol);
    assert!(ended(&rig.players[0].app).is_some());
    rig.run(21 * 30);
    rig.reconnect(0);
    assert_eq!(rig.players[0].client().status(), &Status::Connected);
}

#[test]
fn a_client_refuses_more_state_than_its_limit() {
    let mut rig = Rig::new(2);
    rig.players[1].client().config.max_replica_bytes = 10_000;
    rig.reconnect(1);
    rig.server.spawn((Replicated::NEARBY, Label("x".repeat(20_000))));
    assert!(second_ends(&mut rig, Cause::Overflow).contains("max_replica_bytes"));
}
