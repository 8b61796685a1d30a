//! Advances a graph's time: phases, fades and transitions, with their events and root motion.
//! It touches no joint, so it is cheap enough to run for every character whether or not it is seen.

use std::sync::Arc;

use hecaton::Transform;
use hecaton::hecs::Entity;

use crate::graph::{
    Compiled, Fade, Instance, Motion, MotionSum, Op, Pass, Weights, first_phase, seconds_to_end,
};
use crate::{AnimationEvent, Animator, EventKind, Parameters};

/// Blended root motion depends a little on the length of a step, so long ones are split.
const LONGEST_MOTION_STEP_S: f64 = 1.0 / 29.0;
const MAX_MOTION_STEPS: f64 = 256.0;
/// A step passes this many loops of a clip one by one, and any more at once.
const MAX_LOOPS: f64 = 1024.0;

/// What a node contributes beside its pose.
#[derive(Clone, Copy)]
pub(super) struct Influence {
    /// Its share of the root motion.
    pub motion: f32,
    /// Whether its notifies are sent.
    pub notifies: bool,
}

impl Influence {
    pub fn part(self, share: f32, leads: bool) -> Self {
        Self { motion: self.motion * share, notifies: self.notifies && leads }
    }
}

pub(super) struct Step<'a> {
    pub graph: &'a Compiled,
    pub instance: &'a mut Instance,
    pub seconds: f64,
    entity: Entity,
    on_event: &'a mut dyn FnMut(AnimationEvent),
    pub motion: MotionSum,
}

impl Animator {
    /// Advances by `seconds`, with `entity` in the events and hooks, and returns the root motion.
    pub(crate) fn advance_as(
        &mut self,
        entity: Entity,
        seconds: f64,
        on_event: &mut dyn FnMut(AnimationEvent),
    ) -> Transform {
        let (graph, instance) = (&*self.graph.0, &mut self.instance);
        for update in &graph.hooks.update {
            let mut parameters = Parameters { names: &graph.names, values: &mut instance.values };
            update(entity, &mut parameters, seconds as f32);
        }
        instance.unposed += seconds as f32;
        let splits = graph.has_root_motion && seconds > LONGEST_MOTION_STEP_S;
        let needed = || (seconds / LONGEST_MOTION_STEP_S).ceil().min(MAX_MOTION_STEPS);
        let steps = if splits { needed() } else { 1.0 };
        let (seconds, motion) = (seconds / steps, MotionSum::default());
        let mut step = Step { graph, instance, seconds, entity, on_event, motion };
        if !step.instance.has_advanced {
            step.begin();
        }
        let mut total = Motion::NONE;
        for _ in 0..steps as u32 {
            let left_to_graph =
                if step.instance.montages.is_empty() { 1.0 } else { step.advance_montages() };
            step.node(graph.ops.len() - 1, Influence { motion: left_to_graph, notifies: true });
            graph.triggers.iter().for_each(|&trigger| step.instance.values[trigger] = 0.0);
            if graph.has_root_motion {
                total = total.then(std::mem::take(&mut step.motion).total());
            }
        }
        if !step.instance.ranges.is_empty() {
            step.close_ranges();
        }
        if graph.has_root_motion { total.to_transform() } else { Transform::IDENTITY }
    }
}

/// Moves a fade on by `amount`. It returns the target's new weight and the factor for all others,
/// at the end of the step and as a mean over it.
pub(super) fn fade(weight: f64, amount: f64) -> [(f64, f64); 2] {
    let end = (weight + amount).min(1.0);
    let rising = if amount > 0.0 { ((end - weight) / amount).min(1.0) } else { 0.0 };
    let mean = end - rising * (end - weight) / 2.0;
    [end, mean].map(|now| (now, if weight < 1.0 { (1.0 - now) / (1.0 - weight) } else { 0.0 }))
}

/// A looping clip's phase after `loops`. A phase of exactly 0 means that it has not started, so that
/// a notify at the clip's end is not sent then. One that returns to 0 becomes 1, the same pose.
#[inline]
fn moved(phase: f64, loops: f64) -> f64 {
    if phase + loops == 0.0 && loops != 0.0 { 1.0 } else { phase + loops }
}

impl Step<'_> {
    pub fn send(&mut self, name: &Arc<str>, kind: EventKind) {
        self.send_times(name, kind, 1);
    }

    pub fn send_times(&mut self, name: &Arc<str>, kind: EventKind, times: u64) {
        let event = AnimationEvent { entity: self.entity, name: name.clone(), kind, times };
        self.graph.hooks.event.iter().for_each(|handler| handler(&event));
        (self.on_event)(event);
    }

    /// Sends the `End` events that `switch_graph` left from the previous graph.
    #[cold]
    fn begin(&mut self) {
        self.instance.has_advanced = true;
        let owed = self.instance.interrupted.as_mut().map(|it| std::mem::take(&mut it.events));
        owed.into_iter().flatten().for_each(|(name, kind)| self.send(&name, kind));
    }

    /// Plays a clip on by `loops`, and returns its new phase. One that does not loop may end up past
    /// its end, so that a pose a little earlier in time is still the last.
    #[inline(always)]
    fn play(
        &mut self,
        clip: usize,
        phase: f64,
        loops: f64,
        looping: bool,
        influence: Influence,
    ) -> f64 {
        let used = &self.graph.clips[clip];
        let is_silent =
            used.root_motion.is_none() && (!influence.notifies || used.notifies.is_empty());
        if is_silent && looping && loops.abs() <= MAX_LOOPS {
            return moved(phase, loops);
        }
        self.play_in_full(clip, phase, loops, looping, influence)
    }

    fn play_in_full(
        &mut self,
        clip: usize,
        phase: f64,
        loops: f64,
        looping: bool,
        influence: Influence,
    ) -> f64 {
        if looping && loops.abs() > MAX_LOOPS {
            return self.play_many_loops(clip, phase, loops, influence);
        }
        let from = if looping { phase } else { phase.clamp(0.0, 1.0) };
        let to = if looping { from + loops } else { (from + loops).clamp(0.0, 1.0) };
        let used = &self.graph.clips[clip];
        if let Some(extracted) = used.root_motion.as_ref().filter(|_| influence.motion > 0.0) {
            self.motion.add(extracted.0.between(from, to, 0.0), influence.motion);
        }
        if influence.notifies && !used.notifies.is_empty() {
            self.pass_notifies(clip, Pass { from, to, looping, arrives: true, times: 1 });
        }
        if looping { moved(from, loops) } else { from + loops }
    }

    /// Plays over `MAX_LOOPS` in one step. The loops beyond the limit are reported in the `times` of
    /// the second loop's notifies. They are not added to the phase, which would lose precision.
    #[cold]
    fn play_many_loops(
        &mut self,
        clip: usize,
        mut phase: f64,
        loops: f64,
        influence: Influence,
    ) -> f64 {
        let way = loops.signum();
        let (kept, more) = (loops.fract() + way * MAX_LOOPS, loops.trunc() - way * MAX_LOOPS);
        if let Some(track) = self.graph.root_track(clip).filter(|_| influence.motion > 0.0) {
            self.motion.add(track.between(phase, phase + kept, more), influence.motion);
        }
        for (loops, times) in [(way, 1), (way, (more.abs() + 1.0) as u64), (kept - 2.0 * way, 1)] {
            if influence.notifies && !self.graph.clips[clip].notifies.is_empty() {
                let (from, to) = (phase, phase + loops);
                self.pass_notifies(clip, Pass { from, to, looping: true, arrives: true, times });
            }
            phase = moved(phase, loops);
        }
        phase
    }

    /// The same, by seconds of the clip. A clip of no length ends in its first step.
    #[inline(always)]
    fn play_for(
        &mut self,
        clip: usize,
        phase: f64,
        [seconds, duration]: [f64; 2],
        looping: bool,
        influence: Influence,
    ) -> f64 {
        let (loops, looping) =
            if duration > 0.0 { (seconds / duration, looping) } else { (1.0, false) };
        self.play(clip, phase, loops, looping, influence)
    }

    /// Returns the seconds until the node's leading clip ends, which is infinite for a loop.
    pub fn node(&mut self, index: usize, influence: Influence) -> f64 {
        let graph = self.graph;
        match graph.ops[index] {
            Op::Played => self.played(influence),
            Op::Rest => f64::INFINITY,
            Op::Clip { clip, speed, looping, phase } => {
                let (speed, duration) =
                    (speed.get(&self.instance.values), graph.model.clips[clip].duration);
                let from = self.instance.state[phase];
                let from = if from.is_nan() { first_phase(looping, speed, duration) } else { from };
                let times = [f64::from(speed) * self.seconds, duration.into()];
                let now = self.play_for(clip, from, times, looping, influence);
                self.instance.state[phase] = now;
                if looping { f64::INFINITY } else { seconds_to_end(now, speed, duration) }
            }
            Op::Space { ref space, phase } => {
                let mut weights = Weights::new();
                let loops =
                    space.weigh(&self.instance.values, &graph.model, &mut weights) * self.seconds;
                let from = self.instance.state[phase];
                let heaviest = heaviest(weights.iter().map(|&(_, weight)| weight));
                let mut now = from;
                for (at, &(clip, weight)) in weights.iter().enumerate() {
                    let influence = influence.part(weight, at == heaviest);
                    now = self.play(clip.into(), from, loops, true, influence);
                }
                self.instance.state[phase] = now;
                f64::INFINITY
            }
            Op::Blend { from, to, weight } => {
                let weight = weight.share(&self.instance.values);
                let ends = [
                    self.node(from, influence.part(1.0 - weight, weight <= 0.5)),
                    self.node(to, influence.part(weight, weight > 0.5)),
                ];
                ends[usize::from(weight > 0.5)]
            }
            Op::States(ref machine) => self.machine(index, machine, influence),
            Op::Layer { base, over, ref mask, weight, ref reference } => {
                let weight = weight.share(&self.instance.values);
                let moves = if mask.has_root && reference.is_none() { weight } else { 0.0 };
                let remaining = self.node(base, influence.part(1.0 - moves, true));
                self.node(over, influence.part(moves, weight > 0.0));
                remaining
            }
            Op::Slot { base, .. }
            | Op::Reach { base, .. }
            | Op::LookAt { base, .. }
            | Op::Spring { base, .. } => self.node(base, influence),
            Op::Custom { base, ref node, ref state } => {
                let Instance { values, state: all, .. } = &mut *self.instance;
                let parameters = Parameters { names: &graph.names, values };
                node.advance(&mut all[state.clone()], &parameters, self.seconds as f32);
                self.node(base, influence)
            }
        }
    }

    #[inline]
    fn played(&mut self, influence: Influence) -> f64 {
        let Instance { playbacks, fade: fading, .. } = &mut *self.instance;
        let (outgoing, mut mean) = (usize::from(fading.outgoing), Fade::default());
        if fading.left > 0.0 {
            let [end, during] =
                fade(1.0 - f64::from(fading.left), f64::from(fading.rate) * self.seconds)
                    .map(|(weight, _)| (1.0 - weight) as f32);
            // A held pose stands still, so the other outgoing clips take its share of the motion.
            (mean, fading.left) = (Fade { left: during, held: 0.0, ..*fading }, end);
        }
        let playbacks = &playbacks[..];
        let shares = self.graph.has_root_motion.then(|| mean.shares(playbacks));
        let mut remaining = f64::INFINITY;
        let leader = outgoing + heaviest(playbacks[outgoing..].iter().map(|it| it.weight));
        for at in 0..playbacks.len() {
            let playback = &mut self.instance.playbacks[at];
            let seconds = f64::from(playback.speed) * self.seconds
                + f64::from(std::mem::take(&mut playback.stepped));
            let share = shares.as_ref().map_or(0.0, |shares| shares.of(at, playback));
            let influence = influence.part(share, at == leader && playback.weight > 0.0);
            let (clip, phase, looping) = (playback.clip.into(), playback.phase(), playback.looping);
            let times = [seconds, playback.duration.into()];
            let now = self.play_for(clip, phase, times, looping, influence);
            let playback = &mut self.instance.playbacks[at];
            playback.play_to(now);
            remaining = if at == leader { playback.remaining() } else { remaining };
        }
        if outgoing > 0 && self.instance.fade.left == 0.0 {
            self.instance.playbacks.drain(..outgoing);
            self.instance.fade = Fade::default();
        }
        remaining
    }
}

/// The position of the first of the greatest weights.
#[inline]
fn heaviest(weights: impl Iterator<Item = f32>) -> usize {
    weights.enumerate().fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best }).0
}
