//! The code that `#[derive(Input)]` writes.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{DeriveInput, Result};

use crate::field::Field;

pub fn expand(item: DeriveInput) -> Result<TokenStream> {
    let (mut presses, mut checks) = (Vec::new(), Vec::new());
    for (index, field) in crate::fields_of(&item, "Input")?.iter().enumerate() {
        let Field { member, is_bounded, .. } = Field::parse((index, field))?;
        if crate::has_flag(field, "input", "press")? {
            presses.push(
                quote!(::hecaton_net::internal::take_press(&mut self.#member, &mut from.#member);),
            );
        }
        if !is_bounded {
            let name = member.to_token_stream().to_string();
            checks.push(quote! {
                if (&::hecaton_net::internal::Probe(&self.#member)).strays() {
                    return ::core::option::Option::Some(#name);
                }
            });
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

            fn stray_field(&self) -> ::core::option::Option<&'static str> {
                use ::hecaton_net::internal::{ProbeAxes as _, ProbeOther as _};
                #(#checks)*
                ::core::option::Option::None
            }
        }
    })
}
