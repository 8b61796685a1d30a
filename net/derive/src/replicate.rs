//! The code that `#[derive(Replicate)]` writes.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Result, parse_quote};

use crate::member::Member;

/// A variant of an enum, or the whole of a struct.
struct Variant {
    name: String,
    path: TokenStream,
    sent: Vec<Member>,
    skipped: Vec<Member>,
}

impl Variant {
    fn new(name: String, path: TokenStream, fields: &Fields) -> Result<Self> {
        let members = fields.iter().zip(fields.members()).map(Member::parse);
        let members = members.collect::<Result<Vec<_>>>()?;
        let (sent, skipped) = members.into_iter().partition(|member| member.precision.is_some());
        Ok(Self { name, path, sent, skipped })
    }
}

fn field_count(variants: &[Variant]) -> TokenStream {
    let types = variants.iter().flat_map(|variant| &variant.sent).map(|member| &member.ty);
    quote!(0 #(+ #types::FIELDS)*)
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
    for (index, Variant { name, path, sent, skipped }) in variants.iter().enumerate() {
        let (before, after) =
            (field_count(&variants[..index]), field_count(&variants[index + 1..]));
        let tag = index as u32;
        let names = Vec::from_iter(sent.iter().map(|member| &member.name));
        let types = Vec::from_iter(sent.iter().map(|member| &member.ty));
        let precisions = Vec::from_iter(sent.iter().map(|member| &member.precision));
        let bindings = Vec::from_iter((0..sent.len()).map(|at| format_ident!("member_{at}")));
        let labels = names.iter().map(|name| quote!(#name).to_string());
        let skipped = skipped.iter().map(|member| &member.name);
        let write_tag = tagged(quote!(out.field(#tag, #tag_bits);));
        describe.push(quote!((#name.into(), ::std::vec![
            #((#labels.into(), #types::describe(lists, outer.member(#precisions))),)*
        ])));
        write.push(quote!(#path { #(#names: #bindings,)* .. } => {
            #write_tag
            out.skip(#before);
            #(#types::write(#bindings, out, outer.member(#precisions));)*
            out.skip(#after);
        }));
        read.push(quote!(#tag => {
            input.skip(#before)?;
            let value = #path {
                #(#names: #types::read(input, outer.member(#precisions))?,)*
                #(#skipped: ::core::default::Default::default(),)*
            };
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
