//! One member of a struct or variant, and the precision that its `#[replicate(...)]` options ask for.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Expr, ExprRange, RangeLimits, Result};

const USAGE: &str = "write #[replicate(range = MIN..=MAX, bits = N)], \
                     #[replicate(angle, bits = N)] or #[replicate(skip)]";

pub struct Member {
    pub name: syn::Member,
    /// Whether it is skipped or quantised, so that its floats are not axes of an input.
    pub is_bounded: bool,
    /// Its type, as a path to the items of `Replicate`.
    pub ty: TokenStream,
    /// `None` for a member that is not sent.
    pub precision: Option<TokenStream>,
}

impl Member {
    pub fn parse((field, name): (&syn::Field, syn::Member)) -> Result<Self> {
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
        let (ty, kind) = (&field.ty, quote!(::hecaton_net::internal::Precision));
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
        Ok(Self { name, is_bounded, ty: quote!(<#ty as ::hecaton_net::Replicate>), precision })
    }
}
