//! The bytes behind buffers and buffer views, and the limit on what they may expand to.

use std::borrow::Cow;
use std::path::Path;

use ahash::{AHashMap, AHashSet};

use super::document::{Compressed, Document, item, required};
use super::{meshopt, uri};
use crate::error::{Context, Error, Result, ensure};

/// What a file decodes to may exceed its size by this factor, plus `FREE_BYTES`, up to `MAX_BYTES`.
/// Compressed models stay far below it, and a count that lies cannot pass it.
const EXPANSION: usize = 128;
const FREE_BYTES: usize = 32 << 20;
const MAX_BYTES: usize = 2 << 30;

/// The limit after more bytes of input.
fn raised(limit: usize, input_bytes: usize) -> usize {
    input_bytes.saturating_mul(EXPANSION).saturating_add(limit).min(MAX_BYTES)
}

pub(super) struct Source<'a> {
    pub document: &'a Document,
    binary: Option<&'a [u8]>,
    folder: Option<&'a Path>,
    buffers: AHashMap<usize, Cow<'a, [u8]>>,
    decompressed: AHashMap<usize, Vec<u8>>,
    side_files: AHashSet<u32>,
    /// What the input so far may decode to, and what it has decoded to, in bytes.
    limit: usize,
    spent: usize,
}

impl<'a> Source<'a> {
    pub fn new(
        document: &'a Document,
        binary: Option<&'a [u8]>,
        folder: Option<&'a Path>,
        input_bytes: usize,
    ) -> Self {
        let (buffers, decompressed, side_files) = Default::default();
        let limit = raised(FREE_BYTES, input_bytes);
        Self { document, binary, folder, buffers, decompressed, side_files, limit, spent: 0 }
    }

    /// Accounts for `count` items of `size` bytes, before they are allocated.
    pub fn spend(&mut self, count: usize, size: usize) -> Result {
        self.spent = self.spent.saturating_add(count.saturating_mul(size));
        let limit = self.limit;
        ensure!(
            self.spent <= limit,
            "its {count} items take the model past {limit} bytes, the limit for a file of this size"
        );
        Ok(())
    }

    pub fn read_uri(&mut self, uri: &str) -> Result<Vec<u8>> {
        let bytes = uri::read(uri, self.folder)?;
        // One file named many times, in many spellings, counts as input once.
        if self.side_files.insert(crc32fast::hash(&bytes)) {
            self.limit = raised(self.limit, bytes.len());
        }
        self.spend(bytes.len(), 1)?;
        Ok(bytes)
    }

    fn buffer(&mut self, index: Option<usize>, offset: usize, length: usize) -> Result<&[u8]> {
        let index = required("buffer", index)?;
        let buffer = item("buffer", &self.document.buffers, index)?;
        if !self.buffers.contains_key(&index) {
            let bytes = match (&buffer.uri, self.binary) {
                (Some(uri), _) => self.read_uri(uri).map(Cow::Owned),
                (None, Some(binary)) if index == 0 => Ok(Cow::Borrowed(binary)),
                (None, _) => Err(Error::invalid("it has no URI and no binary chunk")),
            };
            let bytes = bytes.within(format_args!("buffer {index}"))?;
            let (has, claimed) = (bytes.len(), buffer.byte_length);
            let name = buffer.uri.as_ref().filter(|uri| uri.len() < 200);
            let name = name.map(|uri| format!(" ({uri})")).unwrap_or_default();
            ensure!(
                has >= claimed,
                "buffer {index}{name} is cut off, at {has} of {claimed} bytes: download or export it again"
            );
            self.buffers.insert(index, bytes);
        }
        let bytes = &self.buffers[&index];
        let (has, end) = (bytes.len(), offset.saturating_add(length));
        ensure!(
            end <= has,
            "{length} bytes from {offset} do not fit in the {has} of buffer {index}"
        );
        Ok(&bytes[offset..end])
    }

    /// The view's bytes, and its stride if it has one.
    pub fn view(&mut self, index: Option<usize>) -> Result<(&[u8], Option<usize>)> {
        let index = required("buffer view", index)?;
        let view = item("buffer view", &self.document.buffer_views, index)?;
        let bytes = match &view.extensions.meshopt {
            Some(packed) => self.decompress(index, packed),
            None => self.buffer(view.buffer, view.byte_offset, view.byte_length),
        };
        Ok((bytes.within(format_args!("buffer view {index}"))?, view.byte_stride))
    }

    fn decompress(&mut self, view: usize, packed: &Compressed) -> Result<&[u8]> {
        if !self.decompressed.contains_key(&view) {
            // Reading the buffer raises the limit, so it comes first.
            self.buffer(packed.buffer, 0, 0)?;
            self.spend(packed.count, packed.byte_stride)?;
            let bytes = self.buffer(packed.buffer, packed.byte_offset, packed.byte_length)?;
            let decoded = meshopt::decode(packed, bytes)?;
            self.decompressed.insert(view, decoded);
        }
        Ok(&self.decompressed[&view])
    }
}
