//! The game that is played: its types, and the systems that both sides run.

use hecaton::prelude::*;
use hecaton_net::*;

use super::plan::Plan;
use super::{history, ledger, messages, predicted};

/// In metres a second. Nothing moves faster than this within its parent.
pub const SPEED: f32 = 2.0;
pub const SIGHT: f32 = 70.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Replicate)]
pub enum Kind {
    Player,
    /// Acts on the input of whoever owns it.
    Cart,
    /// Predicted by those who are near.
    Ball,
    /// A predicted spawn, which a shared system despawns.
    Bomb,
    /// Not predicted, but shared systems mark and despawn it.
    Coin,
    /// Only ever shown.
    Prop,
}

/// Tells entities apart on both sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Replicate)]
pub struct Tag(pub Kind, pub u32);

/// The last tick in which anything about the entity changed.
#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub struct Stamp(pub u64);

#[derive(Clone, Debug, Default, PartialEq, Input)]
pub struct Controls {
    /// Whose input it is.
    pub player: Option<u32>,
    pub walk: f32,
    /// A number that no other press has.
    #[input(press)]
    pub cast: u16,
    #[input(press)]
    pub throw: bool,
    #[input(press)]
    pub grab: bool,
}

#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Actor {
    /// Of all that it has read in every tick, so that no wrong read is ever forgotten.
    pub hash: u32,
    pub is_armed: bool,
}

/// Each cast inserts or removes it.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Shield;
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Velocity(pub Vec3);
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Fuse(pub u32);
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Height(pub u32);
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Marked;
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Bag(pub Vec<u8>);
/// Only for the owner.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Secret(pub u32);
/// Only for the owner and a group.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Orders(pub u32);
/// On a replicated entity from a plain spawn of a shared system.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Litter;
/// A predicted resource: the first player's casts.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Score(pub u32);

/// A resource and an event that systems which are not shared write on both sides.
#[derive(Clone)]
struct Tide(u32);
#[derive(Clone)]
struct Gust(u32);

/// What the tide, the gust and the lift add up to for an actor in `tick`.
pub fn surroundings(plan: &Plan, tick: u64) -> u32 {
    let tick = tick as u32;
    3 * (tick - u32::from(plan.is_tide_late)) + 5 * tick + 7 * (tick - 1)
}

impl Actor {
    pub fn think(&mut self, controls: &Controls, dice: &mut Random, has_shield: bool, around: u32) {
        let Controls { player, walk, cast, .. } = *controls;
        let own = [player.unwrap_or(9), walk.to_bits(), cast.into(), has_shield.into()];
        for part in own.into_iter().chain([dice.bits() as u32, around]) {
            self.hash = (self.hash ^ part).wrapping_mul(0x9e37_79b1).rotate_left(13);
        }
    }
}

pub fn actor(tag: Tag) -> (Actor, Random, Controls) {
    (Actor { hash: 0, is_armed: true }, Random::with_seed(tag.1.into()), Controls::default())
}

pub fn install(app: &mut App, plan: Plan) {
    let mut config = ClientConfig::default();
    config.input_delay = plan.input_delay;
    app.insert_resource(Clock::new(plan.hz).unwrap()).insert_resource(config).insert_resource(plan);
    let transform = app.replicate::<Transform>().predicted();
    plan.interpolates.then(|| transform.interpolated());
    plan.has_hierarchies.then(|| app.replicate::<Parent>());
    app.replicate::<Tag>();
    app.replicate::<Stamp>();
    app.replicate::<Actor>().predicted();
    app.replicate::<Random>().predicted();
    app.replicate::<Shield>().predicted();
    app.replicate::<Velocity>().predicted();
    app.replicate::<Fuse>().predicted();
    app.replicate::<Marked>();
    app.replicate::<Bag>();
    app.replicate::<Litter>();
    app.replicate::<Secret>().owner_only();
    app.replicate::<Orders>().group_only();
    app.insert_resource(Score(0)).predict_resource::<Score>();

    app.insert_resource(Tide(0)).roll_back::<Tide>().roll_back::<Gust>();
    app.add_systems(if plan.is_tide_late { Stage::PostTick } else { Stage::PreTick }, rise);
    app.add_systems(Stage::PreTick, blow);
    if plan.replicates_lift {
        app.replicate::<Height>().predicted();
        app.on_server(|app| {
            app.spawn((Replicated::EVERYWHERE, Height(0), PredictedWithin::SIGHT));
        });
    } else {
        app.roll_back::<Height>().spawn((Height(0), Predicted));
    }

    app.input(Controls::default).shared((think, lift, act, grab, roll, burn)).server(welcome);
    ledger::install(app);
    messages::install(app);
    history::install(app);
    app.on_client(predicted::install);
}

fn welcome(mut joined: EventReader<Joined>, mut commands: Commands) {
    for joined in joined.read() {
        let tag = Tag(Kind::Player, joined.name.parse().unwrap());
        let viewer = Viewer::within(SIGHT, 0.0).in_group(Group(tag.1.into()));
        commands.insert(joined.client, (tag, viewer, Replicated::NEARBY, Transform::IDENTITY));
        commands.insert(joined.client, actor(tag));
    }
}

fn rise(time: Res<Time>, mut tide: ResMut<Tide>) {
    tide.0 = time.tick().0 as u32;
}

fn blow(time: Res<Time>, mut gusts: EventWriter<Gust>) {
    gusts.send(Gust(time.tick().0 as u32));
}

fn think(
    (tide, mut gusts): (Res<Tide>, EventReader<Gust>),
    lifts: Query<&Height, Everyone>,
    mut actors: Query<(&mut Actor, &Controls, &mut Random, Option<&Shield>)>,
) {
    let gust: u32 = gusts.read().iter().map(|gust| gust.0).sum();
    let around = 3 * tide.0 + 5 * gust + 7 * lifts.single().map_or(0, |height| height.0);
    for (actor, controls, dice, shield) in &mut actors {
        actor.think(controls, dice, shield.is_some(), around);
    }
}

fn lift(time: Res<Time>, mut lifts: Query<&mut Height>) {
    lifts.iter_mut().for_each(|height| height.0 = time.tick().0 as u32);
}

fn act(
    (time, mut score): (Res<Time>, ResMut<Score>),
    mut actors: Query<(Entity, &Tag, &Actor, &Controls, &mut Transform, Option<&Shield>)>,
    mut commands: Commands,
) {
    for (entity, tag, actor, controls, place, shield) in &mut actors {
        place.translation.z += controls.walk * SPEED * time.delta_secs();
        if controls.cast != 0 {
            score.0 += u32::from(*tag == Tag(Kind::Player, 0));
            match shield {
                Some(Shield) => commands.remove::<Shield>(entity),
                None => commands.insert(entity, (Shield,)),
            }
        }
        if controls.throw && actor.is_armed && tag.0 == Kind::Player {
            let tick = time.tick().0 as u32;
            let (bomb, fuse) = (Tag(Kind::Bomb, 2 * tick + tag.1), Fuse(1 + tick % 12));
            let flight = (Transform::IDENTITY, Velocity(Vec3::X * SPEED));
            commands.spawn_predicted(entity, (bomb, fuse, flight.0, flight.1));
        }
    }
}

/// A grab marks the first coin, or takes it if it is marked. With no coin, it drops litter.
fn grab(
    actors: Query<(&Actor, &Controls)>,
    all: Query<(Entity, &Tag, Option<&Marked>), Everyone>,
    mut commands: Commands,
) {
    if actors.iter().any(|(actor, controls)| controls.grab && actor.is_armed) {
        match all.iter().filter(|it| it.1.0 == Kind::Coin).min_by_key(|it| *it.1) {
            Some((coin, _, Some(Marked))) => commands.despawn(coin),
            Some((coin, _, None)) => commands.insert(coin, (Marked,)),
            None => _ = commands.spawn((Replicated::EVERYWHERE, Litter)),
        }
    }
}

fn roll(time: Res<Time>, mut all: Query<(&mut Transform, &Velocity)>) {
    all.iter_mut().for_each(|(place, it)| place.translation += it.0 * time.delta_secs());
}

fn burn(mut bombs: Query<(Entity, &mut Fuse)>, mut commands: Commands) {
    for (bomb, fuse) in &mut bombs {
        fuse.0 -= 1;
        (fuse.0 == 0).then(|| commands.despawn(bomb));
    }
}
