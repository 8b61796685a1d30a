//! One prefab file as it is written, with the place of each value.

use std::fmt::Display;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ron::error::SpannedError;
use ron::extensions::Extensions;
use ron::value::RawValue;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::{Context, Error, Result, ensure};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// An entity in a file. Values stay as text, which says where they are, until their types are known.
#[derive(Default, Deserialize)]
#[serde(rename = "Prefab", default, deny_unknown_fields, bound = "'de: 'a")]
pub(super) struct Source<'a> {
    version: Option<u32>,
    pub base: Option<&'a RawValue>,
    pub without: Vec<&'a RawValue>,
    pub components: Entries<&'a RawValue, &'a RawValue>,
    pub server: Entries<&'a RawValue, &'a RawValue>,
    pub model: Option<&'a RawValue>,
    pub model_transform: Option<&'a RawValue>,
    pub graph: Option<&'a RawValue>,
    pub clip: Option<&'a RawValue>,
    pub tint: Option<&'a RawValue>,
    pub socket: Option<&'a RawValue>,
    pub children: Entries<&'a RawValue, Source<'a>>,
}

/// A map's entries or a struct's fields, in their order and with any repeats.
pub(super) struct Entries<K, V>(pub Vec<(K, V)>);

impl<K, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

pub(super) struct EntriesVisitor<K, V>(pub PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for EntriesVisitor<K, V> {
    type Value = Entries<K, V>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a map from names to values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Entries)
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Entries<K, V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(EntriesVisitor(PhantomData))
    }
}

pub(super) struct File {
    path: PathBuf,
    pub text: String,
}

/// Where a value begins.
#[derive(Clone)]
pub(super) struct Place {
    file: Arc<File>,
    offset: usize,
}

/// A value, and where it was written.
#[derive(Clone)]
pub(super) struct Located<T> {
    pub value: T,
    pub place: Place,
}

impl File {
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let read = || {
            let metadata = path.metadata().within("it cannot be read")?;
            // Opening a pipe could wait for ever.
            ensure!(metadata.is_file(), "it is a device or a pipe, not a file");
            ensure!(
                metadata.len() <= MAX_FILE_BYTES,
                "it has {} bytes, and the limit is {MAX_FILE_BYTES}: split it",
                metadata.len()
            );
            let bytes = std::fs::read(path).within("it cannot be read")?;
            Ok(hecaton::text::decode(&bytes).map_err(Error::invalid)?.into_owned())
        };
        let text = read().map_err(|fault: Error| fault.in_file(path))?;
        Ok(Arc::new(Self { path: path.to_owned(), text }))
    }

    pub fn parse(&self) -> Result<Source<'_>> {
        #[derive(Deserialize)]
        #[serde(rename = "Prefab")]
        struct Header {
            version: Option<u32>,
        }
        let parsed = options().from_str::<Source>(&self.text);
        // A newer file may not parse, and then its version is the real cause.
        let version = match &parsed {
            Ok(source) => source.version,
            Err(_) => options().from_str::<Header>(&self.text).ok().and_then(|it| it.version),
        };
        if let Some(version) = version.filter(|&version| version != VERSION) {
            let cause = format!(
                "it is a prefab of version {version}, and this build reads version {VERSION}: update Hecaton"
            );
            return Err(Error::Invalid(cause).in_file(&self.path));
        }
        parsed.map_err(|error| self.error(error.span.end.line, describe(&error)))
    }

    /// The text of a value that was [parsed](Self::parse) from this, without the comments around it.
    pub fn locate<'a>(self: &Arc<Self>, raw: &'a RawValue) -> Located<&'a str> {
        let value = raw.trim().get_ron();
        let offset = value.as_ptr().addr() - self.text.as_ptr().addr();
        Located { value, place: Place { file: self.clone(), offset } }
    }

    /// Reads such a value.
    pub fn value<T: DeserializeOwned>(self: &Arc<Self>, raw: &RawValue) -> Result<Located<T>> {
        let Located { value, place } = self.locate(raw);
        let value = options().from_str(value).map_err(|error| place.error(describe(&error)))?;
        Ok(Located { value, place })
    }

    /// Reads such a value as a path from this file's folder.
    pub fn path(self: &Arc<Self>, raw: &RawValue) -> Result<Located<PathBuf>> {
        let Located { value, place } = self.value::<String>(raw)?;
        let folder = self.path.parent().unwrap_or(Path::new(""));
        Ok(Located { value: folder.join(value.replace('\\', "/")), place })
    }

    pub fn error(&self, line: usize, cause: impl Display) -> Error {
        Error::Invalid(format!("line {line}: {cause}")).in_file(&self.path)
    }
}

impl Place {
    pub fn error(&self, cause: impl Display) -> Error {
        self.error_below(0, cause)
    }

    /// An error that is some lines further down.
    pub fn error_below(&self, lines: usize, cause: impl Display) -> Error {
        let line = 1 + self.file.text[..self.offset].matches('\n').count();
        self.file.error(line + lines, cause)
    }
}

fn options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

fn describe(error: &SpannedError) -> String {
    match &error.code {
        ron::Error::NoSuchStructField { expected, found, .. } => {
            no_such("field", found, expected.iter().copied())
        }
        ron::Error::Eof => "it ends too soon: is it cut short?".into(),
        other => other.to_string(),
    }
}

/// Says that `name` is not among `names`, and which of them is nearest.
pub(crate) fn no_such<'a>(kind: &str, name: &str, names: impl Iterator<Item = &'a str>) -> String {
    match hecaton::text::nearest(name, names) {
        Some(near) => format!("there is no {kind} {name:?}: the nearest is {near:?}"),
        None => format!("there is no {kind} {name:?}, nor any other"),
    }
}
