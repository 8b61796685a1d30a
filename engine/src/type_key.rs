//! A type's identity together with a name that people can read.

use std::any::{TypeId, type_name};

#[derive(Clone, Copy, Debug)]
pub struct TypeKey {
    pub(crate) id: TypeId,
    pub(crate) path: &'static str,
}

impl TypeKey {
    pub(crate) fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), path: type_name::<T>() }
    }

    pub(crate) fn name(self) -> String {
        without_modules(self.path)
    }
}

/// The name of `T` without its modules, as errors and profiles show it.
///
/// ```
/// assert_eq!(hecaton::short_type_name::<Vec<Option<String>>>(), "Vec<Option<String>>");
/// ```
pub fn short_type_name<T: ?Sized>() -> String {
    without_modules(type_name::<T>())
}

/// What [`short_type_name`] makes of a full name from [`type_name`].
pub fn without_modules(path: &str) -> String {
    // A closure goes by the name of the function that holds it.
    let path = path.replace("::{{closure}}", "");
    let in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    path.split_inclusive(|c| !in_path(c))
        .map(|piece| match piece.rfind("::") {
            Some(0) | None => piece,
            Some(at) => &piece[at + 2..],
        })
        .collect()
}
