//! Navigation against Recast and Detour, which have one thread: its times, and how well it does the job.

use hecaton::Result;
use serde_json::Value;

use crate::runs::{Program, Results};
use crate::table::{Figures, Row};

pub fn programs() -> Result<Vec<Program>> {
    let flags = "-O2 -std=c++17 -I/usr/include/recastnavigation -lRecast -lDetour -lDetourCrowd";
    let (peer, bench) = (Program::cpp("navigate/detour", flags)?, Program::own("bench", "")?);
    Ok(vec![peer, bench.with("1 navigate"), bench.with("2 navigate")])
}

pub fn rows(results: &Results) -> Vec<Row> {
    // Only the times differ from round to round. The peer's lines name no threads.
    let least = |case, threads: Value, field| {
        let lines = results.lines("navigate", case).filter(|line| line["threads"] == threads);
        lines.filter_map(|line| line[field].as_f64()).min_by(f64::total_cmp)
    };
    let ours = |case, threads: u64, field| least(case, threads.into(), field);
    let peer = |case, field| least(case, Value::Null, field);
    if peer("bake", "median_ms").is_none() {
        return Vec::new();
    }
    let mut rows = Vec::new();
    let mut add = |case: String, threads, least, against: &str, unit, pair: Option<(f64, f64)>| {
        let figures = pair.ok_or("not run").map(|(own, theirs)| {
            let ratio = if case.ends_with("arrivals") { own / theirs } else { theirs / own };
            Figures { own, against: against.into(), theirs, unit, ratio }
        });
        rows.push(Row { case: format!("navigate {case}"), threads, least, figures });
    };
    let both = |case, threads, field| ours(case, threads, field).zip(peer(case, field));
    add("bake".into(), 2, 1.0, "Recast", " ms", both("bake", 2, "median_ms"));
    let tile = ours("bake_tile", 2, "median_ms").zip(peer("bake", "median_ms"));
    add("bake_tile".into(), 2, 100.0, "Recast's whole bake", " ms", tile);
    add("paths".into(), 1, 1.0, "Detour", " ms", both("paths", 1, "median_ms"));
    add("paths, length".into(), 1, 1.0, "Detour", " m", both("paths", 1, "length_m"));
    for case in ["errands", "chase"] {
        add(case.into(), 1, 8.0, "DetourCrowd", " ms", both(case, 1, "mean_ms"));
        add(case.into(), 2, 13.0, "DetourCrowd", " ms", both(case, 2, "mean_ms"));
        // Nobody may be in a wall, and the crowd must end in the same place on one thread as on two.
        let is_right = ours(case, 1, "in_walls") == Some(0.0)
            && ours(case, 1, "checksum") == ours(case, 2, "checksum");
        let arrivals = both(case, 1, "arrivals").filter(|_| is_right);
        add(format!("{case}, arrivals"), 1, 0.95, "DetourCrowd", "", arrivals);
        let overlap = both(case, 1, "overlapping").map(|(own, theirs)| (own, theirs + 0.01));
        add(format!("{case}, overlapping"), 1, 1.0, "DetourCrowd's, plus 0.01", "", overlap);
    }
    let grown = ours("errands_x10", 1, "mean_ms").zip(ours("errands", 1, "mean_ms"));
    add("errands_x10".into(), 1, 1.0 / 12.0, "our navigate errands", " ms", grown);
    rows
}
