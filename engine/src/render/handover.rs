//! Passes finished frames to a thread that draws them.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::RenderFrame;
use crate::{App, Res, ResMut};

#[derive(Default)]
struct Mailbox {
    /// The frame, and whether the reader has yet to take it.
    slot: Mutex<(RenderFrame, bool)>,
    filled: Condvar,
}

pub(super) struct Outbox(Weak<Mailbox>);

/// Receives an app's frames on another thread. Frames are swapped, never copied: the reader draws
/// one while the app fills another, neither waits for the other, and a slow reader skips frames.
///
/// While a reader exists, the [`RenderFrame`] resource is only the buffer being filled.
///
/// ```
/// # use hecaton::{prelude::*, render::{self, FrameReader}};
/// # use std::time::Duration;
/// let mut app = App::new();
/// let mut frames = FrameReader::new(app.add_plugin(render::plugin));
/// let renderer = std::thread::spawn(move || frames.next(Duration::from_secs(60)).map(|frame| frame.number));
/// app.update()?;
/// assert_eq!(renderer.join().unwrap(), Some(1));
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct FrameReader {
    mailbox: Arc<Mailbox>,
    front: RenderFrame,
}

crate::opaque_debug!(FrameReader);

impl FrameReader {
    /// Becomes the app's reader, in place of any other.
    pub fn new(app: &mut App) -> Self {
        let mailbox = Arc::<Mailbox>::default();
        app.insert_resource(Outbox(Arc::downgrade(&mailbox)));
        Self { mailbox, front: RenderFrame::default() }
    }

    /// The newest frame that this has not yet returned, waiting up to `timeout` for one.
    pub fn next(&mut self, timeout: Duration) -> Option<&RenderFrame> {
        let mut slot = self.mailbox.slot.lock();
        self.mailbox.filled.wait_while_for(&mut slot, |(_, fresh)| !*fresh, timeout);
        std::mem::take(&mut slot.1).then(|| {
            std::mem::swap(&mut slot.0, &mut self.front);
            &self.front
        })
    }
}

pub(super) fn hand_over_frame(outbox: Option<Res<Outbox>>, mut frame: ResMut<RenderFrame>) {
    if let Some(mailbox) = outbox.and_then(|outbox| outbox.0.upgrade()) {
        let (mut slot, number) = (mailbox.slot.lock(), frame.number);
        std::mem::swap(&mut slot.0, &mut *frame);
        (slot.1, frame.number) = (true, number);
        mailbox.filled.notify_one();
    }
}
