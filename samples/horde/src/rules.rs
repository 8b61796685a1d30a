//! The game, at 30 ticks a second: orcs close in between the ruins, the knight cuts them down, and they come back.

use hecaton::prelude::*;
use hecaton::spatial::{self, Category, Grid, SpatialIndex};
use hecaton_collision::{Character, Collider, Controller, Footing, Solids};
use hecaton_humanoid::{ATTACK_SECONDS, RUN_SPEED, STRIKE_SECONDS, WALK_SPEED};
use hecaton_navigation::{Agent, AgentSize, Navigation, NavigationConfig};
use hecaton_persistence::{Persist, Saved};
use hecaton_viewer::{Key, UserInput};

const ORC: Category = Category::new(0);
const FIELD_RADIUS: f32 = 200.0;
/// With room for its elbows.
const ORC_RADIUS: f32 = 0.6;
const RUINS: u32 = 120;
const ORC_REACH: f32 = 1.7;
const SWORD_REACH: f32 = 3.0;
const CORPSE_SECONDS: f32 = 4.0;

#[derive(Clone, Debug, Default, PartialEq, Persist)]
pub struct Knight {
    /// From 0 to 1. At 1 he is dead.
    pub wounds: f32,
    pub kills: u32,
}

/// What the knight or an orc is doing.
#[derive(Clone, Debug, Default, PartialEq, Persist)]
pub struct Fighter {
    pub speed: f32,
    /// Seconds since its attack began, and since it fell.
    pub attacking: Option<f32>,
    pub fallen: Option<f32>,
}

impl Fighter {
    /// Goes on with an attack, or begins one if `wanted`. Returns whether the blow lands now.
    fn attack(&mut self, wanted: bool, seconds: f32) -> bool {
        let before = self.attacking.unwrap_or(0.0);
        self.attacking = match self.attacking {
            Some(_) => Some(before + seconds).filter(|&now| now < ATTACK_SECONDS),
            None => wanted.then_some(0.0),
        };
        let lands = STRIKE_SECONDS.start + 0.1;
        before < lands && self.attacking >= Some(lands)
    }

    fn ease_speed(&mut self, speed: f32, seconds: f32) {
        self.speed += (speed - self.speed) * 8.0 * seconds;
    }
}

/// As the seeds of a sunflower, which fill a disc evenly. Each faces the centre.
fn sunflower(number: u32, hole: f32, spacing: f32) -> Transform {
    let (angle, radius) = (number as f32 * 2.399_963, (hole + spacing * number as f32).sqrt());
    Transform::from_translation(Quat::from_rotation_y(angle) * Vec3::Z * radius)
        .looking_at(Vec3::ZERO, Vec3::Y)
}

pub fn add(app: &mut App, orcs: u32) -> Result {
    let field = Grid::new(Vec2::splat(-FIELD_RADIUS), Vec2::splat(FIELD_RADIUS), 2.0)?;
    let sizes = NavigationConfig::for_sizes([AgentSize::new(ORC_RADIUS, 1.8)]);
    app.insert_resource(Clock::new(30)?)
        .insert_resource(Navigation::new(sizes)?)
        .add_plugin(hecaton_navigation::plugin)
        .require::<Knight, Character>()
        .require::<Knight, Footing>()
        .add_plugin(spatial::plugin(field))
        .add_systems(Stage::Tick, (enlist_orcs, play_knight, play_orcs));
    app.spawn((Saved, Transform::IDENTITY, Fighter::default(), Knight::default()));
    for number in 0..orcs {
        app.spawn((Saved, sunflower(number, 80.0, 1.5), Fighter::default()));
    }
    let ground = Collider::cuboid(Vec3::new(2.2 * FIELD_RADIUS, 1.0, 2.2 * FIELD_RADIUS));
    app.spawn((Transform::from_xyz(0.0, -0.5, 0.0), ground));
    for number in 0..RUINS {
        // Half of each wall is under the ground.
        let size = Vec3::new(4.0 + (number % 5) as f32 * 2.0, 6.0, 1.0);
        let look = Primitive::cuboid(size, color::hex(0x8d8a82));
        app.spawn((sunflower(number, 150.0, 80.0), Collider::cuboid(size), look));
    }
    Ok(())
}

/// Those of a game that was loaded are new entities too.
fn enlist_orcs(
    new: Query<Entity, (With<Fighter>, Without<Knight>, Without<Category>)>,
    mut commands: Commands,
) {
    let mut agent = Agent::new(WALK_SPEED).with_size(ORC_RADIUS, 1.8);
    agent.stop_within = 0.2;
    new.iter().for_each(|orc| commands.insert(orc, (ORC, agent.clone())));
}

fn play_knight(
    (input, time, index, solids): (Res<UserInput>, Res<Time>, Res<SpatialIndex>, Res<Solids>),
    mut knights: Query<(&mut Transform, &mut Footing, &mut Fighter, &mut Knight)>,
    mut orcs: Query<&mut Fighter, Without<Knight>>,
) {
    let Some((place, footing, fighter, knight)) = knights.single_mut() else { return };
    if knight.wounds >= 1.0 && input.held(Key::Enter) {
        (*fighter, *knight) = Default::default();
    } else if knight.wounds >= 1.0 {
        *fighter = Fighter { fallen: Some(0.0), ..Fighter::default() };
        return;
    }
    let seconds = time.delta_secs();
    knight.wounds = (knight.wounds - 0.03 * seconds).max(0.0);
    let velocity = input.wasd() * RUN_SPEED;
    Controller::default().advance(&solids, &mut place.translation, footing, velocity, seconds);
    fighter.ease_speed(velocity.length(), seconds);
    if velocity != Vec3::ZERO {
        let wanted = Quat::from_rotation_y((-velocity.x).atan2(-velocity.z));
        place.rotation = place.rotation.lerp(wanted, 10.0 * seconds);
    }
    place.translation = place.translation.clamp_length_max(FIELD_RADIUS / 2.0);
    if fighter.attack(input.held(Key::Space) || input.held(Key::MouseLeft), seconds) {
        for hit in index.in_radius(place.translation + place.forward(), SWORD_REACH, ORC) {
            if let Some(orc) = orcs.get_mut(hit.entity).filter(|orc| orc.fallen.is_none()) {
                *orc = Fighter { fallen: Some(0.0), ..Fighter::default() };
                knight.kills += 1;
            }
        }
    }
}

fn play_orcs(
    time: Res<Time>,
    mut knights: Query<(Entity, &Transform, &mut Knight)>,
    mut orcs: Query<(&mut Transform, &mut Fighter, &mut Agent), Without<Knight>>,
    mut blows: Local<Gather<f32>>,
) {
    let Some((quarry, prey, knight)) = knights.single_mut() else { return };
    let (seconds, hunting) = (time.delta_secs(), knight.wounds < 1.0);
    orcs.par_gather(&mut blows, |(place, orc, agent), blows| {
        let (ahead, distance) = (prey.translation - place.translation).normalize_and_length();
        agent.speed = if orc.fallen.is_some() { 0.0 } else { WALK_SPEED };
        match hunting && orc.fallen.is_none() {
            true => agent.follow(quarry),
            false => agent.stop(),
        }
        if let Some(fallen) = &mut orc.fallen {
            *fallen += seconds;
            if *fallen > CORPSE_SECONDS {
                (place.translation, *orc) = (-ahead * FIELD_RADIUS, Fighter::default());
            }
            return;
        }
        orc.ease_speed(agent.velocity().length(), seconds);
        let in_reach = hunting && distance <= ORC_REACH;
        if orc.attack(in_reach, seconds) && in_reach {
            blows.push(0.02);
        }
    });
    knight.wounds += blows.drain().sum::<f32>();
}
