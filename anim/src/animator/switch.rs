//! Moves an animator to another graph, as when a file is reloaded.

use crate::{Animator, Graph, Playback};

impl Animator {
    /// Starts again in `graph`, which may be of another model. Parameters and the clips that are
    /// played by name carry over where it has their names. State machines restart, and montages stop
    /// with no event.
    pub fn switch_graph(&mut self, graph: &Graph) {
        let mut next = Self::new(graph);
        next.importance = self.importance;
        let (old, values) = (&*self.graph.0, &self.instance.values);
        // A name that the new graph lacks is refused, and so dropped.
        for (name, &value) in old.names.numbers.iter().zip(values) {
            let _ = next.set(name, value);
        }
        for (name, point) in
            old.names.points.iter().zip(values[old.names.numbers.len()..].chunks(3))
        {
            let _ = next.set_point(name, hecaton::glam::Vec3::from_slice(point));
        }
        for playing in &self.instance.playbacks {
            if let Ok(playback) = next.mix(&old.model.clips[usize::from(playing.clip)].name) {
                *playback =
                    Playback { clip: playback.clip, duration: playback.duration, ..*playing };
            }
        }
        next.instance.fade_rate = self.instance.fade_rate;
        *self = next;
    }
}
