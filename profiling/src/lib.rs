//! Timings that are always on, and the same timings in Tracy when a profiler connects.
//!
//! [`zone!`] times a scope. The time goes to Tracy, and to the [`Recorder`] that the thread has
//! entered, which keeps a total for each name and the last seconds of zones as a [`Trace`].
//!
//! ```
//! use hecaton_profiling::{Recorder, message, plot, zone};
//!
//! let recorder = Recorder::new();
//! {
//!     let _entered = recorder.enter();
//!     zone!("find paths");
//!     plot!("open nodes", 12.0);
//!     message("no path to the harbour");
//! }
//! assert!(recorder.totals().contains_key("find paths"));
//! ```
//!
//! Tracy's port is closed until [`start_tracy`] is called, or `TRACY_PORT` is set.
//! Without the `tracy` feature the Tracy client is not compiled, and the recorder still works.

mod allocator;
mod clock;
mod label;
mod marks;
mod recorder;
mod thread;
mod trace;
mod tracy;
mod zone;

pub use allocator::TrackedAllocator;
pub use clock::Timestamp;
pub use label::Label;
pub use marks::{FrameSet, Plot, message};
pub use recorder::{Entered, Recorder};
pub use thread::spawn_thread;
pub use trace::{Span, Trace};
pub use tracy::{is_tracy_started, name_thread, start_tracy};
pub use zone::Zone;
