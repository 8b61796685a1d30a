//! Requests, and the one outcome that each has.

use std::collections::BTreeMap;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::RequestError::*;
use hecaton_net::*;

use crate::rig::{ms, record, take};

/// What a test's server does with a request is up to the test.
#[derive(Clone, Debug, PartialEq, Request)]
#[request(answer = u32, error = String, timeout = Duration::from_secs(2), max_pending = 4)]
struct Buy(u32);

/// It has no system, unless a test adds one.
#[derive(Clone, Debug, Request)]
#[request(answer = (Entity, f32))]
struct Inspect(Entity, f32);

#[derive(Clone, Debug, Request)]
#[request(max_pending = 50_000)]
struct Ping;

/// The requests that the server has taken and not answered.
struct Held<R: Request>(Vec<(R, Reply<R>)>);

type Outcome<R> = Result<<R as Request>::Answer, RequestError<<R as Request>::Error>>;

fn hold<R: Request>(app: &mut App) {
    app.request::<R>().insert_resource(Held::<R>(Vec::new()));
    app.server(|mut new: Responder<R>, mut held: ResMut<Held<R>>| held.0.extend(new.take()));
    app.on_client(record::<Completed<R>>);
}

fn game(app: &mut App) {
    app.add_plugin(hold::<Buy>).request::<Inspect>().on_client(record::<Completed<Inspect>>);
}

fn joined(game: impl Fn(&mut App) + Send + 'static) -> Testbed {
    let mut bed = Testbed::new(game).unwrap();
    bed.join("Ada").unwrap();
    run(&mut bed, 100);
    bed
}

fn run(bed: &mut Testbed, milliseconds: u64) {
    bed.run(ms(milliseconds)).unwrap();
}

fn ask<R: Request>(client: &mut App, request: R) -> RequestId {
    client.run_once(move |mut requester: Requester<R>| requester.send(request.clone())).unwrap()
}

fn outcomes<R: Request>(client: &mut App) -> Vec<Outcome<R>> {
    take::<Completed<R>>(client).into_iter().map(|completed| completed.result).collect()
}

fn held<R: Request>(bed: &mut Testbed) -> Vec<(R, Reply<R>)> {
    std::mem::take(&mut bed.server.resource_mut::<Held<R>>().0)
}

fn answer_all(bed: &mut Testbed) {
    held::<Buy>(bed).into_iter().for_each(|(buy, reply)| reply.send(Ok(buy.0)));
}

fn reconnect(bed: &mut Testbed, client: usize, seed: u64) {
    let mut link = MemoryLink::new(bed.server.resource(), seed);
    bed.client(client).resource_mut::<Client>().connect_in_memory(&mut link, "Again");
    *bed.link(client) = link;
}

#[test]
fn each_outcome_names_its_request_in_whatever_order_the_server_answers() {
    let mut bed = joined(game);
    let ids = [1, 2, 3].map(|item| ask(bed.client(0), Buy(item)));
    run(&mut bed, 1000);
    assert_eq!(bed.client(0).run_once(|shop: Requester<Buy>| shop.pending()).unwrap(), 3);
    for (buy, reply) in held::<Buy>(&mut bed).into_iter().rev() {
        assert_eq!(Some(reply.client()), bed.connection(0));
        match buy.0 {
            1 => reply.send(Ok(10)),
            2 => reply.send(Err("sold out".into())),
            _ => drop(reply),
        }
        run(&mut bed, 50);
    }
    run(&mut bed, 3000);
    let completed = take::<Completed<Buy>>(bed.client(0));
    assert_eq!(
        Vec::from_iter(completed.into_iter().map(|it| (it.id, it.request, it.result))),
        [
            (ids[2], Buy(3), Err(Unanswered)),
            (ids[1], Buy(2), Err(Refused("sold out".into()))),
            (ids[0], Buy(1), Ok(10)),
        ]
    );
}

#[test]
fn a_request_with_no_system_fails_within_a_few_ticks() {
    let mut bed = joined(game);
    ask(bed.client(0), Inspect(Entity::DANGLING, 0.0));
    run(&mut bed, 70);
    assert_eq!(outcomes::<Inspect>(bed.client(0)), [Err(Unanswered)]);
}

#[test]
fn a_system_of_any_stage_can_answer_and_entities_are_each_sides_own() {
    for stage in [Stage::Receive, Stage::Tick, Stage::PostTick, Stage::Frame] {
        let mut bed = joined(game);
        // So that the two sides number their entities differently.
        (0..5).for_each(|_| _ = bed.client(0).spawn(()));
        let [chest, key] = [(); 2].map(|()| bed.server.spawn((Replicated::EVERYWHERE,)));
        bed.server.add_systems(stage, move |mut asked: Responder<Inspect>| {
            asked.answer(|_, asked| if asked.0 == chest { Ok((key, 1.0)) } else { Err(()) });
        });
        run(&mut bed, 100);
        let [own_chest, own_key] = [chest, key].map(|entity| bed.replica(0, entity).unwrap());
        assert_ne!(own_chest, chest);
        // One arrives in a frame with a tick, and one in a frame without.
        for _ in 0..2 {
            ask(bed.client(0), Inspect(own_chest, 0.0));
            bed.step().unwrap();
        }
        run(&mut bed, 100);
        assert_eq!(outcomes::<Inspect>(bed.client(0)), [Ok((own_key, 1.0)), Ok((own_key, 1.0))]);
    }
}

#[test]
fn timeouts_keep_their_length_at_any_speed_of_the_clock() {
    for speed in [0.0, 0.5, 1.0, 100.0] {
        let mut bed = joined(game);
        bed.client(0).resource_mut::<Clock>().set_speed(speed);
        let send = |mut shop: Requester<Buy>| {
            shop.send(Buy(1));
            shop.send_with_timeout(Buy(2), ms(500));
            shop.send_with_timeout(Buy(3), Duration::MAX);
        };
        bed.client(0).run_once(send).unwrap();
        for (wait, expected) in [(475, 0), (50, 1), (1450, 0), (50, 1), (1000, 0)] {
            run(&mut bed, wait);
            assert_eq!(outcomes::<Buy>(bed.client(0)), vec![Err(TimedOut); expected], "{speed}");
        }
    }
}

#[test]
fn a_request_that_timed_out_in_an_outage_still_arrives_and_its_answer_is_ignored() {
    let mut bed = joined(game);
    bed.link(0).outage = true;
    ask(bed.client(0), Buy(1));
    run(&mut bed, 2100);
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Err(TimedOut)]);
    ask(bed.client(0), Buy(2));
    bed.link(0).outage = false;
    run(&mut bed, 100);
    assert_eq!(bed.server.resource::<Held<Buy>>().0.len(), 2);
    answer_all(&mut bed);
    run(&mut bed, 100);
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Ok(2)]);
}

#[test]
fn a_request_fails_with_its_connection_and_never_reaches_the_next() {
    let mut bed = joined(game);
    ask(bed.client(0), Buy(1));
    run(&mut bed, 100);
    ask(bed.client(0), Buy(2));
    reconnect(&mut bed, 0, 1);
    bed.step().unwrap();
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Err(Disconnected), Err(Disconnected)]);

    ask(bed.client(0), Buy(3));
    run(&mut bed, 100);
    let arrived = &bed.server.resource::<Held<Buy>>().0;
    assert_eq!(Vec::from_iter(arrived.iter().map(|held| held.0.0)), [1, 3]);
    answer_all(&mut bed);
    run(&mut bed, 100);
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Ok(3)]);
}

#[test]
fn a_request_fails_at_once_with_no_connection_and_waits_for_one_that_has_begun() {
    let mut bed = joined(game);
    bed.client(0).resource_mut::<Client>().disconnect();
    run(&mut bed, 100);
    ask(bed.client(0), Buy(1));
    bed.step().unwrap();
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Err(Disconnected)]);

    reconnect(&mut bed, 0, 1);
    ask(bed.client(0), Buy(2));
    run(&mut bed, 100);
    answer_all(&mut bed);
    run(&mut bed, 100);
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Ok(2)]);
}

#[test]
fn an_answer_arrives_before_the_disconnect_that_follows_it() {
    let mut bed = joined(game);
    _ = [1, 2].map(|item| ask(bed.client(0), Buy(item)));
    run(&mut bed, 100);
    let (_, reply) = bed.server.resource_mut::<Held<Buy>>().0.remove(0);
    bed.server.resource::<Server>().disconnect(reply.client(), "closing time");
    reply.send(Ok(1));
    run(&mut bed, 100);
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Ok(1), Err(Disconnected)]);
}

#[test]
fn a_recorded_answer_is_not_taken_for_a_new_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop.rec");
    let mut bed = Testbed::new(game).unwrap();
    bed.join("Ada").unwrap();
    bed.client(0).resource_mut::<Client>().record(&path).unwrap();
    ask(bed.client(0), Buy(1));
    run(&mut bed, 100);
    answer_all(&mut bed);
    run(&mut bed, 100);
    bed.client(0).resource_mut::<Client>().finish_recording().unwrap();

    let viewer = bed.join("Bo").unwrap();
    bed.client(viewer).resource_mut::<Client>().play_back(&path).unwrap();
    ask(bed.client(viewer), Buy(2));
    run(&mut bed, 300);
    assert_eq!(outcomes::<Buy>(bed.client(viewer)), [Err(Disconnected)]);
}

#[test]
fn each_side_refuses_what_is_past_its_limit_until_there_is_room() {
    let mut bed = joined(game);
    let other = bed.join("Bo").unwrap();
    (0..5).for_each(|item| _ = ask(bed.client(0), Buy(item)));
    bed.step().unwrap();
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Err(Busy)]);

    // The client stops waiting, and the server still holds all four.
    run(&mut bed, 2100);
    assert_eq!(outcomes::<Buy>(bed.client(0)), vec![Err(TimedOut); 4]);
    ask(bed.client(0), Buy(5));
    ask(bed.client(other), Buy(6));
    run(&mut bed, 50);
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Err(Busy)]);

    answer_all(&mut bed);
    run(&mut bed, 50);
    assert_eq!(outcomes::<Buy>(bed.client(other)), [Ok(6)]);
    (0..4).for_each(|item| _ = ask(bed.client(0), Buy(item)));
    run(&mut bed, 50);
    assert_eq!(held::<Buy>(&mut bed).len(), 4);
}

#[test]
fn connecting_again_does_not_get_past_the_limit_for_all_clients() {
    let mut bed = joined(|app| {
        let mut config = ServerConfig::in_memory();
        config.max_messages_per_second = 100_000;
        app.insert_resource(config).add_plugin(hold::<Ping>);
    });
    let flood = |mut pings: Requester<Ping>| (0..32_769).for_each(|_| _ = pings.send(Ping));
    for seed in 0..2 {
        reconnect(&mut bed, 0, seed);
        run(&mut bed, 50);
        outcomes::<Ping>(bed.client(0));
        bed.client(0).run_once(flood).unwrap();
        run(&mut bed, 100);
    }
    assert_eq!(outcomes::<Ping>(bed.client(0)), [Err(Busy), Err(Busy)]);
    assert_eq!(held::<Ping>(&mut bed).len(), 65_536);
}

#[test]
fn a_paused_server_keeps_a_bounded_number_of_requests_and_refusals() {
    let mut bed = joined(game);
    bed.server.resource_mut::<Clock>().set_speed(0.0);
    let impatient = |mut shop: Requester<Buy>| {
        (0..4).for_each(|item| _ = shop.send_with_timeout(Buy(item), ms(10)));
    };
    for _ in 0..300 {
        bed.client(0).run_once(impatient).unwrap();
        run(&mut bed, 17);
    }
    assert_eq!(outcomes::<Buy>(bed.client(0)), vec![Err(TimedOut); 1200]);
    // There is no room even for the refusal of this one.
    ask(bed.client(0), Buy(9));
    run(&mut bed, 50);
    bed.server.resource_mut::<Clock>().set_speed(1.0);
    run(&mut bed, 2100);
    assert_eq!(outcomes::<Buy>(bed.client(0)), [Err(TimedOut)]);
    assert_eq!(held::<Buy>(&mut bed).len(), 4);
}

#[test]
fn a_request_or_an_answer_that_cannot_be_sent_fails_at_once() {
    let mut bed = joined(|app| {
        app.add_plugin(game).server(|mut asked: Responder<Inspect>| {
            asked.answer(|_, asked| Ok((asked.0, 1.0 / asked.1)));
        });
    });
    ask(bed.client(0), Inspect(Entity::DANGLING, f32::NAN));
    bed.step().unwrap();
    let outcome = outcomes::<Inspect>(bed.client(0));
    assert!(matches!(&outcome[..], [Err(Invalid(why))] if why.contains("NaN")), "{outcome:?}");

    ask(bed.client(0), Inspect(Entity::DANGLING, 0.0));
    let error = bed.run(ms(100)).unwrap_err().to_string();
    assert!(error.contains("a response to Inspect was not sent"), "{error}");
    run(&mut bed, 50);
    assert_eq!(outcomes::<Inspect>(bed.client(0)), [Err(Unanswered)]);
}

#[test]
fn a_request_that_is_not_registered_fails_the_first_frame_with_the_fix() {
    let games: [fn(&mut App); 3] = [
        |app| _ = app.server(|_: Responder<Buy>| {}),
        |app| _ = app.client(|_: Requester<Buy>| {}),
        |app| _ = app.client(|_: EventReader<Completed<Buy>>| {}),
    ];
    for game in games {
        let mut bed = Testbed::new(game).unwrap();
        bed.join("Ada").unwrap();
        let error = bed.step().unwrap_err().to_string();
        assert!(error.contains("call app.request::<Buy>() on both sides"), "{error}");
    }
}

#[test]
fn a_bot_gets_the_same_outcomes() {
    let mut bed = Testbed::new(game).unwrap();
    let mut bot = Bot::new(&bed.server.protocol().unwrap(), "bot");
    let mut link = MemoryLink::new(bed.server.resource(), 0);
    let (mut shop, mut ended) = (BotRequester::<Buy>::default(), Vec::new());
    for frame in 0..400 {
        let now = bed.frame * frame;
        match frame {
            0 => _ = shop.send(now, Buy(1)),
            20 => answer_all(&mut bed),
            30 => _ = shop.send(now, Buy(2)),
            300 => _ = shop.send(now, Buy(3)),
            320 => bed
                .server
                .resource::<Server>()
                .disconnect(bed.server.resource::<Held<Buy>>().0[0].1.client(), "closing time"),
            _ => {}
        }
        ended.extend(shop.poll(&mut bot, now).unwrap().into_iter().map(|it| it.result));
        link.carry_bot(now, &mut bot);
        bed.step().unwrap();
    }
    assert_eq!(ended, [Ok(1), Err(TimedOut), Err(Disconnected)]);
}

#[test]
fn every_request_has_one_true_outcome_under_loss_outages_and_reconnects() {
    let mut kinds = std::collections::HashSet::new();
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bed = Testbed::new(game).unwrap();
        bed.conditions = Conditions::new(ms(100), ms(80), 0.2).with_duplication(0.2);
        (bed.seed, bed.frame) = (seed, ms(20));
        _ = ["Ada", "Bo"].map(|name| bed.join(name).unwrap());
        // By its item, which is unique: who asked for each request, and what the server said.
        let (mut asked, mut said) = (BTreeMap::new(), BTreeMap::new());
        for item in 0..800 {
            let client = random.usize(..2);
            match random.u32(..200) {
                0 => reconnect(&mut bed, client, random.u64(..)),
                1..4 => bed.link(client).outage = true,
                4..9 => bed.link(client).outage = false,
                9..50 => _ = asked.insert(item, (client, ask(bed.client(client), Buy(item)))),
                _ => {}
            }
            let held = &mut bed.server.resource_mut::<Held<Buy>>().0;
            for (Buy(item), reply) in held.extract_if(.., |_| random.u32(..20) == 0) {
                let outcome = [Ok(item), Err(Refused(item.to_string())), Err(Unanswered)];
                let outcome = outcome[item as usize % 3].clone();
                match outcome.clone() {
                    Ok(answer) => reply.send(Ok(answer)),
                    Err(Refused(error)) => reply.send(Err(error)),
                    Err(_) => drop(reply),
                }
                assert_eq!(said.insert(item, outcome), None, "seed {seed}: {item} arrived twice");
            }
            bed.step().unwrap();
        }
        run(&mut bed, 2100);
        for client in 0..2 {
            for Completed { id, request: Buy(item), result, .. } in take(bed.client(client)) {
                assert_eq!(asked.remove(&item), Some((client, id)), "seed {seed}");
                match result {
                    Err(TimedOut | Disconnected) => {}
                    Err(Busy) => assert_eq!(said.get(&item), None, "seed {seed}"),
                    _ => assert_eq!(said.get(&item), Some(&result), "seed {seed}"),
                }
                kinds.insert(result.err().as_ref().map(std::mem::discriminant));
            }
        }
        assert!(asked.is_empty(), "seed {seed}: {asked:?} have no outcome");
    }
    assert_eq!(kinds.len(), 6, "the seeds reach every outcome but `Invalid`");
}
