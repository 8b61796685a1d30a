//! Lets time pass for the montages that are playing.

use super::advance::Step;
use crate::EventKind;
use crate::graph::{MontageRun, Motion, Stage};

impl Step<'_> {
    /// Returns the share of the step's root motion that is left to the graph. A montage with root
    /// motion takes all of it until it is interrupted, so that a lunge always covers the same ground.
    pub(super) fn advance_montages(&mut self) -> f32 {
        let (mut at, mut left_to_graph) = (0, 1.0_f32);
        while let Some(mut run) = self.instance.montages.get(at).copied() {
            let montage = &self.graph.montages[usize::from(run.montage)];
            let interrupted = run.interruption.is_some();
            if run.stage == Stage::Requested {
                run.stage = Stage::Playing;
                self.send(&montage.name, EventKind::MontageStarted);
            }
            let (motion, played) = self.play_sections(&mut run);
            if let Some(motion) = motion.filter(|_| !interrupted && left_to_graph == 1.0) {
                self.motion.add(motion, 1.0);
                left_to_graph = 1.0 - played;
            }

            run.played += self.seconds;
            let remaining = montage.remaining(run.place) as f32;
            let over =
                |seconds: f32| if seconds > 0.0 { self.seconds as f32 / seconds } else { 1.0 };
            run.weight = run
                .interruption
                .map_or(run.weight + over(montage.blend_in), |fade| run.weight - over(fade));
            run.weight = run.weight.min(remaining / montage.blend_out.max(1e-9)).clamp(0.0, 1.0);
            if run.stage == Stage::Playing && (interrupted || remaining <= montage.blend_out) {
                run.stage = Stage::BlendingOut;
                self.send(&montage.name, EventKind::MontageBlendingOut { interrupted });
            }
            if remaining <= 0.0 || (interrupted && run.weight == 0.0) {
                self.instance.montages.remove(at);
                self.send(&montage.name, EventKind::MontageEnded { interrupted });
            } else {
                self.instance.montages[at] = run;
                at += 1;
            }
        }
        left_to_graph
    }

    /// Returns the clip's root motion if it has any, and the share of the step for which it played.
    fn play_sections(&mut self, run: &mut MontageRun) -> (Option<Motion>, f32) {
        let graph = self.graph;
        let montage = &graph.montages[usize::from(run.montage)];
        let (used, duration) = (
            &graph.clips[montage.clip],
            f64::from(graph.model.clips[montage.clip].duration).max(1e-9),
        );
        let (mut motion, notifies) =
            (Motion::NONE, run.interruption.is_none() && !used.notifies.is_empty());
        let left = montage.play(&mut run.place, self.seconds, |from, to| {
            if let Some(extracted) = &used.root_motion {
                motion = motion.then(extracted.0.between(from / duration, to / duration));
            }
            if notifies {
                self.pass_notifies(montage.clip, from / duration, to / duration, false);
            }
        });
        (
            used.root_motion.is_some().then_some(motion),
            if left > 0.0 { (1.0 - left / self.seconds) as f32 } else { 1.0 },
        )
    }
}
