//! Lets time pass in a graph: phases, fades and transitions, with their events and root motion.
//! It touches no joint, so it is cheap enough to run for every character whether or not it is seen.

use std::sync::Arc;

use hecaton::hecs::Entity;

use crate::graph::{Compiled, Instance, Machine, Motion, MotionSum, Op, Weights};
use crate::{AnimationEvent, EventKind, Parameters};

/// Blended root motion depends a little on the length of a step, so long ones are split.
const LONGEST_MOTION_STEP_S: f64 = 1.0 / 29.0;
const MAX_MOTION_STEPS: f64 = 256.0;

/// How much a node counts.
#[derive(Clone, Copy)]
pub(super) struct Say {
    /// Its share of the root motion.
    pub motion: f32,
    /// Whether its notifies are sent.
    pub notifies: bool,
}

impl Say {
    fn part(self, share: f32, leads: bool) -> Self {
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

pub(super) fn advance(
    graph: &Compiled,
    instance: &mut Instance,
    entity: Entity,
    seconds: f64,
    on_event: &mut dyn FnMut(AnimationEvent),
) -> Motion {
    for update in &graph.hooks.update {
        update(
            entity,
            &mut Parameters { names: &graph.names, values: &mut instance.values },
            seconds as f32,
        );
    }
    instance.unposed += seconds as f32;
    let splits = graph.has_root_motion && seconds > LONGEST_MOTION_STEP_S;
    let steps =
        if splits { (seconds / LONGEST_MOTION_STEP_S).ceil().min(MAX_MOTION_STEPS) } else { 1.0 };
    let mut step = Step {
        graph,
        instance,
        seconds: seconds / steps,
        entity,
        on_event,
        motion: MotionSum::default(),
    };
    let mut total = Motion::NONE;
    for _ in 0..steps as u32 {
        let left_to_graph =
            if step.instance.montages.is_empty() { 1.0 } else { step.advance_montages() };
        step.node(graph.ops.len() - 1, Say { motion: left_to_graph, notifies: true });
        graph.triggers.iter().for_each(|&trigger| step.instance.values[trigger] = 0.0);
        if graph.has_root_motion {
            total = total.then(std::mem::take(&mut step.motion).total());
        }
    }
    if !step.instance.ranges.is_empty() {
        step.close_ranges();
    }
    total
}

/// Moves a fade on by `amount`. It returns the target's new weight and the factor for all others,
/// at the end of the step and as a mean over it.
fn fade(weight: f64, amount: f64) -> [(f64, f64); 2] {
    let end = (weight + amount).min(1.0);
    let rising = if amount > 0.0 { ((end - weight) / amount).min(1.0) } else { 0.0 };
    let mean = end - rising * (end - weight) / 2.0;
    [end, mean].map(|now| (now, if weight < 1.0 { (1.0 - now) / (1.0 - weight) } else { 0.0 }))
}

impl Step<'_> {
    pub fn send(&mut self, name: &Arc<str>, kind: EventKind) {
        let event = AnimationEvent { entity: self.entity, name: name.clone(), kind };
        self.graph.hooks.event.iter().for_each(|handler| handler(&event));
        (self.on_event)(event);
    }

    /// Plays a clip on by `loops`, and returns its new phase. One that does not loop may end up past
    /// its end, so that a pose a little earlier in time is still the last.
    #[inline]
    fn play(&mut self, clip: usize, phase: f64, loops: f64, looping: bool, say: Say) -> f64 {
        let from = if looping { phase } else { phase.clamp(0.0, 1.0) };
        let to = if looping { from + loops } else { (from + loops).clamp(0.0, 1.0) };
        let used = &self.graph.clips[clip];
        if let Some(extracted) = used.root_motion.as_ref().filter(|_| say.motion > 0.0) {
            self.motion.add(extracted.0.between(from, to), say.motion);
        }
        if say.notifies && !used.notifies.is_empty() {
            self.pass_notifies(clip, from, to, looping);
        }
        from + loops
    }

    /// Returns the seconds until the node's leading clip ends, which is infinite for a loop.
    fn node(&mut self, index: usize, say: Say) -> f64 {
        let graph = self.graph;
        match graph.ops[index] {
            Op::Played => self.played(say),
            Op::Rest => f64::INFINITY,
            Op::Clip { clip, speed, looping, phase } => {
                let duration = f64::from(graph.model.clips[clip].duration);
                let rate = if duration > 0.0 {
                    f64::from(speed.get(&self.instance.values)) / duration
                } else {
                    0.0
                };
                let now =
                    self.play(clip, self.instance.state[phase], rate * self.seconds, looping, say);
                self.instance.state[phase] = now;
                let left = if duration == 0.0 || rate < 0.0 { now } else { 1.0 - now };
                if looping { f64::INFINITY } else { left.max(0.0) / rate.abs().max(1e-30) }
            }
            Op::Space { ref space, phase } => {
                let mut weights = Weights::new();
                let loops =
                    space.weigh(&self.instance.values, &graph.model, &mut weights) * self.seconds;
                let (from, heaviest) = (
                    self.instance.state[phase],
                    heaviest(weights.iter().map(|&(_, weight)| weight)),
                );
                for (at, &(clip, weight)) in weights.iter().enumerate() {
                    self.play(clip.into(), from, loops, true, say.part(weight, at == heaviest));
                }
                self.instance.state[phase] = from + loops;
                f64::INFINITY
            }
            Op::Blend { from, to, weight } => {
                let weight = weight.share(&self.instance.values);
                let ends = [
                    self.node(from, say.part(1.0 - weight, weight <= 0.5)),
                    self.node(to, say.part(weight, weight > 0.5)),
                ];
                ends[usize::from(weight > 0.5)]
            }
            Op::States(ref machine) => self.machine(machine, say),
            Op::Layer { base, over, ref mask, weight, ref reference } => {
                let weight = weight.share(&self.instance.values);
                let moves = if mask.has_root && reference.is_none() { weight } else { 0.0 };
                let remaining = self.node(base, say.part(1.0 - moves, true));
                self.node(over, say.part(moves, weight > 0.0));
                remaining
            }
            Op::Slot { base, .. }
            | Op::Reach { base, .. }
            | Op::LookAt { base, .. }
            | Op::Spring { base, .. } => self.node(base, say),
            Op::Custom { base, ref node, ref state } => {
                let parameters =
                    Parameters { names: &graph.names, values: &mut self.instance.values };
                node.advance(
                    &mut self.instance.state[state.clone()],
                    &parameters,
                    self.seconds as f32,
                );
                self.node(base, say)
            }
        }
    }

    #[inline]
    fn played(&mut self, say: Say) -> f64 {
        let (count, fading) = (self.instance.playbacks.len(), self.instance.fade_rate > 0.0);
        let Some(last) = self.instance.playbacks.last() else { return f64::INFINITY };
        let faded = fading
            .then(|| fade(last.weight.into(), f64::from(self.instance.fade_rate) * self.seconds));
        let weights = self.instance.playbacks.iter().map(|playback| playback.weight);
        let (total, leader) =
            if fading { (1.0, count - 1) } else { (weights.clone().sum(), heaviest(weights)) };
        for at in 0..count {
            let playback = &mut self.instance.playbacks[at];
            let weight = |(target, others): (f64, f64)| {
                if at == leader { target as f32 } else { playback.weight * others as f32 }
            };
            let [end, mean] = faded.map_or([playback.weight; 2], |faded| faded.map(weight));
            let seconds = f64::from(playback.speed) * self.seconds
                + f64::from(std::mem::take(&mut playback.stepped));
            let (clip, phase, loops, looping) =
                (playback.clip.into(), playback.phase, playback.loops(seconds), playback.looping);
            playback.weight = end;
            self.instance.playbacks[at].phase = self.play(
                clip,
                phase,
                loops,
                looping,
                say.part(mean / f32::max(total, 1e-30), at == leader),
            );
        }
        let finished = self.instance.playbacks[leader].is_finished();
        if faded.is_some_and(|[(weight, _), _]| weight >= 1.0) {
            self.instance.playbacks.drain(..leader);
            self.instance.fade_rate = 0.0;
        }
        if finished { 0.0 } else { f64::INFINITY }
    }

    fn machine(&mut self, machine: &Machine, say: Say) -> f64 {
        let (at, weights) = (machine.state, machine.weights());
        let Instance { state, values, .. } = &mut *self.instance;
        let state = &mut state[..];
        let mut current = state[at + Machine::CURRENT] as usize;
        let (elapsed, remaining) =
            (state[at + Machine::ELAPSED] as f32, state[at + Machine::REMAINING]);
        let mut exits = machine.branches[current].exits.iter();
        if let Some(&(next, _, fade)) =
            exits.find(|(_, when, fade)| when.holds(values, elapsed, remaining <= f64::from(*fade)))
        {
            // A state that is still fading out carries on, unless it plays a clip once.
            let plays_once = matches!(
                self.graph.ops[machine.branches[next].node],
                Op::Clip { looping: false, .. }
            );
            if state[weights.start + next] == 0.0 || next == current || plays_once {
                let inner = machine.branches[next].state.clone();
                state[inner.clone()].copy_from_slice(&self.graph.fresh.state[inner]);
            }
            current = next;
            state[at..at + Machine::REMAINING].copy_from_slice(&[
                next as f64,
                1.0 / f64::from(fade).max(1e-9),
                0.0,
            ]);
        }
        state[at + Machine::ELAPSED] += self.seconds;
        let remaining = if state[weights.start + current] >= 1.0 {
            self.node(machine.branches[current].node, say)
        } else {
            // A fade of no length is over even in a step of none.
            let faded = fade(
                state[weights.start + current],
                state[at + Machine::FADE_RATE] * self.seconds.max(2e-9),
            );
            let mut remaining = f64::INFINITY;
            for (index, branch) in machine.branches.iter().enumerate() {
                let weight = &mut self.instance.state[weights.start + index];
                if index == current || *weight > 0.0 {
                    let [end, mean] =
                        faded.map(
                            |(target, others)| {
                                if index == current { target } else { *weight * others }
                            },
                        );
                    *weight = end;
                    let left = self.node(branch.node, say.part(mean as f32, index == current));
                    remaining = if index == current { left } else { remaining };
                }
            }
            remaining
        };
        self.instance.state[at + Machine::REMAINING] = remaining;
        remaining
    }
}

/// The position of the first of the greatest weights.
#[inline]
fn heaviest(weights: impl Iterator<Item = f32>) -> usize {
    weights.enumerate().fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best }).0
}
