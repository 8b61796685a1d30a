//! A hierarchy is relevant as a whole, and each of its members is shown in its place.

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

fn child(rig: &mut Rig, parent: Entity, tag: u32, replicated: Replicated, x: f32) -> Entity {
    rig.server.spawn((replicated, Tag(tag), at(x), Parent(parent)))
}

fn shown_x(player: &mut Player, tag: u32) -> f32 {
    player.get::<GlobalTransform>(tag).unwrap().translation().x
}

#[test]
fn a_ship_comes_and_goes_whole_for_one_who_stands_by_its_bow() {
    let mut rig = Rig::new(1);
    let ship = rig.spawn(1, 0.0);
    child(&mut rig, ship, 2, Replicated::NEARBY, 100.0);
    child(&mut rig, ship, 3, Replicated::NEARBY, -100.0);
    rig.server.spawn((Replicated::NEARBY, Tag(4), Parent(ship)));
    for (x, is_seen) in
        [(111.0, false), (110.0, true), (112.0, true), (113.0, false), (-95.0, true)]
    {
        rig.look(0, x, Viewer::within(10.0, 2.0));
        rig.run(1);
        assert_eq!(
            rig.players[0].tags(),
            if is_seen { vec![1, 2, 3, 4] } else { vec![] },
            "at {x}"
        );
    }
}

#[test]
fn a_private_child_is_sent_only_to_its_own_and_brings_what_is_above_it() {
    let mut rig = Rig::new(3);
    let cart = rig.spawn(1, 0.0);
    rig.set(cart, Secret(1));
    child(&mut rig, cart, 2, Replicated::NEARBY, 0.0);
    let chest = child(&mut rig, cart, 3, Replicated::PRIVATE, 0.0);
    child(&mut rig, chest, 4, Replicated::EVERYWHERE, 0.0);
    let purse = child(&mut rig, chest, 5, Replicated::PRIVATE, 0.0);
    rig.set(purse, Owner(rig.players[1].connection));
    child(&mut rig, chest, 6, Replicated::NEARBY.in_group(Group(1)), 0.0);
    rig.look(1, 500.0, Viewer::within(10.0, 0.0));
    rig.look(2, 500.0, Viewer::within(10.0, 0.0).in_group(Group(1)));
    rig.run(1);
    let seen = [0, 1, 2].map(|player| rig.players[player].tags());
    assert_eq!(seen, [vec![1, 2], vec![1, 2, 3, 4, 5, 6], vec![1, 2, 3, 4, 6]]);
    assert_eq!(rig.players[1].get::<Secret>(1), None);
    assert_eq!(rig.players[1].get::<Owned>(1), None);
}

#[test]
fn a_crowded_view_follows_a_new_parent_at_once_and_keeps_its_entity() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::within(10.0, 0.0).with_bytes_per_second(u32::MAX));
    (10..5000).for_each(|tag| _ = rig.spawn(tag, 0.0));
    let (knight, ship) = (rig.spawn(1, 0.0), rig.spawn(2, 200.0));
    let sword = child(&mut rig, knight, 3, Replicated::NEARBY, 1.0);
    rig.run(3);
    let own = rig.players[0].find(3);
    rig.set(sword, Parent(rig.players[0].connection));
    rig.run(1);
    assert_eq!((rig.players[0].find(2), rig.players[0].find(3)), (None, own));
    rig.server.edit().insert(sword, (Parent(ship), at(-199.0))).unwrap();
    rig.run(1);
    assert_eq!((shown_x(&mut rig.players[0], 3), rig.players[0].find(3)), (1.0, own));
    child(&mut rig, ship, 4, Replicated::NEARBY, 0.0);
    rig.run(1);
    assert_eq!(rig.players[0].tags()[..4], [1, 2, 3, 4]);
}

#[test]
fn a_child_whose_parent_is_not_sent_is_shown_in_its_place() {
    fn without_parents(app: &mut App) {
        app.replicate::<Tag>();
        app.replicate::<Transform>();
    }
    for (game, is_replicated) in [(protocol as fn(&mut App), false), (without_parents, true)] {
        let mut rig = Rig::with(1, game, ServerConfig::in_memory());
        let river = rig.server.spawn((at(100.0),));
        let raft = rig.server.spawn((at(10.0), Parent(river)));
        if is_replicated {
            rig.set(raft, Replicated::NEARBY);
        }
        let barrel = child(&mut rig, raft, 1, Replicated::NEARBY, 1.0);
        child(&mut rig, barrel, 2, Replicated::NEARBY, 0.5);
        let expect = |rig: &mut Rig, x: f32| {
            rig.run(1);
            assert_eq!([1, 2].map(|tag| shown_x(&mut rig.players[0], tag)), [x, x + 0.5]);
        };
        expect(&mut rig, 111.0);
        rig.set(river, at(200.0));
        expect(&mut rig, 211.0);
        rig.set(barrel, at(2.0));
        expect(&mut rig, 212.0);
        rig.server.edit().remove::<Parent>(raft);
        expect(&mut rig, 12.0);
        rig.set(raft, Replicated::NEARBY);
        expect(&mut rig, 12.0);
        rig.server.edit().remove::<Replicated>(raft);
        expect(&mut rig, 12.0);
        assert_eq!(rig.players[0].get::<Parent>(1), None);
        rig.server.edit().remove::<Parent>(barrel);
        expect(&mut rig, 2.0);
    }
}

#[test]
fn a_prespawned_or_predicted_child_keeps_its_own_transform() {
    let mut rig = Rig::new(1);
    let wall = rig.server.spawn((at(10.0),));
    let [door, walker] = [1, 2].map(|tag| child(&mut rig, wall, tag, Replicated::NEARBY, 1.0));
    rig.set(door, Prespawned(1));
    rig.run(1);
    assert_eq!([1, 2].map(|tag| rig.players[0].get(tag)), [Some(at(1.0)), Some(at(11.0))]);
    rig.set(walker, Predicted);
    rig.run(1);
    assert_eq!(rig.players[0].get(2), Some(at(1.0)));
}

#[test]
fn a_parent_with_more_children_than_it_can_list_comes_and_goes_whole() {
    const CHILDREN: usize = 17_000;
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::within(10.0, 0.0).with_bytes_per_second(4_000_000));
    let hive = rig.spawn(1, 0.0);
    (0..CHILDREN).for_each(|_| _ = rig.server.spawn((Replicated::NEARBY, Parent(hive))));
    for wanted in [CHILDREN, 0] {
        let mut counts = (0..30).map(|_| {
            rig.run(1);
            rig.players[0].app.edit().entities_with::<Parent>().count()
        });
        assert_eq!(counts.find(|&count| count != CHILDREN - wanted), Some(wanted));
        rig.set(hive, at(100.0));
    }
}
