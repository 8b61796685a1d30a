//! The verbs that say what is rolled back.

use std::any::TypeId;

use hecs::Component;

use super::App;
use crate::Types;
use crate::rollback::{Exempt, Restorable, RolledBack};
use crate::system::config::set_key;

impl App {
    /// Lets a [rollback](crate::Rollback) restore `T`: as a resource, as a component of the marked entities,
    /// as a system's [`Local`](crate::Local), and as an event that its systems read.
    pub fn roll_back<T: Component + Clone>(&mut self) -> &mut Self {
        self.resource_mut::<Types>().attach::<T, _>(Restorable::of::<T>());
        self.sorted = 0;
        self
    }

    /// Lets the systems that are rolled back use `T` although it is not restored. That suits what makes no
    /// difference to any tick, such as scratch space or debug drawing.
    pub fn never_roll_back<T: Component>(&mut self) -> &mut Self {
        self.resource_mut::<Types>().attach::<T, _>(Exempt);
        self.sorted = 0;
        self
    }

    /// Makes the first frame fail if the systems of `set` use anything that a rollback could not restore.
    /// It is for an app, such as a server, whose systems another rolls back.
    pub fn check_rollback(&mut self, set: impl Sized + 'static) -> &mut Self {
        (self.rolled_back, self.sorted) =
            (Some(RolledBack { set: set_key(&set).id, mark: None }), 0);
        self
    }

    /// [Checks](Self::check_rollback) `set`, and lets a [`Rollback`](crate::Rollback) take its ticks back.
    /// A replay runs it on the entities with a `Mark`, which all that it spawns are given. An app has one
    /// such set.
    pub fn enable_rollback<Mark: Component + Default>(
        &mut self,
        set: impl Sized + 'static,
    ) -> &mut Self {
        let mark = Some(TypeId::of::<Mark>());
        (self.rolled_back, self.sorted) = (Some(RolledBack { set: set_key(&set).id, mark }), 0);
        self.shared.storage.journal.mark =
            Some(|world, it| _ = world.insert(it, (Mark::default(),)));
        self
    }
}
