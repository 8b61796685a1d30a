//! A whole world in one file, for a single-player game.

use std::collections::BTreeMap;
use std::path::Path;

use ahash::AHashMap;
use hecaton::hecs::Entity;
use hecaton::{Clock, Edit, Resources, Tick};
use serde_json::Value;

use crate::archive::lines;
use crate::entry::{EntityEntry, Entry, ZoneEntry};
use crate::tracker::arrivals::{decode, fill, resolve};
use crate::tracker::holdings::{Holdings, Place};
use crate::tracker::source::{Dead, Source};
use crate::tracker::types::SavedTypes;
use crate::value::Writer;
use crate::value::erased::AnyValue;
use crate::value::{MAX_VALUE_MIB, parse};
use crate::{BelongsTo, Error, Saved, Saves, StableId};

const ROOT: StableId = StableId(0);
/// Lists the saved types that were no resource, which tells those from the types of a later build.
const ABSENT: &str = "@absent";

/// The resource that carries what this build does not know from a load to the next save. Ids stay
/// the same too, as unknown components may hold them.
#[derive(Default)]
struct Carried {
    entities: AHashMap<Entity, (StableId, Vec<(String, Value)>)>,
    resources: Vec<(String, Value)>,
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

        let mut carried = resources.remove::<Carried>().unwrap_or_default();
        let mut known = std::mem::take(&mut carried.entities);
        for &entity in &kept {
            let entry = known.remove(&entity).unwrap_or_else(|| {
                carried.last_id += 1;
                (StableId(carried.last_id), Vec::new())
            });
            carried.entities.insert(entity, entry);
        }
        let (mut entities, mut failure) = (Vec::new(), Ok(()));
        for entity in [None].into_iter().chain(kept.into_iter().map(Some)) {
            let (id, unknown) = match entity {
                None => (ROOT, &carried.resources),
                Some(entity) => (carried.entities[&entity].0, &carried.entities[&entity].1),
            };
            let mut components: BTreeMap<_, _> = unknown.iter().cloned().collect();
            for saved_type in &types.all {
                let value = match entity {
                    None => saved_type.resource_mut(resources).map(|value| value.boxed()),
                    Some(it) => saved_type.component(Source::Alive(edit, it)).map(AnyValue::boxed),
                };
                match value.map(|value| to_json(value, &carried)) {
                    Some(Ok(value)) => drop(components.insert(saved_type.part.name.into(), value)),
                    Some(Err(cause)) => {
                        let owner =
                            entity.map_or("the world".into(), |it| format!("entity {it:?}"));
                        failure = Err(Error::unsavable(owner, saved_type.part.name, cause));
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
        let (tick, last_id) =
            (resources.get().map(Clock::tick).unwrap_or_default(), carried.last_id);
        resources.insert(carried);
        failure.map(|()| Self { place: "the saved world".into(), tick, last_id, entities })
    }

    /// Despawns the world's [`Saved`] entities, and puts these in their place. After an error the
    /// world is as it was.
    pub fn restore(&self, edit: &mut Edit, resources: &mut Resources) -> Result<(), Error> {
        let types = saved_types(resources)?;
        let decoded = decode(&types, &self.place, self.entities.clone())?;
        marked(edit).into_iter().for_each(|entity| drop(edit.despawn(entity)));
        let ids = decoded.iter().map(|&(id, _)| id).filter(|&id| id != ROOT);
        let entities: AHashMap<_, _> = ids.map(|id| (id, edit.spawn(()))).collect();
        let mut carried = Carried { last_id: self.last_id, ..Carried::default() };
        for (id, mut decoded) in decoded {
            resolve(&mut decoded, &entities);
            if let Some(&entity) = entities.get(&id) {
                fill(entity, types.bundle(&decoded.values), edit);
                carried.entities.insert(entity, (id, decoded.unknown));
            } else {
                let lists = decoded.unknown.iter().filter(|(name, _)| name == ABSENT);
                let absent = lists.filter_map(|(_, list)| list.as_array()).flatten();
                for saved_type in absent.filter_map(|name| types.named(name.as_str()?)) {
                    saved_type.entry.remove_resource(resources);
                }
                types.insert_resources(&decoded.values, resources);
                carried.resources = decoded.unknown;
            }
        }
        resources.insert(carried);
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
        for entry in lines::Reader::open(path)? {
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

fn to_json(mut value: Box<dyn AnyValue>, carried: &Carried) -> Result<Value, String> {
    value.visit(&mut |entity| {
        let id = StableId::behind(*entity).or(carried.entities.get(entity).map(|known| known.0));
        *entity = id.map_or(Entity::DANGLING, StableId::stand_in);
    });
    let mut out = Writer::default();
    out.append(&*value, MAX_VALUE_MIB)?;
    Ok(parse(out.finish().as_bytes()))
}
