//! Finds the entity under the mouse.

use hecaton::prelude::*;
use hecaton::render::{Bounds, RenderFrame};
use hecaton_anim::Animator;

use crate::cameras;

/// The entity of the last picture whose box the ray meets first.
pub(super) fn pick(app: &App, (origin, direction): (Vec3, Vec3)) -> Option<Entity> {
    let (view, assets) = (cameras::views(app).0?, &app.resource::<RenderFrame>().assets);
    let hits = view.opaque.iter().chain(&view.transparent).flat_map(|batch| {
        let of_mesh = assets.mesh(batch.mesh).map(|mesh| mesh.bounds());
        batch.instances.clone().filter_map(move |at| {
            let instance = &view.instances[at as usize];
            let entity = Entity::from_bits(instance.entity)?;
            let bounds = app.get::<Animator>(entity).map(Animator::bounds).or(of_mesh)?;
            let to_local = Affine3A::from(instance.transform).inverse();
            let ray = (to_local.transform_point3(origin), to_local.transform_vector3(direction));
            Some((entry(&bounds, ray)?, entity))
        })
    });
    hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, entity)| entity)
}

/// How many lengths of `direction` lead into the box from outside.
fn entry(bounds: &Bounds, (origin, direction): (Vec3, Vec3)) -> Option<f32> {
    let [a, b] = [bounds.min(), bounds.max()].map(|corner| (corner - origin) / direction);
    let (enters, leaves) = (a.min(b).max_element(), a.max(b).min_element());
    (0.0 <= enters && enters <= leaves).then_some(enters)
}
