//! Root motion as a function of time, for systems that a rollback replays.

use hecaton::Transform;

use super::{Graph, Motion};
use crate::error::{Result, ensure, find};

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
        let ((from, seconds), mut motion) = (span(played, seconds)?, Motion::NONE);
        let between = self.motion_of(montage.clip)?;
        montage.play(&mut montage.place_at(from), seconds, |from, to| {
            motion = motion.then(between(from, to));
        });
        Ok(motion.to_transform())
    }

    /// The same for a clip that loops.
    pub fn clip_motion(&self, name: &str, played: f32, seconds: f32) -> Result<Transform> {
        let (from, seconds) = span(played, seconds)?;
        Ok(self.motion_of(self.0.model.clip(name)?)?(from, from + seconds).to_transform())
    }

    /// A clip's motion between two of its times.
    fn motion_of(&self, clip: usize) -> Result<impl Fn(f64, f64) -> Motion> {
        let (data, extracted) =
            (&self.0.model.clips[clip], self.0.clips[clip].root_motion.as_ref());
        ensure!(
            extracted.is_some(),
            "clip {:?} has no root motion: list it in the graph's root_motion",
            data.name
        );
        let duration = f64::from(data.duration).max(1e-9);
        Ok(move |from, to| {
            extracted.map_or(Motion::NONE, |it| it.0.between(from / duration, to / duration))
        })
    }
}

fn span(played: f32, seconds: f32) -> Result<(f64, f64)> {
    ensure!(
        [played, seconds].iter().all(|time| (0.0..1e9).contains(time)),
        "{played} s and {seconds} s are not both times of 0 or more"
    );
    Ok((played.into(), seconds.into()))
}
