//! Zones, hitch traces and the exported job graph.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::{Hitches, JobGraph};

use crate::harness::*;

const MS: Duration = Duration::from_millis(1);

struct Gold;

#[test]
fn systems_stages_batches_and_a_games_own_scopes_are_zones() {
    fn think(mut all: Query<&u32>) {
        all.par_for_each(|_| {
            zone!("find path");
            plot!("paths", 1.0);
        });
    }
    let (mut app, other) = (app_on(2), app_on(1));
    (0..100_u32).for_each(|n| _ = app.spawn((n,)));
    frame(app.add_systems(Stage::Tick, think), 1);
    let spans = app.recorder().trace(PATIENCE).spans;
    let count = |name| spans.iter().filter(|span| span.name == name).count();
    assert_eq!(["update", "think", "find path"].map(count), [1, 1, 100]);
    for name in ["Tick", "batch", "Propagate", "propagate_transforms", "scan Transform"] {
        assert!(app.recorder().totals().contains_key(name), "no zone {name}");
    }
    assert!(other.recorder().totals().is_empty());
}

#[test]
fn a_frame_over_budget_writes_a_trace_that_names_the_slowest_job() {
    fn stall() {
        std::thread::sleep(250 * MS);
    }
    let (mut app, folder) = (app_on(2), tempfile::tempdir().unwrap());
    app.add_systems(Stage::Tick, stall.run_if(on_event::<()>));
    frame(app.insert_resource(Hitches::new(folder.path(), PATIENCE)), 1);
    assert_eq!(app.resource::<Hitches>().count(), 0);

    app.insert_resource(Hitches::new(folder.path().join("été 1"), 200 * MS).with_spacing(PATIENCE));
    frame(app.send(()), 1);
    let hitch = app.resource::<Hitches>().last().unwrap().clone();
    assert!(hitch.slowest_job == "stall" && hitch.frame >= hitch.slowest_time);
    let path = hitch.trace.unwrap();
    wait_until(|| path.exists());
    let trace: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert!(events[0]["args"]["name"].as_str().unwrap().contains("slowest job was stall"));
    assert!(events.iter().any(|e| e["name"] == "stall" && e["dur"].as_f64().unwrap() > 240e3));

    frame(app.send(()), 1);
    let hitches = app.resource::<Hitches>();
    assert_eq!((hitches.count(), &hitches.last().unwrap().trace), (2, &None));
}

#[test]
fn a_trace_that_cannot_be_written_costs_the_app_nothing() {
    let (mut app, file) = (app_on(1), tempfile::NamedTempFile::new().unwrap());
    app.insert_resource(Hitches::new(file.path(), Duration::ZERO).with_spacing(Duration::ZERO));
    (0..3).for_each(|_| frame(&mut app, 1));
    assert_eq!(app.resource::<Hitches>().count(), 3);
    assert!(file.path().is_file());
}

/// `earn` takes 1 ms, then `spend` 40 ms beside `count` 1 ms, and `report` follows `count`.
fn measured_graph() -> JobGraph {
    fn earn(_: ResMut<Gold>) {
        std::thread::sleep(MS);
    }
    fn spend(_: Res<Gold>) {
        std::thread::sleep(40 * MS);
    }
    fn count(_: Res<Gold>) {
        std::thread::sleep(MS);
    }
    let mut app = app_on(2);
    let report = (|| {}).after(count).named("say \"<done>\"");
    app.insert_resource(Gold).add_systems(Stage::Tick, (earn, spend, count, report));
    (0..4).for_each(|_| frame(&mut app, 1));
    app.job_graph(1).unwrap()
}

#[test]
fn the_graph_gives_each_edges_reason_and_the_measured_critical_path() {
    let graph = measured_graph();
    let name = |job: usize| graph.jobs[job].name;
    let in_tick = graph.edges.iter().filter(|edge| graph.jobs[edge.to].stage == "Tick");
    let edges: Vec<_> =
        in_tick.map(|edge| (name(edge.from), name(edge.to), &*edge.reason)).collect();
    let report = ("count", "say \"<done>\"", "explicit order");
    assert_eq!(edges, [("earn", "spend", "Gold"), ("earn", "count", "Gold"), report]);
    let [earn, spend] = graph.critical_path()[..] else { panic!("{}", graph.to_dot()) };
    assert_eq!([name(earn), name(spend)], ["earn", "spend"]);

    let (dot, mermaid) = (graph.to_dot(), graph.to_mermaid());
    assert!(dot.contains(&format!("j{earn} -> j{spend} [label=\"Gold\", color=red")), "{dot}");
    assert!(dot.contains(r#"say \"<done>\""#), "{dot}");
    assert!(mermaid.contains(&format!("j{earn} ==>|\"Gold\"| j{spend}")), "{mermaid}");
    assert!(mermaid.contains("say #34;#60;done#62;#34;"), "{mermaid}");
}

#[test]
fn a_prediction_follows_the_edges_and_divides_only_parallel_loops() {
    let mut graph = measured_graph();
    for job in &mut graph.jobs {
        (job.serial, job.divisible) = match job.name {
            "earn" | "count" => (10 * MS, Duration::ZERO),
            "spend" => (Duration::ZERO, 80 * MS),
            _ => Default::default(),
        };
    }
    let predicted = [1, 2, 32].map(|threads| graph.predict(threads).as_secs_f64() * 1e3);
    for (predicted, ideal) in predicted.into_iter().zip([100.0, 55.0, 20.0]) {
        assert!((ideal..ideal + 3.0).contains(&predicted), "{predicted} ms, not {ideal}");
    }
}

#[test]
fn a_frame_of_small_jobs_is_predicted_to_run_inline() {
    let (mut graph, each) = (measured_graph(), Duration::from_nanos(500));
    for job in &mut graph.jobs {
        (job.serial, job.divisible) = (each, Duration::ZERO);
    }
    assert_eq!(graph.predict(8), each * graph.jobs.len() as u32);
}

#[test]
fn apps_can_share_a_recorder() {
    let (threads, recorder) = (Threads::new(1).unwrap(), hecaton::profiling::Recorder::new());
    for name in ["in the cave", "in the crypt"] {
        let work = || std::thread::sleep(std::time::Duration::from_millis(1));
        let mut app = App::with_threads(&threads);
        app.set_recorder(&recorder).add_systems(Stage::Tick, work.named(name)).tick().unwrap();
    }
    let totals = recorder.totals();
    assert!(totals.contains_key("in the cave") && totals.contains_key("in the crypt"));
}

#[test]
fn an_app_moves_to_other_threads() {
    let threads = Threads::builder().pool("jobs", 2).pool("other", 1).build().unwrap();
    let mut app = App::with_threads(&threads);
    let name =
        |own: Res<Threads>| (std::thread::current().name().unwrap().to_owned(), own.jobs().size());
    app.tick().unwrap();
    app.set_threads(&threads.with_jobs_on("other").unwrap()).tick().unwrap();
    assert_eq!(app.run_once(name).unwrap(), ("other-0".into(), 1));
}
