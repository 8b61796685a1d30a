//! Tells `.glb` from `.gltf` from something else, and parses the JSON.

use std::borrow::Cow;

use serde::de::{DeserializeOwned, Deserializer};
use serde_json::Value;

use super::document::{Asset, Document, Header};
use super::unread::Unread;
use crate::error::{Error, Result, ensure};

/// Each object costs memory to parse, however empty it is.
const MAX_JSON_OBJECTS: usize = 1 << 20;
/// The most JSON that is read as a tree, which takes up to 16 times the memory.
const MAX_TREE_BYTES: usize = 64 << 20;

/// The JSON, and a `.glb`'s binary chunk.
pub(super) fn open<'a>(
    bytes: &'a [u8],
    ignored: &mut Vec<String>,
) -> Result<(Cow<'a, str>, Option<&'a [u8]>)> {
    let (json, binary) = if bytes.starts_with(b"glTF") {
        split_glb(bytes, ignored)?
    } else {
        refuse_others(bytes)?;
        (bytes, None)
    };
    let objects = json.iter().filter(|&&byte| byte == b'{').count();
    ensure!(
        objects <= MAX_JSON_OBJECTS,
        "its JSON has {objects} objects, and the limit is {MAX_JSON_OBJECTS}"
    );
    Ok((hecaton::text::decode(json).map_err(Error::invalid)?, binary))
}

/// The document, and its fields that are not read.
pub(super) fn parse_document(text: &str) -> Result<(Document, Unread)> {
    // The whole document's error says in which object the JSON is wrong.
    let header =
        parse::<Header>(text).map_err(|vague| parse::<Document>(text).err().unwrap_or(vague));
    let Asset { version, min_version } = header?.0.asset;
    ensure!(!version.is_empty(), "it is JSON, but has no asset.version, so it is not glTF");
    ensure!(version.starts_with("2."), "it is glTF {version}: export it as glTF 2.0");
    // A later 2.x is readable as 2.0, unless it says that it is not.
    let needed = min_version.as_deref().unwrap_or("2.0");
    ensure!(needed <= "2.0", "it needs a reader of glTF {needed}: export it as glTF 2.0");
    parse(text)
}

fn read<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    json: D,
) -> Result<(T, Unread), serde_path_to_error::Error<D::Error>> {
    let mut unread = Unread::default();
    let mut pass_over = |path: serde_ignored::Path| unread.add(&path);
    let value =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(json, &mut pass_over))?;
    Ok((value, unread))
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<(T, Unread)> {
    // Some exporters pad the chunk with zeros in place of spaces.
    let text = text.trim_end_matches('\0');
    let mut parsed = read(&mut serde_json::Deserializer::from_str(text));
    // glTF allows `1.0` and `1e2` for an integer, and a key twice. serde allows those only in a tree.
    if parsed.as_ref().is_err_and(|error| error.inner().is_data())
        && text.len() <= MAX_TREE_BYTES
        && let Ok(mut tree) = serde_json::from_str(text)
    {
        make_integers(&mut tree);
        parsed = read(tree);
    }
    parsed.map_err(|error| {
        Error::invalid(match error.inner() {
            cause if cause.is_eof() => {
                format!("its JSON is cut off, in {}: download or export it again", error.path())
            }
            cause => format!("its JSON is wrong in {}: {cause}", error.path()),
        })
    })
}

/// Turns each number with no fraction into an integer, if a 32-bit one holds it.
fn make_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_integers),
        _ => {
            if let Some(number) = value.as_f64().filter(|&it| f64::from(it as u32) == it) {
                *value = Value::from(number as u32);
            }
        }
    }
}

fn split_glb<'a>(
    bytes: &'a [u8],
    ignored: &mut Vec<String>,
) -> Result<(&'a [u8], Option<&'a [u8]>)> {
    let word = |bytes: &[u8], at: usize| {
        Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
    };
    let (version, length) = (word(bytes, 4).unwrap_or(2), word(bytes, 8).unwrap_or(0).max(20));
    ensure!(version == 2, "it is a .glb of version {version}: export it as glTF 2.0");
    let has = bytes.len();
    ensure!(
        length <= has,
        "it is cut off, at {has} of {length} bytes: download or export it again"
    );
    let (mut rest, mut json, mut binary) = (&bytes[12..length], None, None);
    let mut other_bytes = 0;
    while let (Some(size), Some(kind)) = (word(rest, 0), rest.get(4..8)) {
        let left = rest.len() - 8;
        ensure!(size <= left, "a chunk claims {size} bytes, and {left} are left: export it again");
        let (chunk, after) = rest[8..].split_at(size);
        match kind {
            b"JSON" if json.is_none() => json = Some(chunk),
            b"BIN\0" if binary.is_none() => binary = Some(chunk),
            _ => other_bytes += size,
        }
        rest = after;
    }
    ignored.extend(
        (other_bytes > 0).then(|| format!("{other_bytes} bytes in other chunks of the .glb")),
    );
    Ok((json.ok_or_else(|| Error::invalid("the .glb has no JSON chunk: export it again"))?, binary))
}

/// Enough of a file to tell its format.
const HEAD_BYTES: usize = 1024;

/// Refuses a file that is not JSON, and names its format if it is a common one.
fn refuse_others(bytes: &[u8]) -> Result {
    let head = hecaton::text::decode_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]);
    let start = head.trim_ascii_start().as_bytes();
    let is = |signatures: &[&[u8]]| signatures.iter().any(|signature| start.starts_with(signature));
    let what = match start {
        [b'{', ..] => return Ok(()),
        [] if bytes.len() > HEAD_BYTES => return Ok(()),
        [] => "empty: download or export it again",
        _ if is(&[b"Kaydara FBX", b"; FBX"]) => {
            "an FBX file: convert it to glTF, with Blender or FBX2glTF"
        }
        _ if is(&[b"HECALEVL"]) => "a baked level, not a model: load it as a level",
        _ if is(&[b"BLENDER"]) => "a Blender file: export it as glTF 2.0",
        _ if is(&[b"PK\x03\x04"]) || bytes.starts_with(b"\x1f\x8b") => {
            "a compressed archive: unpack it first"
        }
        [b'<', ..] => {
            "a web page or XML, not a model: download the raw file, or convert it to glTF"
        }
        _ if is(&[b"version https://git-lfs"]) => {
            "a Git LFS pointer, not the file itself: run `git lfs pull`"
        }
        _ => "neither glTF nor a baked model: export it as .glb or .gltf",
    };
    Err(Error::invalid(format!("it is {what}")))
}
