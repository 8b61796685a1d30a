//! The world, and what queries need to know about how it last changed.

use std::any::{Any, TypeId};

use hecs::{Entity, NoSuchEntity};
use parking_lot::Mutex;

use super::columns::Meta;
use super::fingerprint::Fingerprint;
use super::last_values::LastValues;
use super::reservations::{IdStream, Reservations};
use super::{Marks, Tombstone, World};

/// After any use of `&mut Storage`, [`sync`](Self::sync) runs before the storage is shared again.
pub(crate) struct Storage {
    world: World,
    fingerprint: Fingerprint,
    meta: Meta,
    /// Goes up when columns may have moved or changed length.
    version: u64,
    /// Goes up when archetype indices change meaning, or another component becomes tracked.
    epoch: u64,
    /// The components of each archetype, by which a query's cache stays good in another world.
    layout: Vec<Box<[TypeId]>>,
    marks: Vec<Marks>,
    reservations: Mutex<Reservations>,
    /// The components whose entities leave tombstones.
    tombstoned: Vec<TypeId>,
    /// Those that were collected from the world, which a game may carry off.
    tombstones: Vec<Tombstone>,
    /// Since the last `sync`: whether rows may have moved, and whether a game had `&mut World`.
    restructured: bool,
    exposed: bool,
}

impl Storage {
    pub fn new() -> Self {
        let mut world = World::new();
        Self {
            meta: Meta::of(&world),
            fingerprint: Fingerprint::new(&mut world),
            world,
            version: 0,
            epoch: 0,
            layout: Vec::new(),
            marks: Vec::new(),
            reservations: Mutex::default(),
            tombstoned: Vec::new(),
            tombstones: Vec::new(),
            restructured: true,
            exposed: false,
        }
    }

    /// Never handed to a game: hecs lets `&World` write components, which marks would miss.
    #[inline]
    pub fn world(&self) -> &hecs::World {
        &self.world
    }

    #[inline]
    pub fn meta(&self) -> Meta {
        self.meta
    }

    /// The entity with this id. A dead id gives a handle that lookups reject.
    #[inline]
    pub fn entity_at(&self, id: u32) -> Option<Entity> {
        self.meta.entity_at(&self.world, id)
    }

    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    #[inline]
    pub fn marks(&self) -> &[Marks] {
        &self.marks
    }

    /// Starts marking writes to a component, and returns the index of its marks.
    pub fn track<T: hecs::Component + Clone>(&mut self) -> usize {
        self.reclaim();
        let marks = Marks::new::<T>();
        self.world.last_values.push(marks.new_last_values());
        self.marks.push(marks);
        self.epoch += 1;
        self.restructured = true;
        self.marks.len() - 1
    }

    /// The last values that go with the marks at `index`, which are those of `T`.
    pub fn last_values<T: hecs::Component>(&self, index: usize) -> &LastValues<T> {
        let values: &dyn Any = &*self.world.last_values[index].1;
        values.downcast_ref().expect("these are the marks of T")
    }

    /// Makes entities with the component `mark` leave tombstones.
    pub fn keep_tombstones(&mut self, mark: TypeId) {
        self.reclaim();
        self.tombstoned.push(mark);
        self.world.tombstoned.push(mark);
    }

    /// The tombstones that nobody has taken yet, in the order of the despawns.
    pub(super) fn tombstones(&mut self) -> &mut Vec<Tombstone> {
        self.reclaim();
        &mut self.tombstones
    }

    pub fn reserve(&self, ids: IdStream) -> Entity {
        self.reservations.lock().take(&self.world, ids)
    }

    /// Turns the ids that commands have taken into entities, and frees the rest of their blocks. It
    /// comes before any change to the world, in which hecs would make entities of them all.
    pub fn begin_exclusive(&mut self) {
        let reservations = self.reservations.get_mut();
        if !reservations.is_empty() {
            self.restructured = true;
            reservations.flush(&mut self.world, |entity| {
                self.marks.iter_mut().for_each(|marks| marks.restructured.insert(entity.id()));
            });
        }
    }

    /// The world, for anything at all.
    pub fn expose(&mut self) -> &mut World {
        self.reclaim();
        self.exposed = true;
        self.restructured = true;
        &mut self.world
    }

    /// Collects the world's tombstones, or adopts it if it is not the one that was handed out.
    fn reclaim(&mut self) {
        if !self.exposed || self.fingerprint.matches(&self.world) {
            return self.tombstones.append(&mut self.world.tombstones);
        }
        self.marks.iter().for_each(|marks| marks.replaced.raise());
        self.fingerprint = Fingerprint::new(&mut self.world);
        self.world.tombstoned.clone_from(&self.tombstoned);
        let last_values = self.marks.iter().map(Marks::new_last_values).collect();
        // Dropping these may panic, so they stay until all is in order.
        let _foreign = (
            std::mem::replace(&mut self.world.last_values, last_values),
            std::mem::take(&mut self.world.tombstones),
        );
    }

    /// The world, to change which components one entity has. The caller [touches](Self::touch) it,
    /// with nothing in between that can panic: the feed trusts these marks with memory.
    pub fn restructure(&mut self) -> &mut World {
        self.restructured = true;
        &mut self.world
    }

    pub fn touch(&mut self, entity: Entity) {
        self.marks.iter_mut().for_each(|marks| marks.restructured.insert(entity.id()));
    }

    /// The world, for a change to a live entity that may panic halfway, as a `drop` can.
    pub fn restructure_one(&mut self, entity: Entity) -> Result<&mut World, NoSuchEntity> {
        if !self.world.contains(entity) {
            return Err(NoSuchEntity);
        }
        self.touch(entity);
        Ok(self.restructure())
    }

    pub fn despawn(&mut self, entity: Entity, with_parent: bool) -> Result<(), NoSuchEntity> {
        self.restructure_one(entity)?.despawn_as(entity, with_parent)
    }

    /// One entity's `T`, marked as written.
    pub fn write<T: hecs::Component>(&mut self, entity: Entity) -> Option<&mut T> {
        let value = self.world.query_one_mut::<&mut T>(entity).ok()?;
        if let Some(marks) = self.marks.iter_mut().find(|m| m.component == TypeId::of::<T>()) {
            marks.written.insert(entity.id());
        }
        Some(value)
    }

    pub fn writer<T: hecs::Component>(&mut self) -> super::ComponentWriter<'_, T> {
        let marks = self.marks.iter_mut().find(|marks| marks.component == TypeId::of::<T>());
        super::ComponentWriter::new(&mut self.world, marks.map(|marks| &mut marks.written))
    }

    /// Itself, checked to be fit for sharing: queries trust the version with memory.
    #[inline]
    pub fn synced(&self) -> &Self {
        assert!(!self.restructured, "the storage is synced before it is shared");
        self
    }

    /// Brings the version, the epoch and the size of the marks up to date after a structural change.
    pub fn sync(&mut self) {
        if !self.restructured {
            return;
        }
        if self.exposed {
            self.reclaim();
            self.world.flush();
            self.marks.iter().for_each(|marks| marks.everything.raise());
            let mut archetypes = self.world.archetypes();
            let same = self.layout.iter().all(|types| {
                archetypes.next().is_some_and(|now| now.component_types().eq(types.iter().copied()))
            });
            if !same {
                self.layout.clear();
                self.epoch += 1;
            }
        }
        (self.restructured, self.exposed) = (false, false);
        let new = self.world.archetypes().skip(self.layout.len());
        self.layout.extend(new.map(|archetype| archetype.component_types().collect()));
        self.meta = Meta::of(&self.world);
        self.version += 1;
        for marks in &mut self.marks {
            marks.archetypes.grow(self.layout.len());
            marks.written.grow(self.meta.len());
        }
    }
}
