//! Colours, in linear RGBA.

/// Linear red, green, blue and alpha.
pub type Color = [f32; 4];

/// White.
pub const WHITE: Color = [1.0; 4];
/// A middle grey.
pub const GRAY: Color = [0.3, 0.31, 0.33, 1.0];
/// Black.
pub const BLACK: Color = [0.0, 0.0, 0.0, 1.0];
/// Red.
pub const RED: Color = [0.8, 0.06, 0.05, 1.0];
/// Orange.
pub const ORANGE: Color = [0.95, 0.3, 0.03, 1.0];
/// Yellow.
pub const YELLOW: Color = [0.95, 0.7, 0.06, 1.0];
/// Green.
pub const GREEN: Color = [0.1, 0.55, 0.12, 1.0];
/// Blue.
pub const BLUE: Color = [0.05, 0.25, 0.85, 1.0];
/// Purple.
pub const PURPLE: Color = [0.35, 0.1, 0.7, 1.0];

/// A colour as the web writes it, in sRGB: `hex(0xff8800)`.
pub fn hex(rgb: u32) -> Color {
    let [_, r, g, b] = rgb.to_be_bytes().map(|byte| to_linear(f32::from(byte) / 255.0));
    [r, g, b, 1.0]
}

/// A bright colour for each number. Numbers that are close get colours that are far apart.
pub fn distinct(number: u64) -> Color {
    // Steps of the golden angle never come back to a hue.
    let hue = (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as f32 / (1 << 24) as f32;
    let [r, g, b] = [5.0, 3.0, 1.0].map(|offset| {
        let sector = (offset + hue * 6.0) % 6.0;
        to_linear(0.9 - 0.62 * sector.min(4.0 - sector).clamp(0.0, 1.0))
    });
    [r, g, b, 1.0]
}

fn to_linear(srgb: f32) -> f32 {
    if srgb <= 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}
