//! A registered component as data: in any of serde's formats, and as the text that people write.

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;

use hecs::Component;
use ron::extensions::Extensions;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserializer, Serialize};

use super::merge::merge;
use super::survey::Survey;
use crate::{Error, text};

/// The [part](crate::Types) that [`App::register`](crate::App::register) attaches. It reads, writes
/// and copies a component's values for code that cannot name its type.
///
/// Reading refuses a NaN, and a field that the type does not have.
#[derive(Clone)]
pub struct Data {
    read: fn(&mut dyn erased_serde::Deserializer) -> erased_serde::Result<Value>,
    write: fn(&dyn Any) -> Option<Box<dyn erased_serde::Serialize + '_>>,
    copy: fn(&dyn Any) -> Option<Value>,
    unwritten: Unwritten,
}

crate::opaque_debug!(Data);

/// What an edit does about state that a value's text leaves out, such as a field that serde skips.
#[derive(Clone)]
pub(crate) enum Unwritten {
    /// It is refused if there is any, which shows when the value differs from its text read back.
    Refused { is_equal: fn(&dyn Any, &dyn Any) -> bool },
    /// It copies that from the old value to the new one.
    Kept(Arc<Keep>),
}

type Keep = dyn Fn(&dyn Any, &mut dyn Any) + Send + Sync;

impl Unwritten {
    pub fn refused<T: Component + PartialEq>() -> Self {
        Self::Refused { is_equal: |one, other| one.downcast_ref::<T>() == other.downcast_ref() }
    }

    pub fn kept<T: Component>(keep: fn(&T, &mut T)) -> Self {
        Self::Kept(Arc::new(move |old, new| {
            if let Some((old, new)) = old.downcast_ref().zip(new.downcast_mut()) {
                keep(old, new);
            }
        }))
    }
}

type Value = Box<dyn Any + Send + Sync>;

/// Why [`Data::parse`] refused a text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
#[non_exhaustive]
pub struct TextError {
    /// Where in the text, from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

enum Refusal<E> {
    Format(E),
    /// It was found after reading, so its place is known only by a word that is there.
    Word {
        word: String,
        cause: String,
    },
}

impl Data {
    pub(crate) fn of<T: Component + Clone + Serialize + DeserializeOwned>(
        unwritten: Unwritten,
    ) -> Self {
        Self {
            read: |from| Ok(Box::new(erased_serde::deserialize::<T>(from)?)),
            write: |value| Some(Box::new(value.downcast_ref::<T>()?)),
            copy: copy::<T>,
            unwritten,
        }
    }

    pub(crate) fn through<T: Component + Clone, Form>(unwritten: Unwritten) -> Self
    where
        Form: Serialize + DeserializeOwned + for<'a> From<&'a T> + 'static,
        Form: TryInto<T, Error: Display>,
    {
        Self {
            read: |from| {
                let value: Result<T, _> = erased_serde::deserialize::<Form>(from)?.try_into();
                Ok(Box::new(value.map_err(erased_serde::Error::custom)?))
            },
            write: |value| Some(Box::new(Form::from(value.downcast_ref::<T>()?))),
            copy: copy::<T>,
            unwritten,
        }
    }

    /// Reads a value, for [`TypeEntry::add_to`](super::TypeEntry::add_to).
    pub fn read<'de, D: Deserializer<'de>>(&self, from: D) -> Result<Value, D::Error> {
        self.read_checked(from).map_err(|refusal| match refusal {
            Refusal::Format(cause) => D::Error::custom(cause),
            Refusal::Word { cause, .. } => D::Error::custom(cause),
        })
    }

    /// Reads a value from [RON](https://docs.rs/ron), in which `Some` may be left out and a struct
    /// with one unnamed field is written as that field.
    pub fn parse(&self, text: &str) -> Result<Value, TextError> {
        let spanned = |error: ron::error::SpannedError| TextError {
            line: error.span.end.line,
            cause: error.code.to_string(),
        };
        let mut from = ron::Deserializer::from_str_with_options(text, &ron()).map_err(spanned)?;
        let read = self.read_checked(&mut from);
        let read = read.map_err(|refusal| match refusal {
            Refusal::Format(cause) => spanned(from.span_error(ron::Error::custom(cause))),
            Refusal::Word { word, cause } => TextError { line: line_with(text, &word), cause },
        })?;
        from.end().map(|()| read).map_err(|code| spanned(from.span_error(code)))
    }

    /// A value as [`parse`](Self::parse) reads it, with a line for each field.
    pub fn print(&self, value: &dyn Any) -> Result<String, Error> {
        let refuse = |cause: &dyn Display| Error::Invalid(format!("it cannot be printed: {cause}"));
        let value = (self.write)(value).ok_or_else(|| refuse(&"it has another type"))?;
        let style = ron::ser::PrettyConfig::new().new_line("\n").compact_arrays(true);
        ron().to_string_pretty(&value, style).map_err(|cause| refuse(&cause))
    }

    /// A copy of `value` with an edit made to it. The edit is what differs between the two
    /// [printed](Self::print) values `before` and `after`, and every other field stays as `value` has it.
    ///
    /// It fails if that would lose state which the text leaves out, unless the type was registered
    /// with a way to [keep](crate::App::register_keeping) it.
    pub fn edit(&self, value: &dyn Any, before: &str, after: &str) -> Result<Value, Error> {
        let own = self.print(value)?;
        let text = merge(&own, before, after);
        if let Some(same) = (text == own).then(|| self.copy(value)).flatten() {
            return Ok(same);
        }
        let mut edited = self.parse(&text).map_err(|fault| Error::Invalid(fault.cause))?;
        match &self.unwritten {
            Unwritten::Kept(keep) => keep(value, &mut *edited),
            Unwritten::Refused { is_equal } => {
                if !self.parse(&own).is_ok_and(|read| is_equal(value, &*read)) {
                    return Err(Error::Invalid(WOULD_LOSE.into()));
                }
            }
        }
        Ok(edited)
    }

    /// `value` as something that a serializer takes, or `None` if it has another type.
    pub fn as_serialize<'a>(&self, value: &'a dyn Any) -> Option<impl Serialize + use<'a>> {
        (self.write)(value)
    }

    /// A clone of `value`, or `None` if it has another type.
    pub fn copy(&self, value: &dyn Any) -> Option<Value> {
        (self.copy)(value)
    }

    fn read_checked<'de>(
        &self,
        from: impl Deserializer<'de>,
    ) -> Result<Value, Refusal<erased_serde::Error>> {
        let mut unknown = Vec::new();
        let mut note = |path: serde_ignored::Path| {
            if let serde_ignored::Path::Map { key, .. } = path {
                unknown.push(key);
            }
        };
        let from = serde_ignored::Deserializer::new(from, &mut note);
        let read = (self.read)(&mut <dyn erased_serde::Deserializer>::erase(from));
        let written = read.as_ref().ok().and_then(|value| (self.write)(&**value));
        let survey = written.map(|value| Survey::of(&value)).unwrap_or_default();
        // A misspelt field that has no default is also missing, and then there is no value to survey.
        let missing = read.as_ref().err().and_then(|error| missing_field(&error.to_string()));
        let misspelt = missing.as_deref().and_then(|field| {
            let is_near = |word: &String| {
                word.len() <= 2 * field.len()
                    && 2 * strsim::osa_distance(&word.to_lowercase(), field) <= field.len()
            };
            Some((unknown.iter().find(|word| is_near(word))?, Some(field)))
        });
        let first = || unknown.first().map(|word| (word, text::nearest(word, survey.fields)));
        if let Some((word, near)) = misspelt.or_else(first) {
            let cause = match (near, &missing) {
                (Some(near), _) => format!("it has no field {word:?}: the nearest is {near:?}"),
                (None, Some(field)) => format!("it has no field {word:?}, and needs {field:?}"),
                (None, None) => format!("it has no field {word:?}"),
            };
            let word = word.clone();
            return Err(Refusal::Word { word, cause });
        }
        if survey.has_nan {
            let cause = "it holds a NaN: write a number".into();
            return Err(Refusal::Word { word: "NaN".into(), cause });
        }
        read.map_err(Refusal::Format)
    }
}

const WOULD_LOSE: &str = "an edit would lose what its text does not give back, such as a field \
                          that serde skips: register it with register_keeping, or remove it and \
                          add a new one";

fn copy<T: Component + Clone>(value: &dyn Any) -> Option<Value> {
    Some(Box::new(value.downcast_ref::<T>()?.clone()))
}

/// The field that an error of serde's or ron's says is missing. Both put it in backticks.
fn missing_field(error: &str) -> Option<String> {
    let field = error.split_once("missing field")?.1.split('`').nth(1)?;
    Some(field.trim_start_matches("r#").into())
}

fn ron() -> ron::Options {
    let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_NEWTYPES;
    ron::Options::default().with_default_extension(extensions)
}

/// The first line that has `word` before any comment, or else the first of all.
fn line_with(text: &str, word: &str) -> usize {
    let has_it = |line: &str| {
        let code = line.split_once("//").map_or(line, |(code, _)| code);
        code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|other| other == word)
    };
    1 + text.lines().position(has_it).unwrap_or(0)
}
