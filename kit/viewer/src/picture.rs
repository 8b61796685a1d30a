//! Pixels in memory, and as PNG and JPEG files.

use std::io::{self, Cursor};
use std::path::Path;

use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::Error;

const MAX_SIDE: u32 = 16_384;

/// Rows of sRGB pixels with alpha, from the top.
#[derive(Clone, PartialEq)]
pub struct Picture {
    size: [u32; 2],
    pixels: Vec<[u8; 4]>,
}

hecaton::opaque_debug!(Picture);

impl Picture {
    pub(crate) fn new(size: [u32; 2], pixels: Vec<[u8; 4]>) -> Self {
        Self { size, pixels }
    }

    /// Reads the bytes of a PNG or JPEG file of up to 16,384 pixels each way.
    pub fn decode(file: &[u8]) -> Result<Self, Error> {
        let decoded = if file.starts_with(b"\x89PNG") { from_png(file) } else { from_jpeg(file) };
        decoded.map_err(|cause| {
            Error::Invalid(format!("it is not a sound PNG or JPEG file ({cause})"))
        })
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        self.size[0]
    }

    /// In pixels.
    pub fn height(&self) -> u32 {
        self.size[1]
    }

    /// All the rows.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }

    /// The pixel that is nearest to a place, counted from the top left.
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 4] {
        self.pixels[(y.min(self.height() - 1) * self.width() + x.min(self.width() - 1)) as usize]
    }

    /// Writes a PNG file, which appears whole or not at all. Missing folders are made.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
        let write = || -> io::Result<()> {
            let mut file = Vec::new();
            let mut encoder = png::Encoder::new(&mut file, self.width(), self.height());
            encoder.set_color(png::ColorType::Rgb);
            let rgb: Vec<_> = self.pixels.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
            encoder.write_header()?.write_image_data(rgb.as_flattened())?;
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(&partial, file)?;
            std::fs::rename(&partial, path).inspect_err(|_| drop(std::fs::remove_file(&partial)))
        };
        write().map_err(|cause| Error::Save { path: path.into(), cause })
    }

    /// The next level of a texture, down to one pixel.
    pub(crate) fn halved(&self) -> Option<Self> {
        let [width, height] = self.size.map(|side| (side / 2).max(1));
        let mean = |x: u32, y: u32| {
            let four =
                [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(i, j)| self.pixel(2 * x + i, 2 * y + j));
            // Squares are close to linear light, so that detail does not darken with distance.
            let squares = |c: usize| four.iter().map(|p| f32::from(p[c]).powi(2)).sum::<f32>();
            let [r, g, b] = [0, 1, 2].map(|c| (squares(c) / 4.0).sqrt().round() as u8);
            let alpha = four.iter().map(|p| u32::from(p[3])).sum::<u32>() / 4;
            [r, g, b, alpha as u8]
        };
        let pixels = (0..height).flat_map(|y| (0..width).map(move |x| mean(x, y)));
        (self.pixels.len() > 1).then(|| Self::new([width, height], pixels.collect()))
    }

    /// `bytes` has one to four channels for each pixel.
    fn from_channels(size: [u32; 2], bytes: &[u8]) -> hecaton::Result<Self> {
        let count = (size[0] * size[1]) as usize;
        let pixel = |channels: &[u8]| match *channels {
            [grey, alpha] => [grey, grey, grey, alpha],
            [r, g, b] => [r, g, b, 255],
            [r, g, b, a] => [r, g, b, a],
            _ => [channels[0], channels[0], channels[0], 255],
        };
        let channels = (bytes.len() / count.max(1)).max(1);
        let pixels: Vec<_> = bytes.chunks_exact(channels).map(pixel).collect();
        if pixels.is_empty() || pixels.len() != count {
            return Err("its pixels do not fill its size".into());
        }
        Ok(Self::new(size, pixels))
    }
}

fn from_png(file: &[u8]) -> hecaton::Result<Picture> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    let size = reader.output_buffer_size().filter(|_| width.max(height) <= MAX_SIDE);
    let mut bytes = vec![0; size.ok_or(format!("it is over {MAX_SIDE} pixels wide or high"))?];
    let frame = reader.next_frame(&mut bytes)?;
    Picture::from_channels([frame.width, frame.height], &bytes[..frame.buffer_size()])
}

fn from_jpeg(file: &[u8]) -> hecaton::Result<Picture> {
    let options = (DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::RGB))
        .set_max_width(MAX_SIDE as usize)
        .set_max_height(MAX_SIDE as usize);
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(Cursor::new(file), options);
    let bytes = decoder.decode().map_err(|cause| cause.to_string().trim().to_owned())?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    Picture::from_channels([width as u32, height as u32], &bytes)
}
