//! The world, and what queries need to know about how it last changed.

use std::any::TypeId;

use hecs::{Entity, NoSuchEntity, World};
use parking_lot::Mutex;

use super::Marks;
use super::columns::{DistinctBundles, Meta};
use super::remains::Graves;
use super::reservations::{Lane, Reservations};

/// After any use of `&mut Storage`, [`sync`](Self::sync) runs before the storage is shared again.
pub(crate) struct Storage {
    world: World,
    meta: Meta,
    /// Goes up when columns may have moved or changed length.
    version: u64,
    /// Goes up when archetype indices change meaning, or another component becomes tracked.
    epoch: u64,
    /// The components of each archetype, to notice a world that was replaced by another.
    layout: Vec<Box<[TypeId]>>,
    marks: Vec<Marks>,
    reservations: Mutex<Reservations>,
    pub(super) graves: Graves,
    pub(super) bundles: DistinctBundles,
    restructured: bool,
    exposed: bool,
}

impl Storage {
    pub fn new() -> Self {
        let world = World::new();
        Self {
            meta: Meta::of(&world),
            world,
            version: 0,
            epoch: 0,
            layout: Vec::new(),
            marks: Vec::new(),
            reservations: Mutex::default(),
            graves: Graves::default(),
            bundles: DistinctBundles::default(),
            restructured: true,
            exposed: false,
        }
    }

    /// Never handed to a game: hecs lets `&World` write components, which marks would miss.
    #[inline]
    pub fn world(&self) -> &World {
        &self.world
    }

    #[inline]
    pub fn meta(&self) -> Meta {
        self.meta
    }

    /// The entity with this id. A dead id gives a handle that lookups reject.
    #[inline]
    pub fn entity_at(&self, id: u32) -> Option<Entity> {
        // SAFETY: the id is in hecs's table.
        ((id as usize) < self.meta.len()).then(|| unsafe { self.world.find_entity_from_id(id) })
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
        self.marks.push(Marks::new::<T>());
        self.epoch += 1;
        self.restructured = true;
        self.marks.len() - 1
    }

    pub fn reserve(&self, lane: Lane) -> Entity {
        self.reservations.lock().take(&self.world, lane)
    }

    /// Settles reserved ids. It comes before any change to the world, which would settle them all.
    pub fn begin_exclusive(&mut self) {
        let reservations = self.reservations.get_mut();
        if !reservations.is_empty() {
            self.restructured = true;
            reservations.settle(&mut self.world, |entity| {
                self.marks.iter_mut().for_each(|marks| marks.restructured.insert(entity.id()));
            });
        }
    }

    /// The world, for anything at all.
    pub fn expose(&mut self) -> &mut World {
        self.exposed = true;
        self.restructured = true;
        &mut self.world
    }

    /// The world, to change which components one entity has. The caller [touches](Self::touch) it.
    pub fn restructure(&mut self) -> &mut World {
        self.restructured = true;
        &mut self.world
    }

    pub fn touch(&mut self, entity: Entity) {
        self.marks.iter_mut().for_each(|marks| marks.restructured.insert(entity.id()));
    }

    pub fn despawn(&mut self, entity: Entity, with_parent: bool) -> Result<(), NoSuchEntity> {
        self.keep_last_values(entity, None);
        self.restructured = true;
        self.graves.despawn(&mut self.world, entity, with_parent)?;
        self.touch(entity);
        Ok(())
    }

    /// Copies for the feed what is about to go: one component, or with `None` the whole entity.
    pub fn keep_last_values(&mut self, entity: Entity, component: Option<TypeId>) {
        for marks in &mut self.marks {
            if component.is_none_or(|component| component == marks.component) {
                marks.last_values.keep(&mut self.world, entity, component.is_none());
            }
        }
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

    pub fn sync(&mut self) {
        if !std::mem::take(&mut self.restructured) {
            return;
        }
        if std::mem::take(&mut self.exposed) {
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
