//! Takes parties from the town into caves and back, and fills each cave with mobs.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_hosting::{Series, Travel, Travelling};
use hecaton_navigation::{Agent, Navigation, Status};
use hecaton_net::{Replicated, Zone};
use hecaton_persistence::Character;

use crate::Settings;

pub const CAVE: &str = "cave";
const ENTRANCE: Vec3 = Vec3::new(0.0, 0.0, 10.0);
const STROLL_M: f32 = 12.0;

/// How long a player has been in this zone or cave.
#[derive(Default)]
struct Stay(Duration);

pub fn plugin(app: &mut App) {
    app.require::<Character, Stay>().add_systems(Stage::Tick, (count_stays, fall_in));
    match app.resource::<Zone>().name() {
        CAVE => app
            .add_plugin(hecaton_navigation::plugin)
            .add_systems(Stage::Tick, (spawn_mobs, stroll, leave)),
        _ => app.add_systems(Stage::Tick, enter),
    };
}

fn count_stays(time: Res<Time>, mut stays: Query<&mut Stay>) {
    stays.iter_mut().for_each(|stay| stay.0 += time.delta());
}

fn enter(
    (settings, series): (Res<Settings>, Series),
    mut players: Query<(Entity, &mut Stay), (With<Character>, Without<Travelling>)>,
    mut commands: Commands,
) {
    series.set("in_town", players.iter_mut().count() as f64);
    let wait = Duration::from_millis(settings.town_ms);
    let mut ready = Vec::from_iter(players.iter_mut().filter(|(_, stay)| stay.0 >= wait));
    for party in ready.chunks_exact_mut(settings.party.max(1)) {
        party.iter_mut().for_each(|(_, stay)| stay.0 = Duration::ZERO);
        let arrival = (Transform::from_translation(ENTRANCE),);
        commands.enter_instance(party.iter().map(|member| member.0), CAVE, arrival);
        series.add("parties", 1);
    }
}

fn leave(settings: Res<Settings>, players: Query<(Entity, &Stay)>, mut commands: Commands) {
    let length = Duration::from_millis(settings.cave_ms);
    players
        .iter()
        .filter(|(_, stay)| stay.0 >= length)
        .for_each(|(it, _)| commands.leave_instance(it));
}

fn fall_in((settings, zone): (Res<Settings>, Res<Zone>), players: Query<(&Character, &Stay)>) {
    let Some((jinx, _)) = settings.jinx.as_ref().filter(|(_, place)| place == zone.name()) else {
        return;
    };
    let is_due = players.iter().any(|(it, stay)| it.name() == jinx && stay.0.as_secs() >= 1);
    assert!(!is_due, "the roof has fallen in");
}

fn spawn_mobs(
    (settings, navigation): (Res<Settings>, Res<Navigation>),
    mut is_done: Local<bool>,
    mut commands: Commands,
) {
    if !navigation.mesh().is_empty() && !std::mem::replace(&mut *is_done, true) {
        for place in (0..settings.mobs).filter_map(|seed| navigation.mesh().random_point(seed)) {
            commands.spawn((
                Replicated::NEARBY,
                Transform::from_translation(place),
                Agent::new(1.5),
            ));
        }
    }
}

fn stroll(
    (time, navigation, series): (Res<Time>, Res<Navigation>, Series),
    mut mobs: Query<(&Transform, &mut Agent)>,
) {
    let mut count = 0;
    for (place, agent) in &mut mobs {
        count += 1;
        if agent.status() != Status::Moving {
            let seed = time.tick().0 << 20 | count;
            let goal = navigation.mesh().random_point_near(place.translation, STROLL_M, seed);
            goal.into_iter().for_each(|goal| agent.go_to(goal));
        }
    }
    series.set("mobs", count as f64);
}
