//! The game, at 30 ticks a second: orcs close in, the knight cuts them down, and they come back.

use hecaton::prelude::*;
use hecaton::spatial::{self, Category, Grid, SpatialIndex};
use hecaton_humanoid::{ATTACK_SECONDS, RUN_SPEED, STRIKE_SECONDS, WALK_SPEED};
use hecaton_persistence::{Persist, Saved};
use hecaton_viewer::{Key, UserInput};

const ORC: Category = Category::new(0);
const FIELD_RADIUS: f32 = 200.0;
const ELBOW_ROOM: f32 = 1.3;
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

    fn walk(&mut self, place: &mut Transform, velocity: Vec3, facing: Vec3, seconds: f32) {
        place.translation += velocity * seconds;
        self.speed += (velocity.length() - self.speed) * 8.0 * seconds;
        if facing != Vec3::ZERO {
            let wanted = Quat::from_rotation_y((-facing.x).atan2(-facing.z));
            place.rotation = place.rotation.lerp(wanted, 10.0 * seconds);
        }
    }
}

pub fn add(app: &mut App, orcs: u32) -> Result {
    let field = Grid::new(Vec2::splat(-FIELD_RADIUS), Vec2::splat(FIELD_RADIUS), 2.0)?;
    app.insert_resource(Clock::new(30)?)
        .add_plugin(spatial::plugin(field))
        .add_systems(Stage::Tick, (index_orcs, play_knight, play_orcs));
    app.spawn((Saved, Transform::IDENTITY, Fighter::default(), Knight::default()));
    for number in 0..orcs {
        // As the seeds of a sunflower, which fill a disc evenly.
        let (angle, radius) = (number as f32 * 2.399_963, (80.0 + 1.5 * number as f32).sqrt());
        let at = Quat::from_rotation_y(angle) * Vec3::Z * radius;
        let place = Transform::from_translation(at).looking_at(Vec3::ZERO, Vec3::Y);
        app.spawn((Saved, place, Fighter::default()));
    }
    Ok(())
}

/// Those of a game that was loaded are new entities too.
fn index_orcs(
    new: Query<Entity, (With<Fighter>, Without<Knight>, Without<Category>)>,
    mut commands: Commands,
) {
    new.iter().for_each(|orc| commands.insert(orc, (ORC,)));
}

fn play_knight(
    (input, time, index): (Res<UserInput>, Res<Time>, Res<SpatialIndex>),
    mut knights: Query<(&mut Transform, &mut Fighter, &mut Knight)>,
    mut orcs: Query<&mut Fighter, Without<Knight>>,
) {
    let Some((place, fighter, knight)) = knights.single_mut() else { return };
    if knight.wounds >= 1.0 && input.held(Key::Enter) {
        (*fighter, *knight) = Default::default();
    } else if knight.wounds >= 1.0 {
        *fighter = Fighter { fallen: Some(0.0), ..Fighter::default() };
        return;
    }
    let seconds = time.delta_secs();
    knight.wounds = (knight.wounds - 0.03 * seconds).max(0.0);
    fighter.walk(place, input.wasd() * RUN_SPEED, input.wasd(), seconds);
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
    (time, index): (Res<Time>, Res<SpatialIndex>),
    mut knights: Query<(&Transform, &mut Knight)>,
    mut orcs: Query<(&mut Transform, &mut Fighter), Without<Knight>>,
    mut blows: Local<Gather<f32>>,
) {
    let Some((prey, knight)) = knights.single_mut() else { return };
    let (seconds, hunting) = (time.delta_secs(), knight.wounds < 1.0);
    orcs.par_gather(&mut blows, |(place, orc), blows| {
        let (ahead, distance) = (prey.translation - place.translation).normalize_and_length();
        if let Some(fallen) = &mut orc.fallen {
            *fallen += seconds;
            if *fallen > CORPSE_SECONDS {
                (place.translation, *orc) = (-ahead * FIELD_RADIUS, Fighter::default());
            }
            return;
        }
        // Neighbours push it away, and one in front makes it wait.
        let (mut push, mut pace) = (Vec3::ZERO, f32::from(hunting && distance > ORC_REACH));
        for other in index.in_radius(place.translation, ELBOW_ROOM, ORC) {
            let away = (place.translation - other.position) / ELBOW_ROOM;
            push += away * (1.0 - away.length());
            pace *= f32::from(away.dot(ahead) > -0.6);
        }
        orc.walk(place, (ahead * pace + push) * WALK_SPEED, ahead, seconds);
        let in_reach = hunting && distance <= ORC_REACH;
        if orc.attack(in_reach, seconds) && in_reach {
            blows.push(0.02);
        }
    });
    knight.wounds += blows.drain().sum::<f32>();
}
