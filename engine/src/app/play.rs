//! The main loop, which a plugin may replace with its own.

use parking_lot::Mutex;

use super::App;
use crate::{Clock, Result};

/// A resource that ends [`App::play`] after the frame in which it is inserted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Exit;

struct Runner(Mutex<Box<dyn FnOnce(&mut App) -> Result + Send>>);

impl App {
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
    pub fn play(&mut self) -> Result {
        if let Some(Runner(runner)) = self.resources().remove() {
            return runner.into_inner()(self);
        }
        while !self.is_exiting() {
            let start = std::time::Instant::now();
            self.update()?;
            let clock = self.resource::<Clock>();
            let wait = match clock.speed() {
                speed if speed > 1.0 => clock.until_next_tick().div_f64(speed),
                _ => clock.until_next_tick(),
            };
            std::thread::sleep(wait.saturating_sub(start.elapsed()));
        }
        Ok(())
    }

    /// Whether there is an [`Exit`].
    pub fn is_exiting(&mut self) -> bool {
        self.resources().get::<Exit>().is_some()
    }
}
