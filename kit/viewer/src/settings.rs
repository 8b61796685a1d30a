//! The resources that set how a game looks. Insert them before or after the plugin, or change them.

use hecaton::glam::Vec3;
use hecaton::render::HasGround;
use hecaton::render::color::{self, Color};

/// The window, or with none the picture that a screenshot takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Window {
    /// The program's name, by default.
    pub title: String,
    /// Width and height in points, 1280 by 720 by default. It follows the window once that is open.
    pub size: [u32; 2],
}

impl Default for Window {
    fn default() -> Self {
        let program = std::env::current_exe().unwrap_or_default();
        Self::titled(program.file_stem().unwrap_or("Hecaton".as_ref()).to_string_lossy())
    }
}

impl Window {
    /// A window of the default size.
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), size: [1280, 720] }
    }

    /// With this size.
    #[must_use]
    pub fn with_size(self, width: u32, height: u32) -> Self {
        Self { size: [width, height], ..self }
    }
}

/// The sun, the sky and the ground. Changes show in the same frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scenery {
    /// The direction towards the sun.
    pub sun: Vec3,
    /// Its light, which may be brighter than 1.
    pub sun_color: Color,
    /// The sky overhead.
    pub sky: Color,
    /// The sky at the horizon, and the fog.
    pub horizon: Color,
    /// The endless floor at height 0, with a line every metre. `None` leaves it out.
    pub ground: Option<Color>,
    /// Whether that floor is drawn with a level too. By default it is not, as it would hide cellars.
    pub ground_with_level: bool,
    /// Where fog has hidden nearly everything.
    pub fog_distance: f32,
    /// About how far from the camera there are shadows. Nearer is sharper, and 0 turns them off.
    pub shadow_distance: f32,
}

impl Default for Scenery {
    fn default() -> Self {
        Self {
            sun: Vec3::new(-0.55, 0.7, 0.45),
            sun_color: [1.15, 1.02, 0.82, 1.0],
            sky: color::hex(0x4a8fe0),
            horizon: color::hex(0xd3e2ee),
            ground: Some(color::hex(0x7f9078)),
            ground_with_level: false,
            fog_distance: 450.0,
            shadow_distance: 60.0,
        }
    }
}

impl Scenery {
    /// The floor that is drawn in a world with this resource.
    pub(crate) fn floor(&self, world: Option<&HasGround>) -> Option<Color> {
        self.ground.filter(|_| self.ground_with_level || world != Some(&HasGround(true)))
    }

    pub(crate) fn to_sun(&self) -> Vec3 {
        self.sun.normalize_or(Vec3::Y)
    }
}

/// What the device is asked for. It is read when the window opens, or at the first screenshot.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Graphics {
    /// Four samples a pixel. On by default.
    pub antialiasing: bool,
    /// The side of the shadow map, from 256 to 8192, and 4096 by default.
    pub shadow_map_size: u32,
    /// A crowd is split over buffers of at most this size, or of the device's limit if that is less.
    /// From 4 kB to the default of 1 GB.
    pub max_buffer_bytes: u64,
}

impl Default for Graphics {
    fn default() -> Self {
        Self { antialiasing: true, shadow_map_size: 4096, max_buffer_bytes: 1 << 30 }
    }
}

impl Graphics {
    pub(crate) fn shadow_texels(&self) -> u32 {
        self.shadow_map_size.clamp(256, 8192)
    }
}
