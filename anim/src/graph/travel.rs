//! Root motion as a function of time, for systems that a rollback replays.

use hecaton::Transform;

use super::{Graph, RootTrack};
use crate::error::{Error, Result, ensure, find};

impl Graph {
    pub(crate) fn montage(&self, name: &str) -> Result<usize> {
        find("montage", name, self.0.montages.iter().map(|montage| &*montage.name))
    }

    /// The seconds that a montage lasts. It is infinite if a section loops.
    pub fn montage_length(&self, name: &str) -> Result<f32> {
        let montage = &self.0.montages[self.montage(name)?];
        Ok(montage.remaining(montage.start_of(0)) as f32)
    }

    /// A montage's [root motion](crate::GraphBuilder::root_motion) in the `seconds` after it has
    /// `played` that long, in the character's own space. It takes no [`Animator`](crate::Animator),
    /// so a rollback has nothing to rewind, and it gives the same bits on every processor.
    pub fn montage_motion(&self, name: &str, played: f32, seconds: f32) -> Result<Transform> {
        let montage = &self.0.montages[self.montage(name)?];
        let ((from, seconds), track) = (span(played, seconds)?, self.track(montage.clip)?);
        let (motion, _) = montage.play(&mut montage.place_at(from), seconds, Some(track), drop);
        Ok(motion.to_transform())
    }

    /// The same for a clip that loops.
    pub fn clip_motion(&self, name: &str, played: f32, seconds: f32) -> Result<Transform> {
        let ((from, seconds), clip) = (span(played, seconds)?, self.0.model.clip(name)?);
        let duration = f64::from(self.0.model.clips[clip].duration).max(1e-9);
        let motion = self.track(clip)?.between(from / duration, (from + seconds) / duration, 0.0);
        Ok(motion.to_transform())
    }

    fn track(&self, clip: usize) -> Result<&RootTrack> {
        let (name, fix) = (&self.0.model.clips[clip].name, "list it in the graph's root_motion");
        let missing = || Error::invalid(format!("clip {name:?} has no root motion: {fix}"));
        self.0.root_track(clip).ok_or_else(missing)
    }
}

fn span(played: f32, seconds: f32) -> Result<(f64, f64)> {
    ensure!(
        [played, seconds].iter().all(|time| (0.0..1e9).contains(time)),
        "{played} s and {seconds} s are not both times of 0 or more"
    );
    Ok((played.into(), seconds.into()))
}
