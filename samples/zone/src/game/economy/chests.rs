//! Loot: chests turn up near players and where mobs fall, and rot if nobody empties them. The zone saves them.

use hecaton::prelude::*;
use hecaton::spatial::{Category, SpatialIndex};
use hecaton_navigation::Navigation;
use hecaton_net::{Replicate, Replicated};
use hecaton_persistence::{BelongsTo, Character, Persist, Saved, Saves};

use super::records::{Destroyed, Made};
use super::{Gold, Item, contents};
use crate::game::places::walkable;
use crate::game::{Rules, Slain, TICK_HZ};

pub const CHEST: Category = Category::new(2);
/// Each player finds one in this many ticks, and it lasts as long.
const CHEST_TICKS: u64 = 20 * TICK_HZ as u64;
const SCATTER_M: f32 = 4.0;
/// Where chests are shown, no more are made beside this many, or a battle would bury its square.
const MOST_NEARBY: usize = 2;
const FINDS: [Item; 4] = [Item::Sword, Item::Shield, Item::Potion, Item::Gem];

#[derive(Clone, Copy, PartialEq, Persist)]
pub struct Chest {
    rots_at: Tick,
}

/// What players see of a chest.
#[derive(Clone, Copy, PartialEq, Replicate)]
pub struct Loot {
    pub gold: u64,
    pub item: Item,
}

/// Makes new chests, and those that were loaded, easy to find.
pub fn index(chests: Changes<Chest>, mut commands: Commands) {
    chests.added().for_each(|(chest, _)| commands.insert(chest, (CHEST,)));
}

/// In a level, puts them on walkable ground and shows them to players. The plain is for comparing
/// figures, so it sends only characters.
pub fn reveal(
    (navigation, saves): (Option<Res<Navigation>>, Res<Saves>),
    mut chests: Query<(Entity, &Gold, &mut Transform), (With<Chest>, Without<Loot>)>,
    (items, mut commands): (Query<&Item>, Commands),
) {
    let Some(navigation) = navigation else { return };
    for (chest, &Gold(gold), place) in &mut chests {
        // The saves learn what it holds at the end of the tick that made it.
        let Some(&item) = saves.held_by(chest).find_map(|item| items.get(item)) else { continue };
        let ground = walkable(navigation.mesh(), place.translation, 3.0 * SCATTER_M);
        place.translation = ground.unwrap_or(place.translation);
        commands.insert(chest, (Loot { gold, item }, Replicated::NEARBY));
    }
}

pub fn scatter(
    (time, rules, index): (Res<Time>, Res<Rules>, Res<SpatialIndex>),
    players: Query<&Transform, With<Character>>,
    (mut slain, mut saves): (EventReader<Slain>, ResMut<Saves>),
    mut commands: Commands,
) -> Result {
    let mut random = fastrand::Rng::with_seed(rules.seed ^ time.tick().0);
    let mut luck = random.fork();
    let finds = players.iter().filter(|_| luck.u64(..CHEST_TICKS) == 0).map(|it| it.translation);
    for near in slain.read().iter().map(|slain| slain.0).chain(finds) {
        if saves.check_room().is_err() {
            break;
        }
        if rules.ground.is_some()
            && index.in_radius(near, SCATTER_M, CHEST).nth(MOST_NEARBY - 1).is_some()
        {
            continue;
        }
        let [x, z] = [(); 2].map(|()| SCATTER_M * (2.0 * random.f32() - 1.0));
        let place = Transform::from_translation(near + Vec3::new(x, 0.0, z));
        let (gold, rots_at) = (random.u64(1..20), Tick(time.tick().0 + CHEST_TICKS));
        let chest = commands.spawn((Saved, Chest { rots_at }, Gold(gold), place));
        let item = commands.spawn((FINDS[random.usize(..FINDS.len())], BelongsTo(chest)));
        saves.record(&[], Made { gold, items: vec![item] })?;
    }
    Ok(())
}

pub fn decay(
    time: Res<Time>,
    (chests, mut holders): (Query<(Entity, &Chest, &Gold)>, Query<&mut BelongsTo>),
    mut saves: ResMut<Saves>,
    mut commands: Commands,
) {
    for (chest, _, &Gold(gold)) in chests.iter().filter(|(_, it, _)| it.rots_at <= time.tick()) {
        let items = contents(chest, &saves, &mut holders);
        if saves.record(&[], Destroyed { gold, items }).is_ok() {
            commands.despawn(chest);
        }
    }
}
