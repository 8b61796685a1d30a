//! The code that `#[derive(Interpolate)]` writes.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Result};

pub fn expand(item: DeriveInput) -> Result<TokenStream> {
    let fields = crate::fields_of(&item, "Interpolate")?;
    let blend = |(field, member): (&syn::Field, syn::Member)| {
        Ok(if crate::has_flag(field, "interpolate", "step")? {
            quote!(#member: ::core::clone::Clone::clone(if t < 1.0 { &self.#member } else { &to.#member }))
        } else {
            let ty = &field.ty;
            let blend =
                quote_spanned!(ty.span()=> <#ty as ::hecaton_net::Interpolate>::interpolate);
            quote!(#member: #blend(&self.#member, &to.#member, t))
        })
    };
    let blended = fields.iter().zip(fields.members()).map(blend).collect::<Result<Vec<_>>>()?;
    let (name, (generics, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    Ok(quote! {
        #[automatically_derived]
        impl #generics ::hecaton_net::Interpolate for #name #arguments #bounds {
            #[inline]
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                Self { #(#blended),* }
            }
        }
    })
}
