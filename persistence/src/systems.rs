//! The steps of a tick's saving. They run next to each other in `PostTick`, so every type is
//! collected from the same world.

use hecaton::prelude::*;
use hecaton::{Tracked, Types};

use crate::saves::LAST_FLUSH;
use crate::tracker::admission::Admission;
use crate::tracker::arrivals::refuse;
use crate::tracker::types::{SavedTypes, TypeIndex};
use crate::{BelongsTo, Character, Error, HandOff, Login, Persist, SaveStats, Saved, Saves};

/// The set of the `Startup` systems that load the zone's entities and resources. They come where
/// [`open_saves`](crate::PersistApp::open_saves) was called.
#[derive(Clone, Copy, Debug)]
pub struct LoadWorld;

/// The set of the `PostTick` systems that save. A system that is ordered before it has its changes
/// saved with the tick's. It exists in any app that calls [`persist`](crate::PersistApp::persist).
#[derive(Clone, Copy, Debug)]
pub struct SaveTick;

pub(crate) fn install(app: &mut App, saves: Saves) {
    let round = (settle_saves, watch_saves, begin_saves, load_resources, submit_saves);
    app.insert_resource(saves.stats())
        .insert_resource(saves)
        .on_stop(save_at_last)
        .keep_tombstones::<Saved>()
        .keep_tombstones::<BelongsTo>()
        .keep_tombstones::<Character>()
        .add_systems(Stage::Startup, (load_world, load_resources).chain().in_set(LoadWorld))
        .add_systems(Stage::PostTick, round.chain().in_set(SaveTick));
    for (kind, saved_type) in SavedTypes::new(app.resource()).all.iter().enumerate() {
        (saved_type.part.watch)(app, kind);
    }
}

fn save_at_last(app: &mut App) -> Result {
    let flushed = app.resources().get_mut::<Saves>().map_or(Ok(()), |it| it.flush(LAST_FLUSH));
    Ok(flushed.map_err(|error| format!("the last changes were not all saved: {error}"))?)
}

pub(crate) fn watch<T: Persist + Tracked>(app: &mut App, kind: TypeIndex) {
    let collect = move |changes: Changes<T>, resource: Option<Res<T>>, saves: ResMut<Saves>| {
        let Saves { tracker, queue, .. } = saves.into_inner();
        if queue.is_saving() {
            tracker.collect(kind, &changes, resource.as_deref(), &mut queue.batcher.unsaved);
        }
    };
    let name = format!("collect_saves<{}>", hecaton::short_type_name::<T>());
    let collect = collect.named(&name).after(load_resources).before(submit_saves);
    app.add_systems(Stage::PostTick, collect);
}

fn load_world(
    (types, admission): (Res<Types>, Option<Res<Admission>>),
    saves: ResMut<Saves>,
    mut edit: Edit,
) -> Result<(), Error> {
    let Saves { tracker, queue, .. } = saves.into_inner();
    tracker.types = SavedTypes::new(&types).admitting(admission.as_deref());
    tracker.follow_lease(&mut edit, queue)
}

fn load_resources(resources: &mut Resources) {
    let edits =
        resources.get_mut::<Saves>().map(|it| std::mem::take(&mut it.tracker.resource_edits));
    edits.into_iter().flatten().for_each(|edit| edit(resources));
}

/// What is ordered after a system with commands sees those of all earlier systems applied.
fn settle_saves(_: Commands) {}

fn watch_saves(
    (marks, owners, parents): (Changes<Saved>, Changes<BelongsTo>, Changes<Parent>),
    (characters, hand_offs, alive): (Changes<Character>, Changes<HandOff>, Changes<Alive>),
    logins: Query<Entity, With<Login>>,
    saves: ResMut<Saves>,
) {
    let Saves { tracker, logging_in, .. } = saves.into_inner();
    logging_in.clear();
    logging_in.extend(logins.iter());
    let others = (parents.entities().chain(characters.entities()).chain(hand_offs.entities()))
        .chain(alive.removed().iter().map(|gone| gone.entity))
        .chain(logging_in.iter().copied())
        .filter(|&entity| tracker.holdings.is_involved(entity));
    tracker.touched.extend(marks.entities().chain(owners.entities()).chain(others));
    let vanished = alive.removed().iter().filter(|gone| gone.stale).map(|gone| gone.entity);
    tracker.vanished.extend(vanished.filter(|&entity| tracker.holdings.nodes.contains(entity)));
}

fn begin_saves(time: Res<Time>, saves: ResMut<Saves>, mut edit: Edit) -> Result<(), Error> {
    let saves = saves.into_inner();
    while saves.receive(std::time::Duration::ZERO) {}
    let Saves { tracker, queue, link, .. } = saves;
    queue.batcher.is_torn = true;
    let reloaded = tracker.follow_lease(&mut edit, queue);
    if queue.is_halted() {
        tracker.touched.clear();
    }
    tracker.admit(link.now(), &mut edit, queue);
    reloaded.and(tracker.begin_round(time.tick(), &mut edit, queue))
}

fn submit_saves(
    time: Res<Time>,
    saves: ResMut<Saves>,
    mut stats: ResMut<SaveStats>,
    mut edit: Edit,
) {
    let saves = saves.into_inner();
    saves.tracker.save_targets(&mut edit, &mut saves.queue);
    saves.tracker.unload(&mut edit, &saves.queue);
    saves.queue.batcher.forget_departed(|id| saves.tracker.is_here(id));
    queue_logins(saves, &mut edit);
    // After a reload, this tick's number is still from before the clock was set.
    let tick = time.tick().max(saves.queue.batcher.durable_tick);
    saves.queue.batcher.end_round(tick, saves.link.now());
    saves.send(false);
    *stats = saves.stats();
    plot!("save lag (ms)", stats.lag.as_secs_f64() * 1e3);
    plot!("save backlog", stats.backlog as f64);
}

fn queue_logins(Saves { queue, logging_in, link, .. }: &mut Saves, edit: &mut Edit) {
    let (now, timeout) = (link.now(), queue.settings.login_timeout);
    let is_wanted = |entity, name: &str| edit.get(entity).map(Login::name) == Some(name);
    for (entity, error) in queue.logins.prune(is_wanted, (now, timeout), &mut queue.batcher) {
        let error = error.or_else(|| queue.failure().cloned());
        refuse(entity, error.unwrap_or(Error::Timeout(timeout)), edit);
    }
    for &entity in logging_in.iter() {
        let Some(login) = edit.get::<Login>(entity) else { continue };
        let queued = match edit.get::<Character>(entity) {
            Some(playing) => Err(Error::AlreadyLoggedIn { name: playing.name().into() }),
            None if queue.logins.is_known(entity, &login.name) => Ok(()),
            None if queue.is_halted() => queue.check_room(0),
            None => {
                (queue.check_backlog(0)).and_then(|()| queue.logins.begin(entity, &login.name, now))
            }
        };
        queued.unwrap_or_else(|error| refuse(entity, error, edit));
    }
}
