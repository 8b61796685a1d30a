//! `model view`: a model on a stage, with a panel that plays its clips.

mod framing;
mod level;

use std::path::PathBuf;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_anim::Animator;
use hecaton_viewer::{CameraRig, Corner, Draw, LiveModel, Scenery, Window, egui};

/// The share of a clip that has played in a screenshot with no `--time`.
const SHOWN_AT: f32 = 0.3;

#[derive(clap::Args)]
pub struct View {
    file: PathBuf,
    #[command(flatten)]
    kind: crate::level::Kind,
    /// The clip to start with; without it, the first
    #[arg(long, value_name = "NAME")]
    clip: Option<String>,
    /// The time in the clip to start at
    #[arg(long, value_name = "SECONDS", value_parser = crate::finite)]
    time: Option<f32>,
    /// Draws the bones too
    #[arg(long)]
    skeleton: bool,
    /// Writes a PNG picture here and opens no window
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
}

/// The state of the panel.
struct Player {
    live: LiveModel,
    clip: Option<String>,
    speed: f32,
    paused: bool,
    skeleton: bool,
}

impl View {
    pub fn run(self) -> Result {
        let asks_for_model = self.clip.is_some() || self.time.is_some() || self.skeleton;
        if let Some(level) = self.kind.or_model_if(asks_for_model).load_level(&self.file)? {
            return level::show(level, self.screenshot);
        }
        let (mut app, name) = (App::new(), self.file.file_name().unwrap_or_default().display());
        let live = LiveModel::load(&mut app, &self.file)?;
        let (model, mut animator) = (live.model(), live.animator());
        let clip = self.clip.map(|wanted| {
            let names = || model.clips().map(|clip| clip.name);
            let alike = || names().find(|name| name.to_lowercase() == wanted.to_lowercase());
            names().find(|&name| name == wanted).or_else(alike).unwrap_or(&wanted).to_owned()
        });
        let clip = clip.or_else(|| Some(model.clips().next()?.name.to_owned()));
        let mut length = 0.0;
        if let Some(clip) = &clip {
            length =
                model.clips().find(|info| info.name == clip).map_or(length, |info| info.seconds);
            let playing = animator.play(clip).map_err(|fault| format!("{name}: {fault}"))?;
            playing.seek(self.time.unwrap_or(SHOWN_AT * length));
        }
        let (place, size) =
            framing::fit(&live, app.resource(), &animator, Duration::try_from_secs_f32(length)?);
        app.spawn((place, live.drawable(), animator));
        app.spawn((CameraRig::orbit(Vec3::Y * size.y / 2.0, 0.7 * size.length() + 0.4 * size.y)
            .turned(0.9, 0.25),));
        let scenery = app.resource_mut::<Scenery>();
        (scenery.sun, scenery.shadow_distance) = (Vec3::new(0.25, 0.8, 0.55), 14.0);

        let caption = clip.as_ref().map_or(name.to_string(), |clip| format!("{name}: {clip}"));
        let skeleton = self.skeleton || model.meshes().len() == 0;
        app.insert_resource(Window::titled(name.to_string()))
            .insert_resource(Player { live, clip, speed: 1.0, paused: false, skeleton })
            .add_systems(Stage::Frame, show_skeleton);
        let Some(path) = self.screenshot else {
            return app.add_systems(Stage::Frame, show_panel).play();
        };
        app.add_systems(Stage::Frame, move |draw: Draw| draw.text(Corner::BottomLeft, &caption));
        Ok(hecaton_viewer::screenshot(&mut app)?.save(path)?)
    }
}

fn show_skeleton(draw: Draw, player: Res<Player>, models: Query<Entity, With<Animator>>) {
    models.iter().filter(|_| player.skeleton).for_each(|model| draw.skeleton(model, color::PURPLE));
}

fn show_panel(draw: Draw, player: ResMut<Player>, mut animators: Query<&mut Animator>) -> Result {
    let (player, Some(animator)) = (player.into_inner(), animators.single_mut()) else {
        return Ok(());
    };
    let model = player.live.model();
    // A reload may have taken the clip away.
    let playing = model.clips().find(|clip| Some(clip.name) == player.clip.as_deref());
    let mut playback = playing.as_ref().map(|clip| animator.mix(clip.name)).transpose()?;
    let mut chosen = None;
    draw.panel("Clips", |ui| {
        egui::ScrollArea::vertical().max_height(360.0).show(ui, |ui| {
            for clip in model.clips() {
                if ui
                    .selectable_label(Some(clip.name) == player.clip.as_deref(), clip.name)
                    .clicked()
                {
                    chosen = Some(clip.name);
                }
            }
        });
        if let (Some(playback), Some(clip)) = (&mut playback, &playing) {
            let mut seconds = playback.seconds();
            let slider = egui::Slider::new(&mut seconds, 0.0..=clip.seconds);
            if ui
                .add(slider.fixed_decimals(2).text("Seconds").clamping(egui::SliderClamping::Edits))
                .changed()
            {
                player.paused = true;
                playback.seek(seconds);
            }
            ui.add(egui::Slider::new(&mut player.speed, -2.0..=2.0).text("Speed"));
            ui.checkbox(&mut player.paused, "Paused");
            playback.set_speed(if player.paused { 0.0 } else { player.speed });
        }
        ui.checkbox(&mut player.skeleton, "Skeleton");
    });
    if let Some(clip) = chosen {
        animator.cross_fade(clip, Duration::from_millis(200))?;
        player.clip = Some(clip.to_owned());
    }
    Ok(())
}
