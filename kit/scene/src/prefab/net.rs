//! Prefabs on a server and its clients: what is sent, and spawns that a client predicts.

use std::sync::Arc;

use hecaton::RestoresItself;
use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;
use hecaton_net::{NetApp, Predicted, Remote, Replicated};

use super::built::Built;
use super::component::Prefab;
use super::inherit::Component;
use super::library::Node;
use super::sharing::Origin;

/// Sends the `Prefab` component, and lets files name the mark that asks for that. `Parent` is sent
/// too, or a replicated child would be shown at its offset from the world's origin.
pub(super) fn plugin(app: &mut App, build: Build) {
    app.register_as::<Replicated, Reach>().replicate::<Prefab>();
    app.replicate::<Parent>();
    super::agreement::plugin(app);
    app.on_client(move |app| {
        // A replay runs these with the shared systems. If the game's come first, a spawn is built with
        // its tick's commands. If they come after, it is built before they run again.
        let later = move |all: SpawnQuery, mut spawns: ResMut<Spawns>, mut commands: Commands| {
            spawns.0 = all.iter().collect();
            spawns.0.sort_unstable();
            if !spawns.0.is_empty() {
                commands.queue(move |edit, resources| build_spawns(build, edit, resources));
            }
        };
        let now = move |mut edit: Edit, all: &mut Resources| build_spawns(build, &mut edit, all);
        let systems = (later.named("find_predicted_prefabs"), now.named("build_predicted_prefabs"));
        app.insert_resource(Spawns(Vec::new()))
            .add_systems(Stage::Tick, systems.in_set(RestoresItself));
    });
}

type Build = fn(Entity, &mut Edit, &Resources);

/// A client's predicted spawns that have a prefab, until the server's arrive.
struct Spawns(Vec<Entity>);

type SpawnQuery<'a> = Query<
    'a,
    Entity,
    (With<Prefab>, Either<With<Predicted>, With<Defaults>>, Without<Remote>, Everyone),
>;

/// On a client's predicted spawn, the components that its prefab gave it.
struct Defaults(Vec<Arc<Component>>);

/// Readies an entity that has just been given a `Prefab` component, and has never been built.
pub(super) fn prepare(entity: Entity, node: &Node, edit: &mut Edit, resources: &Resources) {
    let origin = Origin::of(entity, true, edit, resources);
    // `spawn_predicted` gives this to an entity whose components name no other.
    if node.sharing.is_replicated && edit.get(entity) == Some(&Replicated::NEARBY) {
        edit.remove::<Replicated>(entity);
    }
    if origin.is_on_client && !origin.is_remote && edit.get::<Predicted>(entity).is_some() {
        let is_due =
            |it: &&Arc<Component>| origin.takes(it.sharing) && it.entry.get(edit, entity).is_none();
        let defaults = Defaults(node.components.iter().filter(is_due).cloned().collect());
        let _ = edit.insert(entity, (defaults,));
        // It is new again if a replay repeats the spawn.
        edit.get_mut::<Prefab>(entity).into_iter().for_each(|prefab| prefab.is_new = false);
    }
}

/// A client leaves out a prefab's `Replicated`, by which net knows that the server will send what a shared
/// system has just spawned.
pub(super) fn mark_copy(entity: Entity, edit: &mut Edit, resources: &Resources) {
    if crate::features::is_client(resources)
        && edit.get::<Predicted>(entity).is_some()
        && edit.get(entity).is_some_and(|it: &Built| it.node.sharing.is_replicated)
    {
        edit.set(entity, Some(&Replicated::NEARBY));
    }
}

/// A replay makes a spawn again in the same entity, so that must start from its prefab's values again.
fn build_spawns(build: Build, edit: &mut Edit, resources: &Resources) {
    for &entity in resources.get::<Spawns>().iter().flat_map(|spawns| &spawns.0) {
        let Some(prefab) = edit.get::<Prefab>(entity).filter(|it| it.is_new) else { continue };
        if let Some(Defaults(defaults)) = edit.get(entity) {
            let (mut again, mut prefab) = (EntityBuilder::new(), prefab.clone());
            defaults.iter().for_each(|component| component.add_to(&mut again));
            prefab.is_new = false;
            let _ = edit.insert(entity, again.add(prefab).build());
        }
        build(entity, edit, resources);
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
enum Reach {
    Nearby,
    Everywhere,
    Private,
    /// It has groups or a pool, which only code can give it.
    #[serde(skip_deserializing)]
    SetInCode,
}

impl From<&Replicated> for Reach {
    fn from(replicated: &Replicated) -> Self {
        match replicated {
            _ if *replicated == Replicated::NEARBY => Self::Nearby,
            _ if *replicated == Replicated::EVERYWHERE => Self::Everywhere,
            _ if *replicated == Replicated::PRIVATE => Self::Private,
            _ => Self::SetInCode,
        }
    }
}

impl From<Reach> for Replicated {
    fn from(reach: Reach) -> Self {
        match reach {
            Reach::Nearby => Self::NEARBY,
            Reach::Everywhere => Self::EVERYWHERE,
            Reach::Private | Reach::SetInCode => Self::PRIVATE,
        }
    }
}
