//! Makes a local pose from a graph's state. It changes nothing but springs.
//!
//! Blends, blend spaces and fades only multiply weights, so their clips go straight into one sum. A
//! node that needs a finished pose below it gets a spare one.

use hecaton::glam::Vec3;

use crate::data::{LANES, Lanes, whole_loops};
use crate::graph::{Compiled, Instance, Machine, Op, Playback, Weights, first_phase};
use crate::kernel::{self, Extent, Share};
use crate::procedural::{self, Springs};
use crate::{Joint, Pose};

pub(super) struct Evaluation<'a> {
    pub graph: &'a Compiled,
    pub instance: &'a Instance,
    pub extent: Extent<'a>,
    /// Seconds by which the clips are sampled later than the state says.
    pub lead: f64,
    pub springs: Springs<'a>,
    pub spares: &'a mut Vec<Vec<Lanes>>,
}

pub(super) struct Sum<'a> {
    rows: &'a mut [Lanes],
    is_empty: bool,
}

impl<'a> Sum<'a> {
    pub fn new(rows: &'a mut [Lanes]) -> Self {
        Self { rows, is_empty: true }
    }

    #[inline]
    fn share(&mut self, weight: f32) -> Share {
        Share { weight, first: std::mem::take(&mut self.is_empty) }
    }
}

impl Evaluation<'_> {
    /// Writes the node's pose over `rows`.
    pub fn pose(&mut self, node: usize, rows: &mut [Lanes]) {
        let (graph, values, extent) = (self.graph, &self.instance.values[..], self.extent);
        let point = |at: usize| Vec3::from_slice(&values[at..]);
        match graph.ops[node] {
            Op::Layer { base, over, ref mask, weight, ref reference } => {
                self.pose(base, rows);
                let weight = weight.share(values);
                if weight > 0.0 {
                    self.with_spare(|this, spare| {
                        this.pose(over, spare);
                        match reference {
                            Some(reference) => {
                                let poses = [&*spare, &reference[..]];
                                kernel::add_scaled_difference(
                                    extent, rows, poses, &mask.rows, weight,
                                )
                            }
                            None => kernel::overlay(extent, rows, spare, &mask.rows, weight),
                        }
                    });
                }
            }
            Op::Slot { base, slot, ref mask } => {
                self.pose(base, rows);
                self.montages(slot, &mask.rows, rows);
            }
            Op::Reach { base, limb, target, pole, weight } => {
                let weight = weight.share(values);
                if let Some(mut pose) = self.posed(base, rows, limb[2]).filter(|_| weight > 0.0) {
                    procedural::two_bone(&mut pose, limb, point(target), pole.map(point), weight);
                }
            }
            Op::LookAt { base, joint, axis, target, max_angle, weight } => {
                let weight = weight.share(values);
                if let Some(mut pose) = self.posed(base, rows, joint).filter(|_| weight > 0.0) {
                    procedural::look_at(&mut pose, joint, axis, point(target), max_angle, weight);
                }
            }
            Op::Spring { base, ref chain } => {
                if let Some(mut pose) = self.posed(base, rows, chain.joints[0]) {
                    chain.apply(&mut pose, &mut self.springs);
                }
            }
            Op::Custom { base, ref node, ref state } => {
                self.pose(base, rows);
                let mut pose = Pose { model: &graph.model, rows, scaled: extent.scaled };
                node.pose(&self.instance.state[state.clone()], &mut pose);
            }
            _ => {
                let mut sum = Sum::new(rows);
                self.add(node, 1.0, &mut sum);
                if sum.is_empty {
                    rows.copy_from_slice(&graph.model.rest);
                }
            }
        }
    }

    pub fn add(&mut self, node: usize, weight: f32, sum: &mut Sum) {
        let (graph, Instance { values, state, playbacks, fade, .. }) = (self.graph, self.instance);
        if weight <= 0.0 {
            return;
        }
        match graph.ops[node] {
            Op::Played => {
                let playbacks = &playbacks[..];
                let shares = fade.shares(playbacks);
                self.add_held(node, weight * shares.held, sum);
                for (index, playback) in playbacks.iter().enumerate() {
                    self.add_playback(playback, weight * shares.of(index, playback), sum);
                }
                self.add_rest(weight * shares.rest, sum);
            }
            Op::Rest => self.add_rest(weight, sum),
            Op::Clip { clip, speed, looping, phase } => {
                let (speed, duration, phase) =
                    (speed.get(values), graph.model.clips[clip].duration, state[phase]);
                let phase =
                    if phase.is_nan() { first_phase(looping, speed, duration) } else { phase };
                let lead = self.lead * f64::from(speed) / f64::from(duration.max(1e-9));
                self.clip(clip, phase + lead, looping, weight, sum);
            }
            Op::Space { ref space, phase } => {
                let mut weights = Weights::new();
                let phase =
                    state[phase] + self.lead * space.weigh(values, &graph.model, &mut weights);
                weights.iter().for_each(|&(clip, share)| {
                    self.clip(clip.into(), phase, true, weight * share, sum)
                });
            }
            Op::Blend { from, to, weight: share } => {
                self.add(from, weight * (1.0 - share.share(values)), sum);
                self.add(to, weight * share.share(values), sum);
            }
            Op::States(ref machine) => {
                self.add_held(node, weight * state[machine.state + Machine::HELD] as f32, sum);
                let branches = machine.branches.iter().zip(&state[machine.weights()]);
                for (branch, &share) in branches.filter(|(_, share)| **share > 0.0) {
                    self.add(branch.node, weight * share as f32, sum);
                }
            }
            _ if sum.is_empty && weight == 1.0 => {
                sum.is_empty = false;
                self.pose(node, sum.rows);
            }
            _ => self.add_spare(weight, sum, |this, spare| this.pose(node, spare)),
        }
    }

    #[inline]
    pub fn add_playback(&mut self, playback: &Playback, weight: f32, sum: &mut Sum) {
        if weight > 0.0 {
            let phase = playback.phase() + playback.loops(self.lead * f64::from(playback.speed));
            self.clip(playback.clip.into(), phase, playback.looping, weight, sum);
        }
    }

    #[inline]
    pub fn add_held(&self, node: usize, weight: f32, sum: &mut Sum) {
        if weight > 0.0
            && let Some(held) = self.instance.held(node)
        {
            let share = sum.share(weight / held.total);
            let rows = &held.rows[usize::from(!matches!(self.springs, Springs::Off))];
            kernel::add_pose::<false>(self.extent, sum.rows, rows, share);
        }
    }

    #[inline]
    fn add_rest(&self, weight: f32, sum: &mut Sum) {
        if weight > 0.0 {
            let share = sum.share(weight);
            kernel::add_pose::<true>(self.extent, sum.rows, &self.graph.model.rest, share);
        }
    }

    #[inline]
    fn clip(&mut self, clip: usize, phase: f64, looping: bool, weight: f32, sum: &mut Sum) {
        let (clip, extent) = (self.graph.clip(clip), self.extent);
        let phase = if looping { phase - whole_loops(phase) } else { phase }.clamp(0.0, 1.0);
        if clip.exact.is_empty() {
            let share = sum.share(weight);
            return kernel::sample(extent, sum.rows, clip, phase, share);
        }
        self.add_spare(weight, sum, |_, spare| {
            kernel::sample(extent, spare, clip, phase, Share { weight: 1.0, first: true });
            clip.exact.iter().for_each(|track| {
                extent.layout.set(spare, track.target, track.sample(clip.time(phase)))
            });
        });
    }

    /// The slot's montages are summed first, so the pose below does not show through a hand-over.
    fn montages(&mut self, slot: usize, mask: &[Lanes], rows: &mut [Lanes]) {
        let graph = self.graph;
        let runs = self.instance.montages.iter();
        let runs = runs.map(|run| (run, &graph.montages[usize::from(run.montage)]));
        let runs = runs.filter(|(run, montage)| montage.slot == slot && run.weight > 0.0);
        let total: f32 = runs.clone().map(|(run, _)| run.weight).sum();
        if total > 0.0 {
            self.with_spare(|this, spare| {
                let mut sum = Sum::new(spare);
                for (run, montage) in runs {
                    let section = &montage.sections[usize::from(run.place.section)];
                    let time = (run.place.time + this.lead * montage.speed)
                        .clamp(section.start, section.end);
                    let phase =
                        time / f64::from(graph.model.clips[montage.clip].duration).max(1e-9);
                    this.clip(montage.clip, phase, false, run.weight / total, &mut sum);
                }
                kernel::overlay(this.extent, rows, spare, mask, total.min(1.0));
            });
        }
    }

    /// Poses `base`, and offers the pose for changes if `joint` is being evaluated.
    fn posed<'r>(&mut self, base: usize, rows: &'r mut [Lanes], joint: Joint) -> Option<Pose<'r>>
    where
        Self: 'r,
    {
        self.pose(base, rows);
        let scaled = self.extent.scaled;
        let model = &self.graph.model;
        (joint.index_in(model) / LANES < scaled.len()).then_some(Pose { model, rows, scaled })
    }

    fn add_spare(
        &mut self,
        weight: f32,
        sum: &mut Sum,
        fill: impl FnOnce(&mut Self, &mut [Lanes]),
    ) {
        self.with_spare(|this, spare| {
            fill(this, spare);
            let share = sum.share(weight);
            kernel::add_pose::<true>(this.extent, sum.rows, spare, share);
        });
    }

    #[inline]
    fn with_spare(&mut self, work: impl FnOnce(&mut Self, &mut [Lanes])) {
        let mut spare = self.spares.pop().unwrap_or_default();
        spare.resize(self.extent.layout.rows(), Lanes::default());
        work(self, &mut spare);
        self.spares.push(spare);
    }
}
