//! A rollback restores all that shared systems write, and what it could not is an error.

use hecaton::RestoresItself;

use super::*;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Count<const N: usize>(u32);

#[derive(Clone)]
struct Recharged;

fn hoppers<'a>(all: &'a Query<(Entity, &Controls)>) -> impl Iterator<Item = Entity> + 'a {
    all.iter().filter(|(_, controls)| controls.hop).map(|(entity, _)| entity)
}

fn on_both<T>(bed: &mut Testbed, read: impl Fn(&mut App) -> T) -> [T; 2] {
    [read(&mut bed.server), read(bed.client(0))]
}

#[test]
fn a_press_counts_once_in_a_resource_a_local_an_event_and_a_timer() {
    let cast = |all: Query<(Entity, &Controls)>,
                (mut casts, mut timers): (ResMut<Count<0>>, ResMut<Timers<Recharged>>),
                (mut own, mut copy): (Local<Count<9>>, ResMut<Count<1>>)| {
        for mage in hoppers(&all) {
            (casts.0, own.0) = (casts.0 + 1, own.0 + 1);
            timers.after(mage, ms(500), Recharged).unwrap();
        }
        copy.0 = own.0;
    };
    let ring = |mut fired: EventReader<Fired<Recharged>>, mut rings: ResMut<Count<2>>| {
        rings.0 += fired.read().len() as u32;
    };
    let hear = |mut hops: EventReader<Hopped>, mut heard: ResMut<Count<3>>| {
        heard.0 += hops.read().len() as u32;
    };
    let mut bed = settled_with(move |app| {
        app.insert_resource(Count::<0>(0)).insert_resource(Count::<1>(0));
        app.insert_resource(Count::<2>(0)).insert_resource(Count::<3>(0));
        app.roll_back::<Count<0>>().roll_back::<Count<1>>().roll_back::<Count<2>>();
        app.roll_back::<Count<3>>().roll_back::<Count<9>>().roll_back::<Hopped>();
        // `hear` gets each event in the tick after.
        app.add_timers::<Recharged>().shared((cast, ring, hear.before(act)));
    });
    hop(&mut bed);
    run_in_wind(&mut bed, ms(2000));
    let counts = |app: &mut App| {
        let [a, b] = [app.resource::<Count<0>>().0, app.resource::<Count<1>>().0];
        [a, b, app.resource::<Count<2>>().0, app.resource::<Count<3>>().0]
    };
    assert_eq!(on_both(&mut bed, counts), [[1; 4]; 2]);
}

#[test]
fn a_replay_sees_the_events_resources_and_time_of_its_tick() {
    #[derive(Clone)]
    struct Gust(u32);
    #[derive(Clone)]
    struct Tide(u32);
    // One runs before the shared system, and one after.
    let blow =
        |time: Res<Time>, mut gusts: EventWriter<Gust>| gusts.send(Gust(time.tick().0 as u32));
    let rise = |time: Res<Time>, mut tide: ResMut<Tide>| tide.0 = time.tick().0 as u32;
    let feel = |(time, tide): (Res<Time>, Res<Tide>),
                mut gusts: EventReader<Gust>,
                mut all: Query<&mut Stones>| {
        let gusts: u32 = gusts.read().iter().map(|gust| gust.0).sum();
        let felt = gusts + 3 * tide.0 + time.elapsed().as_millis() as u32;
        all.iter_mut().for_each(|stones| stones.0 = stones.0.wrapping_mul(31).wrapping_add(felt));
    };
    let mut bed = settled_with(move |app| {
        app.insert_resource(Tide(0)).roll_back::<Tide>().roll_back::<Gust>().shared(feel);
        app.add_systems(Stage::PreTick, blow).add_systems(Stage::PostTick, rise);
    });
    crate::rig::take::<Mispredicted>(bed.client(0));
    run_in_wind(&mut bed, ms(1000));
    let wrong = crate::rig::take::<Mispredicted>(bed.client(0));
    assert!(wrong.iter().all(|it| it.component == "Transform"), "{wrong:?}");
}

#[test]
fn random_numbers_are_drawn_alike() {
    let roll = |mut all: Query<(&mut Random, &mut Stones)>| {
        all.iter_mut().for_each(|(dice, stones)| stones.0 = dice.u32(5..1000));
    };
    let mut bed = settled_with(move |app| {
        app.replicate::<Random>().predicted();
        app.on_server(|app| _ = app.require::<Connection, Random>()).shared(roll);
    });
    run_in_wind(&mut bed, ms(1000));
    let wrong = crate::rig::take::<Mispredicted>(bed.client(0));
    assert!(wrong.iter().all(|it| it.component == "Transform"), "{wrong:?}");
    // The first output of SplitMix64's reference, for a seed of 0.
    assert_eq!(Random::with_seed(0).bits(), 0xe220_a839_7b1d_cdaf);
}

/// Nothing about it is registered, and it cannot be copied.
#[derive(Debug, PartialEq)]
struct Token(u32);

#[test]
fn commands_are_undone_whatever_their_types() {
    struct Spark;
    struct Last(u32);
    let swap = |all: Query<(Entity, &Controls, Option<&Token>)>,
                last: Option<Res<Last>>,
                mut commands: Commands| {
        for (entity, _, token) in all.iter().filter(|it| it.1.hop) {
            commands.spawn((Spark,));
            commands.insert_resource(Last(last.as_ref().map_or(1, |last| last.0 + 1)));
            match token {
                Some(Token(2)) => commands.remove::<Token>(entity),
                _ => commands.insert(entity, (Token(token.map_or(1, |it| it.0 + 1)),)),
            }
        }
    };
    let mut bed = settled_with(move |app| _ = app.shared(swap));
    let (_, own) = character(&mut bed, 0);
    for (hops, token) in [(1, Some(Token(1))), (2, Some(Token(2))), (3, None), (4, Some(Token(1)))]
    {
        hop(&mut bed);
        run_in_wind(&mut bed, ms(600));
        assert_eq!(bed.client(0).get(own), token.as_ref());
        let counts =
            on_both(&mut bed, |app| (count::<Spark>(app) as u32, app.resource::<Last>().0));
        assert_eq!(counts, [(hops, hops); 2]);
    }
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Fuse(u32);

/// A hop throws a bomb, which goes after `ticks`.
fn bombs(ticks: u32) -> Testbed {
    let throw = move |all: Query<(Entity, &Controls)>, mut commands: Commands| {
        hoppers(&all).for_each(|thrower| commands.spawn_predicted(thrower, (Fuse(ticks),)));
    };
    let burn = |mut bombs: Query<(Entity, &mut Fuse)>, mut commands: Commands| {
        for (bomb, fuse) in &mut bombs {
            fuse.0 -= 1;
            (fuse.0 == 0).then(|| commands.despawn(bomb));
        }
    };
    let mut bed = settled_with(move |app| {
        app.replicate::<Fuse>().predicted();
        app.shared((throw, burn));
    });
    hop(&mut bed);
    bed
}

#[test]
fn what_the_server_kept_comes_back_as_the_same_entity_with_all_that_it_had() {
    for (ticks, left) in [(30, 20), (30, 1), (2, 1)] {
        let mut bed = bombs(ticks);
        bed.run_until(|bed| count::<Fuse>(bed.client(0)) == 1).unwrap();
        let bomb = bed.client(0).edit().entities_with::<Fuse>().next().unwrap();
        let smoke = bed.client(0).spawn((Token(7), Parent(bomb)));
        let is_due = move |all: Query<&Fuse>| all.single() == Some(&Fuse(left));
        bed.run_until(|bed| bed.server.run_once(is_due).unwrap()).unwrap();
        assert_eq!(bed.client(0).edit().contains(smoke), left == 20);
        bed.server
            .run_once(|mut all: Query<&mut Fuse>| all.single_mut().unwrap().0 = 6000)
            .unwrap();
        bed.run(ms(1000)).unwrap();
        let client = bed.client(0);
        assert!(client.get::<Fuse>(bomb).unwrap().0 > 5000 && client.get::<Remote>(bomb).is_some());
        assert_eq!((count::<Fuse>(client), client.get(smoke)), (1, Some(&Token(7))));
    }
}

#[test]
fn a_despawn_that_was_right_shows_no_ghost_and_leaves_nothing() {
    for ticks in [2, 30] {
        let mut bed = bombs(ticks);
        let (entities, mut seen) = (bed.client(0).world().len(), Vec::new());
        for _ in 0..300 {
            bed.step().unwrap();
            seen.push(count::<Fuse>(bed.client(0)));
        }
        seen.dedup();
        assert!(seen.ends_with(&[1, 0]) && seen.len() <= 3, "{seen:?}");
        assert_eq!((bed.client(0).world().len(), predictions(&mut bed).rollbacks), (entities, 0));
    }
}

#[test]
fn what_was_wrongly_done_to_an_entity_that_is_not_predicted_is_taken_back() {
    #[derive(Clone, PartialEq, Replicate)]
    struct Coin;
    #[derive(Clone, PartialEq, Replicate)]
    struct Marked;
    let take = |all: Query<(&Controls, &Stones)>,
                coins: Query<(Entity, &Hops), (With<Coin>, Everyone)>,
                mut commands: Commands| {
        for (coin, hops) in coins.iter().filter(|_| all.iter().any(|it| it.0.hop && it.1.0 > 0)) {
            if hops.0 == 0 { commands.despawn(coin) } else { commands.insert(coin, (Marked,)) }
        }
    };
    for stones in [0, 1] {
        let mut bed = settled_with(move |app| {
            app.replicate::<Coin>();
            app.replicate::<Marked>();
            app.shared(take);
        });
        (0..2).for_each(|hops| _ = bed.server.spawn((Replicated::EVERYWHERE, Coin, Hops(hops))));
        bed.run(ms(500)).unwrap();
        let (player, state) =
            (character(&mut bed, 0).0, |app: &mut App| (count::<Coin>(app), count::<Marked>(app)));
        hop(&mut bed);
        bed.run(ms(80)).unwrap();
        assert_eq!(on_both(&mut bed, state), [(2, 0), (1, 1)]);
        bed.server.edit().insert(player, (Stones(stones),)).unwrap();
        bed.run(ms(1000)).unwrap();
        assert_eq!(on_both(&mut bed, state), [[(2, 0), (1, 1)][stones as usize]; 2]);
    }
}

#[test]
fn a_predicted_resource_changes_at_once_and_is_corrected() {
    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Score(u32);
    let score = |all: Query<(Entity, &Controls)>, mut score: ResMut<Score>| {
        score.0 += hoppers(&all).count() as u32
    };
    let mut bed = settled_with(move |app| {
        _ = app.insert_resource(Score(0)).predict_resource::<Score>().shared(score)
    });
    hop(&mut bed);
    bed.run(ms(50)).unwrap();
    for frame in 0..60 {
        assert_eq!(bed.client(0).resource::<Score>().0, 1, "frame {frame}");
        bed.step().unwrap();
    }
    assert_eq!(predictions(&mut bed).rollbacks, 0);
    bed.server.insert_resource(Score(50));
    hop(&mut bed);
    run_in_wind(&mut bed, ms(600));
    assert_eq!(on_both(&mut bed, |app| app.resource::<Score>().0), [51; 2]);
}

#[test]
fn what_cannot_be_restored_fails_the_first_frame_with_its_fix() {
    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Mana(u32);
    let cases: [(fn(&mut App), &str); 12] = [
        (|app| _ = app.shared(|_: Query<&mut Token>| {}), "app.replicate::<Token>().predicted()"),
        (|app| _ = app.shared(|_: ResMut<Timers<Token>>| {}), "app.add_timers::<Token>()"),
        (
            |app| _ = app.shared(|_: EventReader<Fired<Token>>, _: Commands| {}),
            "app.add_timers::<Token>()",
        ),
        (|app| _ = app.shared(|_: Query<&mut Token>| {}), "app.roll_back::<Token>()"),
        (|app| _ = app.shared(|_: Option<ResMut<Token>>| {}), "writes the resource Token"),
        (|app| _ = app.shared(|_: Local<u8>| {}), "keeps a Local<u8>"),
        (|app| _ = app.shared(|_: EventReader<Token>, _: Commands| {}), "reads the event Token"),
        (|app| _ = app.shared(|_: Changes<Hops>, _: Commands| {}), "Changes<Hops>"),
        (|app| _ = app.shared(|_: Edit| {}), "the whole world"),
        (|app| _ = app.roll_back::<Mana>().replicate::<Mana>(), "make it .predicted()"),
        (
            |app| {
                _ = app
                    .shared(|_: Option<Res<Mana>>| {})
                    .add_systems(Stage::Tick, |_: Option<ResMut<Mana>>| {})
            },
            "reads the resource Mana",
        ),
        (
            |app| {
                _ = app
                    .roll_back::<Mana>()
                    .shared(|_: Option<ResMut<Mana>>| {})
                    .client(|_: Option<ResMut<Mana>>| {})
            },
            "would lose",
        ),
    ];
    let first_frame = |more: fn(&mut App)| -> Result {
        let mut bed = Testbed::new(move |app| more(app.add_plugin(game)))?;
        bed.join("Ada")?;
        bed.step()
    };
    for (more, advice) in cases {
        let error = first_frame(more).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
    let harmless = |app: &mut App| {
        app.never_roll_back::<Token>().shared(|_: Query<&mut Token>, _: Local<Gather<u8>>| {});
        app.shared((|_: Changes<Hops>, _: EventReader<u8>| {}).run_if(every(ms(100))));
        app.shared((|_: Edit| {}).in_set(RestoresItself));
    };
    first_frame(harmless).unwrap();
}

#[test]
fn a_replay_sees_a_resource_that_a_plugin_writes_at_the_very_end_of_a_tick() {
    let rise = |time: Res<Time>, mut tide: ResMut<Count<0>>| tide.0 = time.tick().0 as u32;
    let feel = |tide: Res<Count<0>>, mut all: Query<&mut Stones>| {
        all.iter_mut().for_each(|stones| stones.0 = stones.0.wrapping_mul(31) ^ tide.0);
    };
    let mut bed = settled_with(move |app| {
        let tide = move |app: &mut App| _ = app.add_systems(Stage::PostTick, rise);
        app.insert_resource(Count::<0>(0)).roll_back::<Count<0>>().shared(feel);
        app.on_server(tide).on_client(tide);
    });
    crate::rig::take::<Mispredicted>(bed.client(0));
    run_in_wind(&mut bed, ms(1000));
    let wrong = crate::rig::take::<Mispredicted>(bed.client(0));
    assert!(wrong.iter().all(|it| it.component == "Transform"), "{wrong:?}");
}

#[test]
fn a_resource_that_changes_between_two_shared_readers_is_an_error() {
    let mut bed = Testbed::new(|app| {
        app.add_plugin(game).insert_resource(Count::<0>(0)).roll_back::<Count<0>>();
        app.shared(|_: Res<Count<0>>| {});
        app.on_client(|app| _ = app.add_systems(Stage::Tick, |_: ResMut<Count<0>>| {}));
        app.shared(|_: Res<Count<0>>| {});
    })
    .unwrap();
    bed.join("Ada").unwrap();
    assert!(bed.step().unwrap_err().to_string().contains("write it in PreTick or PostTick"));
}

#[test]
fn a_despawn_stays_until_the_server_says_otherwise() {
    // The bomb's last states are lost, and so is its departure. Messages go on telling the tick.
    #[derive(Clone, Replicate)]
    struct Beat;
    let throw = |all: Query<(Entity, &Controls)>, mut commands: Commands| {
        hoppers(&all).for_each(|thrower| commands.spawn_predicted(thrower, (Fuse(20),)));
    };
    let burn = |mut bombs: Query<(Entity, &mut Fuse)>, mut commands: Commands| {
        for (bomb, fuse) in &mut bombs {
            fuse.0 = fuse.0.checked_sub(1).expect("it came back after it had gone off");
            (fuse.0 == 0).then(|| commands.despawn(bomb));
        }
    };
    let mut bed = settled_with(move |app| {
        app.replicate::<Fuse>().predicted();
        app.message::<Beat>();
        let beat = |mut out: EventWriter<ToClients<Beat>>| out.send(ToClients(To::All, Beat));
        app.shared((throw, burn)).server(beat);
    });
    hop(&mut bed);
    bed.run(ms(400)).unwrap();
    bed.conditions = link(150, 0, 1.0);
    bed.run(ms(3000)).unwrap();
    assert_eq!(count::<Fuse>(bed.client(0)), 0);
}

#[test]
fn a_queued_command_is_undone() {
    struct Spark;
    #[derive(Clone)]
    struct Tally(u32);
    let cast = |all: Query<(Entity, &Controls)>, mut commands: Commands| {
        for player in hoppers(&all) {
            commands.queue(move |edit, resources| {
                edit.spawn((Spark,));
                resources.get_mut::<Tally>().unwrap().0 += 1;
                let tallied = edit.entities_with::<Tally>().next().unwrap();
                edit.get_mut::<Tally>(tallied).unwrap().0 += 1;
                let count = edit.get(player).map_or(1, |it: &Token| it.0 + 1);
                edit.insert(player, (Token(count),)).unwrap();
                let doomed = edit.entities_with::<u8>().next().unwrap();
                edit.despawn(doomed).unwrap();
            });
        }
    };
    let mut bed = settled_with(move |app| {
        app.roll_back::<Tally>().insert_resource(Tally(0)).shared(cast).spawn((Tally(0),));
        (0..40_u8).for_each(|it| _ = app.spawn((it,)));
    });
    hop(&mut bed);
    run_in_wind(&mut bed, ms(600));
    let counts = on_both(&mut bed, |app| {
        let (tally, edit) = (app.resource::<Tally>().0, app.edit());
        let tallied = edit.get::<Tally>(edit.entities_with::<Tally>().next().unwrap()).unwrap().0;
        let token = edit.get::<Token>(edit.entities_with::<Token>().next().unwrap()).unwrap().0;
        [tally, tallied, token, count::<Spark>(app) as u32, 40 - count::<u8>(app) as u32]
    });
    assert_eq!(counts, [[1; 5]; 2]);
}

#[test]
fn a_queued_command_that_cannot_be_undone_fails_its_frame_with_the_fix() {
    let cases: [(fn(&mut Edit, &mut Resources, Entity), &str); 4] = [
        (|_, all, _| _ = all.insert(Token(0)), "writes the resource Token"),
        (|edit, _, it| _ = edit.get_mut::<Token>(it), "app.roll_back::<Token>()"),
        (|edit, _, it| _ = edit.remove::<Token>(it), "writes the component Token"),
        (|edit, _, _| _ = edit.world(), "takes World"),
    ];
    for (command, advice) in cases {
        let mut bed = Testbed::new(move |app| {
            let entity = app.add_plugin(game).spawn((Token(0),));
            app.shared(move |mut commands: Commands| {
                commands.queue(move |edit, all| command(edit, all, entity));
            });
        })
        .unwrap();
        bed.join("Ada").unwrap();
        let error = bed.run(ms(200)).unwrap_err().to_string();
        assert!(error.contains("queued") && error.contains(advice), "{error}");
    }
}
