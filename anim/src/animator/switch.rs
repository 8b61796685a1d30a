//! Moves an animator to another graph, as when a file is reloaded.

use crate::graph::{Fade, Stage};
use crate::{Animator, EventKind, Graph};

impl Animator {
    /// Starts again in `graph`, which may be of another model. Parameters and the clips that are
    /// played by name carry over where it has their names. State machines restart. Montages and
    /// ranged notifies stop, and send their last events in the next step.
    pub fn switch_graph(&mut self, graph: &Graph) {
        let mut next = Self::new(graph);
        next.importance = self.importance;
        let (old, values) = (&*self.graph.0, &self.instance.values);
        // A name that the new graph lacks is refused, and so dropped.
        for (name, &value) in old.names.numbers.iter().zip(values) {
            let _ = next.set(name, value);
        }
        let points = values[old.names.numbers.len()..].chunks(3);
        for (name, point) in old.names.points.iter().zip(points) {
            let _ = next.set_point(name, hecaton::glam::Vec3::from_slice(point));
        }
        let mut outgoing = 0;
        for (at, playing) in self.instance.playbacks.iter().enumerate() {
            if let Ok((_, new)) = next.playback(&old.model.clips[usize::from(playing.clip)].name) {
                let mut playback = playing.clone();
                (playback.clip, playback.duration) = (new.clip, new.duration);
                next.instance.playbacks.push(playback);
                outgoing += u16::from(at < self.instance.fade.outgoing.into());
            }
        }
        next.instance.fade = Fade { outgoing, held: 0.0, ..self.instance.fade };

        let mut events = self.instance.interrupted.take().map_or(Vec::new(), |it| it.events);
        for &(range, _) in &self.instance.ranges {
            events.push((old.notifies[usize::from(range)].name.clone(), EventKind::End));
        }
        for run in &self.instance.montages {
            let (name, interrupted) = (&old.montages[usize::from(run.montage)].name, true);
            if run.stage == Stage::Playing {
                events.push((name.clone(), EventKind::MontageBlendingOut { interrupted }));
            }
            if matches!(run.stage, Stage::Playing | Stage::BlendingOut) {
                events.push((name.clone(), EventKind::MontageEnded { interrupted }));
            }
        }
        if !events.is_empty() {
            next.instance.interrupted.get_or_insert_default().events = events;
        }
        *self = next;
    }
}
