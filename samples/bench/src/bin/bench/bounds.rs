//! What the machine allows: bare loops with no engine, each split evenly over threads that never meet.

use std::hint::black_box;
use std::ops::Range;
use std::sync::Barrier;

use hecaton::prelude::*;
use hecaton::render::Matrix3x4;

use crate::crowd_workload::JOINTS;
use crate::ecs_workload::cull::OBJECTS;
use crate::ecs_workload::iterate::ENTITIES;
use crate::ecs_workload::measure;
use crate::ecs_workload::schedule::{CASES, Case, initial};
use crate::ecs_workload::transforms::NODES;
use crate::report::Line;

const PASSES: u32 = 100;
const TRANSFORM: usize = size_of::<Transform>();
/// What a server keeps for each entity that a client sees.
const SLOT: usize = 13;

/// A case, and the bytes that it must read and must write in a frame.
const TRAFFIC: [(&str, usize, usize); 7] = [
    ("iterate", ENTITIES as usize * 12, ENTITIES as usize * 12),
    // Each transform goes to the change feed's copy, and to its matrix.
    ("all-moved", NODES * TRANSFORM, NODES * (TRANSFORM + size_of::<GlobalTransform>())),
    ("borrowed", NODES * 2 * TRANSFORM, 0),
    // A sphere for each box, and a list of a quarter of them.
    ("cull", OBJECTS * 16, OBJECTS / 4 * size_of::<Entity>()),
    ("crowd", 0, 4000 * JOINTS * size_of::<Matrix3x4>()),
    // Each client's slots and packets.
    ("view_1000", 0, 1000 * (200 * SLOT + 2200)),
    ("all_100", 0, 100 * (4000 * SLOT + 42_600)),
];

/// Gives each thread its share of `items`. Returns the slowest one's time, and the sum of their checksums.
fn split(
    threads: usize,
    items: usize,
    work: impl Fn(Range<usize>, &Barrier) -> (f64, u64) + Sync,
) -> Result<(f64, u64)> {
    let (ready, work) = (&Barrier::new(threads), &work);
    std::thread::scope(|scope| {
        let share = |number| items * number / threads..items * (number + 1) / threads;
        let running: Vec<_> =
            (0..threads).map(|number| scope.spawn(move || work(share(number), ready))).collect();
        running.into_iter().try_fold((0.0, 0), |(slowest, sum), thread| {
            let (ms, checksum) = thread.join().map_err(|_| "a bare loop panicked")?;
            Ok((ms.max(slowest), sum + checksum))
        })
    })
}

/// The `schedule` workload on plain arrays.
fn arithmetic(case: Case, entities: Range<usize>, ready: &Barrier) -> (f64, u64) {
    let mut columns: [Vec<u32>; 16] =
        std::array::from_fn(|k| entities.clone().map(|i| initial(i as u32, k)).collect());
    ready.wait();
    let ms = measure(case.frames, || {
        for system in 0..case.systems {
            let (p, kernel) = (7 * system as usize % 16, black_box(case.kernel(system)));
            let mut written = std::mem::take(&mut columns[p % 12]);
            let read = columns[(5 * p + 3) % 16].iter().zip(&columns[12 + p % 4]);
            written.iter_mut().zip(read).for_each(|(w, (&a, &b))| kernel.apply(w, a, b));
            columns[p % 12] = written;
        }
    });
    (ms, columns.iter().flatten().map(|&value| u64::from(value)).sum())
}

fn traffic(read_bytes: usize, written_bytes: usize, ready: &Barrier) -> (f64, u64) {
    let (read, mut written) =
        (vec![[1_u64; 8]; read_bytes / 64], vec![[1_u64; 8]; written_bytes / 64]);
    ready.wait();
    // Touching a word of each cache line moves the whole line.
    let ms = measure(PASSES, || {
        black_box(black_box(&read).iter().map(|line| line[0]).sum::<u64>());
        black_box(&mut written).iter_mut().for_each(|line| line[0] += 1);
    });
    (ms, 0)
}

pub fn run(threads: &Threads) -> Result {
    let count = threads.jobs().size();
    for case in CASES {
        let (ms, sum) =
            split(count, case.entities as usize, |share, ready| arithmetic(case, share, ready))?;
        Line::new("arithmetic", case.name, threads, ms, sum as f64).print()?;
    }
    for (case, read, written) in TRAFFIC {
        let (ms, _) =
            split(count, count, |_, ready| traffic(read / count, written / count, ready))?;
        Line::new("memory", case, threads, ms, 0.0).with("bytes", read + written).print()?;
    }
    Ok(())
}
