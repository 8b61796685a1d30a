//! A whole world in one file, for a single-player game.

use std::collections::BTreeMap;
use std::path::Path;

use ahash::AHashMap;
use hecaton::hecs::Entity;
use hecaton::{Clock, Edit, Parent, Resources, Tick, Transform};
use serde_json::Value;

use crate::archive::lines;
use crate::entry::{EntityEntry, Entry, ZoneEntry};
use crate::tracker::admission::{ABSENT, listed};
use crate::tracker::arrivals::{decode, fill, resolve};
use crate::tracker::carried::world_transform;
use crate::tracker::holdings::{Holdings, Node, Place};
use crate::tracker::keyed::{Unloaded, match_keys, strip};
use crate::tracker::source::{Dead, Source};
use crate::tracker::targets::mark_targets;
use crate::tracker::types::{Decoded, SavedTypes, Values, WORLD_TRANSFORM};
use crate::value::erased::AnyValue;
use crate::value::to_json;
use crate::value::unknown_fields::UnknownFields;
use crate::{BelongsTo, Error, Saved, Saves, StableId};

const ROOT: StableId = StableId(0);

/// The resource that keeps what this build does not know from a load to the next save. Ids stay the
/// same too, as unknown components and fields may hold them.
#[derive(Default)]
pub(crate) struct Loaded {
    pub entities: AHashMap<Entity, (StableId, Decoded)>,
    resources: Decoded,
    /// Those with a key that the world lacks, and all that they hold.
    pub unloaded: Unloaded,
    last_id: u64,
}

impl Loaded {
    pub fn id_of(&self, entity: Entity) -> Option<StableId> {
        StableId::behind(entity).or(self.entities.get(&entity).map(|known| known.0))
    }

    pub fn give_id(&mut self, entity: Entity) -> StableId {
        self.last_id += 1;
        self.entities.insert(entity, (StableId(self.last_id), Decoded::default()));
        StableId(self.last_id)
    }

    /// Spawns `decoded`, apart from the `keyed` entities. Returns the entity of every id that is here.
    pub fn arrive(
        &mut self,
        (decoded, keyed): (Unloaded, AHashMap<StableId, Entity>),
        types: &SavedTypes,
        edit: &mut Edit,
    ) -> AHashMap<StableId, Entity> {
        let mut entities = keyed;
        entities.extend(self.entities.iter().map(|(&entity, known)| (known.0, entity)));
        decoded.iter().for_each(|it| _ = entities.entry(it.0).or_insert_with(|| edit.spawn(())));
        for (id, mut decoded) in decoded {
            resolve(&mut decoded, &entities);
            fill(entities[&id], types.bundle(&decoded.values), decoded.world_transform, edit);
            self.entities.insert(entities[&id], (id, Decoded { values: Vec::new(), ..decoded }));
        }
        entities
    }
}

/// The [`Saved`] entities and saved resources of a world, as
/// [`save_world`](crate::PersistApp::save_world) writes them. With it a system can save at one
/// moment and leave the disk to a task.
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_persistence::*;
/// fn quick_save(mut edit: Edit, resources: &mut Resources) -> Result {
///     let world = SavedWorld::capture(&mut edit, resources)?;
///     std::thread::spawn(move || world.save("quick.save").inspect_err(|error| eprintln!("{error}")));
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct SavedWorld {
    place: String,
    tick: Tick,
    last_id: u64,
    entities: Vec<EntityEntry>,
}

fn saved_types(resources: &Resources) -> Result<SavedTypes, Error> {
    let invalid = |fix: &str| Error::Invalid(fix.into());
    if resources.get::<Saves>().is_some() {
        return Err(invalid("this app saves to a database: use archive::export and import"));
    }
    let types = resources.get().map(SavedTypes::new).filter(|types| !types.all.is_empty());
    let types = types.ok_or(invalid("nothing is saved: call persist"))?.admitting(resources.get());
    types.mistake.clone().map_or(Ok(types), Err)
}

pub(crate) fn marked(edit: &mut Edit) -> Vec<Entity> {
    let marks = edit.world().query_mut::<(Entity, hecaton::hecs::Or<&Saved, &BelongsTo>)>();
    let mut entities: Vec<_> = marks.into_iter().map(|(entity, _)| entity).collect();
    entities.sort_unstable();
    entities
}

impl SavedWorld {
    /// Copies the world as it is now.
    pub fn capture(edit: &mut Edit, resources: &mut Resources) -> Result<Self, Error> {
        let (types, mut holdings) = (saved_types(resources)?, Holdings::default());
        let mut kept = marked(edit);
        let own_marks = kept.len();
        mark_targets(&mut kept, &types, edit, resources);
        // What the last save had stays in this one, whoever has been given it.
        for &entity in &kept {
            let id = resources.get::<Loaded>().and_then(|loaded| loaded.id_of(entity));
            id.into_iter()
                .for_each(|id| _ = holdings.nodes.insert(entity, Node::new(Some(id), None, None)));
        }
        holdings.update(&kept, ROOT, edit, &Dead::default());
        holdings.report_strays(edit);
        // A capture leaves the world as it was.
        kept[own_marks..].iter().for_each(|&target| _ = edit.remove::<Saved>(target));
        kept.retain(|entity| {
            holdings.nodes.get(*entity).is_some_and(|it| it.place == Place::Kept(ROOT))
        });

        let mut loaded = resources.remove::<Loaded>().unwrap_or_default();
        let mut known = std::mem::take(&mut loaded.entities);
        for &entity in &kept {
            match known.remove(&entity) {
                Some(entry) => drop(loaded.entities.insert(entity, entry)),
                None => drop(loaded.give_id(entity)),
            }
        }
        let all = types.all.iter().enumerate();
        let own = all.filter_map(|(kind, it)| Some((kind, it.resource_mut(resources)?.boxed())));
        let own: Values = own.collect();
        let absent = (0..types.all.len()).filter(|&kind| own.iter().all(|it| it.0 != kind));
        let mut absent = Vec::from_iter(absent.map(|kind| types.all[kind].part.name));
        absent.sort_unstable();

        type Last = (Values, Option<Transform>);
        let entry = |owner: &dyn Fn() -> String, id, stored: &Decoded, (values, place): Last| {
            let mut components: BTreeMap<_, _> = stored.unknown.iter().cloned().collect();
            let place = place.and_then(|it| to_json(&it).ok());
            components.extend(place.map(|json| (WORLD_TRANSFORM.into(), json)));
            components.extend((id == ROOT).then(|| (ABSENT.into(), absent.clone().into())));
            for (kind, value) in values {
                let name = types.all[kind].part.name;
                let json = encode(value, stored.unknown_fields.get(name), &loaded);
                let json = json.map_err(|cause| Error::unsavable(owner(), name, cause))?;
                components.insert(name.into(), json);
            }
            Ok::<_, Error>(EntityEntry { id, root: ROOT, components })
        };
        let world = entry(&|| "the world".into(), ROOT, &loaded.resources, (own, None));
        let here = kept.into_iter().map(|entity| {
            let place = (edit.get::<Parent>(entity).filter(|it| loaded.id_of(it.0).is_none()))
                .and_then(|_| world_transform(entity, edit, &Dead::default()));
            let ((id, stored), now) = (&loaded.entities[&entity], Source::Alive(edit, entity));
            entry(&|| format!("entity {entity:?}"), *id, stored, (types.values(now), place))
        });
        let unloaded = loaded.unloaded.iter().map(|(id, it)| {
            let owner = || format!("the unloaded entity {}", id.0);
            entry(&owner, *id, it, (it.values.clone(), it.world_transform))
        });
        let entities: Result<_, _> = [world].into_iter().chain(here).chain(unloaded).collect();
        let (tick, last_id) =
            (resources.get().map(Clock::tick).unwrap_or_default(), loaded.last_id);
        resources.insert(loaded);
        Ok(Self { place: "the saved world".into(), tick, last_id, entities: entities? })
    }

    /// Despawns the world's [`Saved`] entities, and puts these in their place. After an error the
    /// world is as it was.
    pub fn restore(&self, edit: &mut Edit, resources: &mut Resources) -> Result<(), Error> {
        let types = saved_types(resources)?;
        let mut unloaded = decode(&types, &self.place, self.entities.clone())?;
        let own = unloaded.extract_if(.., |it| it.0 == ROOT).last();
        let mut own = own.map(|it| it.1).unwrap_or_default();
        types.check_resources(&self.place, &own, edit)?;
        marked(edit).into_iter().for_each(|entity| strip(entity, &types, edit));
        let arrivals = match_keys(&mut unloaded, |_| true, &types, edit);
        let mut loaded = Loaded { last_id: self.last_id, unloaded, ..Loaded::default() };
        resolve(&mut own, &loaded.arrive(arrivals, &types, edit));
        for saved_type in listed(&own, ABSENT).filter_map(|name| types.named(name)) {
            saved_type.entry.remove_resource(resources);
        }
        types.insert_resources(&own.values, resources);
        loaded.resources = Decoded { values: Vec::new(), ..own };
        resources.insert(loaded);
        resources.get_or_insert_with(Clock::default).set_tick(self.tick);
        Ok(())
    }

    /// Writes the file, and its folders. An earlier saved world there is replaced, whole or not at
    /// all, and any other file is refused.
    pub fn save(self, path: impl AsRef<Path>) -> Result<(), Error> {
        let zone = ZoneEntry { id: 0, name: "main".into(), tick: self.tick, last_id: self.last_id };
        let entities = self.entities.into_iter().map(Entry::Entity);
        lines::write(path.as_ref(), |visit| {
            [Entry::Zone(zone)].into_iter().chain(entities).try_for_each(visit)
        })
    }

    /// Reads a file that [`save`](Self::save) made.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, mut ids) = (path.as_ref(), ahash::AHashSet::new());
        let place = path.display().to_string();
        let mut world = Self { place, tick: Tick(0), last_id: 0, entities: Vec::new() };
        for entry in lines::read(path)? {
            match entry? {
                Entry::Zone(ZoneEntry { id: 0, tick, last_id, .. }) => {
                    (world.tick, world.last_id) = (tick, last_id);
                }
                Entry::Entity(entity) if !ids.insert(entity.id) => {
                    let cause = format!("it has the entity {} twice", entity.id.0);
                    return Err(Error::Corrupt { place: crate::draft::place(path), cause });
                }
                Entry::Entity(entity) => world.entities.push(entity),
                _ => {
                    let fix = "is the export of a server: read it with archive::import";
                    return Err(Error::Invalid(format!("{} {fix}", crate::draft::place(path))));
                }
            }
        }
        Ok(world)
    }
}

fn encode(
    mut value: Box<dyn AnyValue>,
    unknown_fields: Option<&UnknownFields>,
    loaded: &Loaded,
) -> Result<Value, String> {
    value.visit(&mut |entity| {
        *entity = loaded.id_of(*entity).map_or(Entity::DANGLING, StableId::stand_in);
    });
    match unknown_fields {
        Some(fields) => to_json(&fields.added_to(&*value)?),
        None => to_json(&*value),
    }
}
