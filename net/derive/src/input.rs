//! The code that `#[derive(Input)]` writes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Result};

use crate::member::Member;

pub fn expand(item: DeriveInput) -> Result<TokenStream> {
    let (mut presses, mut checks) = (Vec::new(), Vec::new());
    let fields = crate::fields_of(&item, "Input")?;
    for (field, member) in fields.iter().zip(fields.members()) {
        if crate::has_flag(field, "input", "press")? {
            presses.push(
                quote!(::hecaton_net::internal::take_press(&mut self.#member, &mut from.#member);),
            );
        }
        if !Member::parse((field, member.clone()))?.is_bounded {
            let (is_valid, name) =
                (quote!(::hecaton_net::internal::has_valid_axes), quote!(#member).to_string());
            checks.push(quote!(if !#is_valid(&self.#member) { return ::core::option::Option::Some(#name); }));
        }
    }
    let (name, (generics, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    let replicate = crate::replicate::expand(item.clone())?;
    Ok(quote! {
        #replicate

        #[automatically_derived]
        #[allow(unused)]
        impl #generics ::hecaton_net::Input for #name #arguments #bounds {
            fn take_presses(&mut self, from: &mut Self) {
                #(#presses)*
            }

            fn invalid_axis(&self) -> ::core::option::Option<&'static str> {
                #(#checks)*
                ::core::option::Option::None
            }
        }
    })
}
