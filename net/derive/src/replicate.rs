//! The code that `#[derive(Replicate)]` writes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, Result, parse_quote};

use crate::member::Member;

/// A variant of an enum, or the whole of a struct.
struct Variant {
    name: String,
    path: TokenStream,
    members: Vec<Member>,
}

impl Variant {
    fn new(name: String, path: TokenStream, fields: &Fields) -> Result<Self> {
        let members = fields.iter().enumerate().map(Member::parse).collect::<Result<_>>()?;
        Ok(Self { name, path, members })
    }
}

fn field_count(variants: &[Variant]) -> TokenStream {
    let each = variants.iter().flat_map(|variant| &variant.members).map(Member::field_count);
    quote!(0 #(+ #each)*)
}

pub fn expand(mut input: DeriveInput) -> Result<TokenStream> {
    let variants = match &input.data {
        Data::Struct(data) => vec![Variant::new(String::new(), quote!(Self), &data.fields)?],
        Data::Enum(data) if !data.variants.is_empty() => (data.variants.iter())
            .map(|syn::Variant { ident, fields, .. }| {
                Variant::new(ident.to_string(), quote!(Self::#ident), fields)
            })
            .collect::<Result<_>>()?,
        _ => {
            let fix = "Replicate needs a struct, or an enum with at least one variant";
            return Err(Error::new_spanned(&input.ident, fix));
        }
    };
    let tag_bits = usize::BITS - (variants.len() - 1).leading_zeros();
    let tagged = |code: TokenStream| (tag_bits > 0).then_some(code);

    let (mut describe, mut write, mut read) = (Vec::new(), Vec::new(), Vec::new());
    for (index, Variant { name, path, members }) in variants.iter().enumerate() {
        let (before, after) =
            (field_count(&variants[..index]), field_count(&variants[index + 1..]));
        let tag = index as u32;
        let each = |part: fn(&Member) -> TokenStream| members.iter().map(part).collect::<Vec<_>>();
        let (described, bound) = (each(Member::describe), each(Member::bind));
        let (written, members_read) = (each(Member::write), each(Member::read));
        let write_tag = tagged(quote!(out.field(#tag, #tag_bits);));
        describe.push(quote!((#name.into(), ::std::vec![#(#described)*])));
        write.push(quote!(#path { #(#bound)* .. } => {
            #write_tag out.skip(#before); #(#written)* out.skip(#after);
        }));
        read.push(quote!(#tag => {
            input.skip(#before)?;
            let value = #path { #(#members_read)* };
            input.skip(#after)?;
            ::core::option::Option::Some(value)
        }));
    }
    let (tag_fields, fields) = (usize::from(tag_bits > 0), field_count(&variants));
    let read_tag = tagged(quote!(input.field(#tag_bits)?)).unwrap_or(quote!(0_u32));

    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::hecaton_net::Replicate));
    }
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    let internal = quote!(::hecaton_net::internal);
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #generics ::hecaton_net::Replicate for #name #arguments #bounds {
            const FIELDS: usize = #tag_fields + #fields;

            fn describe(lists: &mut #internal::OpenLists, outer: #internal::Precision) -> #internal::Schema {
                #internal::Schema::Variants(::std::vec![#(#describe),*])
            }

            #[inline(always)]
            fn write(&self, out: &mut #internal::Writer, outer: #internal::Precision) {
                match self { #(#write)* }
            }

            #[inline(always)]
            fn read(input: &mut #internal::Reader, outer: #internal::Precision) -> ::core::option::Option<Self> {
                match #read_tag { #(#read)* _ => ::core::option::Option::None }
            }

        }
    })
}
