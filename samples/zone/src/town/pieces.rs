//! What the town is built from. Each piece stands on its place, with its front towards +Z.

use hecaton::prelude::*;
use hecaton::render::color::Color;
use hecaton::render::{Material, Mesh};
use hecaton_scene::{ColliderKind, LevelBuilder, LevelId, LevelMesh, LevelNode};

/// The width of a gate's opening.
pub const GATE_M: f32 = 8.0;
const WALL_HEIGHT_M: f32 = 7.0;
const TERRACE: Vec3 = Vec3::new(14.0, 4.0, 16.0);
const STAIRS: u8 = 16;
const TREAD_M: f32 = 0.6;
const STOREY_M: f32 = 3.0;
/// The width, storeys and depth of each kind of house, with the colours of its walls and its roof.
const HOUSES: [(f32, u8, f32, u32, u32); 6] = [
    (10.0, 2, 11.0, 0xe6d9bd, 0x9c4a32),
    (8.0, 3, 12.0, 0xd9c08f, 0x5b5f6b),
    (11.0, 2, 9.0, 0xc9d0c4, 0x7d3b2c),
    (9.0, 1, 10.0, 0xefe7d6, 0x8a6a3c),
    (12.0, 3, 12.0, 0xcfa98a, 0x474b57),
    (9.0, 2, 12.0, 0xb9c4cf, 0xa8583a),
];
const TIMBER: u32 = 0x4a3524;

pub struct Kit {
    pub level: LevelBuilder,
    /// Cubes of 1 m that stand on their origins, to be stretched.
    stone: LevelMesh,
    street: LevelMesh,
    paving: LevelMesh,
    grass: LevelMesh,
    timber: LevelMesh,
    /// The same, with a top that falls to nothing towards +X.
    wedge: LevelMesh,
    fir: LevelMesh,
    /// The solid body of each, and what is only seen.
    houses: [[LevelMesh; 2]; HOUSES.len()],
}

impl Kit {
    pub fn new(mut level: LevelBuilder) -> Self {
        let mut add = |mesh: Mesh| level.add_mesh([(mesh, Material::default())]);
        let [stone, street, paving, grass, timber] =
            [0x9a978f, 0x7f7768, 0xa39a88, 0x5d7f45, TIMBER].map(|hex| {
                let mut cube = Mesh::default();
                add_box(&mut cube, Vec3::ZERO, Vec3::ONE, color::hex(hex));
                add(cube)
            });
        let mut wedge = Mesh::default();
        add_prism(
            &mut wedge,
            &[(-0.5, 0.0), (0.5, 0.0), (-0.5, 1.0)],
            (0.0, 1.0),
            color::hex(0x8f8a7e),
        );
        let (wedge, fir) = (add(wedge), add(crate::fir::mesh()));
        let houses = HOUSES.map(|kind| house(kind).map(&mut add));
        Self { level, stone, street, paving, grass, timber, wedge, fir, houses }
    }

    fn add(&mut self, node: LevelNode, mesh: &LevelMesh, collider: ColliderKind) -> LevelId {
        self.level.add_node(node.with_mesh(mesh).with_collider(collider))
    }

    /// A stone box of this size, which stands on `offset` from a place.
    fn masonry(&mut self, name: &str, place: Transform, offset: Vec3, size: Vec3) {
        self.add(stretched(name, place, offset, size), &self.stone.clone(), ColliderKind::Box);
    }

    /// A sheet just over the ground, which is only seen.
    fn cover(&mut self, name: &str, place: Transform, side: f32, mesh: LevelMesh) {
        self.add(
            stretched(name, place, Vec3::ZERO, Vec3::new(side, 0.02, side)),
            &mesh,
            ColliderKind::None,
        );
    }

    pub fn ground(&mut self, centre: Transform, side: f32, square: f32) {
        let ground = stretched("Ground", centre, Vec3::NEG_Y, Vec3::new(side, 1.0, side));
        self.add(ground, &self.street.clone(), ColliderKind::Box);
        self.cover("Square", centre, square, self.paving.clone());
    }

    pub fn green(&mut self, place: Transform, side: f32) {
        self.cover("Green", place, side, self.grass.clone());
    }

    pub fn house(&mut self, place: Transform, random: &mut fastrand::Rng) {
        let [body, trim] = self.houses[usize::from(random.u8(..HOUSES.len() as u8))].clone();
        let house =
            self.add(LevelNode::new("House").with_transform(place), &body, ColliderKind::Hull);
        self.add(LevelNode::new("Trim").with_parent(house), &trim, ColliderKind::None);
    }

    pub fn tree(&mut self, place: Transform) {
        let trunk = stretched("Trunk", place, Vec3::ZERO, Vec3::new(0.6, 2.5, 0.6));
        self.add(trunk, &self.timber.clone(), ColliderKind::Box);
        self.add(
            LevelNode::new("Fir").with_transform(place),
            &self.fir.clone(),
            ColliderKind::None,
        );
    }

    pub fn wall(&mut self, place: Transform, length: f32) {
        self.masonry("Wall", place, Vec3::ZERO, Vec3::new(length, WALL_HEIGHT_M, 3.0));
    }

    pub fn gate(&mut self, place: Transform) {
        self.masonry("Arch", place, Vec3::Y * 5.0, Vec3::new(GATE_M, 3.5, 4.0));
        for side in [-1.0, 1.0] {
            let tower = Vec3::new(5.0, WALL_HEIGHT_M + 5.0, 6.0);
            self.masonry("Tower", place, Vec3::X * side * (GATE_M + tower.x) / 2.0, tower);
        }
    }

    /// Two terraces, each with stairs in front and a slope at its far end, and a bridge over the street
    /// between them.
    pub fn terraces(&mut self, street: Transform, street_m: f32) {
        let deck = Vec3::new(street_m, 0.5, 6.0);
        let back = Vec3::NEG_Z * 6.0;
        self.masonry("Bridge", street, back + Vec3::Y * (TERRACE.y - deck.y), deck);
        for side in [-1.0, 1.0] {
            let parapet = back + Vec3::new(0.0, TERRACE.y, side * (deck.z / 2.0 - 0.2));
            self.masonry("Parapet", street, parapet, Vec3::new(street_m, 1.0, 0.4));
            let middle = back + Vec3::X * side * (street_m + TERRACE.x) / 2.0;
            self.masonry("Terrace", street, middle, TERRACE);
            let (foot, size) =
                (middle + Vec3::X * side * TERRACE.x, Vec3::new(side * TERRACE.x, TERRACE.y, 8.0));
            self.add(
                stretched("Slope", street, foot, size),
                &self.wedge.clone(),
                ColliderKind::Hull,
            );
            for step in 1..STAIRS {
                let out = TERRACE.z / 2.0 + TREAD_M * (f32::from(step) - 0.5);
                let height = TERRACE.y * f32::from(STAIRS - step) / f32::from(STAIRS);
                self.masonry(
                    "Step",
                    street,
                    middle + Vec3::Z * out,
                    Vec3::new(8.0, height, TREAD_M),
                );
            }
        }
    }
}

fn stretched(name: &str, place: Transform, offset: Vec3, size: Vec3) -> LevelNode {
    LevelNode::new(name)
        .with_transform(place.with_translation(place.transform_point(offset)).with_scale(size))
}

/// Its roof is too steep to walk on.
fn house((width, storeys, depth, plaster, tiles): (f32, u8, f32, u32, u32)) -> [Mesh; 2] {
    let [mut body, mut trim] = [(); 2].map(|()| Mesh::default());
    let (x, eaves) = (width / 2.0, STOREY_M * f32::from(storeys));
    let ridge = eaves + 1.1 * x;
    let gable = [(-x, 0.0), (x, 0.0), (x, eaves), (0.0, ridge), (-x, eaves)];
    add_prism(&mut body, &gable, (0.0, depth), color::hex(plaster));
    let (out, low) = (x + 0.5, eaves - 0.55);
    let right = [(out, low), (out, low + 0.4), (0.0, ridge + 0.4), (0.0, ridge)];
    let left = [(-out, low), (0.0, ridge), (0.0, ridge + 0.4), (-out, low + 0.4)];
    for half in [left, right] {
        add_prism(&mut trim, &half, (0.0, depth + 0.8), color::hex(tiles));
    }
    // Each beam and window goes through the house, and shows on two walls.
    let (timber, glass) = (color::hex(TIMBER), color::hex(0x2b3440));
    for floor in (0..storeys).map(|storey| STOREY_M * f32::from(storey)) {
        let beam = Vec3::new(width + 0.12, 0.25, depth + 0.12);
        add_box(&mut trim, Vec3::Y * (floor + STOREY_M - 0.5), beam, timber);
        for share in [-0.3, 0.3] {
            let sill = floor + 1.0;
            add_box(
                &mut trim,
                Vec3::new(share * width, sill, 0.0),
                Vec3::new(1.1, 1.2, depth + 0.1),
                glass,
            );
            add_box(
                &mut trim,
                Vec3::new(0.0, sill, share * depth),
                Vec3::new(width + 0.1, 1.2, 1.1),
                glass,
            );
        }
    }
    add_box(&mut trim, Vec3::Z * depth / 2.0, Vec3::new(1.3, 2.2, 0.1), timber);
    [body, trim]
}

/// A box that stands on `foot`.
fn add_box(mesh: &mut Mesh, foot: Vec3, size: Vec3, color: Color) {
    let (left, right, top) = (foot.x - size.x / 2.0, foot.x + size.x / 2.0, foot.y + size.y);
    add_prism(
        mesh,
        &[(left, foot.y), (right, foot.y), (right, top), (left, top)],
        (foot.z, size.z),
        color,
    );
}

/// A convex outline of x and y, counter-clockwise, drawn out to a depth around one z.
fn add_prism(mesh: &mut Mesh, outline: &[(f32, f32)], (z, depth): (f32, f32), color: Color) {
    let (first, count) = (mesh.positions.len() as u32, outline.len() as u32);
    let ends = |&(x, y): &(f32, f32)| [0.5, -0.5].map(|side| Vec3::new(x, y, z + side * depth));
    mesh.positions.extend(outline.iter().flat_map(ends));
    mesh.colors.resize(mesh.positions.len(), color);
    for corner in 0..count {
        let [a, b] = [corner, (corner + 1) % count].map(|at| first + 2 * at);
        mesh.indices.extend([a, a + 1, b, b, a + 1, b + 1]);
        if a != first && b != first {
            mesh.indices.extend([first, a, b, first + 1, b + 1, a + 1]);
        }
    }
}
