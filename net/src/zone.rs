//! Which of a world's servers an app is.

/// The resource that names a server among those of its world. It is inserted before the game is added,
/// so the game can ask what to load. A client has none, and nor does a server that is alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone {
    name: String,
    route: String,
}

impl Zone {
    /// The zone of this name, which has no `/`.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), route: name.to_owned() }
    }

    /// An instance on this zone's port. `kind` is its name, and `id` tells it from all others.
    #[must_use]
    pub fn instance(&self, kind: &str, id: u64) -> Self {
        Self { name: kind.to_owned(), route: format!("{}/{id:x}", self.home()) }
    }

    /// Its name, which the instances of one kind share.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a [token](crate::Ticket::for_zone) calls it. An instance's is its home's, a `/` and its id.
    pub fn route(&self) -> &str {
        &self.route
    }

    /// The name of the zone whose port it uses. That is its own, unless it is an instance.
    pub fn home(&self) -> &str {
        home_of(&self.route)
    }

    /// Whether it is an instance.
    pub fn is_instance(&self) -> bool {
        self.route.contains('/')
    }

    /// Whether it takes a token that names `route`. A zone stands in for its instances, which may
    /// have ended.
    pub(crate) fn accepts(&self, route: &str) -> bool {
        route.is_empty() || route == self.route || home_of(route) == self.route
    }
}

/// The name of the zone whose port a route leads to.
pub(crate) fn home_of(route: &str) -> &str {
    route.split_once('/').map_or(route, |(home, _)| home)
}
