//! The whole zone: its CPU beside that of bare QUIC, and its figures beside their limits.
//!
//! A best round would hide hitches, so each row is the median round's.

use hecaton::Result;
use serde_json::Value;

use crate::runs::{Program, Results};
use crate::table::{Figures, Row};

const FULL: &str = "1000+3000";
const ROOMY: &str = "100+3900";
/// The others are on the plain.
const TOWN: &str = "town";
/// What the town's server may use, in multiples of the floor's CPU.
const TOWN_CPU: f64 = 1.25;
/// The two cores that the limits are for.
const THREADS: u64 = 2;
/// Below this share, the floor's thread was saturated, and its time means nothing.
const LEAST_DELIVERED: f64 = 0.99;

#[derive(Clone, Copy)]
enum Limit {
    AtMost(f64),
    AtLeast(f64),
}

/// The case, what is measured, where the report has it, its unit and its limit.
const LIMITS: [(&str, &str, &str, &str, Limit); 18] = {
    use Limit::{AtLeast, AtMost};
    [
        // A rate is counted in whole ticks or frames, so it may fall short by one in a run.
        (FULL, "ticks", "/server/hz", " Hz", AtLeast(29.9)),
        (FULL, "tick, 99th percentile", "/server/tick_ms/p99", " ms", AtMost(33.0)),
        (FULL, "longest tick during logins", "/server/join_tick_ms/max", " ms", AtMost(33.3)),
        (FULL, "logins", "/bots/join_s", " s", AtMost(5.0)),
        (FULL, "a player's bytes", "/server/bytes_per_client_s", " B/s", AtMost(40_000.0)),
        (FULL, "ticks that a bot hears", "/bots/snapshots_per_s", " Hz", AtLeast(28.0)),
        (FULL, "bots' near gap", "/bots/gap_ms/near", " ms", AtMost(100.0)),
        (FULL, "bots' far gap", "/bots/gap_ms/far", " ms", AtMost(250.0)),
        (FULL, "client's near gap", "/client/gap_ms/near", " ms", AtMost(100.0)),
        (FULL, "client's far gap", "/client/gap_ms/far", " ms", AtMost(250.0)),
        (FULL, "frame, median", "/client/frame_ms/p50", " ms", AtMost(8.33)),
        (ROOMY, "frames", "/client/fps", " Hz", AtLeast(119.9)),
        (ROOMY, "frame, 99th percentile", "/client/frame_ms/p99", " ms", AtMost(8.33)),
        (ROOMY, "fewest characters drawn", "/client/least_drawn", "", AtLeast(1000.0)),
        (TOWN, "ticks", "/server/hz", " Hz", AtLeast(29.9)),
        (TOWN, "strain", "/server/strain", "", AtMost(0.5)),
        (TOWN, "overlapping", "/server/crowd/overlapping", "", AtMost(0.02)),
        (TOWN, "stuck", "/server/crowd/stuck", "", AtMost(0.01)),
    ]
};

pub fn programs() -> Result<Vec<Program>> {
    let zone = Program::own("zone", "-p hecaton-zone --no-default-features --features tracy")?;
    let demo = |case: &'static str| {
        let crowd = case.replace('+', " --mobs ");
        zone.with(&format!("demo --headless --level plain --seconds 10 --players {crowd}"))
            .reporting(case)
    };
    let floor = Program::peer("transport", "transport-floor", &[])?.with("1000 1");
    let town = zone.with("demo --headless --level town --seconds 15").reporting(TOWN);
    Ok(vec![floor, demo(FULL), town, demo(ROOMY)])
}

pub fn rows(results: &Results) -> Vec<Row> {
    if results.lines("transport", "1000x1").next().is_none() {
        return Vec::new();
    }
    let limits = LIMITS.map(|(case, what, path, unit, limit)| {
        let figures = results.lines("zone", case).map(|report| {
            let own = measured(report, path)?;
            let (theirs, ratio) = match limit {
                Limit::AtMost(most) => (most, most / own),
                Limit::AtLeast(least) => (least, own / least),
            };
            Ok(Figures { own, against: "its limit".into(), theirs, unit, ratio })
        });
        row(case, what, figures)
    });
    let cpu = |case, allowance: f64| {
        let pairs = results.lines("zone", case).zip(results.lines("transport", "1000x1"));
        let rounds = pairs.map(|(report, floor)| {
            if measured(floor, "/delivered")?.min(measured(floor, "/inputs")?) < LEAST_DELIVERED {
                return Err("the floor fell behind");
            }
            let own = measured(report, "/server/cpu_ms_per_tick")?;
            let theirs = measured(floor, "/server_cpu_ms")?;
            let against = "quinn, carrying bytes alone".into();
            Ok(Figures { own, against, theirs, unit: " ms", ratio: theirs / own })
        });
        Row { least: 1.0 / allowance, ..row(case, "server's CPU for a tick", rounds) }
    };
    [cpu(FULL, 1.0), cpu(TOWN, TOWN_CPU)].into_iter().chain(limits).collect()
}

/// A report has `null` for what its run was too short to see.
fn measured(line: &Value, path: &str) -> Result<f64, &'static str> {
    line.pointer(path).and_then(Value::as_f64).ok_or("not measured")
}

/// Of an even number of rounds, it takes the worse of the middle two. One with no figure is the worst.
fn row(case: &str, what: &str, rounds: impl Iterator<Item = Result<Figures, &'static str>>) -> Row {
    let mut rounds: Vec<_> = rounds.collect();
    let ratio = |round: &Result<Figures, _>| round.as_ref().map_or(0.0, |figures| figures.ratio);
    rounds.sort_by(|a, b| ratio(b).total_cmp(&ratio(a)));
    let middle = rounds.len() / 2;
    let figures = rounds.into_iter().nth(middle).unwrap_or(Err("not run"));
    Row { case: format!("zone {case}, {what}"), threads: THREADS, least: 1.0, figures }
}
