//! Running an app: a frame, a tick, or one system.

use std::time::{Duration, Instant};

use hecaton_profiling::{Timestamp, zone};

use super::App;
use crate::cpu::reset_float_mode;
use crate::events::EventQueues;
use crate::schedule::Plan;
use crate::system::access::Declaration;
use crate::system::erased::failure;
use crate::system::function::run_function;
use crate::{Clock, Error, Hitches, IntoSystem, JobGraph, SystemParam, short_type_name};

impl App {
    /// Runs one frame, with as many ticks as the time since the last `update` makes due.
    ///
    /// A mistake in the app is returned before anything runs. If a system fails, the rest of the
    /// frame still runs, and the first failure is returned.
    ///
    /// # Panics
    /// If a system panics, with that system's name.
    pub fn update(&mut self) -> Result<(), Error> {
        let now = Instant::now();
        let passed = self.last_update.replace(now).map_or(Duration::ZERO, |last| now - last);
        self.advance(passed)
    }

    /// Runs one frame in which `time` passes, whatever the wall clock says.
    pub fn advance(&mut self, time: Duration) -> Result<(), Error> {
        self.run_in_pool(|app| app.frame(time))
    }

    /// Runs one frame in which the length of one tick passes.
    pub fn tick(&mut self) -> Result<(), Error> {
        let step = self.clock().step();
        self.advance(step)
    }

    /// Calls `main_loop` on one of the job threads, and waits for it.
    ///
    /// A frame always runs on the job threads, so from anywhere else it costs two wake-ups. Put the
    /// loop in here to save them, unless the pool is shared: a thread that waits in another app's frame
    /// may take the loop up, and that frame then lasts as long as the loop does.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// App::new().run_in_pool(|app| {
    ///     while app.resource::<Clock>().tick() < Tick(3) {
    ///         app.update()?;
    ///         std::thread::sleep(app.resource::<Clock>().until_next_tick());
    ///     }
    ///     Ok::<(), hecaton::Error>(())
    /// })?;
    /// # Ok::<(), hecaton::Error>(())
    /// ```
    pub fn run_in_pool<T: Send>(&mut self, main_loop: impl FnOnce(&mut Self) -> T + Send) -> T {
        self.threads.jobs().clone().run(|| {
            reset_float_mode();
            let _entered = self.recorder.enter();
            main_loop(self)
        })
    }

    /// Runs a system now, applies its commands, and returns what it returned. To its `Changes`,
    /// everything that exists is new.
    pub fn run_once<M, F: IntoSystem<M, Output: Send>>(
        &mut self,
        mut system: F,
    ) -> Result<F::Output, Error> {
        self.run_in_pool(|app| {
            let mut declaration = Declaration::default();
            let mut state = app.registry.set_up(&mut app.shared, &mut declaration, F::Params::init);
            declaration.check(short_type_name::<F>)?;
            app.sort()?;
            let time = app.clock().now(Duration::ZERO);
            let Self { registry, shared, .. } = app;
            let job = registry.lone_job(&time);
            shared.storage.begin_exclusive();
            registry.scan_for(&declaration, shared, job);
            let output = (shared.lend(&declaration, job))
                .call(|context| run_function(&mut system, &mut state, context))
                .map_err(|missing| failure(&short_type_name::<F>(), missing.into()))?;
            if declaration.commands {
                let (mut edit, resources) = shared.edit();
                let applied = F::Params::apply(&mut state, &mut edit, resources);
                applied.and(registry.apply(&[], shared))?;
            }
            Ok(output)
        })
    }

    /// The jobs of a frame with `ticks` ticks (at most 32), with what they cost in such frames.
    pub fn job_graph(&mut self, ticks: usize) -> Result<JobGraph, Error> {
        if ticks > 32 {
            return Err(Error::Invalid(format!("no frame has {ticks} ticks: use 0 to 32")));
        }
        self.sort()?;
        let plan =
            self.plans.entry(ticks).or_insert_with(|| Plan::for_frame(&self.registry, ticks));
        Ok(plan.describe())
    }

    pub(crate) fn clock(&mut self) -> &mut Clock {
        self.resources().get_or_insert_with(Clock::default)
    }

    fn sort(&mut self) -> Result<(), Error> {
        if self.sorted != self.registry.entries.len() {
            self.registry.sort()?;
            self.rolled_back
                .map_or(Ok(()), |it| it.prepare(&mut self.registry, &mut self.shared))?;
            self.plans.clear();
            self.sorted = self.registry.entries.len();
        }
        Ok(())
    }

    /// Runs the startup systems that have not run, and then checks that no resource is missing.
    fn start(&mut self) -> Result<(), Error> {
        let count = self.registry.entries.len();
        if self.started != count {
            let times = [self.clock().now(Duration::ZERO)];
            let first = std::mem::replace(&mut self.started, count);
            let mut startup = Plan::for_startup(&self.registry, first);
            let ran = startup.run(&self.registry, &mut self.shared, &times, self.executor.as_ref());
            self.registry.retire_startup();
            ran?;
        }
        let resources = &mut self.shared.resources;
        let unchecked = &self.registry.entries[self.checked..];
        for entry in unchecked.iter().filter(|entry| !entry.is_startup()) {
            let needs = &entry.declaration.needs;
            if let Some(missing) = needs.iter().find(|key| !resources.has(key.id)) {
                let system = entry.label.name().to_owned();
                return Err(Error::missing_resource(system, *missing));
            }
        }
        self.checked = count;
        Ok(())
    }

    fn frame(&mut self, time: Duration) -> Result<(), Error> {
        crate::log_to_stderr();
        self.sort()?;
        let start = Timestamp::now();
        let result = {
            zone!("update");
            // This catches up with changes that were made from outside a frame.
            let upkeep = self.registry.apply(&[], &mut self.shared);
            self.start()?;
            let resources = &mut self.shared.resources;
            resources.get_or_insert_with(Clock::default).advance(time, &mut self.times);
            let (registry, ticks) = (&self.registry, self.times.len() - 2);
            let plan = self.plans.entry(ticks).or_insert_with(|| Plan::for_frame(registry, ticks));
            let ran = plan.run(registry, &mut self.shared, &self.times, self.executor.as_ref());
            upkeep.and(ran).and(EventQueues::trim(self.resources()))
        };
        self.frames.mark();
        let took = Timestamp::now().since(start);
        let clock = self.clock();
        clock.last_frame = took;
        let result = result.and(clock.report_refused_speed());
        if let Some(hitches) = self.shared.resources.get_mut::<Hitches>() {
            let plan = &self.plans[&(self.times.len() - 2)];
            hitches.observe(took, plan, &self.recorder, self.threads.background());
        }
        result
    }
}
