//! One member of a struct or variant, its `#[replicate(...)]` options, and the code that each becomes.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, Expr, ExprRange, Ident, RangeLimits, Result, Type};

const USAGE: &str = "write #[replicate(range = MIN..=MAX, bits = N)], \
                     #[replicate(angle, bits = N)] or #[replicate(skip)]";

pub struct Member {
    pub name: syn::Member,
    /// Whether it is skipped or quantised, so that its floats are not axes of an input.
    pub is_bounded: bool,
    binding: Ident,
    ty: Type,
    /// `None` for a member that is not sent.
    precision: Option<TokenStream>,
}

impl Member {
    pub fn parse((index, field): (usize, &syn::Field)) -> Result<Self> {
        let (mut skip, mut angle) = (false, false);
        let (mut range, mut bits) = (None::<ExprRange>, None::<Expr>);
        for attribute in field.attrs.iter().filter(|found| found.path().is_ident("replicate")) {
            attribute.parse_nested_meta(|option| {
                match option.path.to_token_stream().to_string().as_str() {
                    "skip" => skip = true,
                    "angle" => angle = true,
                    "range" => range = Some(option.value()?.parse()?),
                    "bits" => bits = Some(option.value()?.parse()?),
                    _ => return Err(option.error(USAGE)),
                }
                Ok(())
            })?;
        }
        let (ty, kind) = (field.ty.clone(), quote!(::hecaton_net::internal::Precision));
        let is_bounded = skip || bits.is_some();
        let precision = match (skip, angle, range, bits) {
            (true, false, None, None) => None,
            (false, false, None, None) => Some(quote!(#kind::EXACT)),
            (false, true, None, Some(bits)) => Some(quote!(const { #kind::angle::<#ty>(#bits) })),
            (
                false,
                false,
                Some(ExprRange { start: Some(min), end: Some(max), limits, .. }),
                Some(bits),
            ) => {
                let inclusive = matches!(limits, RangeLimits::Closed(_));
                let ends = quote!((#min) as f64, (#max) as f64);
                Some(quote!(const { #kind::range::<#ty>(#ends, #inclusive, #bits) }))
            }
            _ => return Err(Error::new_spanned(field, USAGE)),
        };
        let name = field.ident.clone().map_or_else(|| index.into(), syn::Member::Named);
        Ok(Self { name, is_bounded, binding: format_ident!("field_{index}"), ty, precision })
    }

    fn if_sent(&self, code: impl FnOnce(TokenStream, &TokenStream) -> TokenStream) -> TokenStream {
        let ty = &self.ty;
        let sent =
            |own| code(quote!(<#ty as ::hecaton_net::Replicate>), &quote!(outer.member(#own)));
        self.precision.as_ref().map(sent).unwrap_or_default()
    }

    pub fn field_count(&self) -> TokenStream {
        if self.precision.is_some() { self.if_sent(|ty, _| quote!(#ty::FIELDS)) } else { quote!(0) }
    }

    pub fn describe(&self) -> TokenStream {
        let name = self.name.to_token_stream().to_string();
        self.if_sent(|ty, precision| quote!((#name.into(), #ty::describe(lists, #precision)),))
    }

    pub fn bind(&self) -> TokenStream {
        let Self { name, binding, .. } = self;
        self.if_sent(|_, _| quote!(#name: #binding,))
    }

    pub fn write(&self) -> TokenStream {
        let binding = &self.binding;
        self.if_sent(|ty, precision| quote!(#ty::write(#binding, out, #precision);))
    }

    pub fn read(&self) -> TokenStream {
        let name = &self.name;
        match self.precision {
            Some(_) => self.if_sent(|ty, precision| quote!(#name: #ty::read(input, #precision)?,)),
            None => quote!(#name: ::core::default::Default::default(),),
        }
    }
}
