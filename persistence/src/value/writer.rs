//! Writing a value as JSON text.

use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::erased::AnyValue;

/// The parser stops at 128 levels, and an export adds a few.
const MAX_DEPTH: usize = 100;

/// Takes JSON values, and puts the commas between them.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    depth: usize,
    failure: Option<String>,
}

impl Writer {
    /// A string.
    pub fn text(&mut self, text: &str) {
        self.scalar(&text);
    }

    /// A list of whatever `items` writes.
    pub fn list(&mut self, items: impl FnOnce(&mut Self)) {
        self.group(*b"[]", items);
    }

    /// An object. `entries` writes a [`key`](Self::key) before each value.
    pub fn object(&mut self, entries: impl FnOnce(&mut Self)) {
        self.group(*b"{}", entries);
    }

    /// The name of the value that follows.
    pub fn key(&mut self, key: &str) {
        self.text(key);
        self.bytes.push(b':');
    }

    /// A value with its type's version, which is left out if it is 1.
    pub fn versioned(&mut self, version: u32, value: impl FnOnce(&mut Self)) {
        if version == 1 {
            return value(self);
        }
        self.object(|out| {
            out.key("@version");
            out.scalar(&version);
            out.key("value");
            value(out);
        });
    }

    /// A value as serde writes it. One that serde could not read back is refused.
    pub fn serde<T: Serialize + DeserializeOwned>(&mut self, value: &T) {
        match super::foreign::to_json(value) {
            Ok(json) => self.json(&json),
            Err(cause) => self.failure = Some(cause),
        }
    }

    fn json(&mut self, value: &Value) {
        match value {
            Value::Array(items) => self.list(|out| items.iter().for_each(|item| out.json(item))),
            Value::Object(entries) => self.object(|out| {
                for (key, value) in entries {
                    out.key(key);
                    out.json(value);
                }
            }),
            scalar => self.scalar(scalar),
        }
    }

    #[inline]
    pub(crate) fn scalar(&mut self, value: &impl Serialize) {
        self.separate();
        // A scalar always serialises, and a vector takes it.
        let _ = serde_json::to_writer(&mut self.bytes, value);
    }

    #[inline]
    fn separate(&mut self) {
        if self.depth > 0 && !matches!(self.bytes.last(), Some(b'[' | b'{' | b':')) {
            self.bytes.push(b',');
        }
    }

    fn group(&mut self, [open, close]: [u8; 2], contents: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            self.failure = Some(format!("it is nested over {MAX_DEPTH} deep"));
            return;
        }
        self.separate();
        self.bytes.push(open);
        self.depth += 1;
        contents(self);
        self.depth -= 1;
        self.bytes.push(close);
    }

    /// Appends a whole value and says where it is, or else why it cannot be saved.
    pub(crate) fn append(
        &mut self,
        value: &dyn AnyValue,
        max_mib: usize,
    ) -> Result<Range<usize>, String> {
        let start = self.bytes.len();
        value.encode(self);
        let too_long = self.bytes.len() - start > max_mib << 20;
        match self.failure.take().or(too_long.then(|| format!("it is over {max_mib} MiB"))) {
            None => Ok(start..self.bytes.len()),
            Some(cause) => {
                self.bytes.truncate(start);
                Err(cause)
            }
        }
    }

    pub(crate) fn finish(self) -> String {
        String::from_utf8(self.bytes).expect("JSON is UTF-8")
    }
}
