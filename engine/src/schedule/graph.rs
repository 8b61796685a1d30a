//! A description of the job graph, for people and tools.

use std::fmt::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Plan;
use crate::without_modules;

/// One job of a [`JobGraph`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// The system's name, `apply commands`, or `scan` and a tracked component.
    pub name: &'static str,
    /// The stage that it belongs to.
    pub stage: &'static str,
    /// Its recent time from start to end. It is zero before the first frame.
    pub time: Duration,
    /// The part of its work that only one thread can do.
    pub serial: Duration,
    /// The work in its parallel loops, summed over threads.
    pub divisible: Duration,
}

/// A job that waits for another. Waits that follow from others are left out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edge {
    /// The index of the earlier job.
    pub from: usize,
    /// The index of the later job.
    pub to: usize,
    /// The component or resource that they conflict on, or what else orders them.
    pub reason: String,
}

/// A frame's jobs and why they wait, from [`App::job_graph`](crate::App::job_graph).
///
/// ```
/// # use hecaton::prelude::*;
/// fn grow(_: Query<&mut u32>) {}
/// fn measure(_: Query<&u32>) {}
///
/// let mut app = App::new();
/// app.add_systems(Stage::Tick, (grow, measure)).tick()?;
/// let graph = app.job_graph(1)?;
/// assert!(graph.to_dot().contains("label=\"u32\""));
/// println!("{}\non 16 threads: {:?}", graph.to_mermaid(), graph.predict(16));
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobGraph {
    /// In the order in which they take effect.
    pub jobs: Vec<Job>,
    /// Sorted by the later job.
    pub edges: Vec<Edge>,
}

impl Plan {
    pub fn describe(&self) -> JobGraph {
        let time = |nanos: &AtomicU64| Duration::from_nanos(nanos.load(Relaxed));
        let mut graph = JobGraph { jobs: Vec::new(), edges: Vec::new() };
        for (to, job) in self.jobs.iter().enumerate() {
            let measured = &job.measured;
            graph.jobs.push(Job {
                name: job.label.name(),
                stage: job.phase_label.name(),
                time: time(&measured.wall_ns),
                serial: time(&measured.wall_ns).saturating_sub(time(&measured.split_wall_ns)),
                divisible: time(&measured.split_work_ns),
            });
            for &(from, reason) in job.waits_for.iter().rev() {
                graph.edges.push(Edge { from: from as usize, to, reason: without_modules(reason) });
            }
        }
        graph
    }
}

impl JobGraph {
    /// The indices of the chain of jobs whose measured times add up to the most.
    pub fn critical_path(&self) -> Vec<usize> {
        let mut ends: Vec<_> = self.jobs.iter().map(|job| (job.time, None)).collect();
        for &Edge { from, to, .. } in &self.edges {
            ends[to] = ends[to].max((ends[from].0 + self.jobs[to].time, Some(from)));
        }
        let last = (0..ends.len()).max_by_key(|&job| ends[job].0);
        let mut path: Vec<_> = std::iter::successors(last, |&job| ends[job].1).collect();
        path.reverse();
        path
    }

    /// Graphviz source, with the critical path in red.
    pub fn to_dot(&self) -> String {
        let quote = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        let style = |critical| if critical { ", color=red, penwidth=2" } else { "" };
        let body = self.draw(
            |index, text, critical| {
                format!("j{index} [label=\"{}\"{}];", quote(text), style(critical))
            },
            |Edge { from, to, reason }, critical| {
                format!("j{from} -> j{to} [label=\"{}\"{}];", quote(reason), style(critical))
            },
        );
        format!("digraph jobs {{\n  node [shape=box];\n{body}}}\n")
    }

    /// Mermaid source, with the critical path in red and thick arrows.
    pub fn to_mermaid(&self) -> String {
        let escape =
            |c: char| if "\"#<>&`".contains(c) { format!("#{};", c as u32) } else { c.into() };
        let quote = |text: &str| text.chars().map(escape).collect::<String>();
        let node = |index, text: &str, critical| {
            let class = if critical { ":::critical" } else { "" };
            format!("j{index}[\"{}\"]{class}", quote(text))
        };
        let body = self.draw(node, |Edge { from, to, reason }, critical| {
            let arrow = if critical { "==>" } else { "-->" };
            format!("j{from} {arrow}|\"{}\"| j{to}", quote(reason))
        });
        format!("flowchart TD\n  classDef critical stroke:red,stroke-width:2px\n{body}")
    }

    fn draw(
        &self,
        node: impl Fn(usize, &str, bool) -> String,
        edge: impl Fn(&Edge, bool) -> String,
    ) -> String {
        let (path, mut out) = (self.critical_path(), String::new());
        for (index, job) in self.jobs.iter().enumerate() {
            let text =
                format!("{} ({}, {:.3} ms)", job.name, job.stage, job.time.as_secs_f64() * 1e3);
            let _ = writeln!(out, "  {}", node(index, &text, path.binary_search(&index).is_ok()));
        }
        for link in &self.edges {
            let critical =
                path.binary_search(&link.from).is_ok_and(|at| path.get(at + 1) == Some(&link.to));
            let _ = writeln!(out, "  {}", edge(link, critical));
        }
        out
    }
}
