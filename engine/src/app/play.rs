//! The main loop, which a plugin may replace with its own.

use std::time::Instant;

use parking_lot::Mutex;

use super::App;
use crate::{Clock, Result};

/// A resource that ends [`App::play`] after the frame in which it is inserted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Exit;

struct Runner(Mutex<Box<dyn FnOnce(&mut App) -> Result + Send>>);

/// What [`App::on_stop`] has added.
#[derive(Clone, Default)]
struct LastSteps(Vec<fn(&mut App) -> Result>);

impl App {
    /// Adds a step for [`play`](Self::play) to take after an [`Exit`], such as the last save. Unlike
    /// a `Drop`, it can fail, and `play` then returns its error.
    pub fn on_stop(&mut self, step: fn(&mut App) -> Result) -> &mut Self {
        self.resources().get_or_insert_with(LastSteps::default).0.push(step);
        self
    }

    /// Replaces the loop of the next [`play`](Self::play), as a window does. `runner` is called on
    /// the thread that calls `play`, and should return once there is an [`Exit`].
    pub fn set_runner(
        &mut self,
        runner: impl FnOnce(&mut App) -> Result + Send + 'static,
    ) -> &mut Self {
        self.insert_resource(Runner(Mutex::new(Box::new(runner))))
    }

    /// Runs frames until one fails or there is an [`Exit`]. With no [runner](Self::set_runner), it
    /// runs a frame for each tick and sleeps in between.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// fn stop(time: Res<Time>, mut commands: Commands) {
    ///     if time.tick() == Tick(3) {
    ///         commands.insert_resource(Exit);
    ///     }
    /// }
    ///
    /// let mut app = App::new();
    /// app.add_systems(Stage::Tick, stop).play()?;
    /// assert!(app.resource::<Clock>().tick() >= Tick(3));
    /// # Ok::<(), hecaton::BoxError>(())
    /// ```
    #[doc(alias = "run")]
    pub fn play(&mut self) -> Result {
        self.run_frames()?;
        let LastSteps(steps) = self.shared.resources.get().cloned().unwrap_or_default();
        // One that fails does not keep the others from running.
        let outcomes: Vec<_> = steps.into_iter().map(|step| step(self)).collect();
        outcomes.into_iter().collect()
    }

    fn run_frames(&mut self) -> Result {
        if let Some(Runner(runner)) = self.resources().remove() {
            return runner.into_inner()(self);
        }
        while !self.is_exiting() {
            let start = Instant::now();
            self.update()?;
            let wait = self.resource::<Clock>().until_next_frame();
            std::thread::sleep(wait.saturating_sub(start.elapsed()));
        }
        Ok(())
    }

    /// Whether there is an [`Exit`].
    pub fn is_exiting(&self) -> bool {
        self.shared.resources.get::<Exit>().is_some()
    }
}
