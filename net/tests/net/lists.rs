//! Lists, maps and sets that send only what changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;
use hecaton::Tracked;
use hecaton::prelude::*;
use hecaton_net::internal::Direction;
use hecaton_net::*;

use crate::playing;
use crate::rig::*;
use crate::simulator::for_seeds;

/// Ten bytes in a list.
#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
struct Slot {
    item: u32,
    count: u16,
    wear: f32,
}

fn slot(item: u32) -> Slot {
    Slot { item, count: 1, wear: 1.0 }
}

fn slots(count: u32) -> Vec<Slot> {
    (0..count).map(slot).collect()
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Holder<T>(T);

/// Makes one random change to a list.
fn edit<T>(list: &mut Vec<T>, random: &mut Rng, item: impl Fn(&mut Rng) -> T) {
    let [a, b] = [(); 2].map(|()| random.usize(..list.len().max(1)));
    match random.u8(..40) {
        _ if list.is_empty() => list.extend((0..random.u8(..60)).map(|_| item(random))),
        0 => _ = list.drain(a.min(b)..=a.max(b)),
        1 => _ = list.splice(a..a, (0..random.u8(..40)).map(|_| item(random))),
        2 => random.shuffle(&mut list[a.min(b)..a.max(b)]),
        3..8 => list.swap(a, b),
        8..12 => list.push(item(random)),
        12..18 => list.insert(a, item(random)),
        18..26 => _ = list.remove(a),
        26..30 => list[0] = item(random),
        _ => list[a] = item(random),
    }
}

/// A list for other tests, which is long enough for patches more often than not.
#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Shelf(Vec<Option<u32>>);

impl Shelf {
    pub fn edited(mut self, random: &mut Rng) -> Self {
        edit(&mut self.0, random, |random| (random.u8(..4) > 0).then(|| random.u32(..)));
        self
    }
}

/// A client that holds one value.
struct Link<T> {
    rig: Rig,
    entity: Entity,
    value: T,
}

impl<T: Replicate + Tracked> Link<T> {
    fn new(value: T) -> Self {
        let game = |app: &mut App| _ = app.add_plugin(protocol).replicate::<Holder<T>>();
        let mut rig = Rig::with(1, game, ServerConfig::in_memory());
        let entity = rig.server.spawn((Replicated::NEARBY, Tag(0), Holder(value.clone())));
        rig.run(5);
        Self { rig, entity, value }
    }

    fn change(&mut self, change: impl FnOnce(&mut T)) {
        change(&mut self.value);
        self.rig.set(self.entity, Holder(self.value.clone()));
        self.rig.run(1);
    }

    /// The bytes of the value that the client is sent in the tick of a change, which must then have arrived.
    fn cost(&mut self, change: impl FnOnce(&mut T)) -> u64 {
        let before = received(self.rig.players[0].stats(), "Holder");
        self.change(change);
        assert!(self.rig.players[0].get(0) == Some(Holder(self.value.clone())));
        let bytes = received(self.rig.players[0].stats(), "Holder") - before;
        self.rig.run(3);
        bytes
    }

    /// Checks that each change in turn costs at most the bytes beside it.
    fn check(mut self, name: &str, changes: &[(u64, fn(&mut T))]) {
        let costs = Vec::from_iter(changes.iter().map(|(_, change)| self.cost(change)));
        println!("{name}: {costs:?}");
        assert!(costs.iter().zip(changes).all(|(cost, it)| (1..=it.0).contains(cost)), "{costs:?}");
    }
}

fn received(stats: &ClientStats, prefix: &str) -> u64 {
    stats.component_bytes().filter(|it| it.0.starts_with(prefix)).map(|it| it.1).sum()
}

const OTHER: Slot = Slot { item: u32::MAX, count: 999, wear: 0.1 };

#[test]
fn one_slot_of_200_costs_about_one_slot() {
    for (name, start) in [("distinct", slots(200)), ("equal", vec![slot(7); 200])] {
        Link::new(start).check(
            name,
            &[
                (13, |all| all[100] = OTHER),
                (4, |all| all[50].count += 1),
                (17, |all| all.insert(20, OTHER)),
                (10, |all| _ = all.remove(0)),
                (17, |all| all.push(OTHER)),
                (26, |all| (all[3], all[190]) = (OTHER, OTHER)),
            ],
        );
    }
}

#[test]
fn so_does_one_of_a_list_that_is_mostly_empty() {
    Link::new(Vec::from_iter((0..200).map(|at| (at % 20 == 3).then(|| slot(at))))).check(
        "options",
        &[
            (18, |all| all[100] = Some(OTHER)),
            (8, |all| all[100] = None),
            (26, |all| all.swap(3, 190)),
            (18, |all| all.insert(50, Some(OTHER))),
            (10, |all| _ = all.remove(10)),
        ],
    );
}

#[test]
fn so_does_one_string_of_200() {
    Link::new(Vec::from_iter((0..200).map(|at| format!("line number {at}")))).check(
        "strings",
        &[
            (20, |all| all[100] = "another".into()),
            (24, |all| all[50].push('!')),
            (16, |all| all.insert(20, "inserted".into())),
            (7, |all| _ = all.remove(5)),
            (20, |all| (all[0], all[199]) = ("a".into(), "z".into())),
        ],
    );
}

#[test]
fn so_does_one_entry_of_a_map_or_a_set() {
    macro_rules! check_map {
        ($Map:ident) => {
            Link::new($Map::<u32, Slot>::from_iter((0..200).map(|at| (2 * at, slot(at))))).check(
                stringify!($Map),
                &[
                    (13, |all| _ = all.insert(200, OTHER)),
                    (21, |all| _ = all.insert(41, OTHER)),
                    (8, |all| _ = all.remove(&100)),
                    (26, |all| all.extend([(2, OTHER), (390, OTHER)])),
                ],
            )
        };
    }
    check_map!(BTreeMap);
    check_map!(HashMap);
    Link::new(BTreeSet::from_iter((0..200_u32).map(|at| 2 * at)))
        .check("set", &[(11, |all| _ = all.insert(41)), (8, |all| _ = all.remove(&100))]);
}

#[test]
fn so_does_one_in_a_list_that_is_nested_or_beside_others() {
    Link::new((vec![slots(50); 4], "a name".to_owned(), slots(200))).check(
        "nested",
        &[
            (13, |all| all.0[2][25] = OTHER),
            (18, |all| all.0[1].insert(7, OTHER)),
            (9, |all| _ = all.0.remove(0)),
            (26, |all| (all.0[0][0], all.2[199]) = (OTHER, OTHER)),
            (14, |all| all.1.push('s')),
        ],
    );
}

#[test]
fn so_does_one_of_a_resource_or_of_a_predicted_component() {
    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Market(Vec<Slot>);
    let game = |app: &mut App| {
        app.add_plugin(playing::game).replicate_resource::<Market>();
        app.replicate::<Holder<Vec<Slot>>>().predicted();
    };
    let mut bed = Testbed::new(game).unwrap();
    let ada = bed.join("Ada").unwrap();
    bed.run(ms(500)).unwrap();
    let (player, mut all) = (bed.connection(ada).unwrap(), slots(200));
    let mut send = |all: &Vec<Slot>| {
        bed.server.edit().insert(player, (Holder(all.clone()),)).unwrap();
        bed.server.insert_resource(Market(all.clone()));
        bed.run(ms(1000)).unwrap();
        let own = bed.replica(ada, player).unwrap();
        let client = bed.client(ada);
        assert_eq!(client.get(own), Some(&Holder(all.clone())));
        assert_eq!(&client.resource::<Market>().0, all);
        ["Market", "Holder", "prediction of Holder"].map(|name| received(client.resource(), name))
    };
    let before = send(&all);
    all[100] = OTHER;
    let after = send(&all);
    let costs = [0, 1, 2].map(|at| after[at] - before[at]);
    println!("resource, component and exact copy: {costs:?}");
    assert!(costs.iter().all(|cost| (1..=30).contains(cost)), "{costs:?}");
}

#[test]
fn many_changes_at_once_cost_about_what_they_change() {
    Link::new(slots(5000)).check(
        "many",
        &[
            (3 * 500 + 10, |all| all.iter_mut().step_by(10).for_each(|slot| slot.count += 1)),
            (4 * 500 + 10, |all| all.retain(|slot| slot.item % 10 != 5)),
        ],
    );
    let shift = |all: &mut Vec<Slot>| {
        all.drain(100..1100);
        all.push(OTHER);
    };
    Link::new(slots(5000)).check("block", &[(30, shift)]);
    let tiles = Vec::from_iter((0..20_000_u32).map(|at| (at / 700 % 3) as u8));
    Link::new(tiles)
        .check("tiles", &[(4 * 400, |all| all.iter_mut().step_by(50).for_each(|tile| *tile += 1))]);
}

#[test]
fn a_list_that_is_short_or_all_new_goes_whole() {
    assert_eq!(Link::new(slots(3)).cost(|all| all[1].count += 1), 31);
    assert_eq!(Link::new(slots(200)).cost(|all| all.fill(OTHER)), 2002);
}

#[test]
fn a_patch_to_a_large_list_goes_in_a_datagram() {
    let mut link = Link::new(slots(20_000));
    link.rig.players[0].link.set_tap(|to, channel, _| {
        assert!(to == Direction::ToServer || format!("{channel:?}") == "Datagram");
    });
    assert!(link.cost(|all| all.insert(10_000, OTHER)) < 20);
}

#[test]
fn a_slot_that_changes_in_every_tick_of_an_outage_is_sent_once() {
    let mut link = Link::new(slots(200));
    link.rig.players[0].link.outage = true;
    (0..100).for_each(|_| link.change(|all| all[100].count += 1));
    link.rig.players[0].link.outage = false;
    assert_eq!(link.cost(|all| all[100].count += 1), 4);
}

#[test]
fn a_client_whose_baseline_has_been_forgotten_gets_the_whole_list_and_then_patches_again() {
    // One is too old, and the other has more changes since than are kept.
    let changes: [(_, fn(&mut Vec<u8>)); 2] =
        [(300, |all| all[0] ^= 1), (60, |all| all.rotate_left(1))];
    for (ticks, change) in changes {
        let mut link = Link::new(Vec::from_iter(0..200));
        link.rig.players[0].link.outage = true;
        (0..ticks).for_each(|_| link.change(change));
        link.rig.players[0].link.outage = false;
        assert_eq!(link.cost(change), 202);
        assert!(link.cost(change) < 10);
    }
}

#[test]
fn patches_cannot_grow_a_replica_past_its_limit() {
    let mut link = Link::new(slots(200));
    link.rig.players[0].client().config.max_replica_bytes = 3000;
    link.rig.reconnect(0);
    link.rig.run(5);
    assert!(link.cost(|all| all.extend(slots(50))) < 600);
    link.change(|all| all.extend(slots(60)));
    assert_eq!(ended(&link.rig.players[0].app).map(Disconnect::cause), Some(Cause::Overflow));
}

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
struct Bag {
    /// Which of the model's values this is.
    version: u32,
    slots: Vec<Slot>,
    shelf: Option<Shelf>,
    notes: Vec<String>,
    counts: BTreeMap<u8, u16>,
    rows: Vec<Vec<u8>>,
    /// Escapes the whole value while it is out of range.
    #[replicate(range = 0.0..=1.0, bits = 1)]
    weight: f32,
}

impl Bag {
    fn change(&mut self, random: &mut Rng) {
        let bytes = |random: &mut Rng| (0..random.u8(..6)).map(|_| random.u8(..3)).collect();
        match random.u8(..100) {
            0 => *self = Self { version: self.version, ..Self::default() },
            1 => self.shelf = None,
            2..5 => self.weight = random.choice([0.0, 1.0, 2.0]).unwrap(),
            5..30 => edit(&mut self.slots, random, |random| slot(random.u32(..40))),
            30..50 => self.shelf = Some(self.shelf.take().unwrap_or_default().edited(random)),
            50..65 => edit(&mut self.notes, random, |random| "é".repeat(random.usize(..5))),
            65..75 => _ = self.counts.insert(random.u8(..20), random.u16(..)),
            75..80 => _ = self.counts.remove(&random.u8(..20)),
            _ => edit(&mut self.rows, random, bytes),
        }
    }
}

/// Returns how many different values the clients held.
fn play(threads: &Threads, seed: u64) -> usize {
    let (mut random, mut config) = (Rng::with_seed(seed), ServerConfig::in_memory());
    config.send_every = random.u32(1..3);
    let game = |app: &mut App| _ = app.add_plugin(protocol).replicate::<Bag>();
    let mut rig = Rig::on(threads.clone(), 2, game, config);
    for Player { link, .. } in &mut rig.players {
        link.conditions =
            Conditions::new(ms(random.u64(..300)), ms(random.u64(..300)), random.f64() * 0.5)
                .with_duplication(random.f64() * 0.3);
        link.datagram_bytes = random.usize(200..1400);
    }
    let (mut model, mut held) = (vec![Bag::default()], BTreeSet::new());
    let entity = rig.server.spawn((Replicated::NEARBY, Tag(0), Bag::default()));
    for tick in 0..400 {
        let is_playing = tick < 100;
        if is_playing && random.u8(..4) > 0 {
            let mut bag = Bag { version: model.len() as u32, ..model[model.len() - 1].clone() };
            (0..random.choice([0, 1, 1, 1, 2, 3, 30]).unwrap())
                .for_each(|_| bag.change(&mut random));
            rig.set(entity, bag.clone());
            model.push(bag);
        }
        rig.run(1);
        for (number, player) in rig.players.iter_mut().enumerate() {
            player.link.outage = is_playing && player.link.outage ^ (random.u8(..25) == 0);
            assert_eq!(ended(&player.app), None);
            if let Some(bag) = player.get::<Bag>(0) {
                assert_eq!(bag, model[bag.version as usize]);
                held.insert((number, bag.version));
            }
        }
        if !is_playing && rig.mismatches() == 0 {
            return held.len();
        }
    }
    panic!("the replicas did not converge");
}

#[test]
fn under_loss_duplication_and_reordering_a_client_holds_only_values_that_the_server_had() {
    assert!(for_seeds("LIST_SEEDS", 0..100, play) > 2);
}
