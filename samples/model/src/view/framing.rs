//! Brings a model to the middle of the stage, whatever units it was made in.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::{Assets, Bounds, Mesh, Part};
use hecaton_anim::{Animator, Posed, Poser};
use hecaton_viewer::LiveModel;

const LONGEST_SIDE: f32 = 2.0;
const MOMENTS: u32 = 12;

/// The place that keeps the model on or above the ground for the `length` of its clip, and the size
/// of the space that it then moves in.
pub fn fit(
    live: &LiveModel,
    assets: &Assets,
    animator: &Animator,
    length: Duration,
) -> (Transform, Vec3) {
    let (model, mut animator, mut poser) = (live.model(), animator.clone(), Poser::default());
    let parts = assets.shape(live.drawable().shape).map_or(&[][..], |shape| shape.parts(1.0));
    let moments = (0..MOMENTS).filter_map(|_| {
        animator.advance(length / MOMENTS, drop);
        let posed = poser.pose(&mut animator);
        let meshes = parts.iter().filter_map(|part| Some((part, assets.mesh(part.mesh)?)));
        let joints = model.joints().map(|info| posed.joint(info.joint).translation.into());
        Bounds::around(meshes.flat_map(|(part, mesh)| vertices(part, mesh, &posed)))
            .or_else(|| Bounds::around(joints))
    });
    let space = moments.reduce(|all, one| all.union(&one)).unwrap_or_default();
    let scale = Some(LONGEST_SIDE / (2.0 * space.half_extents.max_element()));
    let scale = scale.filter(|scale| scale.is_normal()).unwrap_or(1.0);
    let foot = space.center.with_y(space.min().y);
    let place = Transform::from_translation(-foot * scale).with_scale(Vec3::splat(scale));
    (place, 2.0 * scale * space.half_extents)
}

/// Each vertex, skinned: as it is, and as far as any one morph target moves it.
fn vertices(part: &Part, mesh: &Mesh, posed: &Posed) -> impl Iterator<Item = Vec3> {
    let palette = &posed.palette()[part.first_joint as usize..];
    let morphed = mesh.positions.iter().enumerate().filter_map(|(vertex, &position)| {
        let moves = mesh.morph_targets.iter().filter_map(|target| target.positions.get(vertex));
        Some((
            vertex,
            position + moves.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?,
        ))
    });
    mesh.positions.iter().copied().enumerate().chain(morphed).map(move |(vertex, position)| {
        let joints = mesh.joints.get(vertex).unwrap_or(&[0; 4]);
        let weights = mesh.weights.get(vertex).unwrap_or(&[1.0, 0.0, 0.0, 0.0]);
        let moved =
            |&joint: &u16| Affine3A::from(palette[usize::from(joint)]).transform_point3(position);
        joints.iter().map(moved).zip(weights).map(|(moved, weight)| moved * weight).sum()
    })
}
