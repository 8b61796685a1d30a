//! Saving and loading on SQLite, and on PostgreSQL if `HECATON_POSTGRES` is a server's URL.

mod bare;
mod loading;
mod market;
mod scratch;

use std::time::{Duration, Instant};

use bare::Bare;
use hecaton::{Result, Threads};
use hecaton_persistence::{SaveConfig, SaveStats};
use market::Market;
use scratch::{Backend, Scratch};

use crate::ecs_workload::median;
use crate::report::Line;

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 30);
const TICKS: usize = 200;
const TRADES_PER_TICK: usize = 5;
const BATCHES: usize = 50;
/// As many as half a second of ticks makes.
const TRADES_PER_BATCH: usize = 15 * TRADES_PER_TICK;

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub fn run(threads: &Threads) -> Result {
    for backend in Backend::available() {
        tick(threads, &backend)?;
        batch(threads, &backend)?;
        loading::run(threads, &backend)?;
    }
    Ok(())
}

/// Whole ticks in real time with the default settings, so the game's own moving is counted too.
fn tick(threads: &Threads, backend: &Backend) -> Result {
    let database = Scratch::new(backend)?;
    let mut market = Market::open(threads, SaveConfig::new(&database.location))?;
    let (mut times, mut lag) = (Vec::new(), Duration::ZERO);
    for _ in 0..TICKS {
        let start = Instant::now();
        market.tick(TRADES_PER_TICK)?;
        times.push(ms(start.elapsed()));
        // A change is made up to a tick before it is collected, and confirmed up to a tick later.
        lag = lag.max(market.app.resource::<SaveStats>().lag + 2 * TICK);
        std::thread::sleep(TICK.saturating_sub(start.elapsed()));
    }
    drop(market);
    let (case, typical) = (format!("{}-tick", backend.name()), median(times.clone()));
    times.sort_by(f64::total_cmp);
    Line::new("saves", &case, threads, typical, market::checksum(&database)?)
        .with("p99_ms", times[TICKS * 99 / 100 - 1])
        .with("budget_ms", ms(TICK))
        .with("durable_ms", ms(lag))
        .with("promised_ms", 1000)
        .print()
}

/// Our batches, from values to the commit, in turn with bare statements on a twin database.
fn batch(threads: &Threads, backend: &Backend) -> Result {
    let databases = [Scratch::new(backend)?, Scratch::new(backend)?];
    let open = |at: usize| {
        Market::open(threads, SaveConfig::new(&databases[at].location).with_interval(Duration::MAX))
    };
    drop(open(1)?);
    let (mut market, mut twin) = (open(0)?, Bare::new(databases[1].connect()?)?);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..BATCHES {
        let trades = market.tick(TRADES_PER_BATCH)?;
        times[0].push(ms(market.flush()?.last_save));
        let (rows, start) = (market.rows(&trades)?, Instant::now());
        twin.write(&rows)?;
        times[1].push(ms(start.elapsed()));
    }
    for ((case, times), database) in ["batch", "bare"].into_iter().zip(times).zip(&databases) {
        let case = format!("{}-{case}", backend.name());
        Line::new("saves", &case, threads, median(times), market::checksum(database)?).print()?;
    }
    Ok(())
}
