//! The code that writes, reads and visits the fields of a struct or a variant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Fields, Member, Result};

use crate::attributes::{Options, Target};

pub struct Code {
    /// Goes between the braces of a pattern.
    pub pattern: TokenStream,
    pub write: TokenStream,
    /// Goes between the braces of a constructor, and reads from `value`.
    pub read: TokenStream,
    pub visit: TokenStream,
}

pub fn code(fields: &Fields) -> Result<Code> {
    let (persist, internal) = (quote!(::hecaton_persistence::Persist), crate::internal());
    let is_tuple = matches!(fields, Fields::Unnamed(_));
    let (mut pattern, mut write, mut read, mut visit) = (vec![], vec![], vec![], vec![]);
    let mut taken = Vec::new();
    for (index, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
        let options = Options::parse(&field.attrs, Target::Field)?;
        let (binding, span) = (format_ident!("field_{index}"), field.ty.span());
        if options.skip {
            let default = options.default.map(|default| quote!(#default));
            let default = default.unwrap_or(quote!(::core::default::Default::default()));
            read.push(quote!(#member: #default));
            continue;
        }
        let (key, find) = match &member {
            Member::Named(ident) => {
                let names = options.names(ident.unraw().to_string());
                if let Some(name) = names.iter().find(|name| taken.contains(*name)) {
                    let clash = format!("two fields are saved as {name:?}: rename one");
                    return Err(Error::new_spanned(ident, clash));
                }
                taken.extend(names.clone());
                let name = &names[0];
                (quote!(out.key(#name);), quote!(#internal::Field::named(value, &[#(#names),*])?))
            }
            Member::Unnamed(_) => {
                let place = write.len();
                (quote!(), quote!(#internal::Field::at(value, #place)?))
            }
        };
        let default = match &options.default {
            Some(default) => quote!(|| ::core::option::Option::Some(#default)),
            None if options.serde => quote!(|| ::core::option::Option::None),
            None => quote_spanned!(span=> #persist::if_missing),
        };
        pattern.push(quote!(#member: #binding));
        if options.serde {
            write.push(quote!(#key out.serde(#binding);));
            read.push(quote!(#member: #find.read(#internal::read_serde, #default)?));
        } else {
            let [writer, reader, visitor] = ["write", "read", "visit_entities"].map(|method| {
                let (method, ty) = (syn::Ident::new(method, span), &field.ty);
                quote_spanned!(span=> <#ty as #persist>::#method)
            });
            write.push(quote!(#key #writer(#binding, out);));
            read.push(quote!(#member: #find.read(#reader, #default)?));
            visit.push(quote!(#visitor(#binding, visit);));
        }
    }
    let group = if is_tuple { quote!(list) } else { quote!(object) };
    Ok(Code {
        pattern: quote!(#(#pattern,)* ..),
        write: quote!(out.#group(|out| { #(#write)* });),
        read: quote!(#(#read),*),
        visit: quote!(#(#visit)*),
    })
}
