//! Generates the code that writes, reads and visits the fields of one struct or variant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Fields, Member, Result};

use crate::attributes::{Options, Target};

pub struct Code {
    /// An arm of `match self`, which serialises to `out`.
    pub write: TokenStream,
    /// An expression that builds the struct or variant from `value`.
    pub read: TokenStream,
    /// An arm of `match self`, which calls `visit`.
    pub visit: TokenStream,
}

/// `path` is `Self` or `Self::Variant`, and `variant` is the name that a variant is stored under.
pub fn code(path: &TokenStream, variant: Option<&str>, fields: &Fields) -> Result<Code> {
    let (persist, internal) = (quote!(::hecaton_persistence::Persist), crate::internal());
    let (mut bindings, mut writes, mut reads, mut visits) = (vec![], vec![], vec![], vec![]);
    let mut taken = Vec::new();
    for (index, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
        let options = Options::parse(&field.attrs, Target::Field)?;
        let (binding, ty, span) = (format_ident!("field_{index}"), &field.ty, field.ty.span());
        if options.skip {
            let default = options.default.unwrap_or_else(crate::attributes::default_value);
            reads.push(quote!(#member: #default));
            continue;
        }
        let (key, place) = match (&member, writes.len()) {
            (Member::Named(ident), _) => {
                let names = options.names(ident, &mut taken)?;
                let name = &names[0];
                (quote!(#name,), quote!(Named(&[#(#names),*])))
            }
            (Member::Unnamed(_), place) => (quote!(), quote!(At(#place))),
        };
        let default = match &options.default {
            Some(default) => quote!(|| ::core::option::Option::Some(#default)),
            None if options.serde => quote!(|| ::core::option::Option::None),
            None => quote_spanned!(span=> #persist::if_missing),
        };
        let (wrapper, reader) = if options.serde {
            (quote!(Foreign), quote!(#internal::read_foreign))
        } else {
            let visitor = quote_spanned!(span=> <#ty as #persist>::visit_entities);
            visits.push(quote!(#visitor(#binding, visit);));
            (quote!(Stored), quote_spanned!(span=> <#ty as #persist>::read))
        };
        bindings.push(quote!(#member: #binding));
        writes.push(quote!(#key &#internal::#wrapper(#binding)));
        reads.push(quote!(#member: #internal::Field::#place.read(value, #reader, #default)?));
    }
    let (begin, part) = match (variant, fields) {
        (None, Fields::Unnamed(_)) => {
            (quote!(serialize_tuple_struct), quote!(SerializeTupleStruct))
        }
        (None, _) => (quote!(serialize_struct), quote!(SerializeStruct)),
        (_, Fields::Unnamed(_)) => (quote!(serialize_tuple_variant), quote!(SerializeTupleVariant)),
        _ => (quote!(serialize_struct_variant), quote!(SerializeStructVariant)),
    };
    // JSON uses neither the type's name nor the variant's index.
    let (tag, count) = (variant.map(|name| quote!(0, #name,)), writes.len());
    let write = match variant {
        Some(name) if fields.is_empty() => quote!(out.serialize_str(#name)),
        _ => quote!({
            let mut fields = out.#begin("", #tag #count)?;
            #(#internal::ser::#part::serialize_field(&mut fields, #writes)?;)*
            #internal::ser::#part::end(fields)
        }),
    };
    let pattern = quote!(#path { #(#bindings,)* .. });
    Ok(Code {
        write: quote!(#pattern => #write,),
        read: quote!(#path { #(#reads),* }),
        visit: quote!(#pattern => { #(#visits)* }),
    })
}
