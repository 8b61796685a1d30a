//! Takes a player to another zone or into an instance.
//!
//! The save that logs the character out also binds it for its goal, so it is never in two places. Its
//! player is sent there once that save is on disk, and again at any login that comes elsewhere instead.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hecaton::hecs::DynamicBundle;
use hecaton::prelude::*;
use hecaton_net::{Connection, Predicted, Replicated, Server, Zone};
use hecaton_persistence::{Character, Error, HandOff, HandedOff, Login, LoginFailed, Persist};

use crate::InstanceId;
use crate::instances::{Handle, Phase};
use crate::realm::Realm;

const RETRY_PAUSE: Duration = Duration::from_secs(1);
const NOT_HOSTED: &str = "the game is not hosted: call `hosted` on its Launcher";

/// Travel for [`Commands`], in a [hosted](crate::Hosted) game that has
/// [characters](crate::HostingApp::characters). Each player's client follows by itself.
///
/// `arrival` is a tuple of saved components that the character has when it gets there, such as
/// `(Transform::from_xyz(0.0, 0.0, 5.0),)`. A call does nothing while a player whom it names is
/// [`Travelling`], so a portal can make it in every tick. Each player then gets a [`Departed`] or a
/// [`TravelFailed`]. For a second after a failure, the same call does nothing either.
pub trait Travel: sealed::Sealed {
    /// Takes a player to the zone of this name in the settings.
    fn hand_off(
        &mut self,
        player: Entity,
        zone: &str,
        arrival: impl DynamicBundle + Send + Sync + 'static,
    );

    /// Opens a fresh instance, whose [`Zone`] has the name `kind`, and takes a party into it.
    fn enter_instance(
        &mut self,
        party: impl IntoIterator<Item = Entity>,
        kind: &str,
        arrival: impl DynamicBundle + Clone + Send + Sync + 'static,
    );

    /// Takes one more player into an instance that this process has opened.
    fn join_instance(
        &mut self,
        player: Entity,
        instance: InstanceId,
        arrival: impl DynamicBundle + Send + Sync + 'static,
    );

    /// Takes a player out of this instance, to the place in its home zone from which it set out.
    fn leave_instance(&mut self, player: Entity);
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::Commands<'_> {}
}

/// An event on the server: a player has set out, and its entity is no longer a `Character`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Departed {
    /// Its character's name.
    pub name: String,
    /// The instance that it goes to, if any, which others can [join](Travel::join_instance).
    pub instance: Option<InstanceId>,
}

/// An event on the server: a player could not [`Travel`], and is where it was.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TravelFailed {
    /// Its entity.
    pub player: Entity,
    /// Why, in words that the player may be shown.
    pub reason: String,
}

/// Saved on a character for as long as it is in an instance, or on its way there.
#[derive(Clone, PartialEq, Persist)]
pub struct InstanceVisit {
    pub instance: u64,
    /// Where it was in the zone before.
    pub from: Option<Transform>,
}

#[derive(Clone)]
enum Goal {
    Zone(String),
    Instance(Arc<Handle>),
    /// With the name of this instance's home.
    Home(String),
}

/// On a player who is about to [`Travel`], as while its instance opens. Leave it out of new parties, with
/// `Without<Travelling>`.
pub struct Travelling {
    /// What the game called the goal.
    label: Arc<str>,
    goal: Result<Goal, String>,
    arrival: Box<dyn FnOnce(&mut Edit) + Send + Sync>,
}

hecaton::opaque_debug!(Travelling);

/// On a player who could not go to the goal with this label at that time.
struct Thwarted(Arc<str>, Instant);

impl Travel for Commands<'_> {
    fn hand_off(
        &mut self,
        player: Entity,
        zone: &str,
        arrival: impl DynamicBundle + Send + Sync + 'static,
    ) {
        set_out(self, vec![(player, arrival)], zone, |zone, realm, _| match realm.has_zone(zone) {
            true => Ok(Goal::Zone(zone.into())),
            false => {
                Err(format!("there is no zone {zone:?}: add it to the `zones` of the settings"))
            }
        });
    }

    fn enter_instance(
        &mut self,
        party: impl IntoIterator<Item = Entity>,
        kind: &str,
        arrival: impl DynamicBundle + Clone + Send + Sync + 'static,
    ) {
        let party = party.into_iter().map(|player| (player, arrival.clone())).collect();
        set_out(self, party, kind, |kind, realm, here| {
            Ok(Goal::Instance(realm.instances.open(kind, here)?))
        });
    }

    fn join_instance(
        &mut self,
        player: Entity,
        instance: InstanceId,
        arrival: impl DynamicBundle + Send + Sync + 'static,
    ) {
        set_out(self, vec![(player, arrival)], &format!("{:x}", instance.0), move |_, realm, _| {
            Ok(Goal::Instance(realm.instances.find(instance).ok_or("the instance has ended")?))
        });
    }

    fn leave_instance(&mut self, player: Entity) {
        set_out(self, vec![(player, ())], "its home", |_, _, here| match here.is_instance() {
            true => Ok(Goal::Home(here.home().into())),
            false => Err("this is no instance".into()),
        });
    }
}

/// Makes `party` go to what `choose` makes of `label`, if all of it is free to. So no party is split.
fn set_out(
    commands: &mut Commands,
    mut party: Vec<(Entity, impl DynamicBundle + Send + Sync + 'static)>,
    label: &str,
    choose: impl FnOnce(&str, &Realm, &Zone) -> Result<Goal, String> + Send + 'static,
) {
    if party.is_empty() {
        return;
    }
    let label: Arc<str> = label.into();
    commands.queue(move |edit, resources| {
        party.retain(|&(player, _)| edit.get::<Character>(player).is_some());
        let is_busy = |player| {
            let is_recent = |it: &Thwarted| it.0 == label && it.1.elapsed() < RETRY_PAUSE;
            edit.get::<Travelling>(player).is_some() || edit.get(player).is_some_and(is_recent)
        };
        if party.is_empty() || party.iter().any(|member| is_busy(member.0)) {
            return;
        }
        let hosted = resources.get::<Arc<Realm>>().zip(resources.get::<Zone>());
        let goal =
            hosted.map_or(Err(NOT_HOSTED.into()), |(realm, here)| choose(&label, realm, here));
        for (player, arrival) in party {
            let arrival = Box::new(move |edit: &mut Edit| _ = edit.insert(player, arrival));
            let _ = edit.insert(
                player,
                (Travelling { label: label.clone(), goal: goal.clone(), arrival },),
            );
        }
    });
}

/// It runs between the game's systems and the save, so none of them sees a character with its `arrival`.
pub fn depart(
    players: Query<(Entity, &Character, &Travelling)>,
    (mut departures, mut failures): (EventWriter<Departed>, EventWriter<TravelFailed>),
    mut commands: Commands,
) {
    for (player, character, Travelling { label, goal, .. }) in &players {
        let outcome = match goal {
            Ok(Goal::Instance(handle)) => match *handle.phase.lock() {
                Phase::Opening => continue,
                Phase::Open => Ok(Some(handle.id)),
                Phase::Over(reason) => Err(reason),
            },
            Ok(_) => Ok(None),
            Err(reason) => Err(reason.as_str()),
        };
        match outcome {
            Ok(instance) => {
                departures.send(Departed { name: character.name().into(), instance });
                commands.queue(move |edit, _| _ = leave(player, edit));
            }
            Err(reason) => {
                tracing::warn!(
                    player = character.name(),
                    to = &**label,
                    reason,
                    "a player cannot travel"
                );
                failures.send(TravelFailed { player, reason: reason.into() });
                commands.remove::<Travelling>(player);
                commands.insert(player, (Thwarted(label.clone(), Instant::now()),));
            }
        }
    }
}

fn leave(player: Entity, edit: &mut Edit) -> Option<()> {
    let Travelling { goal, arrival, .. } = edit.remove(player)?;
    let name = edit.get::<Character>(player)?.name().to_owned();
    let bound_for = match goal.ok()? {
        Goal::Home(home) => home,
        Goal::Zone(zone) => {
            edit.remove::<InstanceVisit>(player);
            zone
        }
        Goal::Instance(handle) => {
            let earlier = edit.get::<InstanceVisit>(player).map(|visit| visit.from);
            let from = earlier.unwrap_or(edit.get::<Transform>(player).copied());
            edit.insert(player, (InstanceVisit { instance: handle.id.0, from },)).ok()?;
            handle.guests.lock().insert(name);
            handle.save_name.clone()
        }
    };
    arrival(edit);
    edit.remove::<Replicated>(player);
    edit.remove::<Predicted>(player);
    edit.insert(player, (HandOff::to(&bound_for),)).ok()
}

/// Sends on the players whose characters are bound elsewhere, and tells those whose logins failed why.
pub fn send_on(
    (handed, failed): (Changes<HandedOff>, Changes<LoginFailed>),
    (realm, here): (Option<Res<Arc<Realm>>>, Option<Res<Zone>>),
    (server, connections): (Res<Server>, Query<&Connection>),
    mut commands: Commands,
) {
    let bound = failed.added().filter_map(|(player, failure)| match &failure.error {
        Error::BoundFor { zone, .. } => Some((player, zone.as_str())),
        error => {
            server.disconnect(player, &error.to_string());
            None
        }
    });
    for (player, goal) in handed.added().map(|(player, it)| (player, &*it.zone)).chain(bound) {
        let Some(Connection { name, .. }) = connections.get(player) else { continue };
        let hosted = realm.as_ref().zip(here.as_ref());
        if let Some(way) = hosted.and_then(|(realm, here)| realm.way(name, goal, here)) {
            tracing::debug!(player = name.as_str(), to = way.route, "a player is sent on");
            server.send_on(player, way.address.as_deref(), &way.route);
        } else {
            commands.remove::<HandedOff>(player);
            commands.remove::<LoginFailed>(player);
            commands.insert(player, (Login::new(name).overriding_hand_off(),));
        }
    }
}
