//! The code that `#[derive(Request)]` writes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Expr, Result, Type, parse_quote};

pub fn expand(mut input: DeriveInput) -> Result<TokenStream> {
    let (mut answer, mut error): (Type, Type) = (parse_quote!(()), parse_quote!(()));
    let mut constants = Vec::new();
    for attribute in input.attrs.iter().filter(|found| found.path().is_ident("request")) {
        attribute.parse_nested_meta(|option| {
            if option.path.is_ident("answer") {
                answer = option.value()?.parse()?;
            } else if option.path.is_ident("error") {
                error = option.value()?.parse()?;
            } else if option.path.is_ident("timeout") {
                let timeout: Expr = option.value()?.parse()?;
                constants.push(quote!(const TIMEOUT: ::core::time::Duration = #timeout;));
            } else if option.path.is_ident("max_pending") {
                let max: Expr = option.value()?.parse()?;
                constants.push(quote!(const MAX_PENDING: usize = #max;));
            } else {
                return Err(option.error("use `answer`, `error`, `timeout` or `max_pending`"));
            }
            Ok(())
        })?;
    }
    let replicate = crate::replicate::expand(input.clone())?;

    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::hecaton_net::Replicate));
        parameter.bounds.push(parse_quote!(::core::clone::Clone));
    }
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    Ok(quote! {
        #replicate

        #[automatically_derived]
        impl #generics ::hecaton_net::Request for #name #arguments #bounds {
            type Answer = #answer;
            type Error = #error;
            #(#constants)*
        }
    })
}
