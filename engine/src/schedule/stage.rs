//! The parts of a frame, in order.

/// Where in the frame a system belongs.
///
/// Stages are labels in one graph, not barriers: a system waits only for earlier ones that it
/// conflicts with, and for commands to be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Once, before the next frame.
    Startup,
    /// Every frame, before any tick: input and the network.
    Receive,
    /// Every tick, before gameplay: timers.
    PreTick,
    /// Every tick: gameplay. A frame has as many ticks as the [`Clock`](crate::Clock) finds due.
    Tick,
    /// Every tick, after gameplay: the spatial index, snapshots and saves.
    PostTick,
    /// Every frame, after its ticks: cameras, interfaces and effects.
    Frame,
    /// World transforms and inherited visibility.
    Propagate,
    /// What each camera sees.
    Cull,
    /// The poses of visible characters.
    Pose,
    /// Instances and batches, which complete the [`RenderFrame`](crate::render::RenderFrame).
    Batch,
}

/// A stage, or one of the steps of a state switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Stage(Stage),
    Switch,
    Exit,
    Enter,
}

impl Phase {
    pub fn name(self) -> String {
        match self {
            Self::Stage(stage) => format!("{stage:?}"),
            other => format!("{other:?}"),
        }
    }

    /// The phases of a frame with `ticks` ticks, each with the index of its time.
    pub fn of_frame(ticks: usize) -> impl Iterator<Item = (Self, usize)> {
        use Stage::*;
        let timed =
            |stages: &'static [Stage], time| stages.iter().map(move |&s| (Self::Stage(s), time));
        let switch = |time| [Self::Switch, Self::Exit, Self::Enter].map(|phase| (phase, time));
        let tick = move |time| timed(&[PreTick, Tick, PostTick], time).chain(switch(time));
        (timed(&[Receive], 0).chain(switch(0)))
            .chain((1..=ticks).flat_map(tick))
            .chain(timed(&[Frame, Propagate, Cull, Pose, Batch], ticks + 1))
    }

    pub fn is_tick(self) -> bool {
        matches!(self, Self::Stage(Stage::PreTick | Stage::Tick | Stage::PostTick))
    }
}
