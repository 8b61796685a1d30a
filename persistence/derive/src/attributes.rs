//! The options in `#[persist(...)]`.

use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, Ident, LitInt, LitStr, Path, Result, Token, parse_quote};

/// What an attribute is on, which decides the options that it may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Type,
    Variant,
    Field,
}

#[derive(Default)]
pub struct Options {
    pub name: Option<String>,
    pub former_names: Vec<String>,
    pub version: Option<u32>,
    pub migrate: Option<Path>,
    pub default: Option<Expr>,
    pub skip: bool,
    pub serde: bool,
}

impl Options {
    pub fn parse(attributes: &[Attribute], target: Target) -> Result<Self> {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|found| found.path().is_ident("persist")) {
            attribute.parse_nested_meta(|meta| {
                let key = meta.path.get_ident().map(ToString::to_string).unwrap_or_default();
                let name = || {
                    let name = meta.value()?.parse::<LitStr>()?.value();
                    if name.is_empty() || name.starts_with('@') || name.contains('\0') {
                        return Err(meta.error("a name has a character, and no NUL or leading @"));
                    }
                    Ok(name)
                };
                match (key.as_str(), target) {
                    ("name", _) => options.name = Some(name()?),
                    ("was", _) => options.former_names.push(name()?),
                    ("version", Target::Type) => {
                        options.version = Some(meta.value()?.parse::<LitInt>()?.base10_parse()?);
                    }
                    ("migrate", Target::Type) => options.migrate = Some(meta.value()?.parse()?),
                    ("default", Target::Field) if meta.input.peek(Token![=]) => {
                        options.default = Some(meta.value()?.parse()?);
                    }
                    ("default", Target::Field) => options.default = Some(default_value()),
                    ("skip", Target::Field) => options.skip = true,
                    ("serde", Target::Field) => options.serde = true,
                    (_, Target::Type) => {
                        return Err(meta.error("a type takes name, was, version and migrate"));
                    }
                    (_, Target::Variant) => return Err(meta.error("a variant takes name and was")),
                    (_, Target::Field) => {
                        return Err(meta.error("a field takes name, was, default, skip and serde"));
                    }
                }
                Ok(())
            })?;
        }
        Ok(options)
    }

    /// The name that is written, followed by the former names that are also read. `taken` collects
    /// the names of the item's siblings, which must all differ.
    pub fn names(&self, ident: &Ident, taken: &mut Vec<String>) -> Result<Vec<String>> {
        let own = self.name.clone().unwrap_or_else(|| ident.unraw().to_string());
        let names = [vec![own], self.former_names.clone()].concat();
        if let Some(name) = names.iter().find(|name| taken.contains(name)) {
            return Err(Error::new_spanned(
                ident,
                format!("two fields or variants are saved as {name:?}: rename one"),
            ));
        }
        taken.extend(names.clone());
        Ok(names)
    }
}

pub fn default_value() -> Expr {
    parse_quote!(::core::default::Default::default())
}
