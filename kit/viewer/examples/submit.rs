//! Times the CPU's part in drawing a crowd that is all in view, apart from the device's part.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::Drawable;
use hecaton_anim::PoseStats;
use hecaton_humanoid::Look;
use hecaton_viewer::{CameraRig, RenderStats};

const CHARACTERS: u32 = 4000;
const PICTURES: usize = 15;

fn main() -> Result {
    let mut app = App::new();
    let shape = Look::Knight.add_shape(app.add_plugin(hecaton_viewer::plugin).resource_mut())?;
    for number in 0..CHARACTERS {
        let (column, row) = ((number % 50) as f32 - 24.5, (number / 50) as f32 - 39.5);
        let mut animator = hecaton_humanoid::model().animator();
        animator.play("run")?.seek(0.37 * number as f32);
        let look = Drawable::new(shape).with_tint(color::distinct(number.into()));
        app.spawn((Transform::from_xyz(column, 0.0, row), look, animator));
    }
    app.spawn((CameraRig::orbit(Vec3::Z * 15.0, 55.0).turned(0.0, 0.5),));

    let mut all = Vec::new();
    for _ in 0..PICTURES {
        hecaton_viewer::screenshot(&mut app)?;
        all.push(app.resource::<RenderStats>().clone());
    }
    let median = |part: fn(&RenderStats) -> Duration| {
        *Vec::from_iter(all.iter().map(part)).select_nth_unstable(PICTURES / 2).1
    };
    let RenderStats { draw_calls, instances, triangles, adapter, .. } = &all[0];
    let characters = app.resource::<PoseStats>().visible;
    println!(
        "{characters} characters: {draw_calls} calls, {instances} instances, {triangles} triangles"
    );
    println!("CPU, to submit: {:.2?}", median(|stats| stats.submit));
    println!("device ({adapter}): {:.2?}", median(|stats| stats.device.unwrap_or_default()));
    Ok(())
}
