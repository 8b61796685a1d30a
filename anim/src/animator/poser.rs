//! Takes one character from its graph to its palette, while its data is in cache.

use hecaton::glam::{Affine3A, Vec3};
use hecaton::hecs::Entity;
use hecaton::render::{Bounds, Matrix3x4};

use super::evaluate::Evaluation;
use crate::data::{BLOCK_ROWS, Entry, Lanes};
use crate::error::{Result, ensure};
use crate::graph::{Compiled, Instance, Smoothing};
use crate::kernel::{Extent, Matrices, Rig};
use crate::procedural::Springs;
use crate::{Animator, Hitboxes, InstructionSet, Posed};

/// How one character is to be posed in this frame.
pub(crate) struct Request<'a> {
    pub entity: Entity,
    pub world: &'a Affine3A,
    pub screen_size: f32,
    /// The budget's least number of frames between evaluations.
    pub every: u8,
    /// Seconds from the graph's state to the moment that is shown.
    pub lead: f64,
    pub frame_seconds: f64,
    pub frame: u64,
}

/// Evaluates poses, with no app and no entity. It holds scratch space, so keep one for each thread.
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_anim::*;
/// # use std::time::Duration;
/// # let mut lift = ModelBuilder::new();
/// # let cabin = lift.add_joint("cabin", None, Transform::IDENTITY);
/// # lift.add_clip("up").translation(cabin, Keys::linear([(0.0, Vec3::ZERO), (4.0, Vec3::Y * 8.0)]));
/// # let lift = lift.build()?;
/// let mut animator = lift.play("up")?;
/// animator.advance(Duration::from_secs(1), |_event| {});
/// let height = Poser::default().pose(&mut animator).joint(lift.joint("cabin")?).translation.y;
/// assert!((height - 2.0).abs() < 1e-4);
/// # Ok::<(), hecaton_anim::Error>(())
/// ```
#[derive(Default)]
pub struct Poser {
    kernels: Kernels,
    palette: Vec<Matrix3x4>,
}

hecaton::opaque_debug!(Poser);

#[derive(Default)]
struct Kernels {
    simd: InstructionSet,
    rows: Vec<Lanes>,
    spares: Vec<Vec<Lanes>>,
    matrices: Matrices,
}

impl Kernels {
    #[inline]
    fn run(
        &mut self,
        graph: &Compiled,
        instance: &Instance,
        rig: &Rig,
        lead: f64,
        springs: Springs,
        palette: &mut [Matrix3x4],
    ) -> Bounds {
        let Self { simd, rows, spares, matrices } = self;
        let extent = Extent { simd: *simd, layout: graph.model.layout(), scaled: &rig.scaled };
        rows.resize(extent.layout.rows(), Lanes::default());
        Evaluation { graph, instance, extent, lead, springs, spares }
            .pose(graph.ops.len() - 1, rows);
        matrices.build(*simd, rig, rows, palette)
    }

    /// How far the last pose's vertices can be outside its bounds. The radii in those bounds allow for
    /// the scales in the clips, and a custom node can scale a joint further.
    #[cold]
    fn overhang(&self, graph: &Compiled, rig: &Rig) -> f32 {
        let of_entry = |entry: &Entry| {
            let joint = usize::from(entry.joint);
            // The largest row sum of MᵀM is at least the square of M's greatest scale.
            let axes = self.matrices.joint(joint).matrix3;
            let scale = ((axes.transpose() * axes).abs() * Vec3::ONE).max_element().sqrt();
            entry.radius.max(0.0) * (scale / graph.model.joints[joint].stretch - 1.0)
        };
        rig.entries.iter().map(of_entry).fold(0.0, f32::max)
    }

    /// Also steps the springs, and keeps the pose's curves and bounds in the instance.
    #[inline]
    fn update(
        &mut self,
        graph: &Compiled,
        instance: &mut Instance,
        rig: &Rig,
        world: &Affine3A,
        lead: f64,
        palette: &mut [Matrix3x4],
    ) {
        let (mut particles, seconds) =
            (std::mem::take(&mut instance.particles), std::mem::take(&mut instance.unposed));
        particles.iter_mut().for_each(|particle| particle.behind += seconds);
        let springs = match particles.is_empty() {
            true => Springs::Off,
            false => Springs::Simulated(&mut particles, *world),
        };
        instance.bounds = self.run(graph, instance, rig, lead, springs, palette);
        instance.particles = particles;
        if graph.has_custom_node {
            instance.bounds.half_extents += self.overhang(graph, rig);
        }
        let curves =
            self.rows[graph.model.layout().blocks * BLOCK_ROWS..].iter().flat_map(|row| row.0);
        instance.curves.iter_mut().zip(curves).for_each(|(kept, value)| *kept = value);
    }
}

impl Poser {
    /// A poser that uses `simd`, in place of the widest set.
    pub fn with_instruction_set(simd: InstructionSet) -> Self {
        Self { kernels: Kernels { simd, ..Kernels::default() }, palette: Vec::new() }
    }

    /// The animator's pose now, in full detail. Its springs swing as if it stood at the origin.
    pub fn pose<'a>(&'a mut self, animator: &'a mut Animator) -> Posed<'a> {
        let (graph, instance) = (&*animator.graph.0, &mut animator.instance);
        self.palette.resize(graph.model.palette.len(), Matrix3x4::IDENTITY);
        let rig = &graph.levels[0].rig;
        self.kernels.update(graph, instance, rig, &Affine3A::IDENTITY, 0.0, &mut self.palette);
        let (matrices, palette) = (Some(&self.kernels.matrices), &self.palette[..]);
        let (curves, bounds) = (&instance.curves[..], instance.bounds);
        let posed = Posed { model: &graph.model, matrices, palette, curves, bounds };
        graph.hooks.pose.iter().for_each(|callback| callback(Entity::DANGLING, &posed));
        posed
    }

    /// The chosen joints in the model's space, in the order in which they were named. Only they and
    /// their ancestors are evaluated, without springs, so it suits a server that never draws.
    pub fn hitboxes<'a>(
        &'a mut self,
        animator: &Animator,
        hitboxes: &Hitboxes,
    ) -> Result<impl ExactSizeIterator<Item = Affine3A> + use<'a>> {
        let graph = &*animator.graph.0;
        ensure!(
            std::sync::Arc::ptr_eq(&graph.model, &hitboxes.graph.0.model),
            "these hitboxes are for another model: choose them from this animator's graph"
        );
        let rig = hitboxes.rig(&animator.graph);
        self.palette.resize(rig.entries.len(), Matrix3x4::IDENTITY);
        self.kernels.run(graph, &animator.instance, rig, 0.0, Springs::Off, &mut self.palette);
        Ok(self.palette.iter().map(|&matrix| matrix.into()))
    }

    /// Writes the character's palette for this frame, and returns whether its graph was evaluated.
    #[inline]
    pub(crate) fn show(
        &mut self,
        animator: &mut Animator,
        request: &Request,
        palette: &mut [Matrix3x4],
    ) -> bool {
        let (graph, instance) = (&*animator.graph.0, &mut animator.instance);
        let level = graph.level(request.screen_size);
        let every = level.every.max(request.every);
        let evaluated = if every == 1 {
            instance.smoothed = false;
            self.kernels.update(graph, instance, &level.rig, request.world, request.lead, palette);
            true
        } else {
            self.smooth(graph, instance, &level.rig, request, every, palette)
        };
        for callback in &graph.hooks.pose {
            let matrices = (every == 1 && std::ptr::eq(level, &graph.levels[0]))
                .then_some(&self.kernels.matrices);
            let (model, curves, bounds) = (&*graph.model, &instance.curves[..], instance.bounds);
            callback(request.entity, &Posed { model, matrices, palette, curves, bounds });
        }
        evaluated
    }

    /// Evaluates the pose of some frames ahead, and moves towards it, so that nothing is shown late.
    fn smooth(
        &mut self,
        graph: &Compiled,
        instance: &mut Instance,
        rig: &Rig,
        request: &Request,
        every: u8,
        palette: &mut [Matrix3x4],
    ) -> bool {
        let mut smoothing = instance.smoothing.take().unwrap_or_default();
        let Smoothing { shown, target, target_curves, target_bounds, frames_left } =
            &mut *smoothing;
        let starts = !std::mem::replace(&mut instance.smoothed, true);
        let evaluates = starts || *frames_left == 0;
        if starts {
            shown.resize(palette.len(), Matrix3x4::IDENTITY);
            target.resize(palette.len(), Matrix3x4::IDENTITY);
            self.kernels.update(graph, instance, rig, request.world, request.lead, shown);
            (*target_bounds, *frames_left) = (instance.bounds, 0);
        }
        // Each span ends in the entity's own turn, which spreads a crowd's evaluations over the frames.
        let turn = (request.frame + u64::from(request.entity.id())) % u64::from(every);
        let frames_ahead = every - 1 - turn as u8;
        if evaluates && (!starts || frames_ahead > 0) {
            let lead = request.lead + f64::from(frames_ahead) * request.frame_seconds;
            target_curves.clone_from(&instance.curves);
            self.kernels.update(graph, instance, rig, request.world, lead, target);
            std::mem::swap(target_curves, &mut instance.curves);
            let from = std::mem::replace(target_bounds, instance.bounds);
            (instance.bounds, *frames_left) =
                (from.union(target_bounds), frames_ahead + u8::from(!starts));
        }
        if !starts {
            let share = 1.0 / f32::from(*frames_left);
            let approach = |shown: &mut [f32], target: &[f32]| {
                shown.iter_mut().zip(target).for_each(|(a, b)| *a += (b - *a) * share)
            };
            approach(bytemuck::cast_slice_mut(shown), bytemuck::cast_slice(target));
            approach(&mut instance.curves, target_curves);
            *frames_left -= 1;
        }
        palette.copy_from_slice(shown);
        instance.smoothing = Some(smoothing);
        evaluates
    }
}
