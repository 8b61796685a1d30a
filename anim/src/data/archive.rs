//! The baked file: 8 bytes of magic, a version, a CRC-32 of the rest, and an rkyv archive.

use rkyv::api::high::to_bytes_in;
use rkyv::rancor::Failure;
use rkyv::ser::{Positional, Writer};
use rkyv::util::AlignedVec;
use rkyv::with::Inline;
use rkyv::{Archive, Serialize};

use super::ModelData;
use crate::error::{Context, Error, Result, ensure};

const MAGIC: &[u8; 8] = b"HECAMODL";
/// Versions 1 and 2 archive a `ModelData`, and only 2 has `StoredMaterial::masks_tint`. Version 3
/// archives a [`Root`].
const VERSION: u32 = 3;
const HEADER_BYTES: usize = 16;

/// Is archived as the pair `(ModelData, Vec<u16>)` is, without a copy of the model.
#[derive(Archive, Serialize)]
struct Root<'a> {
    #[rkyv(with = Inline)]
    model: &'a ModelData,
    #[rkyv(with = Inline)]
    part_joints: &'a Vec<u16>,
}

/// Cargo gives rkyv every feature that any crate in a game asks for, and some change its format.
const _: () = {
    // SAFETY: any four bytes are a number.
    let one: [u8; 4] = unsafe { std::mem::transmute(rkyv::Archived::<u32>::from_native(1)) };
    assert!(
        one[0] == 1
            && align_of::<rkyv::Archived<u32>>() == 4
            && size_of::<rkyv::Archived<usize>>() == 4,
        "rkyv's feature big_endian, unaligned, pointer_width_16 or pointer_width_64 would change the format of Hecaton's baked models: find who sets it with `cargo tree -e features -i rkyv`, and turn it off"
    );
};

/// Stops an archive before it is too large to load. Past 2 GB rkyv would panic.
struct Limited {
    bytes: Vec<u8>,
    limit: usize,
}

impl Positional for Limited {
    fn pos(&self) -> usize {
        self.bytes.len()
    }
}

impl Writer<Failure> for Limited {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(Failure);
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }
}

pub(crate) fn is_baked(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

impl ModelData {
    /// Fails if the file would have more than `limit` bytes.
    pub fn bake_within(&self, limit: usize) -> Result<Vec<u8>> {
        let writer = Limited { bytes: Vec::new(), limit: limit - HEADER_BYTES };
        let too_large = |Failure| {
            Error::invalid(format!("baked, the model is over the limit of {limit} bytes: split it"))
        };
        let root = Root { model: self, part_joints: &self.part_joints };
        let archive = to_bytes_in(&root, writer).map_err(too_large)?.bytes;
        Ok([MAGIC, &VERSION.to_le_bytes()[..], &crc32fast::hash(&archive).to_le_bytes(), &archive]
            .concat())
    }

    /// Checks the archive and copies its arrays out. Nothing is parsed, decoded or resampled.
    pub fn from_baked(bytes: &[u8]) -> Result<Self> {
        let damaged =
            |how: &str| Error::invalid(format!("the baked model is {how}: copy or bake it again"));
        let (&[.., v0, v1, v2, v3, c0, c1, c2, c3], archive) =
            bytes.split_first_chunk::<HEADER_BYTES>().ok_or_else(|| damaged("cut off"))?;
        let version = u32::from_le_bytes([v0, v1, v2, v3]);
        ensure!(
            (1..=VERSION).contains(&version),
            "it is a baked model of version {version}, and this build reads up to version {VERSION}: update Hecaton, or bake it again"
        );
        if u32::from_le_bytes([c0, c1, c2, c3]) != crc32fast::hash(archive) {
            return Err(damaged("cut off or damaged"));
        }
        let mut aligned = AlignedVec::<16>::with_capacity(archive.len());
        aligned.extend_from_slice(archive);
        let data = match version {
            1 | 2 => rkyv::from_bytes::<Self, Failure>(&aligned),
            _ => rkyv::from_bytes::<(Self, Vec<u16>), Failure>(&aligned)
                .map(|(model, part_joints)| Self { part_joints, ..model }),
        };
        let data = data.map_err(|_| damaged("malformed"))?;
        data.check().within("the baked model is malformed")?;
        Ok(data)
    }
}
