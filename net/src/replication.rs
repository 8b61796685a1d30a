//! The system set that the server and the client share.

/// The set of the systems that replicate, for a game to order its own against.
///
/// - On a server, in `Receive`, they send [`Joined`](crate::Joined), [`Left`](crate::Left) and
///   [`FromClient`](crate::FromClient). In `PostTick` they read the world and send snapshots.
/// - On a client, in `Receive`, they apply snapshots, send [`FromServer`](crate::FromServer), roll back
///   and interpolate. After them the world is as this frame will show it, apart from its own ticks.
#[derive(Clone, Copy, Debug)]
pub struct Replication;
