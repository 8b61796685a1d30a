//! The derives of `hecaton-net`. They are documented there, with their traits.

mod input;
mod interpolate;
mod member;
mod replicate;
mod request;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

/// Implements `hecaton_net::Replicate` for a struct or an enum.
#[proc_macro_derive(Replicate, attributes(replicate))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    replicate::expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Implements `hecaton_net::Input` and `hecaton_net::Replicate` for a struct.
#[proc_macro_derive(Input, attributes(input, replicate))]
pub fn derive_input(input: TokenStream) -> TokenStream {
    input::expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Implements `hecaton_net::Request` and `hecaton_net::Replicate` for a struct or an enum.
#[proc_macro_derive(Request, attributes(request, replicate))]
pub fn derive_request(input: TokenStream) -> TokenStream {
    request::expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Implements `hecaton_net::Interpolate` for a struct.
#[proc_macro_derive(Interpolate, attributes(interpolate))]
pub fn derive_interpolate(input: TokenStream) -> TokenStream {
    interpolate::expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// The fields of a struct, for a derive that takes nothing else.
fn fields_of<'a>(item: &'a syn::DeriveInput, derive: &str) -> syn::Result<&'a syn::Fields> {
    match &item.data {
        syn::Data::Struct(data) => Ok(&data.fields),
        _ => Err(Error::new_spanned(
            &item.ident,
            format!("{derive} needs a struct: put this in one"),
        )),
    }
}

/// Whether a field has `#[attribute(flag)]`, the attribute's only form.
fn has_flag(field: &syn::Field, attribute: &str, flag: &str) -> syn::Result<bool> {
    let Some(found) = field.attrs.iter().find(|found| found.path().is_ident(attribute)) else {
        return Ok(false);
    };
    match found.parse_args::<syn::Ident>() {
        Ok(word) if word == flag => Ok(true),
        _ => Err(Error::new_spanned(found, format!("write #[{attribute}({flag})]"))),
    }
}
