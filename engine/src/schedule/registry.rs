//! Every system of an app, and how to run one.

use std::any::TypeId;

use hecaton_profiling::{Label, Zone};
use parking_lot::Mutex;

use super::{Phase, Stage};
use crate::system::access::{Access, Hold, Reason};
use crate::system::config::{Config, Order};
use crate::system::context::{Context, NewScans, Setup, Shared};
use crate::system::function::{Failure, System};
use crate::type_key::TypeKey;
use crate::{Edit, Error};

pub(super) const MAX_SYSTEMS: usize = 4096;

pub(crate) struct Entry {
    pub label: Label,
    /// `None` for what the engine places itself: scans, and the systems that settle the world.
    pub phase: Option<Phase>,
    pub access: Access,
    pub order: Order,
    pub self_conflict: Option<Reason>,
    only: Option<TypeId>,
    /// The graph never runs a system twice at once, so this lock is never contended.
    code: Mutex<Code>,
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

struct Retired;

impl System for Retired {
    unsafe fn run(&mut self, _: &Context) -> Result<bool, Failure> {
        Ok(true)
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    pub entries: Vec<Entry>,
    /// The scan of each tracked component.
    pub scans: Vec<(TypeId, usize)>,
    /// Scans that have no entry yet. They wait here if a later parameter panics as it is made.
    new_scans: Mutex<NewScans>,
    /// They run after commands are applied, and restore the world's invariants.
    pub settlers: Vec<usize>,
    /// The systems that have a phase: by phase, and then in the order in which they take effect.
    pub sorted: Vec<usize>,
    /// For each system, those that it is explicitly ordered after.
    pub explicit: Vec<Vec<usize>>,
    /// Pairs of sets, of which the first runs before the second.
    pub set_orders: Vec<[TypeKey; 2]>,
}

impl Registry {
    /// Lets `init` declare parameters, and registers the scans that they need.
    pub fn set_up<T>(
        &mut self,
        shared: &mut Shared,
        init: impl FnOnce(&mut Setup) -> T,
    ) -> (T, Access, Option<Reason>) {
        let (storage, resources) = shared.parts();
        let mut setup = Setup {
            storage,
            resources,
            scans: self.new_scans.get_mut(),
            access: Access::default(),
            self_conflict: None,
        };
        let made = (init(&mut setup), setup.access, setup.self_conflict);
        for (component, access, system) in self.new_scans.get_mut().drain(..) {
            self.scans.push((component.id, self.entries.len()));
            self.entries.push(Entry {
                label: Label::new(&format!("scan {}", component.name())),
                phase: None,
                access,
                order: Order::default(),
                self_conflict: None,
                only: None,
                code: Mutex::new(Code { system, conditions: Vec::new() }),
            });
        }
        made
    }

    pub fn add(&mut self, shared: &mut Shared, phase: Option<Phase>, config: Config) -> usize {
        let Config { name, system, conditions, only, order } = config;
        let (system, mut access, mut self_conflict) = self.set_up(shared, system);
        if !conditions.is_empty() {
            // What it needs may arrive before its condition first holds.
            access.needs.clear();
        }
        // Conditions run before the system, not beside it, so they cannot conflict with it.
        let build = |condition| {
            let (condition, more, conflict) = self.set_up(shared, condition);
            access.merge(more);
            self_conflict = self_conflict.or(conflict);
            condition
        };
        let code =
            Mutex::new(Code { system, conditions: conditions.into_iter().map(build).collect() });
        let label = Label::new(&name);
        self.entries.push(Entry { label, phase, access, order, self_conflict, only, code });
        self.entries.len() - 1
    }

    /// Drops the startup systems, which have run, so that their cursors hold nothing back.
    pub fn retire_startup(&mut self) {
        for entry in self.entries.iter_mut().filter(|entry| entry.is_startup()) {
            *entry.code.get_mut() = Code { system: Box::new(Retired), conditions: Vec::new() };
        }
    }

    pub fn scan_of(&self, component: TypeId) -> Option<usize> {
        self.scans.iter().find(|scan| scan.0 == component).map(|scan| scan.1)
    }

    /// # Safety
    /// The system's access is held, and the storage is synced if that includes the world.
    #[inline]
    pub unsafe fn run(&self, index: usize, context: &Context) -> Result<(), Error> {
        let entry = &self.entries[index];
        let context = Context { only: context.only.or(entry.only), ..*context };
        // Only a replay that includes its own system finds the lock taken.
        let Some(mut code) = entry.code.try_lock() else { return Ok(()) };
        let Code { system, conditions } = &mut *code;
        let exclusive = entry.access.world == Hold::Exclusive;
        let run = |system: &mut Box<dyn System>| {
            // SAFETY: the caller holds the access of the system and its conditions, which run in turn.
            unsafe {
                if exclusive {
                    context.storage_mut().begin_exclusive();
                    context.storage_mut().sync();
                }
                let result = system.run(&context);
                if exclusive {
                    context.storage_mut().sync();
                }
                result.map_err(|failure: Failure| failure.in_system(entry.label.name()))
            }
        };
        // Every condition is asked, so that those with state or events keep up.
        if conditions.iter_mut().try_fold(true, |all, condition| Ok(run(condition)? && all))? {
            return run(system).map(drop);
        }
        // SAFETY: as above.
        unsafe { system.skip(&context) };
        Ok(())
    }

    /// Brings the feeds that `access` reads up to date.
    ///
    /// # Safety
    /// Everything is held.
    pub unsafe fn scan_for(&self, access: &Access, context: &Context) {
        // SAFETY: everything is held, and a scan cannot fail.
        unsafe {
            context.storage_mut().sync();
            for scan in access.feeds.iter().filter_map(|&feed| self.scan_of(feed)) {
                let _ = self.run(scan, context);
            }
        }
    }

    /// Runs a system outside the graph.
    ///
    /// # Safety
    /// Everything is held.
    pub unsafe fn run_alone(&self, index: usize, context: &Context) -> Result<(), Error> {
        let _zone = Zone::begin(self.entries[index].label);
        // SAFETY: everything is held, and the scan syncs the storage.
        unsafe {
            self.scan_for(&self.entries[index].access, context);
            self.run(index, context)
        }
    }

    /// Applies the commands of `authors` in order, and settles the world.
    ///
    /// # Safety
    /// Everything is held.
    pub unsafe fn apply(&self, authors: &[usize], context: &Context) -> Result<(), Error> {
        let mut result = Ok(());
        // SAFETY: everything is held, and these borrows end before the settlers run.
        let (storage, resources) = unsafe { (context.storage_mut(), context.resources_mut()) };
        storage.begin_exclusive();
        for mut code in authors.iter().filter_map(|&author| self.entries[author].code.try_lock()) {
            let Code { system, conditions } = &mut *code;
            for part in conditions.iter_mut().chain([system]) {
                result = result.and(part.apply(&mut Edit(storage), resources));
            }
        }
        let context = Context { only: None, time: &crate::Time::default(), ..*context };
        for &settler in &self.settlers {
            // SAFETY: everything is held, and the scan syncs the storage.
            unsafe {
                self.scan_for(&self.entries[settler].access, &context);
                result = result.and(self.run(settler, &context));
            }
        }
        // The plan counts these feeds as current, and settling may itself have despawned entities.
        for &settler in &self.settlers {
            // SAFETY: everything is held.
            unsafe { self.scan_for(&self.entries[settler].access, &context) };
        }
        result
    }
}
