//! Taking and returning a network id, in a pool that is unused, nearly full and exhausted.

use std::hint::black_box;

use hecaton::{Result, Threads};
use hecaton_net::IdPools;

use crate::ecs_workload::measure;
use crate::report::Line;

const POOL: u8 = 1;
const POOL_SIZE: u32 = 1_000_000;
const CYCLES: u32 = 1_000_000;

pub fn run(threads: &Threads) -> Result {
    for (case, taken) in [("empty", 0), ("nearly_full", POOL_SIZE - 1), ("exhausted", POOL_SIZE)] {
        let mut pools = IdPools::new(&[POOL_SIZE, POOL_SIZE])?;
        (0..taken).try_for_each(|_| pools.take(POOL).map(drop)).ok_or("the pool ran out early")?;
        let mut returned = 0;
        let ms = measure(20, || {
            let mut cycle =
                || black_box(pools.take(black_box(POOL))).is_some_and(|id| pools.give_back(id));
            returned = (0..CYCLES).filter(|_| cycle()).count();
        });
        Line::new("ids", case, threads, ms, returned as f64)
            .with("ns_per_id", ms * 1e6 / f64::from(CYCLES))
            .print()?;
    }
    Ok(())
}
