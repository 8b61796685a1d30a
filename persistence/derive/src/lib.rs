//! `#[derive(Persist)]`. It is documented with the trait, in `hecaton-persistence`.

mod attributes;
mod fields;

use attributes::{Options, Target};
use fields::Code;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataEnum, DeriveInput, Error, Result, Variant, parse_macro_input, parse_quote};

/// Implements `hecaton_persistence::Persist` for a struct or an enum.
#[proc_macro_derive(Persist, attributes(persist))]
pub fn derive_persist(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn internal() -> TokenStream {
    quote!(::hecaton_persistence::internal)
}

fn enum_code(data: &DataEnum) -> Result<Code> {
    let (mut writes, mut reads, mut visits, mut taken) = (vec![], vec![], vec![], vec![]);
    for Variant { ident, attrs, fields, .. } in &data.variants {
        let names = Options::parse(attrs, Target::Variant)?.names(ident, &mut taken)?;
        let Code { write, read, visit } =
            fields::code(&quote!(Self::#ident), Some(&names[0]), fields)?;
        writes.push(write);
        reads.push(quote!((#(#names)|*, ref value) => #read,));
        visits.push(visit);
    }
    let internal = internal();
    let read = quote!(match #internal::variant(value)? {
        #(#reads)*
        (name, _) => return ::core::result::Result::Err(#internal::unknown_variant(name)),
    });
    Ok(Code { write: quote!(#(#writes)*), read, visit: quote!(#(#visits)*) })
}

fn expand(mut input: DeriveInput) -> Result<TokenStream> {
    let Code { write, read, visit } = match &input.data {
        Data::Struct(data) => fields::code(&quote!(Self), None, &data.fields)?,
        Data::Enum(data) if !data.variants.is_empty() => enum_code(data)?,
        _ => {
            let fix = "Persist needs a struct, or an enum with at least one variant";
            return Err(Error::new_spanned(&input.ident, fix));
        }
    };
    let options = Options::parse(&input.attrs, Target::Type)?;
    let names = options.names(&input.ident, &mut Vec::new())?;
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
            const VERSION: u32 = #version;

            fn write<__S: #internal::ser::Serializer>(
                &self,
                out: __S,
            ) -> ::core::result::Result<__S::Ok, __S::Error> {
                match self { #write }
            }

            fn read(value: &#internal::Value) -> ::core::result::Result<Self, #internal::Mismatch> {
                let value = &*#internal::upgrade(value, #version, #migrate)?;
                ::core::result::Result::Ok(#read)
            }

            fn visit_entities(&mut self, visit: #internal::Visit) { match self { #visit } }
        }
    })
}
