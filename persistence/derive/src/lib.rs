//! `#[derive(Persist)]`. It is documented with the trait, in `hecaton-persistence`.

mod attributes;
mod fields;

use attributes::{Options, Target};
use fields::Code;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Result, parse_macro_input, parse_quote};

/// Implements `hecaton_persistence::Persist` for a struct or an enum.
#[proc_macro_derive(Persist, attributes(persist))]
pub fn derive_persist(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn internal() -> TokenStream {
    quote!(::hecaton_persistence::internal)
}

/// The bodies of `write`, `read` and `visit_entities`.
type Bodies = [TokenStream; 3];

fn enum_bodies(data: &DataEnum) -> Result<Bodies> {
    let (mut writes, mut reads, mut visits, mut taken) = (vec![], vec![], vec![], vec![]);
    for variant in &data.variants {
        let ident = &variant.ident;
        let names =
            Options::parse(&variant.attrs, Target::Variant)?.names(ident.unraw().to_string());
        if let Some(name) = names.iter().find(|name| taken.contains(*name)) {
            let clash = format!("two variants are saved as {name:?}: rename one");
            return Err(Error::new_spanned(ident, clash));
        }
        taken.extend(names.clone());
        let (name, Code { pattern, write, read, visit }) =
            (&names[0], fields::code(&variant.fields)?);
        writes.push(match variant.fields.is_empty() {
            true => quote!(Self::#ident { .. } => out.text(#name),),
            false => {
                quote!(Self::#ident { #pattern } => out.object(|out| { out.key(#name); #write }),)
            }
        });
        reads.push(quote!(#(#names)|* => Self::#ident { #read },));
        visits.push(quote!(Self::#ident { #pattern } => { #visit }));
    }
    let internal = internal();
    let read = quote! {{
        let (variant, value) = #internal::variant(value)?;
        match variant {
            #(#reads)*
            _ => return ::core::result::Result::Err(#internal::unknown_variant(variant)),
        }
    }};
    Ok([quote!(match self { #(#writes)* }), read, quote!(match self { #(#visits)* })])
}

fn expand(mut input: DeriveInput) -> Result<TokenStream> {
    let [write, read, visit] = match &input.data {
        Data::Struct(data) => {
            let Code { pattern, write, read, visit } = fields::code(&data.fields)?;
            let bind = quote!(let Self { #pattern } = self;);
            [quote!(#bind #write), quote!(Self { #read }), quote!(#bind #visit)]
        }
        Data::Enum(data) if !data.variants.is_empty() => enum_bodies(data)?,
        _ => {
            let fix = "Persist needs a struct, or an enum with at least one variant";
            return Err(Error::new_spanned(&input.ident, fix));
        }
    };
    let options = Options::parse(&input.attrs, Target::Type)?;
    let names = options.names(input.ident.unraw().to_string());
    let (name, former_names, version) = (&names[0], &names[1..], options.version.unwrap_or(1));
    let migrate = match (version, &options.migrate) {
        (1, None) => quote!(|_, _| ::core::result::Result::Ok(())),
        (2.., Some(migrate)) => quote!(#migrate),
        _ => {
            let fix = "a version above 1 and a migration go together: \
                       write #[persist(version = 2, migrate = function)]";
            return Err(Error::new_spanned(&input.ident, fix));
        }
    };
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::hecaton_persistence::Persist));
    }
    let (ident, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    let internal = internal();
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #generics ::hecaton_persistence::Persist for #ident #arguments #bounds {
            const NAME: &'static str = #name;
            const SET_ASIDE_NAME: &'static str = ::core::concat!("@last ", #name);
            const FORMER_NAMES: &'static [&'static str] = &[#(#former_names),*];

            fn write(&self, out: &mut #internal::Writer) {
                out.versioned(#version, |out| { #write });
            }

            fn read(value: &#internal::Value) -> ::core::result::Result<Self, #internal::Mismatch> {
                let value = &*#internal::upgrade(value, #version, #migrate)?;
                ::core::result::Result::Ok(#read)
            }

            fn visit_entities(&mut self, visit: #internal::Visit) { #visit }
        }
    })
}
