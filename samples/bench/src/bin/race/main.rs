//! Races Hecaton with its peers, and prints the table for `docs/performance.md`.

mod navigate;
mod runs;
mod table;
mod targets;
mod zone;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use hecaton::Result;

use crate::runs::{Program, Results};

/// Builds Hecaton's benchmarks and the peers with the same profile, runs them in turn, and prints a
/// Markdown table of each side's best median, and of the zone's median round. It exits 1 if a run
/// fails, a checksum differs or a target is missed.
#[derive(Parser)]
#[command(name = "race")]
struct Arguments {
    /// How often each side runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// What to race; all of them if none is named
    suites: Vec<Suite>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Scheduling, iteration, transforms and culling, against Bevy, Flecs and bare hecs
    Ecs,
    /// Animation, against Bevy
    Crowd,
    /// Baking, paths and crowds, against Recast and Detour from Debian's librecast-dev
    Navigate,
    /// Replication, against bevy_replicon
    Replicate,
    /// Saving and loading, against bare statements. Under .ci/postgres, on both back ends
    Saves,
    /// The whole zone, against quinn carrying its bytes alone, and against its limits
    Zone,
}

impl Suite {
    /// The programs of one round, in turn.
    fn programs(self) -> Result<Vec<Program>> {
        let bench = Program::own("bench", "")?;
        Ok(match self {
            Self::Ecs => vec![
                Program::peer("ecs", "ecs-peers", &[])?.with("2"),
                bench.with("2 schedule iterate transforms cull spatial bounds"),
                Program::peer("ecs", "ecs-peers", &["--no-default-features"])?.with("2 transforms"),
            ],
            Self::Crowd => {
                let peer = Program::peer("crowd", "crowd-peers", &[])?;
                let ours =
                    |threads| bench.with(&format!("{threads} crowd crowd-full crowd-clips bounds"));
                vec![peer.with("1"), ours(1), peer.with("2"), ours(2)]
            }
            Self::Navigate => navigate::programs()?,
            Self::Saves => vec![bench.with("1 saves")],
            Self::Zone => zone::programs()?,
            Self::Replicate => {
                vec![
                    Program::peer("replicate", "peer-replicate", &[])?,
                    bench.with("1 replicate ids bounds"),
                ]
            }
        })
    }
}

fn run(arguments: &Arguments) -> Result<bool> {
    let suites =
        if arguments.suites.is_empty() { Suite::value_variants() } else { &arguments.suites };
    // Everything is built before anything is timed.
    let programs =
        suites.iter().map(|suite| suite.programs()).collect::<Result<Vec<_>>>()?.concat();
    let (mut results, mut all_ran) = (Results::default(), true);
    for round in 1..=arguments.rounds {
        eprintln!("round {round} of {}", arguments.rounds);
        for error in programs.iter().filter_map(|program| results.add(program).err()) {
            eprintln!("error: {error}");
            all_ran = false;
        }
    }
    let suites = [targets::rows, navigate::rows, zone::rows];
    let rows: Vec<_> = suites.into_iter().flat_map(|rows| rows(&results)).collect();
    table::print(&rows);
    Ok(all_ran && rows.iter().all(table::Row::is_met))
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("error: a run failed or a target was missed: see above"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
