//! Resolves a URI to bytes: from the URI itself or from a file beside the model, never the network.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use crate::error::{Context, Error, Result, ensure};
use crate::file;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) fn read(uri: &str, folder: Option<&Path>) -> Result<Vec<u8>> {
    if uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")) {
        let (header, data) =
            uri.split_once(',').ok_or_else(|| Error::invalid("its data URI has no comma"))?;
        if !header.ends_with(";base64") {
            return Ok(percent_decode_str(data).collect());
        }
        return BASE64.decode(data).within("its data URI is not base64");
    }
    let shown: String = uri.chars().take(200).collect();
    file::read(&locate(uri, folder)?, file::MAX_MODEL_BYTES)
        .within(format_args!("the side file {shown:?}"))
}

/// The side file that a URI names.
pub(super) fn locate(uri: &str, folder: Option<&Path>) -> Result<PathBuf> {
    let shown: String = uri.chars().take(200).collect();
    let decoded = percent_decode_str(uri).decode_utf8_lossy();
    // A scheme, a drive, a host or an absolute path.
    let is_relative = !decoded.contains(':') && !decoded.starts_with(['/', '\\']);
    ensure!(
        is_relative,
        "{shown:?} is not a relative path, and nothing is fetched: put the file beside the model, or export a .glb"
    );
    let folder = folder.ok_or_else(|| {
        Error::invalid(format!("it needs the side file {shown:?}: load the model from its path"))
    })?;
    // Some exporters do not escape, so a name may really hold a percent sign.
    let path = [&decoded, uri].into_iter().find_map(|name| find(folder, name));
    path.ok_or_else(|| {
        Error::invalid(format!("the side file {shown:?} is missing: put it beside the model"))
    })
}

/// Accepts the backslashes and the letter case of a model that was made on Windows.
fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let start = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    name.split(['/', '\\']).try_fold(start.to_owned(), |folder, part| {
        let same = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().to_lowercase() == part.to_lowercase())
        };
        let in_any_case =
            || folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(same).min();
        Some(folder.join(part)).filter(|path| path.exists()).or_else(in_any_case)
    })
}
