//! Advances the montages that are playing.

use super::advance::Step;
use crate::EventKind;
use crate::graph::{MontageRun, Motion, Pass, Stage};

impl Step<'_> {
    /// Returns the share of the step's root motion that is left to the graph. A montage with root
    /// motion takes all of it until it is interrupted, so that a lunge always covers the same ground.
    pub(super) fn advance_montages(&mut self) -> f32 {
        let (mut at, mut left_to_graph) = (0, 1.0_f32);
        // The weight that trails lose in this step goes to their montage, which is next in the list.
        let mut released = 0.0_f32;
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
            // One that is interrupted holds its last pose for as long as the hand-over takes.
            let weight = match run.interruption {
                Some(fade) => run.weight - over(fade),
                None => (run.weight + over(montage.blend_in).max(released))
                    .min(remaining / montage.blend_out.max(1e-9)),
            }
            .clamp(0.0, 1.0);
            released = if run.stage == Stage::Trail { released + run.weight - weight } else { 0.0 };
            run.weight = weight;
            if run.stage == Stage::Playing && (interrupted || remaining <= montage.blend_out) {
                run.stage = Stage::BlendingOut;
                self.send(&montage.name, EventKind::MontageBlendingOut { interrupted });
            }
            if weight == 0.0 && (interrupted || remaining <= 0.0) {
                self.instance.montages.remove(at);
                if run.stage != Stage::Trail {
                    self.send(&montage.name, EventKind::MontageEnded { interrupted });
                }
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
        let (clip, track) = (montage.clip, graph.root_track(montage.clip));
        let notifies = run.interruption.is_none() && !graph.clips[clip].notifies.is_empty();
        let (motion, left) = montage.play(&mut run.place, self.seconds, track, |pass| {
            if notifies {
                // A clip of no length is passed whole in its one step.
                let to = if montage.duration > 0.0 { pass.to } else { 1.0 };
                self.pass_notifies(clip, Pass { to, ..pass });
            }
        });
        (track.map(|_| motion), if left > 0.0 { (1.0 - left / self.seconds) as f32 } else { 1.0 })
    }
}
