//! Frustum culling of 100,000 static boxes.

use std::f32::consts::FRAC_PI_2;

use hecaton::prelude::*;
use hecaton::render::{self, Bounds, Camera, Projection, Seen};

use crate::ecs_workload::cull::{FAR, FRAMES, NEAR, OBJECTS, half_extents, placement, yaw};
use crate::ecs_workload::median;
use crate::report::{Line, time_frame};
use crate::transforms::to_transform;

struct Index(usize);

pub fn run(threads: &Threads) -> Result {
    let mut app = App::with_threads(threads);
    app.add_plugin(render::plugin);
    for i in 0..OBJECTS {
        let bounds = Bounds { center: Vec3::ZERO, half_extents: half_extents(i).into() };
        app.spawn((Index(i), to_transform(placement(i)), bounds));
    }
    let lens =
        Camera::new(Projection::Perspective(FRAC_PI_2)).with_aspect(1.0).with_range(NEAR, FAR);
    let camera = app.spawn((Transform::IDENTITY, lens));
    let frame = |frame| {
        let turned = Transform::IDENTITY.with_rotation(Quat::from_rotation_y(yaw(frame)));
        *app.edit().get_mut(camera).ok_or("the camera has no transform")? = turned;
        time_frame(&mut app)
    };
    let ms = median((1..=FRAMES).map(frame).collect::<Result<_>>()?);
    let visible = app.resource::<Seen>().sights()[0].entities();
    let sum: usize = visible
        .iter()
        .filter_map(|&entity| app.get::<Index>(entity))
        .map(|index| index.0 + 1)
        .sum();
    Line::new("cull", "quarter", threads, ms, sum as f64).print()
}
