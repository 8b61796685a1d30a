//! The viewer's own cameras: a default one, and the sun's, which finds what casts shadows.

use hecaton::glam::Mat4;
use hecaton::prelude::*;
use hecaton::render::{Camera, HasGround, Projection, RenderFrame, View};

use crate::{CameraRig, Graphics, Scenery, UserInput, Window};

/// How far towards the sun, beyond the shaded area, things still cast shadows into it.
const CASTER_REACH: f32 = 100.0;

/// Marks the camera that looks from the sun. Its view is the last, and is drawn into the shadow map.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SunCamera;

#[derive(Default)]
pub(crate) struct OwnCameras {
    default: Option<Entity>,
    sun: Option<Entity>,
}

/// The view that is shown, and the sun's.
pub(crate) fn views(app: &App) -> (Option<&View>, Option<&View>) {
    let (views, sun) = (&app.resource::<RenderFrame>().views, app.resource::<OwnCameras>().sun);
    let find = |of_sun| views.iter().find(|view| (Some(view.camera) == sun) == of_sun);
    (find(false), find(true))
}

/// Spawns the default camera while the game has none, and the sun's while there are shadows.
pub(crate) fn provide_cameras(
    cameras: Query<Entity, (Either<With<Camera>, With<CameraRig>>, Without<SunCamera>)>,
    scenery: Res<Scenery>,
    own: ResMut<OwnCameras>,
    mut commands: Commands,
) {
    let own = own.into_inner();
    let game_has_one = cameras.iter().any(|camera| Some(camera) != own.default);
    if !game_has_one && cameras.is_empty() {
        own.default = Some(commands.spawn((CameraRig::follow(10.0),)));
    }
    let shades = scenery.shadow_distance > 0.0;
    if shades && own.sun.is_none() {
        own.sun = Some(commands.spawn((SunCamera, Transform::IDENTITY, Camera::default())));
    }
    let unwanted = [own.default.take_if(|_| game_has_one), own.sun.take_if(|_| !shades)];
    unwanted.into_iter().flatten().for_each(|camera| commands.despawn(camera));
}

/// Fits the camera that is shown to the window, and aims the sun's at what lies before it.
pub(crate) fn fit_cameras(
    (window, scenery, graphics): (Res<Window>, Res<Scenery>, Res<Graphics>),
    (has_ground, mut input): (Option<Res<HasGround>>, ResMut<UserInput>),
    mut eyes: Query<(Entity, &mut Camera, &GlobalTransform), Without<SunCamera>>,
    mut suns: Query<(&mut Camera, &mut Transform, &mut GlobalTransform), With<SunCamera>>,
) {
    let first = eyes.iter_mut().min_by_key(|(entity, camera, _)| (camera.order, *entity));
    let Some((_, camera, &GlobalTransform(eye))) = first else { return };
    let size = Vec2::from(window.size.map(|side| side.max(1) as f32));
    camera.aspect = size.x / size.y;
    let right = eye.matrix3.x_axis;
    input.heading = Quat::from_rotation_y((-right.z).atan2(right.x));
    input.ray = input.pointer().map(|pointer| {
        let clip = (pointer / size * 2.0 - 1.0) * Vec2::new(1.0, -1.0);
        let view_from_clip: Mat4 = camera.clip_from_view().inverse();
        let [near, further] =
            [0.0, 0.9].map(|depth| view_from_clip.project_point3(clip.extend(depth)));
        (eye.transform_point3(near), eye.transform_vector3(further - near).normalize_or_zero())
    });

    let Some((camera, transform, global)) = suns.iter_mut().next() else { return };
    // From high up the area widens, in steps, so that its texels mostly keep their size.
    let has_floor = scenery.floor(has_ground.as_deref()).is_some();
    let height = if has_floor { eye.translation.y.max(1e-3) } else { 1e-3 };
    let radius = (0.6 * scenery.shadow_distance).max(1.5_f32.powf(height.log(1.5).ceil() + 1.0));
    let rotation = Transform::IDENTITY.looking_at(-scenery.to_sun(), Vec3::Y).rotation;
    let center = rotation.inverse() * eye.transform_point3(Vec3::NEG_Z * 0.6 * radius);
    // Moving by whole texels keeps the edges of shadows from crawling.
    let texel = 2.0 * radius / graphics.shadow_texels() as f32;
    let origin = (center / texel).round() * texel + Vec3::Z * (radius + CASTER_REACH);
    *transform = Transform::from_translation(rotation * origin).with_rotation(rotation);
    global.0 = transform.to_affine();
    *camera = (Camera::new(Projection::Orthographic(2.0 * radius)).with_aspect(1.0))
        .with_range(0.0, 3.0 * radius + CASTER_REACH)
        .with_order(i32::MAX);
}
