//! The baked file: 8 bytes of magic, a version, a CRC-32 of the rest, and an rkyv archive.

use rkyv::rancor;
use rkyv::util::AlignedVec;

use super::ModelData;
use crate::error::{Error, Result, ensure};

const MAGIC: &[u8; 8] = b"HECAMODL";
const VERSION: u32 = 1;

pub(crate) fn is_baked(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

impl ModelData {
    pub fn to_baked(&self) -> Result<Vec<u8>> {
        let archive = rkyv::to_bytes::<rancor::BoxedError>(self).map_err(Error::invalid)?;
        Ok([MAGIC, &VERSION.to_le_bytes()[..], &crc32fast::hash(&archive).to_le_bytes(), &archive]
            .concat())
    }

    /// Checks the archive and copies its arrays out. Nothing is parsed, decoded or resampled.
    pub fn from_baked(bytes: &[u8]) -> Result<Self> {
        let damaged =
            |how: &str| Error::invalid(format!("the baked model is {how}: copy or bake it again"));
        let (&[.., v0, v1, v2, v3, c0, c1, c2, c3], archive) =
            bytes.split_first_chunk::<16>().ok_or_else(|| damaged("cut off"))?;
        let version = u32::from_le_bytes([v0, v1, v2, v3]);
        ensure!(
            version == VERSION,
            "it is a baked model of version {version}, and this build reads version {VERSION}: update Hecaton, or bake it again"
        );
        if u32::from_le_bytes([c0, c1, c2, c3]) != crc32fast::hash(archive) {
            return Err(damaged("cut off or damaged"));
        }
        let mut aligned = AlignedVec::<16>::with_capacity(archive.len());
        aligned.extend_from_slice(archive);
        let data = rkyv::from_bytes::<Self, rancor::Failure>(&aligned)
            .map_err(|_| damaged("malformed"))?;
        data.check().map_err(|fault| fault.within("the baked model is malformed"))?;
        Ok(data)
    }
}
