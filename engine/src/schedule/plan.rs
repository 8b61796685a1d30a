//! The job graph of one frame: the systems in order, the scans and applies between them, and edges.
//!
//! The planner goes through the frame as one thread would run it, and adds each job with an edge from
//! every earlier job that it conflicts with. Any run that respects the edges therefore gives what that
//! one thread would. On the way it adds a job to apply commands wherever they are due, and a scan
//! before each reader of a tracked component that an earlier job may have written.

use std::any::TypeId;
use std::sync::atomic::AtomicU64;

use hecaton_profiling::Label;

use super::{Phase, Registry, Stage};
use crate::id_set::IdSet;
use crate::jobs::executor::Node;
use crate::system::access::{Declaration, Reason, WHOLE_WORLD};
use crate::world::{IdStream, MAX_ID_STREAMS};

pub(super) enum Work {
    System(usize),
    /// Applies the commands of these systems, and runs the upkeep.
    Apply(Vec<usize>),
}

/// Running means, written only by the thread that runs the job.
#[derive(Default)]
pub(super) struct Measured {
    pub last_ns: AtomicU64,
    pub wall_ns: AtomicU64,
    /// The part of `wall_ns` in loops that can be split.
    pub split_wall_ns: AtomicU64,
    /// Those loops' time, summed over threads.
    pub split_work_ns: AtomicU64,
}

pub(super) struct PlannedJob {
    pub work: Work,
    pub label: Label,
    pub phase: Phase,
    pub phase_label: Label,
    /// An index into the frame's times.
    pub time: usize,
    pub ids: IdStream,
    pub waits_for: Vec<(u32, Reason)>,
    pub measured: Measured,
}

/// Jobs are in the order in which they take effect, so running them by index is always right.
#[derive(Default)]
pub(crate) struct Plan {
    pub(super) jobs: Vec<PlannedJob>,
    pub(super) nodes: Vec<Node>,
    pub(super) roots: Vec<u32>,
    pub(super) worth_sharing: bool,
    pub(super) runs: u64,
}

impl Plan {
    pub fn for_frame(registry: &Registry, ticks: usize) -> Self {
        Self::new(registry, Phase::of_frame(ticks), 0)
    }

    /// The startup systems from `first_system` on.
    pub fn for_startup(registry: &Registry, first_system: usize) -> Self {
        Self::new(registry, [(Phase::Stage(Stage::Startup), 0)].into_iter(), first_system)
    }

    fn new(
        registry: &Registry,
        phases: impl Iterator<Item = (Phase, usize)>,
        first_system: usize,
    ) -> Self {
        let mut everything = Declaration::default();
        everything.exclusive_world();
        everything.all_resources();
        let mut planner = Planner {
            registry,
            everything,
            plan: Self { worth_sharing: true, ..Self::default() },
            ancestors: Vec::new(),
            // The app runs the upkeep before each frame, which scans the upkeep's feeds.
            stale: tracked(registry).filter(|&id| !upkeep_reads(registry, id)).collect(),
            phase: Phase::Stage(Stage::Startup),
            time: 0,
        };
        for (phase, time) in phases {
            let in_phase = |&index: &usize| {
                index >= first_system && registry.entries[index].phase == Some(phase)
            };
            let systems: Vec<_> = registry.sorted.iter().copied().filter(in_phase).collect();
            planner.add_phase(phase, time, &systems);
        }
        planner.plan
    }
}

fn tracked(registry: &Registry) -> impl Iterator<Item = TypeId> {
    registry.scans.iter().map(|scan| scan.0)
}

fn upkeep_reads(registry: &Registry, feed: TypeId) -> bool {
    registry.upkeep.iter().any(|&index| registry.entries[index].declaration.feeds.contains(&feed))
}

struct Planner<'a> {
    registry: &'a Registry,
    /// The access of a job that applies commands.
    everything: Declaration,
    plan: Plan,
    /// For each job, all that it waits for, directly or not.
    ancestors: Vec<IdSet>,
    /// Tracked components that may have been written since their last scan.
    stale: Vec<TypeId>,
    /// The phase whose jobs are being added, and the index of its time.
    phase: Phase,
    time: usize,
}

impl Planner<'_> {
    fn add_phase(&mut self, phase: Phase, time: usize, systems: &[usize]) {
        (self.phase, self.time) = (phase, time);
        let registry = self.registry;
        let has_commands = |index: usize| registry.entries[index].declaration.commands;
        // A level is often spawned in one burst, and a single stream leaves no holes in its ids.
        let most = if matches!(phase, Phase::Stage(Stage::Startup) | Phase::Enter) {
            1
        } else {
            MAX_ID_STREAMS
        };
        let streams = systems.iter().filter(|&&index| has_commands(index)).count().clamp(1, most);
        let (mut issuers, mut turn) = (Vec::new(), 0);
        for &index in systems {
            if registry.explicit[index].iter().any(|first| issuers.contains(first)) {
                self.add_job(Work::Apply(std::mem::take(&mut issuers)), IdStream::ONLY);
            }
            self.add_scans(&registry.entries[index].declaration.feeds);
            let ids = IdStream { index: (turn % streams) as u8, count: streams as u8 };
            self.add_job(Work::System(index), ids);
            if has_commands(index) {
                issuers.push(index);
                turn += 1;
            }
        }
        if !issuers.is_empty() || self.stale.iter().any(|&feed| upkeep_reads(registry, feed)) {
            self.add_job(Work::Apply(issuers), IdStream::ONLY);
        }
        // With a scan after every tick, what a tick's reader sees does not depend on the frame rate.
        if phase == Phase::Stage(Stage::PostTick) {
            let in_ticks =
                registry.entries.iter().filter(|entry| entry.phase.is_some_and(Phase::is_tick));
            in_ticks.for_each(|entry| self.add_scans(&entry.declaration.feeds));
        }
    }

    fn add_scans(&mut self, feeds: &[TypeId]) {
        for &feed in feeds {
            if let Some(scan) = self.registry.scan_of(feed).filter(|_| self.stale.contains(&feed)) {
                self.stale.retain(|&other| other != feed);
                self.add_job(Work::System(scan), IdStream::ONLY);
            }
        }
    }

    fn access(&self, work: &Work) -> &Declaration {
        match *work {
            Work::System(index) => &self.registry.entries[index].declaration,
            Work::Apply(_) => &self.everything,
        }
    }

    fn add_job(&mut self, work: Work, ids: IdStream) {
        let access = self.access(&work);
        let (mut ancestors, mut waits_for) = (IdSet::default(), Vec::new());
        // Latest first, so that an edge which others imply is never added.
        for (index, earlier) in self.plan.jobs.iter().enumerate().rev() {
            if ancestors.contains(index as u32) {
                continue;
            }
            let theirs = self.access(&earlier.work);
            let reason = match (&work, &earlier.work) {
                (Work::System(a), Work::System(b)) if a == b => Some("its own state"),
                (&Work::System(a), Work::System(b)) if self.registry.explicit[a].contains(b) => {
                    Some("explicit order")
                }
                _ if access.replays || theirs.replays => Some(WHOLE_WORLD),
                _ => access.conflict(theirs),
            };
            let same_ids = access.commands && theirs.commands && ids.index == earlier.ids.index;
            if let Some(reason) = reason.or(same_ids.then_some("entity ids")) {
                waits_for.push((index as u32, reason));
                ancestors.insert(index as u32);
                ancestors.union_with(&self.ancestors[index]);
            }
        }
        let (registry, applies) = (self.registry, matches!(work, Work::Apply(_)));
        let written = |id: &TypeId| access.may_write(*id) || self.stale.contains(id);
        let scanned = |id: &TypeId| applies && upkeep_reads(registry, *id);
        self.stale = tracked(registry).filter(|id| written(id) && !scanned(id)).collect();
        let label = match work {
            Work::System(index) => registry.entries[index].label,
            Work::Apply(_) => Label::new("apply commands"),
        };
        let Plan { jobs, nodes, roots, .. } = &mut self.plan;
        let index = jobs.len() as u32;
        waits_for.iter().for_each(|&(first, _)| nodes[first as usize].dependents.push(index));
        roots.extend(waits_for.is_empty().then_some(index));
        nodes.push(Node::waiting_for(waits_for.len()));
        jobs.push(PlannedJob {
            work,
            label,
            phase: self.phase,
            phase_label: Label::new(&self.phase.name()),
            time: self.time,
            ids,
            waits_for,
            measured: Measured::default(),
        });
        self.ancestors.push(ancestors);
    }
}
