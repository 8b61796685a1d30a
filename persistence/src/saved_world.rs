//! A whole world in one file, for a single-player game.

use std::collections::BTreeMap;
use std::path::Path;

use ahash::AHashMap;
use hecaton::hecs::Entity;
use hecaton::{Clock, Edit, Parent, Resources, Tick};
use serde_json::Value;

use crate::archive::lines;
use crate::entry::{EntityEntry, Entry, ZoneEntry};
use crate::tracker::arrivals::{decode, fill, resolve};
use crate::tracker::carried::world_transform;
use crate::tracker::holdings::{Holdings, Place};
use crate::tracker::keyed::{match_keys, unload};
use crate::tracker::source::{Dead, Source};
use crate::tracker::types::{Decoded, SavedTypes, WORLD_TRANSFORM};
use crate::value::erased::AnyValue;
use crate::value::to_json;
use crate::value::unknown_fields::UnknownFields;
use crate::{BelongsTo, Error, Saved, Saves, StableId};

const ROOT: StableId = StableId(0);
/// Lists the saved types that were no resource, which tells those from the types of a later build.
const ABSENT: &str = "@absent";

/// The resource that keeps what this build does not know from a load to the next save. Ids stay the
/// same too, as unknown components and fields may hold them.
#[derive(Default)]
struct Loaded {
    entities: AHashMap<Entity, (StableId, Decoded)>,
    resources: Decoded,
    /// Those with a key that the world lacked.
    not_loaded: Vec<EntityEntry>,
    last_id: u64,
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
    let types = types.ok_or(invalid("nothing is saved: call persist"))?;
    types.mistake.clone().map_or(Ok(types), Err)
}

fn marked(edit: &mut Edit) -> Vec<Entity> {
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
        holdings.update(&kept, ROOT, edit, &Dead::default());
        kept.retain(|entity| {
            holdings.nodes.get(*entity).is_some_and(|it| it.place == Place::Kept(ROOT))
        });

        let mut loaded = resources.remove::<Loaded>().unwrap_or_default();
        let mut known = std::mem::take(&mut loaded.entities);
        for &entity in &kept {
            let entry = known.remove(&entity).unwrap_or_else(|| {
                loaded.last_id += 1;
                (StableId(loaded.last_id), Decoded::default())
            });
            loaded.entities.insert(entity, entry);
        }
        let (mut entities, mut failure) = (Vec::new(), Ok(()));
        for entity in [None].into_iter().chain(kept.into_iter().map(Some)) {
            let (id, stored) = match entity {
                None => (ROOT, &loaded.resources),
                Some(entity) => (loaded.entities[&entity].0, &loaded.entities[&entity].1),
            };
            let mut components: BTreeMap<_, _> = stored.unknown.iter().cloned().collect();
            let is_unsaved = |parent: &Parent| !loaded.entities.contains_key(&parent.0);
            if let Some(child) = entity.filter(|&it| edit.get(it).is_some_and(is_unsaved))
                && let Some(place) = world_transform(child, edit, &Dead::default())
            {
                components.extend(to_json(&place).map(|json| (WORLD_TRANSFORM.into(), json)));
            }
            for saved_type in &types.all {
                let name = saved_type.part.name;
                let value = match entity {
                    None => saved_type.resource_mut(resources).map(|value| value.boxed()),
                    Some(it) => saved_type.component(Source::Alive(edit, it)).map(AnyValue::boxed),
                };
                match value.map(|value| encode(value, stored.unknown_fields.get(name), &loaded)) {
                    Some(Ok(value)) => drop(components.insert(name.into(), value)),
                    Some(Err(cause)) => {
                        let owner =
                            entity.map_or("the world".into(), |it| format!("entity {it:?}"));
                        failure = Err(Error::unsavable(owner, name, cause));
                    }
                    None => {}
                }
            }
            if entity.is_none() {
                let names = types.all.iter().map(|saved_type| saved_type.part.name);
                let mut absent: Vec<_> =
                    names.filter(|name| !components.contains_key(*name)).collect();
                absent.sort_unstable();
                components.insert(ABSENT.into(), absent.into());
            }
            entities.push(EntityEntry { id, root: ROOT, components });
        }
        entities.extend(loaded.not_loaded.iter().cloned());
        let (tick, last_id) =
            (resources.get().map(Clock::tick).unwrap_or_default(), loaded.last_id);
        resources.insert(loaded);
        failure.map(|()| Self { place: "the saved world".into(), tick, last_id, entities })
    }

    /// Despawns the world's [`Saved`] entities, and puts these in their place. After an error the
    /// world is as it was.
    pub fn restore(&self, edit: &mut Edit, resources: &mut Resources) -> Result<(), Error> {
        let types = saved_types(resources)?;
        let mut decoded = decode(&types, &self.place, self.entities.clone())?;
        marked(edit).into_iter().for_each(|entity| unload(entity, &types, edit));
        let keyed = match_keys(&mut decoded, &types, edit);
        let ids = decoded.iter().map(|&(id, _)| id).filter(|&id| id != ROOT);
        let entities: AHashMap<_, _> =
            ids.map(|id| (id, keyed.get(&id).copied().unwrap_or_else(|| edit.spawn(())))).collect();
        let rest =
            self.entities.iter().filter(|it| it.id != ROOT && !entities.contains_key(&it.id));
        let not_loaded = rest.cloned().collect();
        let mut loaded = Loaded { last_id: self.last_id, not_loaded, ..Loaded::default() };
        for (id, mut decoded) in decoded {
            resolve(&mut decoded, &entities);
            if let Some(&entity) = entities.get(&id) {
                fill(entity, types.bundle(&decoded.values), decoded.world_transform, edit);
                loaded.entities.insert(entity, (id, Decoded { values: Vec::new(), ..decoded }));
            } else {
                let lists = decoded.unknown.iter().filter(|(name, _)| name == ABSENT);
                let absent = lists.filter_map(|(_, list)| list.as_array()).flatten();
                for saved_type in absent.filter_map(|name| types.named(name.as_str()?)) {
                    saved_type.entry.remove_resource(resources);
                }
                types.insert_resources(&decoded.values, resources);
                loaded.resources = Decoded { values: Vec::new(), ..decoded };
            }
        }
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
                    return Err(Error::Corrupt { place: lines::place(path), cause });
                }
                Entry::Entity(entity) => world.entities.push(entity),
                _ => {
                    let fix = "is the export of a server: read it with archive::import";
                    return Err(Error::Invalid(format!("{} {fix}", lines::place(path))));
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
        let id = StableId::behind(*entity).or(loaded.entities.get(entity).map(|known| known.0));
        *entity = id.map_or(Entity::DANGLING, StableId::stand_in);
    });
    match unknown_fields {
        Some(fields) => to_json(&fields.added_to(&*value)?),
        None => to_json(&*value),
    }
}
