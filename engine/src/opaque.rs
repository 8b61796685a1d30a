//! `Debug` for types whose fields would tell a game nothing, so that a type that holds one can derive it.

/// Implements `Debug` as `Name { .. }`, for a type whose fields are large, secret or not `Debug`.
///
/// ```
/// struct Vault<T>(T);
/// hecaton::opaque_debug!(Vault<T>);
/// assert_eq!(format!("{:?}", Vault("key")), "Vault { .. }");
/// ```
#[macro_export]
macro_rules! opaque_debug {
    ($Type:ident $(<$($T:ident),+>)?) => {
        impl $(<$($T),+>)? ::std::fmt::Debug for $Type $(<$($T),+>)? {
            fn fmt(&self, f: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
                f.debug_struct(stringify!($Type)).finish_non_exhaustive()
            }
        }
    };
}
