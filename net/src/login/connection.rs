//! Who a connected client is.

/// A client, on the server. Its entity lives as long as the connection: despawn it to end that.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Connection {
    /// 1 to 64 bytes, not blank, with no control character. It is the token's if the server
    /// [needs tokens](crate::ServerConfig::tokens), and otherwise nothing proves it.
    pub name: String,
    /// What its token [says about it](crate::Ticket::with_claims), if anything.
    pub claims: String,
}
