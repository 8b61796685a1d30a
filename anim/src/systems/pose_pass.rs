//! Poses the visible characters in parallel, straight into the render frame.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hecaton::hecs::Satisfies;
use hecaton::prelude::*;
use hecaton::profiling::Timestamp;
use hecaton::render::{Deformed, Matrix3x4, RenderFrame, Seen};
use parking_lot::Mutex;

use super::fit::{Anchor, Fitted};
use super::{OnTick, PoseBudget, PoseStats};
use crate::animator::Request;
use crate::{Animator, Error, Poser};

/// 3 GB of matrices, which is a million characters of 64 joints.
const MAX_MATRICES: u32 = 1 << 26;

/// A list that threads write at once, each in parts of its own.
struct Parts<T>(*mut T);

// SAFETY: `part` is the only access, and its callers take parts that do not overlap.
unsafe impl<T: Send> Sync for Parts<T> {}

impl<T> Parts<T> {
    /// # Safety
    /// The part is within the list, which outlives it, and nothing else uses it meanwhile.
    unsafe fn part<'a>(&self, first: u32, len: u32) -> &'a mut [T] {
        // SAFETY: by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(first as usize), len as usize) }
    }
}

pub(super) fn pose_characters(
    (time, seen): (Res<Time>, Res<Seen>),
    mut characters: Query<(
        Entity,
        &mut Animator,
        &mut Fitted,
        &mut Deformed,
        &GlobalTransform,
        Option<&Anchor>,
        Satisfies<&OnTick>,
    )>,
    mut frame: ResMut<RenderFrame>,
    (mut budget, mut stats): (ResMut<PoseBudget>, ResMut<PoseStats>),
    posers: Local<Mutex<Vec<Poser>>>,
) -> Result<(), Error> {
    let start = Timestamp::now();
    let (mut matrices, mut weights, mut visible, mut refused) = (0, 0, 0, 0);
    characters.iter_mut().for_each(|(entity, _, fitted, deformed, _, anchor, _)| {
        let screen_size = seen.screen_size(anchor.map_or(entity, |anchor| anchor.0));
        let fits = matrices.max(weights) < MAX_MATRICES;
        refused += usize::from(screen_size.is_some() && !fits);
        (deformed.palette, deformed.weights) =
            ((screen_size.is_some() && fits).then_some(matrices), weights);
        if deformed.palette.is_some() {
            fitted.screen_size = screen_size.unwrap_or_default();
            (matrices, weights, visible) =
                (matrices + fitted.matrices, weights + fitted.weights, visible + 1);
        }
    });
    frame.palettes.resize(matrices as usize, Matrix3x4::IDENTITY);
    frame.weights.resize(weights as usize, 0.0);

    let (palettes, all_weights) =
        (Parts(frame.palettes.as_mut_ptr()), Parts(frame.weights.as_mut_ptr()));
    let (number, frame_seconds, evaluated) =
        (frame.number, time.delta().as_secs_f64(), AtomicUsize::new(0));
    let tick_lead = f64::from(time.overstep() - 1.0) * time.step().as_secs_f64();
    characters.par_batches(|batch| {
        let (mut poser, mut count) = (posers.lock().pop().unwrap_or_default(), 0);
        for (entity, animator, fitted, deformed, global, _, on_tick) in batch {
            let model = &animator.graph.0.model;
            // An animator that was replaced since the entity was fitted waits a frame.
            let fits = (model.palette.len(), model.curves.len())
                == (fitted.matrices as usize, fitted.weights as usize);
            let Some(first) = deformed.palette.filter(|_| fits) else {
                (deformed.palette, animator.instance.smoothed) = (None, false);
                continue;
            };
            // SAFETY: the plan above gave each character parts of its own, and sized the lists.
            let (palette, weights) = unsafe {
                (
                    palettes.part(first, fitted.matrices),
                    all_weights.part(deformed.weights, fitted.weights),
                )
            };
            let significance = fitted.screen_size * animator.importance;
            let (every, lead) = (budget.every(significance), if on_tick { tick_lead } else { 0.0 });
            let request = Request {
                entity,
                world: &global.0,
                screen_size: significance / f32::from(every),
                every,
                lead,
                frame_seconds,
                frame: number,
            };
            count += usize::from(poser.show(animator, &request, palette));
            if !weights.is_empty() {
                weights.copy_from_slice(&animator.instance.curves);
            }
        }
        evaluated.fetch_add(count, Relaxed);
        posers.lock().push(poser);
    });

    let time = Timestamp::now().since(start);
    *stats = PoseStats { visible, evaluated: evaluated.into_inner(), time };
    budget.observe(stats.time);
    plot!("characters posed", stats.evaluated as f64);
    match refused {
        0 => Ok(()),
        _ => Err(Error::invalid(format!(
            "{refused} characters were not drawn, because a frame holds {MAX_MATRICES} joints"
        ))),
    }
}
