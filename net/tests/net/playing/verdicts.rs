//! A predicted message is heard once, and is then confirmed or cancelled.

use super::*;
use crate::rig::take;

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Whoosh(Entity, #[replicate(range = 0.0..=1.0, bits = 4)] f32);

fn bed() -> Testbed {
    let swing = |all: Query<(Entity, &Controls, &Stones)>,
                 mut out: EventWriter<ToClients<Whoosh>>| {
        let swingers = all.iter().filter(|(_, controls, stones)| controls.hop && stones.0 > 0);
        out.send_all(swingers.map(|(it, ..)| ToClients(To::Viewers(it), Whoosh(it, 0.123))));
    };
    settled_with(move |app| {
        app.message::<Whoosh>().predicted();
        app.shared(swing)
            .on_client(record::<FromServer<Whoosh>>)
            .on_client(record::<Verdict<Whoosh>>);
    })
}

/// How many a player has heard, had confirmed and had cancelled.
fn tally(bed: &mut Testbed, player: usize) -> [usize; 3] {
    let verdicts = take::<Verdict<Whoosh>>(bed.client(player));
    let confirmed = verdicts.iter().filter(|it| matches!(it, Verdict::Confirmed(_))).count();
    [take::<FromServer<Whoosh>>(bed.client(player)).len(), confirmed, verdicts.len() - confirmed]
}

#[test]
fn its_author_hears_it_at_once_and_everybody_once() {
    let mut bed = bed();
    bed.join("Bob").unwrap();
    bed.run(ms(1000)).unwrap();
    hop(&mut bed);
    bed.run(ms(42)).unwrap();
    assert_eq!([tally(&mut bed, 0), tally(&mut bed, 1)], [[1, 0, 0], [0; 3]]);
    run_in_wind(&mut bed, ms(1000));
    assert_eq!([tally(&mut bed, 0), tally(&mut bed, 1)], [[0, 1, 0], [1, 0, 0]]);
}

#[test]
fn one_that_is_late_is_not_cancelled() {
    let mut bed = bed();
    hop(&mut bed);
    let player = character(&mut bed, 0).0;
    // The input is on its way, and the server's answer is held up.
    bed.run_until(|bed| bed.server.get(player) == Some(&Hops(1))).unwrap();
    bed.link(0).outage = true;
    bed.run(ms(1000)).unwrap();
    bed.link(0).outage = false;
    bed.run(ms(2000)).unwrap();
    assert_eq!(tally(&mut bed, 0), [1, 1, 0]);
}

#[test]
fn one_that_the_server_does_not_send_is_cancelled() {
    for disconnects in [false, true] {
        let mut bed = bed();
        let player = character(&mut bed, 0).0;
        bed.server.edit().insert(player, (Stones(0),)).unwrap();
        hop(&mut bed);
        bed.run(ms(42)).unwrap();
        disconnects.then(|| bed.client(0).resource_mut::<Client>().disconnect());
        bed.run(ms(600)).unwrap();
        assert_eq!(tally(&mut bed, 0), [1, 0, 1]);
    }
}
