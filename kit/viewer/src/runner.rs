//! What `App::play` does with a viewer: it opens a window, unless the environment asks for a picture.

use hecaton::prelude::*;

use crate::renderer::Gpu;
use crate::screenshot::play_and_shoot;
use crate::{Error, environment, window};

pub(crate) fn play(app: &mut App) -> Result {
    match play_with(app, |app| Ok(app.update()?)) {
        Err(Error::Frame(fault)) => Err(fault),
        other => Ok(other?),
    }
}

/// Like [`App::play`], with `frame` in place of [`App::update`], for a game that has more to do in
/// its main loop.
pub fn play_with(app: &mut App, mut frame: impl FnMut(&mut App) -> Result) -> Result<(), Error> {
    if let Some((path, after)) = environment::screenshot()? {
        return play_and_shoot(app, after, &mut frame)?.save(path);
    }
    environment::apply(app)?;
    window::run(app, &mut frame)
}

/// Says what would keep [`App::play`] from showing a game, for one that can do without a window. Call
/// it on the main thread.
pub fn probe() -> Result<(), Error> {
    if environment::screenshot()?.is_none() {
        window::with_event_loop(|_| ())?;
    }
    Gpu::find_adapter(&Gpu::instance(), None).map(drop)
}
