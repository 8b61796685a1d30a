//! Writes values as JSON text with serde, and enforces the limits on their size and depth.

use std::io;
use std::ops::Range;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{MAX_VALUE_MIB, Persist, parse};

/// serde_json's parser stops at 128 levels, and an export adds a few around each value.
const MAX_DEPTH: usize = 100;

/// Implements `Serialize` with a value's stored form. The derive cannot implement it on the type
/// itself, because the game may derive `Serialize` there too, for another purpose.
pub struct Stored<'a, T>(pub &'a T);

impl<T: Persist> Serialize for Stored<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(bound = "T: Persist")]
        struct Versioned<'a, T> {
            #[serde(rename = "@version")]
            version: u32,
            #[serde(serialize_with = "T::write")]
            value: &'a T,
        }

        match T::VERSION {
            1 => self.0.write(out),
            version => Versioned { version, value: self.0 }.serialize(out),
        }
    }
}

/// The part of [`Persist`] that writes, in a form that works behind `dyn`.
pub(crate) trait Encode {
    fn encode(&self, out: &mut Json) -> serde_json::Result<()>;
}

impl<T: Persist> Encode for T {
    fn encode(&self, out: &mut Json) -> serde_json::Result<()> {
        Stored(self).serialize(out)
    }
}

impl Encode for Value {
    fn encode(&self, out: &mut Json) -> serde_json::Result<()> {
        self.serialize(out)
    }
}

/// A value's JSON, or why it cannot be saved.
pub(crate) fn to_json(value: &dyn Encode) -> Result<Value, String> {
    let mut out = Writer::default();
    out.append(value, MAX_VALUE_MIB)?;
    Ok(parse(&out.0))
}

type Json<'a> = serde_json::Serializer<&'a mut Vec<u8>, DepthLimit>;

/// One buffer for the JSON of many values, so that a batch allocates once.
#[derive(Default)]
pub(crate) struct Writer(Vec<u8>);

impl Writer {
    /// Appends a value and returns its place in the buffer, or else why it cannot be saved.
    pub fn append(&mut self, value: &dyn Encode, max_mib: usize) -> Result<Range<usize>, String> {
        let start = self.0.len();
        let cause = match value.encode(&mut Json::with_formatter(&mut self.0, DepthLimit(0))) {
            Err(cause) => cause.to_string(),
            Ok(()) if self.0.len() - start > max_mib << 20 => format!("it is over {max_mib} MiB"),
            Ok(()) => return Ok(start..self.0.len()),
        };
        self.0.truncate(start);
        Err(cause)
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.0).expect("JSON is UTF-8")
    }
}

/// serde_json's compact format, with a count of the open brackets.
pub(crate) struct DepthLimit(usize);

macro_rules! brackets {
    ($($method:ident $bracket:literal $step:literal;)*) => {$(
        #[inline]
        fn $method<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
            self.0 = self.0.wrapping_add_signed($step);
            match self.0 {
                ..=MAX_DEPTH => out.write_all($bracket),
                _ => Err(io::Error::other(format!("it is nested over {MAX_DEPTH} deep"))),
            }
        }
    )*};
}

impl serde_json::ser::Formatter for DepthLimit {
    brackets!(begin_array b"[" 1; end_array b"]" -1; begin_object b"{" 1; end_object b"}" -1;);
}
