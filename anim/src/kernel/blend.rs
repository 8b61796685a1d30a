//! Sampling clips and blending poses, in local space.
//!
//! A pose is a weighted sum. Its rotations are left unnormalised until something needs their length.

use fearless_simd::{dispatch, prelude::*};

use super::InstructionSet;
use super::vectors::{Rows, lanes, splat};
use crate::data::{BLOCK_ROWS, Clip, KeyRow, Lanes, Layout};

/// The part of a pose that is evaluated.
#[derive(Clone, Copy)]
pub(crate) struct Extent<'a> {
    pub simd: InstructionSet,
    pub layout: Layout,
    /// One for each block that is needed, from the first: whether its scales are.
    pub scaled: &'a [bool],
}

/// A contribution to a sum.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub weight: f32,
    /// The first replaces whatever the pose held.
    pub first: bool,
}

impl Extent<'_> {
    #[inline(always)]
    fn curves(self) -> std::ops::Range<usize> {
        self.layout.blocks * BLOCK_ROWS..self.layout.rows()
    }
}

/// A moment in a clip.
struct Moment<'a> {
    clip: &'a Clip,
    keys: [&'a [KeyRow]; 2],
    t: f32,
}

impl Moment<'_> {
    /// The values of one stream, whose first row in a pose is `row`.
    #[inline(always)]
    fn read<S: Simd, const N: usize>(
        &self,
        simd: S,
        stream: usize,
        row: usize,
        lane: usize,
    ) -> Rows<S, N> {
        let middle = Rows::load(simd, &self.clip.middle[row..], lane);
        let Some(first) = self.clip.streams[stream] else { return middle };
        let [step] = Rows::<S, 1>::load(simd, &self.clip.steps[stream..], lane).0;
        let from = Rows::load_key(simd, &self.keys[0][first as usize..], lane);
        let to = Rows::load_key(simd, &self.keys[1][first as usize..], lane);
        middle.plus(from, step * (1.0 - self.t)).plus(to, step * self.t)
    }
}

#[inline(always)]
fn add<S: Simd, const N: usize>(
    simd: S,
    out: &mut [Lanes],
    lane: usize,
    value: Rows<S, N>,
    share: Share,
) {
    let weight = splat(simd, share.weight);
    if share.first { value.times(weight) } else { Rows::load(simd, out, lane).plus(value, weight) }
        .store(out, lane);
}

#[inline(always)]
fn add_rotation<S: Simd>(simd: S, out: &mut [Lanes], lane: usize, value: Rows<S, 4>, share: Share) {
    let weight = splat(simd, share.weight);
    if share.first {
        value.times(weight)
    } else {
        Rows::load(simd, out, lane).plus_nearest(value, weight)
    }
    .store(out, lane);
}

/// Adds the clip's even keys at `phase` to `out`.
pub(crate) fn sample(extent: Extent, out: &mut [Lanes], clip: &Clip, phase: f64, share: Share) {
    #[inline(always)]
    fn run<S: Simd>(
        simd: S,
        extent: Extent,
        out: &mut [Lanes],
        clip: &Clip,
        phase: f64,
        share: Share,
    ) {
        let ((key, t), stride) = (clip.locate(phase), clip.stride as usize);
        let keys = clip.keys[key * stride..][..2 * stride].split_at(stride).into();
        let (moment, blocks) = (Moment { clip, keys, t }, out.as_chunks_mut::<BLOCK_ROWS>().0);
        for (index, (block, &scaled)) in blocks.iter_mut().zip(extent.scaled).enumerate() {
            let (stream, row) = (3 * index, BLOCK_ROWS * index);
            for lane in lanes::<S>() {
                add::<S, 3>(simd, block, lane, moment.read(simd, stream, row, lane), share);
                // Between keys a rotation is a little short, which would skew its weight. One step of
                // Newton's method puts that right.
                let rotation = moment.read::<S, 4>(simd, stream + 1, row + 3, lane);
                let rotation = rotation.times(rotation.dot(rotation).mul_add(-0.5, 1.5));
                add_rotation(simd, &mut block[3..], lane, rotation, share);
                if scaled {
                    let scale = moment.read(simd, stream + 2, row + 7, lane);
                    add::<S, 3>(simd, &mut block[7..], lane, scale, share);
                }
            }
        }
        for (stream, row) in (3 * extent.layout.blocks..).zip(extent.curves()) {
            for lane in lanes::<S>() {
                let curves = moment.read(simd, stream, row, lane);
                add::<S, 1>(simd, &mut out[row..], lane, curves, share);
            }
        }
    }
    dispatch!(extent.simd.level, simd => run(simd, extent, out, clip, phase, share));
}

/// Adds a pose to `out`. One that is not `FINISHED` is part of a sum, and keeps its rotations' lengths.
pub(crate) fn add_pose<const FINISHED: bool>(
    extent: Extent,
    out: &mut [Lanes],
    pose: &[Lanes],
    share: Share,
) {
    #[inline(always)]
    fn run<S: Simd, const FINISHED: bool>(
        simd: S,
        extent: Extent,
        out: &mut [Lanes],
        pose: &[Lanes],
        share: Share,
    ) {
        for lane in lanes::<S>() {
            for (index, &scaled) in extent.scaled.iter().enumerate() {
                let out = &mut out[index * BLOCK_ROWS..][..BLOCK_ROWS];
                let pose = &pose[index * BLOCK_ROWS..][..BLOCK_ROWS];
                add::<S, 3>(simd, out, lane, Rows::load(simd, pose, lane), share);
                let rotation = Rows::load(simd, &pose[3..], lane);
                let rotation = if FINISHED { rotation.normalized(simd) } else { rotation };
                add_rotation(simd, &mut out[3..], lane, rotation, share);
                if scaled {
                    let scale = Rows::load(simd, &pose[7..], lane);
                    add::<S, 3>(simd, &mut out[7..], lane, scale, share);
                }
            }
            for row in extent.curves() {
                let curves = Rows::load(simd, &pose[row..], lane);
                add::<S, 1>(simd, &mut out[row..], lane, curves, share);
            }
        }
    }
    dispatch!(extent.simd.level, simd => run::<_, FINISHED>(simd, extent, out, pose, share));
}

/// Moves `base` towards `over` by `weight` times the mask, which has a row for each block and then
/// for each row of curves.
pub(crate) fn overlay(
    extent: Extent,
    base: &mut [Lanes],
    over: &[Lanes],
    mask: &[Lanes],
    weight: f32,
) {
    #[inline(always)]
    fn mix<S: Simd, const N: usize>(
        simd: S,
        base: &mut [Lanes],
        over: &[Lanes],
        lane: usize,
        t: S::f32s,
    ) {
        let kept = Rows::<S, N>::load(simd, base, lane).times(splat(simd, 1.0) - t);
        kept.plus(Rows::load(simd, over, lane), t).store(base, lane);
    }

    #[inline(always)]
    fn run<S: Simd>(
        simd: S,
        extent: Extent,
        base: &mut [Lanes],
        over: &[Lanes],
        mask: &[Lanes],
        weight: f32,
    ) {
        for lane in lanes::<S>() {
            for (index, &scaled) in extent.scaled.iter().enumerate() {
                let base = &mut base[index * BLOCK_ROWS..][..BLOCK_ROWS];
                let over = &over[index * BLOCK_ROWS..][..BLOCK_ROWS];
                let t = Rows::<S, 1>::load(simd, &mask[index..], lane).0[0] * weight;
                mix::<S, 3>(simd, base, over, lane, t);
                let from = Rows::load(simd, &base[3..], lane).normalized(simd);
                let to = Rows::load(simd, &over[3..], lane).normalized(simd);
                from.times(splat(simd, 1.0) - t)
                    .plus(to, t.copysign(from.dot(to)))
                    .store(&mut base[3..], lane);
                if scaled {
                    mix::<S, 3>(simd, &mut base[7..], &over[7..], lane, t);
                }
            }
            for (index, row) in extent.curves().enumerate() {
                let t = Rows::<S, 1>::load(simd, &mask[extent.layout.blocks + index..], lane).0[0]
                    * weight;
                mix::<S, 1>(simd, &mut base[row..], &over[row..], lane, t);
            }
        }
    }
    dispatch!(extent.simd.level, simd => run(simd, extent, base, over, mask, weight));
}

/// Applies to `base` the change from `reference` to `over`, by `weight` times the mask. A rotation's
/// change is in the joint's own frame: `base * (reference⁻¹ * over)`.
pub(crate) fn add_scaled_difference(
    extent: Extent,
    base: &mut [Lanes],
    [over, reference]: [&[Lanes]; 2],
    mask: &[Lanes],
    weight: f32,
) {
    #[inline(always)]
    fn shift<S: Simd, const N: usize>(
        simd: S,
        base: &mut [Lanes],
        [over, reference]: [&[Lanes]; 2],
        lane: usize,
        t: S::f32s,
    ) {
        let moved = Rows::<S, N>::load(simd, base, lane).plus(Rows::load(simd, over, lane), t);
        moved.plus(Rows::load(simd, reference, lane), -t).store(base, lane);
    }

    #[inline(always)]
    fn run<S: Simd>(
        simd: S,
        extent: Extent,
        base: &mut [Lanes],
        [over, reference]: [&[Lanes]; 2],
        mask: &[Lanes],
        weight: f32,
    ) {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        for lane in lanes::<S>() {
            for (index, &scaled) in extent.scaled.iter().enumerate() {
                let base = &mut base[index * BLOCK_ROWS..][..BLOCK_ROWS];
                let over = &over[index * BLOCK_ROWS..][..BLOCK_ROWS];
                let reference = &reference[index * BLOCK_ROWS..][..BLOCK_ROWS];
                let t = Rows::<S, 1>::load(simd, &mask[index..], lane).0[0] * weight;
                shift::<S, 3>(simd, base, [over, reference], lane, t);
                let undone = Rows::load(simd, &reference[3..], lane).conjugate();
                let change = undone.then(Rows::load(simd, &over[3..], lane));
                let part = Rows([zero, zero, zero, one - t])
                    .plus(change.normalized(simd), t.copysign(change.0[3]));
                Rows::load(simd, &base[3..], lane).then(part).store(&mut base[3..], lane);
                for row in (7..BLOCK_ROWS).filter(|_| scaled) {
                    let [from] = Rows::<S, 1>::load(simd, &reference[row..], lane).0;
                    let [to] = Rows::<S, 1>::load(simd, &over[row..], lane).0;
                    let ratio = from.abs().simd_gt(1e-12).select(to / from, one);
                    Rows::<S, 1>::load(simd, &base[row..], lane)
                        .times((ratio - one).mul_add(t, one))
                        .store(&mut base[row..], lane);
                }
            }
            for (index, row) in extent.curves().enumerate() {
                let t = Rows::<S, 1>::load(simd, &mask[extent.layout.blocks + index..], lane).0[0]
                    * weight;
                shift::<S, 1>(simd, &mut base[row..], [&over[row..], &reference[row..]], lane, t);
            }
        }
    }
    dispatch!(extent.simd.level, simd => run(simd, extent, base, [over, reference], mask, weight));
}
