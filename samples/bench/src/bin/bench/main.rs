//! Runs benchmark workloads on Hecaton, and prints one JSON line for each case.

mod bounds;
mod crowd;
mod cull;
mod ids;
mod iterate;
mod level;
mod navigate;
mod replicate;
mod report;
mod rollback;
mod saves;
mod scaling;
mod schedule;
mod spatial;
mod transforms;

#[allow(dead_code, missing_docs, clippy::manual_is_multiple_of, reason = "shared with the peers")]
#[path = "../../../peers/ecs/src/workload.rs"]
mod ecs_workload;
#[allow(dead_code, missing_docs, reason = "shared with the peer, which uses the rest")]
#[path = "../../../peers/replicate/src/workload.rs"]
mod replicate_workload;

#[allow(dead_code, missing_docs, reason = "shared with the peer, which uses the rest")]
#[path = "../../../peers/crowd/src/workload.rs"]
mod crowd_workload;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use hecaton::{Result, Threads};

/// Runs benchmark workloads on Hecaton, and prints one JSON line for each case.
#[derive(Parser)]
#[command(name = "bench")]
struct Arguments {
    /// The number of job threads
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: u16,
    /// What to run; all of them if none is named
    workloads: Vec<Workload>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    /// Many systems with conflicts
    Schedule,
    /// One parallel query over a million entities
    Iterate,
    /// Propagation through 100,000 nodes
    Transforms,
    /// Frustum culling of 100,000 boxes
    Cull,
    /// 250 and 4000 characters that each blend two clips
    Crowd,
    /// 4000 characters over 128 distinct clips
    CrowdClips,
    /// Characters with a state machine, a montage, notifies, root motion, a follower and a socket
    CrowdFull,
    /// Loading levels of 10,000 and 100,000 nodes
    Level,
    /// Baking a town, 2000 paths through it, and crowds of 4000 and 40,000 in its streets
    Navigate,
    /// Replication of 4000 entities to 100 and 1000 clients, and of 40,000 to 10,000
    Replicate,
    /// Replaying 10 ticks for one player among 4000 entities
    Rollback,
    /// Saving 1000 players and loading one: on SQLite, and under .ci/postgres on PostgreSQL too
    Saves,
    /// Taking and returning a network id
    Ids,
    /// A query of the spatial index, beside a linear scan
    Spatial,
    /// Ten and a hundred times the entities, systems, events and timers
    Scaling,
    /// The other workloads' arithmetic or memory traffic alone, in bare loops
    Bounds,
}

fn run(arguments: &Arguments) -> Result {
    let threads = Threads::new(arguments.threads.into())?;
    let chosen = if arguments.workloads.is_empty() {
        Workload::value_variants()
    } else {
        &arguments.workloads
    };
    // The main loop is on a job thread, as `App::run_in_pool` puts a game's.
    threads.jobs().run(|| {
        chosen.iter().try_for_each(|workload| match workload {
            Workload::Schedule => schedule::run(&threads),
            Workload::Iterate => iterate::run(&threads),
            Workload::Transforms => transforms::run(&threads),
            Workload::Cull => cull::run(&threads),
            Workload::Crowd => crowd::run(&threads),
            Workload::CrowdClips => crowd::run_many_clips(&threads),
            Workload::CrowdFull => crowd::run_full(&threads),
            Workload::Level => level::run(&threads),
            Workload::Navigate => navigate::run(&threads),
            Workload::Replicate => replicate::run(&threads),
            Workload::Rollback => rollback::run(&threads),
            Workload::Saves => saves::run(&threads),
            Workload::Ids => ids::run(&threads),
            Workload::Spatial => spatial::run(&threads),
            Workload::Scaling => scaling::run(&threads),
            Workload::Bounds => bounds::run(&threads),
        })
    })
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
