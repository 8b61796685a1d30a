//! The components and events through which a server's game steers replication.

use hecaton::hecs::Entity;
use smallvec::SmallVec;

use crate::{Disconnect, IdPools};

/// A party, a room or any other audience. The game chooses the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group(pub u64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reach {
    Nearby,
    Everywhere,
    Private,
}

/// Sends an entity's [registered](crate::NetApp::replicate) components to the clients that may
/// see it. Its [`Owner`] and its groups always may.
///
/// If the game replicates `Parent`, a client that may see one member of a hierarchy is sent all of it,
/// apart from what is [private](Self::PRIVATE).
#[derive(Clone, Debug, PartialEq)]
pub struct Replicated {
    pub(super) reach: Reach,
    pub(super) groups: SmallVec<[Group; 2]>,
    /// The groups that are sent its group-only components, and see it no further for that.
    pub(super) access: SmallVec<[Group; 1]>,
    pub(super) pool: u8,
    pub(super) priority: f32,
    pub(super) send_rate: f32,
}

impl Default for Replicated {
    fn default() -> Self {
        Self::NEARBY
    }
}

impl Replicated {
    /// Seen within each [`Viewer`]'s radius, which is the default. An entity with no `Transform`
    /// is near everyone, or is where its replicated parent is.
    pub const NEARBY: Self = Self::new(Reach::Nearby);
    /// Seen by every client.
    pub const EVERYWHERE: Self = Self::new(Reach::Everywhere);
    /// Seen only by its owner and its groups. In a hierarchy it hides all that is below it, and the
    /// owners and groups of those see it too.
    pub const PRIVATE: Self = Self::new(Reach::Private);

    const fn new(reach: Reach) -> Self {
        Self {
            reach,
            groups: SmallVec::new_const(),
            access: SmallVec::new_const(),
            pool: IdPools::SHARED,
            priority: 1.0,
            send_rate: f32::INFINITY,
        }
    }

    /// Also seen by the members of `group`, wherever they are. They are sent its
    /// [group-only](crate::ComponentOptions::group_only) components.
    #[must_use]
    pub fn in_group(mut self, group: Group) -> Self {
        self.groups.push(group);
        self
    }

    /// Whose [group-only](crate::ComponentOptions::group_only) components are sent to the members of
    /// `group` while they see it. Unlike [`in_group`](Self::in_group), it lets nobody see it from further
    /// away, which suits a large faction.
    #[must_use]
    pub fn with_group_access(mut self, group: Group) -> Self {
        self.access.push(group);
        self
    }

    /// While a client's bytes are short, updated about `priority` times as often as another entity at its
    /// distance. The default is 1. Even at 0 it gets a sixteenth of a near entity's updates.
    ///
    /// If it is negative or not finite, the frame returns an error.
    #[must_use]
    pub fn with_priority(self, priority: f32) -> Self {
        Self { priority, ..self }
    }

    /// Updated at most `hz` times a second on each client that neither owns nor predicts it. Its last
    /// change always arrives. Its arrival, its departure, a component that it gains or loses, and a new
    /// place in a hierarchy do not wait.
    ///
    /// Unless `hz` is above 0, the frame returns an error.
    #[must_use]
    pub fn with_send_rate(self, hz: f32) -> Self {
        Self { send_rate: hz, ..self }
    }

    /// With an id from this one of the server's [`IdPools`].
    #[must_use]
    pub fn with_pool(self, pool: u8) -> Self {
        Self { pool, ..self }
    }
}

/// The [`Connection`](crate::Connection) entity of the client that owns this one. A connection that is itself
/// [`Replicated`] is its own owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(pub Entity);

/// What a [`Connection`](crate::Connection) subscribes to. An entity that several subscriptions cover arrives once,
/// and leaves when the last lets go. A connection without one sees only what it owns and what is
/// seen everywhere.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Viewer {
    /// The replicated entity that it looks from. `None` is the connection's own entity.
    pub eye: Option<Entity>,
    /// Entities arrive within this distance over the ground. The default, infinity, needs no eye.
    pub radius: f32,
    /// They leave this much further out.
    pub hysteresis: f32,
    /// When bytes are short, entities within this distance are updated four times as often as those
    /// beyond three times it. 32 by default.
    pub near: f32,
    /// The budget for its datagrams, if the link can carry that much. 1,000,000 by default. Each send
    /// gets at least 256 bytes, and the reliable channel is not counted.
    pub bytes_per_second: u32,
    /// The groups that it is a member of.
    pub groups: Vec<Group>,
}

impl Default for Viewer {
    fn default() -> Self {
        Self::within(f32::INFINITY, 0.0)
    }
}

impl Viewer {
    /// Sees entities from when they are within `radius` until they are `hysteresis` beyond it.
    pub fn within(radius: f32, hysteresis: f32) -> Self {
        let (near, bytes_per_second) = (32.0, 1_000_000);
        Self { eye: None, radius, hysteresis, near, bytes_per_second, groups: Vec::new() }
    }

    /// Looking from `eye`.
    #[must_use]
    pub fn with_eye(self, eye: Entity) -> Self {
        Self { eye: Some(eye), ..self }
    }

    /// Sent at most this much.
    #[must_use]
    pub fn with_bytes_per_second(self, bytes_per_second: u32) -> Self {
        Self { bytes_per_second, ..self }
    }

    /// Also a member of `group`.
    #[must_use]
    pub fn in_group(mut self, group: Group) -> Self {
        self.groups.push(group);
        self
    }
}

/// The event that a client has connected.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Joined {
    /// Its entity, which has a [`Connection`](crate::Connection) and a [`Viewer`].
    pub client: Entity,
    /// Its [name](crate::Connection::name).
    pub name: String,
}

/// The event that a client that had [`Joined`] is gone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Left {
    /// Its entity, which has been despawned.
    pub client: Entity,
    /// Its [name](crate::Connection::name).
    pub name: String,
    /// Why.
    pub reason: Disconnect,
}
