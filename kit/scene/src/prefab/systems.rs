//! Loads and reloads an app's prefabs, and builds each entity that gets a `Prefab`.

use std::path::PathBuf;
use std::sync::Arc;

use hecaton::AssetCache;
use hecaton::prelude::*;
use hecaton::render::Assets;

use super::build;
use super::built::Built;
use super::component::Prefab;
use super::library::Library;
use super::prefabs::Prefabs;
#[cfg(feature = "persistence")]
use super::saves::{self, Given, SavedChildren, Unlisted, Unstamped};
use super::sharing::Catalog;
use crate::error::{Error, Result};
use crate::watch::{Version, Watched};

/// The set of the `Startup` system that loads the prefabs. It comes where
/// [`load_prefabs`](crate::SceneApp::load_prefabs) was called.
#[derive(Clone, Copy, Debug)]
pub struct LoadPrefabs;

/// On an entity whose prefab is not here, once that has been reported.
struct Missing(Prefab);

pub(crate) fn add_folder(app: &mut App, folder: PathBuf) {
    let prefabs = app.add_plugin(plugin).resource_mut::<Prefabs>();
    if !prefabs.folders.contains(&folder) {
        prefabs.folders.push(folder);
        prefabs.watch = None;
        app.add_systems(Stage::Startup, load_prefabs.in_set(LoadPrefabs));
    }
}

/// An entity is built before the next tick or picture, whichever stage gave it its `Prefab`. One that
/// gets it in a tick is built in that tick, so the frame rate has no say.
fn plugin(app: &mut App) {
    app.add_plugin(crate::types::plugin);
    #[cfg(feature = "net")]
    super::net::plugin(app, build);
    #[cfg(feature = "persistence")]
    super::saves::plugin(app);
    app.register::<Prefab>()
        .insert_resource(Prefabs::default())
        .add_systems(Stage::PreTick, build_prefabs.before(hecaton_collision::Indexing))
        // The order has the commands applied at once, so nothing is sent or saved half built.
        .add_systems(Stage::PostTick, (build_prefabs, (|| {}).named("settle_prefabs")).chain())
        .add_systems(Stage::Frame, (reload_prefabs, build_prefabs));
}

fn load_prefabs(mut edit: Edit, resources: &mut Resources) -> Result {
    let catalog = Arc::new(resources.get().map(Catalog::new).unwrap_or_default());
    // In an app that draws, a library has the ids of that app's own shapes.
    let cache = resources.get::<AssetCache>().filter(|_| resources.get::<Assets>().is_none());
    let cache = cache.cloned().unwrap_or_default();
    let prefabs = resources.get_or_insert_with(Prefabs::default);
    if prefabs.watch.is_some() {
        return Ok(());
    }
    let (folders, first) = (prefabs.folders.clone(), prefabs.library.clone());
    let watched = cache.get_or_insert_with((folders.clone(), catalog.key()), || {
        Watched::new(move |old: Option<&Arc<Library>>, times| {
            Library::load(&folders, &catalog, old.unwrap_or(&first), times).map(Arc::new)
        })
    });
    let (watched, seen) = prefabs.watch.insert((watched, Version::default()));
    let library = watched.get(seen)?;
    install(library, &mut edit, resources)
}

fn reload_prefabs(prefabs: ResMut<Prefabs>, threads: Res<Threads>, mut commands: Commands) {
    let Some((watched, seen)) = &mut prefabs.into_inner().watch else { return };
    let Some(library) = watched.poll(seen, threads.background()) else { return };
    commands.queue(|edit, resources| match library.and_then(|it| install(it, edit, resources)) {
        Ok(()) => tracing::info!("the prefabs are reloaded"),
        Err(failure) => {
            tracing::warn!("the prefabs are not reloaded: {failure}");
            resources.get_or_insert_with(Prefabs::default).failure = Some(failure);
        }
    });
}

/// Puts a library in use, and brings every entity up to date with it.
fn install(library: Arc<Library>, edit: &mut Edit, resources: &mut Resources) -> Result {
    resources.get_mut().map_or(Ok(()), |assets| library.looks.add_shapes(assets))?;
    let prefabs = resources.get_or_insert_with(Prefabs::default);
    let (old, new) = (prefabs.replace(library), prefabs.library.clone());
    let mut entities = Vec::from_iter(edit.world().query_mut::<Entity>().with::<&Prefab>());
    entities.sort_unstable();
    entities.iter().for_each(|&entity| build(entity, edit, resources));
    for name in new.deleted.difference(&old.deleted).filter(|name| !name.contains('#')) {
        tracing::warn!("the prefab {name:?} has lost its file, and stays only until the app ends");
    }
    if let Some(assets) = resources.get_mut::<Assets>() {
        let shown = new.deleted.iter().filter_map(|name| new.nodes[name].look.drawable());
        old.looks.remove_shapes(&new.looks, &Vec::from_iter(shown.map(|it| it.shape)), assets);
    }
    Ok(())
}

fn build_prefabs(
    changes: Changes<Prefab>,
    states: Query<(&Prefab, Option<&Built>, Option<&Missing>)>,
    #[cfg(feature = "persistence")] (lists, unlisted): (Changes<SavedChildren>, Unlisted),
    #[cfg(feature = "persistence")] (stamps, unstamped): (Changes<Given>, Unstamped),
    prefabs: Res<Prefabs>,
    mut commands: Commands,
) -> Result {
    let mut outcome = Ok(());
    for (entity, _) in changes.changed() {
        let Some((prefab, built, missing)) = states.get(entity) else { continue };
        if built.is_some_and(|built| built.node.prefab == *prefab)
            || missing.is_some_and(|missing| missing.0 == *prefab)
        {
            continue;
        }
        if prefabs.library.nodes.contains_key(prefab.name()) {
            commands.queue(move |edit, resources| build(entity, edit, resources));
            continue;
        }
        commands.insert(entity, (Missing(prefab.clone()),));
        // A name from a server or a save is no fault of this game's code, so the game goes on.
        if !prefab.is_new {
            let name = prefab.name().to_owned();
            commands.queue(move |_, all| {
                all.get_or_insert_with(Prefabs::default).report_missing(&name)
            });
        } else if outcome.is_ok() {
            let named = |cause| Error::Invalid(format!("the Prefab of {entity:?}: {cause}"));
            outcome = prefabs.node(prefab.name()).map(drop).map_err(named);
        }
    }
    // It has been loaded after it was built, or has begun to be saved.
    #[cfg(feature = "persistence")]
    for entity in stamps.changed().map(|(entity, _)| entity).chain(&unstamped) {
        commands.queue(move |edit, resources| {
            if let Some(node) = own_node(entity, edit) {
                saves::follow_file(entity, &node, edit, resources);
            }
            saves::stamp(entity, edit);
        });
    }
    // Its saved children have been loaded or unloaded, or it has begun to be saved.
    #[cfg(feature = "persistence")]
    for entity in lists.changed().map(|(entity, _)| entity).chain(&unlisted) {
        commands.queue(move |edit, resources| {
            if let Some(node) = own_node(entity, edit) {
                build::apply((entity, &node, false), |_| {}, edit, resources);
            }
        });
    }
    outcome
}

/// What an entity was built from, unless it has since named a prefab that is not here.
#[cfg(feature = "persistence")]
fn own_node(entity: Entity, edit: &Edit) -> Option<Arc<super::library::Node>> {
    let node = &edit.get::<Built>(entity)?.node;
    edit.get::<Prefab>(entity).is_none_or(|own| *own == node.prefab).then(|| node.clone())
}

/// Builds an entity from the prefab that it names, if that is known and it has not been already.
pub(super) fn build(entity: Entity, edit: &mut Edit, resources: &Resources) {
    let Some((prefab, all)) = edit.get::<Prefab>(entity).zip(resources.get::<Prefabs>()) else {
        return;
    };
    let Some(node) = all.library.nodes.get(prefab.name()) else { return };
    let built = edit.get::<Built>(entity).map(|built| &built.node);
    if built.is_none_or(|built| !Arc::ptr_eq(built, node)) {
        // A reload changes saved components too. Only a prefab that has just arrived leaves them out.
        let is_new = prefab.is_new || built.is_some_and(|built| built.prefab == *prefab);
        #[cfg(feature = "net")]
        if is_new && built.is_none() {
            super::net::prepare(entity, node, edit, resources);
        }
        edit.remove::<Missing>(entity);
        build::apply((entity, node, is_new), |_| {}, edit, resources);
    }
}
