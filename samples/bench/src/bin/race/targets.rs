//! The speed targets, as ratios, and their rows in the table.

use crate::runs::{Figure, Results};
use crate::table::{Figures, Row};

struct Target<'a> {
    ours: Figure<'a>,
    other: Figure<'a>,
    /// The least that the other's figure divided by ours may be.
    least: f64,
    /// How far the checksums may differ, as a share. `None` where the two do different work.
    tolerance: Option<f64>,
}

fn time<'a>(workload: &'a str, case: &'a str, threads: u64) -> Figure<'a> {
    Figure { ours: true, workload, case, threads, fields: &["median_ms"] }
}

fn against_peer(ours: Figure<'_>, least: f64, tolerance: f64) -> Target<'_> {
    Target { ours, other: Figure { ours: false, ..ours }, least, tolerance: Some(tolerance) }
}

fn against_own<'a>(ours: Figure<'a>, other: Figure<'a>, least: f64) -> Target<'a> {
    Target { ours, other, least, tolerance: None }
}

fn targets() -> Vec<Target<'static>> {
    let ecs = [
        ("schedule", "tiny", 2.0, 0.0),
        // No target: it is arithmetic, which every peer splits as evenly as we do.
        ("schedule", "heavy", 0.0, 0.0),
        // Level, within the noise of a run.
        ("iterate", "packed", 0.95, 0.0),
        ("iterate", "fragmented", 0.95, 0.0),
        ("transforms", "forest-all", 3.0, 1e-6),
        ("transforms", "wide-all", 2.0, 1e-6),
        ("transforms", "deep-all", 3.0, 2e-5),
        ("transforms", "forest-1pct", 2.5, 1e-6),
        ("transforms", "wide-1pct", 4.0, 1e-6),
        ("transforms", "deep-1pct", 3.0, 2e-5),
        ("transforms", "forest-none", 2.0, 1e-6),
        ("transforms", "wide-none", 2.0, 1e-6),
        ("transforms", "deep-none", 2.0, 2e-5),
        ("transforms", "forest-reparent", 1.0, 1e-6),
        ("cull", "quarter", 4.0, 2e-4),
    ];
    let mut all = Vec::from(ecs.map(|(workload, case, least, tolerance)| {
        against_peer(time(workload, case, 2), least, tolerance)
    }));
    all.push(against_own(
        time("transforms", "forest-borrowed", 2),
        time("transforms", "forest-all", 2),
        3.0,
    ));
    all.push(Target {
        tolerance: Some(0.0),
        ..against_own(time("spatial", "index", 2), time("spatial", "scan", 2), 10.0)
    });
    for threads in [1, 2] {
        for case in ["250", "4000"] {
            all.push(against_peer(time("crowd", case, threads), 50.0, 2.4e-4));
            all.push(against_own(
                time("crowd-full", case, threads),
                time("crowd", case, threads),
                0.5,
            ));
        }
        all.push(against_own(
            time("crowd-clips", "4000x128", threads),
            time("crowd", "4000", threads),
            0.0,
        ));
    }
    for (case, least, tolerance) in [
        ("view_1000", 100.0, 2e-7),
        ("view_1000_q16", 100.0, 2e-6),
        ("all_100", 40.0, 1e-8),
        ("all_100_q16", 40.0, 6e-7),
    ] {
        let figure = |fields| Figure { fields, ..time("replicate", case, 1) };
        all.push(against_peer(figure(&["median_ms", "visibility_ms"]), least, tolerance));
        all.extend(
            case.starts_with("all")
                .then(|| against_peer(figure(&["client_apply_ms"]), 5.0, tolerance)),
        );
        // 1100 bytes against the peer's 2607.4.
        let fewer = if case == "view_1000_q16" { 2607.4 / 1100.0 } else { 1.0 };
        all.push(against_peer(figure(&["bytes_per_client_tick"]), fewer, tolerance));
    }
    let server = |case| time("replicate", case, 1);
    let client = |case| Figure { fields: &["client_apply_ms"], ..server(case) };
    all.push(against_own(client("all_100_q16_listening"), client("all_100_q16"), 1.0 / 1.5));
    all.push(against_own(server("view_10000"), server("view_1000"), 1.0 / 15.0));
    // Level, within the noise of a few nanoseconds.
    let pool = |case| against_own(time("ids", case, 1), time("ids", "empty", 1), 0.8);
    all.extend(["nearly_full", "exhausted"].map(pool));
    all.extend(save_targets());
    all.extend(bounds());
    all
}

/// These have no target. The ratio is the share of the machine's limit that is reached.
fn bounds() -> impl Iterator<Item = Target<'static>> {
    let arithmetic = ["tiny", "heavy"].map(|case| Target {
        tolerance: Some(0.0),
        ..against_own(time("schedule", case, 2), time("arithmetic", case, 2), 0.0)
    });
    let memory = [
        ("iterate", "packed", 2, "iterate"),
        ("transforms", "forest-all", 2, "all-moved"),
        ("transforms", "forest-borrowed", 2, "borrowed"),
        ("cull", "quarter", 2, "cull"),
        ("crowd", "4000", 2, "crowd"),
        ("replicate", "view_1000", 1, "view_1000"),
        ("replicate", "all_100", 1, "all_100"),
    ];
    arithmetic.into_iter().chain(memory.map(|(workload, case, threads, bound)| {
        against_own(time(workload, case, threads), time("memory", bound, threads), 0.0)
    }))
}

fn save_targets() -> impl Iterator<Item = Target<'static>> {
    let backends = [
        ["sqlite-tick", "sqlite-batch", "sqlite-bare", "sqlite-load-5000", "sqlite-load-500"],
        [
            "postgres-tick",
            "postgres-batch",
            "postgres-bare",
            "postgres-load-5000",
            "postgres-load-500",
        ],
    ];
    backends.into_iter().flat_map(|cases| {
        let [tick, batch, bare, large, small] = cases.map(|case| time("saves", case, 1));
        let of_tick = |fields| Figure { fields, ..tick };
        let same_work = |target| Target { tolerance: Some(0.0), ..target };
        [
            against_own(of_tick(&["p99_ms"]), of_tick(&["budget_ms"]), 20.0),
            against_own(of_tick(&["durable_ms"]), of_tick(&["promised_ms"]), 1.0),
            same_work(against_own(batch, bare, 0.5)),
            same_work(against_own(large, small, 1.0 / 1.5)),
        ]
    })
}

/// A row for each target that was raced.
pub fn rows(results: &Results) -> Vec<Row> {
    targets().into_iter().filter_map(|target| row(target, results)).collect()
}

fn row(Target { ours, other, least, tolerance }: Target, results: &Results) -> Option<Row> {
    let (theirs, their_line) = results.best(other)?;
    let is_bound = matches!(other.workload, "arithmetic" | "memory");
    // Every suite measures all the bounds.
    if is_bound && results.best(ours).is_none() {
        return None;
    }
    let (what, unit) = match ours.fields[0] {
        "client_apply_ms" => (", client", " ms"),
        "p99_ms" => (", 99th percentile", " ms"),
        "durable_ms" => (", until durable", " ms"),
        "bytes_per_client_tick" => (", bytes", " B"),
        _ => ("", " ms"),
    };
    let against = if other.ours && other.fields != ours.fields {
        other.fields[0].into()
    } else if is_bound {
        format!("its {} bound", other.workload)
    } else if other.ours {
        format!("our {} {}", other.workload, other.case)
    } else {
        their_line["impl"].as_str().unwrap_or("").into()
    };
    let figures = results.best(ours).ok_or("not run").and_then(|(own, own_line)| {
        let [a, b] =
            [own_line, their_line].map(|line| line["checksum"].as_f64().unwrap_or(f64::NAN));
        if tolerance.is_some_and(|share| !(0.0..=share * b.abs()).contains(&(a - b).abs())) {
            return Err("wrong checksum");
        }
        Ok(Figures { own, against, theirs, unit, ratio: theirs / own })
    });
    let case = format!("{} {}{what}", ours.workload, ours.case);
    Some(Row { case, threads: ours.threads, least, figures })
}
