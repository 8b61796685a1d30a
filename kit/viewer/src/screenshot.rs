//! Pictures of a game, with no window and no display.

use std::time::{Duration, Instant};

use hecaton::prelude::*;

use crate::presenter::{Presenter, Step};
use crate::renderer::Gpu;
use crate::{Error, Graphics, Overlay, Picture, RenderStats, Window, environment};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
/// egui measures a panel in one frame, places it in the next, and settles its columns in a third.
const LAYOUT_FRAMES: usize = 3;
const FRAME: Duration = Duration::from_micros(16_667);

/// Kept in the app between screenshots, because opening a device takes a while.
struct Offscreen(Presenter);

/// A picture of the game as it stands, at the [`Window`]'s size. It runs three frames in which no
/// time passes.
///
/// ```no_run
/// # use hecaton::prelude::*;
/// let mut app = App::new();
/// app.add_plugin(hecaton_viewer::plugin).spawn((Transform::IDENTITY, Primitive::default()));
/// hecaton_viewer::screenshot(&mut app)?.save("cube.png")?;
/// # Ok::<(), hecaton_viewer::Error>(())
/// ```
pub fn screenshot(app: &mut App) -> Result<Picture, Error> {
    let mut frames = 0..LAYOUT_FRAMES;
    shoot(app, |_| frames.next().is_some(), &mut |app| Ok(app.advance(Duration::ZERO)?))
}

/// Calls `frame` in place of `App::update`, up to 60 times a second, until there is an `Exit`. Only the
/// last frame is drawn, and this is its picture.
pub fn screenshot_with(
    app: &mut App,
    mut frame: impl FnMut(&mut App) -> Result,
) -> Result<Picture, Error> {
    play_and_shoot(app, Duration::MAX, &mut frame)
}

pub(crate) fn play_and_shoot(
    app: &mut App,
    time: Duration,
    step: &mut Step,
) -> Result<Picture, Error> {
    let (mut start, mut last, mut frames) = (None, Instant::now(), 0);
    let goes_on = |app: &mut App| {
        std::thread::sleep(FRAME.saturating_sub(last.elapsed()));
        (last, frames) = (Instant::now(), frames + 1);
        frames <= LAYOUT_FRAMES || start.get_or_insert(last).elapsed() < time && !app.is_exiting()
    };
    shoot(app, goes_on, step)
}

fn shoot(
    app: &mut App,
    mut goes_on: impl FnMut(&mut App) -> bool,
    step: &mut Step,
) -> Result<Picture, Error> {
    environment::apply(app)?;
    let mut presenter = match app.resources().remove() {
        Some(Offscreen(presenter)) => presenter,
        None => {
            let graphics = app.resource::<Graphics>();
            Presenter::new(Gpu::open(&Gpu::instance(), None, graphics)?, FORMAT, graphics)
        }
    };
    let (size, most) = (app.resource::<Window>().size, presenter.renderer.gpu.max_side().min(8192));
    if size.iter().any(|side| !(1..=most).contains(side)) {
        let [width, height] = size;
        return Err(Error::Invalid(format!(
            "a picture of {width} by {height}: use 1 to {most} each way"
        )));
    }
    let screen = egui::Rect::from_min_max(egui::Pos2::ZERO, size.map(|side| side as f32).into());
    let input = || egui::RawInput { screen_rect: Some(screen), ..Default::default() };
    while goes_on(app) {
        presenter.update(app, input(), step)?;
    }
    let target = presenter.renderer.gpu.target(FORMAT, size, 1, wgpu::TextureUsages::COPY_SRC);
    if app.resource::<Overlay>().open {
        // The overlay shows the previous picture's figures, and the first picture also compiles shaders.
        (0..2).try_for_each(|_| draw_and_wait(&mut presenter, app, &target))?;
        presenter.repeat(app, input())?;
    }
    draw_and_wait(&mut presenter, app, &target)?;
    let picture = read_back(&presenter.renderer.gpu, target.texture())?;
    app.insert_resource(Offscreen(presenter));
    Ok(picture)
}

fn draw_and_wait(
    presenter: &mut Presenter,
    app: &mut App,
    target: &wgpu::TextureView,
) -> Result<(), Error> {
    presenter.draw(app, target);
    let submitted = Instant::now();
    presenter.renderer.gpu.finish()?;
    app.resource_mut::<RenderStats>().device = Some(submitted.elapsed());
    Ok(())
}

fn read_back(gpu: &Gpu, texture: &wgpu::Texture) -> Result<Picture, Error> {
    let (width, height) = (texture.width(), texture.height());
    let stride = (4 * width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let buffer = gpu.buffer(wgpu::BufferUsages::MAP_READ, u64::from(stride) * u64::from(height));
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let to = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
    encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
    gpu.queue.submit([encoder.finish()]);
    // If mapping fails, so does reading the range.
    buffer.map_async(wgpu::MapMode::Read, .., drop);
    gpu.finish()?;
    let bytes = buffer.get_mapped_range(..).map_err(|cause| Error::Device(cause.to_string()))?;
    let rows = bytes.chunks(stride as usize).map(|row| &row.as_chunks().0[..width as usize]);
    Ok(Picture::new([width, height], rows.flatten().copied().collect()))
}
