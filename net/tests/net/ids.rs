//! Pools of network ids.

use hecaton_net::*;

use crate::rig::*;

#[test]
fn an_empty_pool_falls_back_on_the_shared_one_and_keeps_its_own_reserved() {
    let mut pools = IdPools::new(&[2, 1, 1]).unwrap();
    let taken: Vec<_> = std::iter::from_fn(|| pools.take(1)).collect();
    assert_eq!(taken.len(), 3);
    assert!(pools.take(IdPools::SHARED).is_none() && pools.take(2).is_some());
    assert!(pools.give_back(taken[0]));
    assert!(pools.take(IdPools::SHARED).is_none() && pools.take(1).is_some());
}

#[test]
fn a_reused_id_differs_and_a_second_return_is_refused() {
    let mut pools = IdPools::new(&[1]).unwrap();
    let first = pools.take(0).unwrap();
    assert!(pools.give_back(first) && !pools.give_back(first));
    let second = pools.take(0).unwrap();
    assert!(second != first && !pools.give_back(first) && pools.give_back(second));
}

#[test]
fn a_server_that_runs_out_of_ids_says_so_and_reuses_those_that_come_back() {
    let mut config = ServerConfig::in_memory();
    config.ids = IdPools::new(&[1, 1]).unwrap();
    let mut rig = Rig::with(1, protocol, config);
    let [first, second] = [1, 2].map(|tag| rig.spawn(tag, 0.0));
    rig.server.spawn((Replicated::NEARBY.with_pool(1), Tag(3)));
    assert!(rig.server.tick().unwrap_err().to_string().contains("ids have run out"));
    [first, second].into_iter().for_each(|entity| rig.server.edit().despawn(entity).unwrap());
    rig.run(10);
    rig.spawn(4, 0.0);
    rig.run(1);
    assert_eq!(rig.players[0].tags(), [3, 4]);
}
