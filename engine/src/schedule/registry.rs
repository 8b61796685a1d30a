//! Every system of an app, and how to run one.

use std::any::{Any, TypeId};

use hecaton_profiling::{Label, Zone};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Phase, Stage};
use crate::system::access::Declaration;
use crate::system::config::{Config, Order};
use crate::system::context::{Context, JobInfo, Replayer, Shared};
use crate::system::erased::{Setup, System, Unbuilt, failure};
use crate::type_key::TypeKey;
use crate::world::IdStream;
use crate::{Error, Time};

pub(super) const MAX_SYSTEMS: usize = 4096;

pub(crate) struct Entry {
    pub label: Label,
    /// `None` for what the engine places itself: scans and upkeep.
    pub phase: Option<Phase>,
    pub declaration: Declaration,
    pub order: Order,
    only: Option<TypeId>,
    /// Whether its time follows from the tick's number alone.
    pub is_timed_by_tick: bool,
    /// Whether a rollback may take its runs back.
    pub is_undoable: bool,
    /// A set that it is replayed with, although it may not be in it.
    pub replayed_with: Option<TypeId>,
    /// `None` once a startup system has run. The graph never runs a system twice at once, so this
    /// lock is never contended.
    code: Mutex<Option<Code>>,
}

impl Entry {
    pub fn is_startup(&self) -> bool {
        self.phase == Some(Phase::Stage(Stage::Startup))
    }
}

struct Code {
    system: Box<dyn System>,
    conditions: Vec<Box<dyn System>>,
}

#[derive(Default)]
pub(crate) struct Registry {
    pub entries: Vec<Entry>,
    /// The scan of each tracked component.
    pub scans: Vec<(TypeId, usize)>,
    /// Scans that have no entry yet. They wait here if a later parameter panics as it is made.
    new_scans: Mutex<Vec<(TypeKey, Unbuilt)>>,
    /// The systems that restore the world's invariants whenever commands have been applied.
    pub upkeep: Vec<usize>,
    /// The systems that have a phase: by phase, and then in the order in which they take effect.
    pub sorted: Vec<usize>,
    /// For each system, those that it is explicitly ordered after.
    pub explicit: Vec<Vec<usize>>,
    /// Pairs of sets, of which the first runs before the second.
    pub set_orders: Vec<[TypeKey; 2]>,
}

impl Registry {
    /// Lets `init` add parameters to `declaration`, and registers the scans that they need.
    pub fn set_up<T>(
        &mut self,
        shared: &mut Shared,
        declaration: &mut Declaration,
        init: impl FnOnce(&mut Setup) -> T,
    ) -> T {
        let (Shared { storage, resources }, scans) = (&mut *shared, self.new_scans.get_mut());
        let made = init(&mut Setup { storage, resources, declaration, scans });
        for (component, scan) in std::mem::take(self.new_scans.get_mut()) {
            let name = format!("scan {}", component.name());
            let index = self.add(shared, None, Config { name, ..Config::new(component, scan) });
            self.scans.push((component.id, index));
        }
        made
    }

    pub fn add(&mut self, shared: &mut Shared, phase: Option<Phase>, config: Config) -> usize {
        let Config { name, system, conditions, only, order } = config;
        let mut declaration = Declaration::default();
        let system = self.set_up(shared, &mut declaration, system);
        if !conditions.is_empty() {
            // What it needs may arrive before its condition first holds.
            declaration.needs.clear();
        }
        let build = |condition| {
            declaration.begin_condition();
            self.set_up(shared, &mut declaration, condition)
        };
        let conditions = conditions.into_iter().map(build).collect();
        let (label, code) = (Label::new(&name), Mutex::new(Some(Code { system, conditions })));
        let (is_timed_by_tick, is_undoable, replayed_with) = Default::default();
        self.entries.push(Entry {
            label,
            phase,
            declaration,
            order,
            only,
            is_timed_by_tick,
            is_undoable,
            replayed_with,
            code,
        });
        self.entries.len() - 1
    }

    /// Drops the startup systems, which have run, so that their cursors hold nothing back.
    pub fn retire_startup(&mut self) {
        for entry in self.entries.iter_mut().filter(|entry| entry.is_startup()) {
            *entry.code.get_mut() = None;
        }
    }

    pub fn scan_of(&self, component: TypeId) -> Option<usize> {
        self.scans.iter().find(|scan| scan.0 == component).map(|scan| scan.1)
    }

    /// For a system that runs while no other does.
    pub fn lone_job<'a>(&'a self, time: &'a Time) -> JobInfo<'a> {
        JobInfo { time, ids: IdStream::ONLY, only: None, is_undoable: false, replayer: self }
    }

    /// Asks a system's conditions, and runs or skips it. `context` is for its declaration.
    #[inline]
    pub fn run(&self, index: usize, context: Context) -> Result<(), Error> {
        let entry = &self.entries[index];
        let by_tick = entry.is_timed_by_tick.then(|| context.job.time.by_tick());
        let mut context = context;
        context.job.time = by_tick.as_ref().unwrap_or(context.job.time);
        context.job.only = context.job.only.or(entry.only);
        context.job.is_undoable = entry.is_undoable;
        // Only a replay that includes its own system finds the lock taken.
        let Some(mut code) = entry.code.try_lock() else { return Ok(()) };
        let Some(Code { system, conditions }) = &mut *code else { return Ok(()) };
        let mut run = |function: &mut Box<dyn System>| {
            let result = context.call(|context| function.run(context));
            result.map_err(|cause| failure(entry.label.name(), cause))
        };
        // Every condition is asked, so that those with state or events keep up.
        if conditions.iter_mut().try_fold(true, |all, condition| Ok(run(condition)? && all))? {
            return run(system).map(drop);
        }
        system.skip(&context);
        Ok(())
    }

    /// Brings the change feeds that `reader` reads up to date.
    pub fn scan_for(&self, reader: &Declaration, shared: &mut Shared, job: JobInfo) {
        for scan in reader.feeds.iter().filter_map(|&feed| self.scan_of(feed)) {
            // A scan cannot fail.
            let _ = self.run(scan, shared.lend(&self.entries[scan].declaration, job));
        }
    }

    /// Runs a system outside the graph, after the scans that it needs.
    fn run_alone(&self, index: usize, shared: &mut Shared, job: JobInfo) -> Result<(), Error> {
        let entry = &self.entries[index];
        self.scan_for(&entry.declaration, shared, job);
        self.run(index, shared.lend(&entry.declaration, job))
    }

    /// Applies the commands of the systems `issuers` in order, and then runs the upkeep.
    pub fn apply(&self, issuers: &[usize], shared: &mut Shared) -> Result<(), Error> {
        let mut result = Ok(());
        let (mut edit, resources) = shared.edit();
        for mut code in issuers.iter().filter_map(|&issuer| self.entries[issuer].code.try_lock()) {
            let Some(Code { system, conditions }) = &mut *code else { continue };
            for function in conditions.iter_mut().chain([system]) {
                result = result.and(function.apply(&mut edit, resources));
            }
        }
        shared.storage.sync();
        let (time, version) = (Time::default(), shared.storage.version());
        for &index in &self.upkeep {
            result = result.and(self.run_alone(index, shared, self.lone_job(&time)));
        }
        // The plan counts these feeds as current. The upkeep's own changes are all structural.
        if shared.storage.version() != version {
            for &index in &self.upkeep {
                self.scan_for(&self.entries[index].declaration, shared, self.lone_job(&time));
            }
        }
        result
    }
}

impl Replayer for Registry {
    /// Commands apply where they would in a frame: at the end of a stage, or before a system that is
    /// ordered after their issuer.
    fn replay(
        &self,
        shared: &mut Shared,
        set: TypeId,
        only: TypeId,
        time: &Time,
    ) -> Result<(), Error> {
        let job = JobInfo { only: Some(only), ..self.lone_job(time) };
        let in_set = |&index: &usize| {
            self.entries[index].order.sets.contains(&set)
                || self.entries[index].replayed_with == Some(set)
        };
        let (mut issuers, mut result) = (SmallVec::<[usize; 16]>::new(), Ok(()));
        for index in self.sorted.iter().copied().filter(in_set) {
            let entry = &self.entries[index];
            let is_due = |issuer: &usize| {
                self.entries[*issuer].phase != entry.phase || self.explicit[index].contains(issuer)
            };
            if issuers.iter().any(is_due) {
                self.apply(&std::mem::take(&mut issuers), shared)?;
            }
            issuers.extend(entry.declaration.commands.then_some(index));
            let _zone = Zone::begin(entry.label);
            result = self.run_alone(index, shared, job);
            if result.is_err() {
                break;
            }
        }
        result.and(if issuers.is_empty() { Ok(()) } else { self.apply(&issuers, shared) })
    }

    fn visit_state(&self, visit: &mut dyn FnMut(&mut dyn Any)) {
        let undoable = self.entries.iter().filter(|entry| entry.is_undoable);
        for mut code in undoable.filter_map(|entry| entry.code.try_lock()) {
            let Some(Code { system, conditions }) = &mut *code else { continue };
            conditions.iter_mut().chain([system]).for_each(|function| function.visit_state(visit));
        }
    }
}
