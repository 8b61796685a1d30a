//! Shows the chests, each with a lid in the colour of what it holds.

use hecaton::prelude::*;

use crate::game::economy::Loot;

const CHEST: Vec3 = Vec3::new(0.7, 0.35, 0.45);

pub fn show_chests(chests: Changes<Loot>, mut commands: Commands) {
    for (chest, loot) in chests.added() {
        let lid = Primitive::cuboid(CHEST.with_y(0.1) * 1.05, color::distinct(loot.item as u64));
        let body = Primitive::cuboid(CHEST, color::hex(0x6b4423));
        for (part, height) in [(body, CHEST.y / 2.0), (lid, CHEST.y)] {
            commands.spawn((Parent(chest), Transform::from_xyz(0.0, height, 0.0), part));
        }
    }
}
