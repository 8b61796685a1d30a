//! Decodes a buffer view that meshoptimizer compressed.

use meshopt::ffi;

use super::document::Compressed;
use crate::error::{Error, Result, ensure};

/// It allocates `count` times `byte_stride`, which the caller counts against the file's limit.
pub(super) fn decode(packed: &Compressed, bytes: &[u8]) -> Result<Vec<u8>> {
    let (count, stride) = (packed.count, packed.byte_stride);
    // The decoders assert these conditions, so they are checked first.
    let (decoder, valid): (unsafe extern "C" fn(_, _, _, _, _) -> _, _) = match &*packed.mode {
        "ATTRIBUTES" => {
            (ffi::meshopt_decodeVertexBuffer, (4..=256).contains(&stride) && stride % 4 == 0)
        }
        "TRIANGLES" => (ffi::meshopt_decodeIndexBuffer, matches!(stride, 2 | 4) && count % 3 == 0),
        "INDICES" => (ffi::meshopt_decodeIndexSequence, matches!(stride, 2 | 4)),
        mode => return Err(Error::invalid(format!("{mode:?} is not a meshopt mode"))),
    };
    ensure!(valid, "meshopt cannot hold {count} items of {stride} bytes as {}", packed.mode);
    let (filter, valid): (Option<unsafe extern "C" fn(_, _, _)>, _) =
        match packed.filter.as_deref().unwrap_or("NONE") {
            "NONE" => (None, true),
            "OCTAHEDRAL" => (Some(ffi::meshopt_decodeFilterOct), matches!(stride, 4 | 8)),
            "QUATERNION" => (None, stride == 8),
            "EXPONENTIAL" => (Some(ffi::meshopt_decodeFilterExp), stride % 4 == 0),
            "COLOR" => (Some(ffi::meshopt_decodeFilterColor), matches!(stride, 4 | 8)),
            filter => return Err(Error::invalid(format!("{filter:?} is not a meshopt filter"))),
        };
    ensure!(valid, "its meshopt filter does not apply to items of {stride} bytes");

    let size =
        count.checked_mul(stride).ok_or_else(|| Error::invalid("its meshopt data is too large"))?;
    let mut words = vec![0_u32; size.div_ceil(4)];
    // SAFETY: `words` is aligned and holds `count` items, the sizes are ones that the decoder takes,
    // and the decoder reads no more than `bytes.len()` whatever they hold.
    let status =
        unsafe { decoder(words.as_mut_ptr().cast(), count, stride, bytes.as_ptr(), bytes.len()) };
    ensure!(status == 0, "its meshopt data is damaged: export it again");
    if let Some(filter) = filter {
        // SAFETY: as above, and a filter works in place.
        unsafe { filter(words.as_mut_ptr().cast(), count, stride) };
    }
    if packed.filter.as_deref() == Some("QUATERNION") {
        bytemuck::cast_slice_mut(&mut words).iter_mut().for_each(unpack_rotation);
    }
    Ok(bytemuck::cast_slice(&words)[..size].to_vec())
}

/// The filter for quaternions. The library's rounds by the instruction set, and root motion comes from
/// these. The last number holds the scale of the other three, and which part was left out.
fn unpack_rotation(parts: &mut [i16; 4]) {
    let [x, y, z, scale] = [parts[0], parts[1], parts[2], parts[3] | 3].map(f32::from);
    let largest = (2.0 * scale * scale - x * x - y * y - z * z).max(0.0).sqrt();
    let (step, left_out) = (f32::from(i16::MAX) / std::f32::consts::SQRT_2 / scale, parts[3] & 3);
    *parts = [largest, x, y, z].map(|part| (part * step).round() as i16);
    parts.rotate_right(left_out as usize);
}
