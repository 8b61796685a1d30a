//! A report's lines as one Base64 string, because JSON takes many milliseconds to print as many numbers.
//! Both ends are on one machine, so they have one byte order.

use base64::prelude::{BASE64_STANDARD, Engine};
use hecaton::prelude::Vec3;
use serde::{Deserialize, Deserializer, Serializer, de};

use crate::messages::Line;

type Packed = [f32; 11];

pub fn serialize<S: Serializer>(lines: &[Line], serializer: S) -> Result<S::Ok, S::Error> {
    let pack = |&Line { ends: [from, to], color: [r, g, b, a], shows_through }| -> Packed {
        [from.x, from.y, from.z, to.x, to.y, to.z, r, g, b, a, f32::from(shows_through)]
    };
    let packed = Vec::from_iter(lines.iter().map(pack));
    serializer.serialize_str(&BASE64_STANDARD.encode(bytemuck::cast_slice::<_, u8>(&packed)))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Line>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let bytes = BASE64_STANDARD.decode(text).map_err(de::Error::custom)?;
    let unpack = |bytes| {
        let packed: Packed = bytemuck::try_pod_read_unaligned(bytes)
            .map_err(|_| de::Error::custom("its last line is cut short"))?;
        let [.., r, g, b, a, shows_through] = packed;
        let ends = [Vec3::from_slice(&packed), Vec3::from_slice(&packed[3..])];
        Ok(Line { ends, color: [r, g, b, a], shows_through: shows_through != 0.0 })
    };
    bytes.chunks(size_of::<Packed>()).map(unpack).collect()
}
