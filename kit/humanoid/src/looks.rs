//! The knight and the orc, part by part. The numbers of a ring are explained at [`Ring`].

use std::f32::consts::FRAC_PI_2;

use hecaton::glam::EulerRot;
use hecaton::prelude::*;
use hecaton::render::Mesh;
use hecaton::render::color::Color;

use crate::sculpt::Level::{self, Far, Middle, Near};
use crate::sculpt::{Ring, Sculpt};
use crate::skeleton::FINGERS;

// Alpha is how much of the entity's tint a part takes.
const CLOTH: Color = [0.9, 0.9, 0.9, 1.0];
const CAPE: Color = [0.6, 0.6, 0.6, 1.0];
const STEEL: Color = [0.46, 0.5, 0.56, 0.0];
const BLADE: Color = [0.8, 0.85, 0.9, 0.0];
const IRON: Color = [0.1, 0.11, 0.13, 0.0];
const GOLD: Color = [0.8, 0.5, 0.08, 0.0];
const LEATHER: Color = [0.11, 0.055, 0.025, 0.0];
const WOOD: Color = [0.25, 0.13, 0.05, 0.0];
const BONE: Color = [0.85, 0.8, 0.62, 0.0];
const SKIN: Color = [0.72, 0.42, 0.27, 0.0];
const HIDE: Color = [0.16, 0.3, 0.07, 0.0];
const DARK: Color = [0.01, 0.01, 0.015, 0.0];
const HERE: Affine3A = Affine3A::IDENTITY;

/// What the humanoid wears. All looks share one skeleton and its clips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Look {
    /// A plumed helmet, a surcoat, a long cape, a sword and a shield.
    Knight,
    /// Green skin, horns, a kilt, a short cape and an axe.
    Orc,
}

impl Look {
    /// One skinned mesh of all these pieces.
    pub(crate) fn mesh(self, pieces: &[Piece], level: Level) -> Mesh {
        let mut sculpt = Sculpt::new(level);
        for piece in pieces {
            match (self, piece) {
                (Self::Knight, Piece::Body) => knight(&mut sculpt),
                (Self::Knight, Piece::Cape) => long_cape(&mut sculpt),
                (Self::Knight, Piece::Weapon) => sword(&mut sculpt),
                (Self::Orc, Piece::Body) => orc(&mut sculpt),
                (Self::Orc, Piece::Cape) => short_cape(&mut sculpt),
                (Self::Orc, Piece::Weapon) => axe(&mut sculpt),
            }
        }
        sculpt.mesh
    }
}

#[derive(Clone, Copy)]
pub enum Piece {
    Body,
    Cape,
    Weapon,
}

pub const WHOLE: [Piece; 3] = [Piece::Body, Piece::Cape, Piece::Weapon];

/// Moves a part, after leaning its top backwards by `pitch` and inwards by `roll`.
fn at(place: [f32; 3], pitch: f32, roll: f32) -> Affine3A {
    let rotation = Quat::from_euler(EulerRot::XYZ, pitch, 0.0, roll);
    Affine3A::from_rotation_translation(rotation, place.into())
}

/// Makes a part's heights run forwards, and its depths run up.
fn forwards() -> Affine3A {
    at([0.0; 3], -FRAC_PI_2, 0.0)
}

fn round(height: f32, radius: f32) -> Ring {
    [height, radius, radius, 0.0]
}

#[rustfmt::skip]
fn knight(s: &mut Sculpt) {
    body(s, [CLOTH, STEEL, IRON, LEATHER], 1.0);
    head(s, SKIN, DARK);
    s.rigid(Far, STEEL, "head", HERE, &[
        [0.145, 0.118, 0.128, 0.0], [0.21, 0.105, 0.115, 0.0], round(0.265, 0.055),
        round(0.285, 0.01),
    ]);
    s.rigid(Middle, STEEL, "head", HERE, &[
        [-0.01, 0.122, 0.09, 0.05], [0.15, 0.116, 0.095, 0.032],
    ]);
    s.rigid(Near, GOLD, "head", HERE, &[[0.14, 0.122, 0.132, 0.0], [0.16, 0.121, 0.131, 0.0]]);
    s.rigid(Near, STEEL, "head", HERE, &[
        [0.07, 0.008, 0.006, -0.128], [0.15, 0.014, 0.006, -0.128],
    ]);
    s.rigid(Middle, CLOTH, "crown", forwards(), &[
        [0.06, 0.008, 0.02, 0.05], [0.0, 0.022, 0.05, 0.085], [-0.12, 0.022, 0.05, 0.06],
        [-0.22, 0.006, 0.02, -0.05],
    ]);
    s.rigid(Near, GOLD, "chest", HERE, &[
        [-0.09, 0.003, 0.006, -0.128], [-0.02, 0.05, 0.008, -0.136], [0.05, 0.003, 0.006, -0.134],
    ]);
    s.on_both_sides(|s| {
        s.rigid(Middle, STEEL, "shoulder", at([0.01, 0.0, 0.0], 0.0, 0.3), &[
            round(-0.09, 0.088), round(0.02, 0.092), round(0.075, 0.045),
        ]);
        s.rigid(Near, STEEL, "knee", HERE, &[
            [-0.06, 0.04, 0.035, -0.04], [0.0, 0.062, 0.055, -0.035], [0.07, 0.04, 0.035, -0.045],
        ]);
    });
    s.on_the_left(|s| {
        let outwards = at([0.06, -0.15, 0.0], 0.0, -FRAC_PI_2);
        s.rigid(Middle, STEEL, "elbow", outwards, &[round(0.0, 0.25), round(0.025, 0.25)]);
        s.rigid(Far, CLOTH, "elbow", outwards, &[round(0.02, 0.22), round(0.055, 0.09)]);
        s.rigid(Near, GOLD, "elbow", outwards, &[round(0.05, 0.065), round(0.085, 0.03)]);
    });
}

#[rustfmt::skip]
fn long_cape(s: &mut Sculpt) {
    s.bending(Far, CAPE, &[
        ("cape1", [0.03, 0.13, 0.012, -0.05]), ("cape1", [-0.06, 0.21, 0.012, 0.015]),
        ("cape2", [0.0, 0.24, 0.012, 0.0]), ("cape3", [0.0, 0.27, 0.012, 0.0]),
        ("cape4", [0.0, 0.3, 0.012, 0.0]),
    ]);
}

#[rustfmt::skip]
fn sword(s: &mut Sculpt) {
    s.rigid(Near, LEATHER, "grip", forwards(), &[round(-0.09, 0.016), round(0.07, 0.016)]);
    s.rigid(Near, GOLD, "grip", forwards(), &[
        round(-0.13, 0.012), round(-0.11, 0.028), round(-0.085, 0.012),
    ]);
    s.rigid(Middle, GOLD, "grip", forwards(), &[[0.07, 0.018, 0.1, 0.0], [0.1, 0.018, 0.115, 0.0]]);
    s.rigid(Far, BLADE, "grip", forwards(), &[
        [0.1, 0.009, 0.038, 0.0], [0.8, 0.007, 0.031, 0.0], round(0.92, 0.002),
    ]);
}

#[rustfmt::skip]
fn orc(s: &mut Sculpt) {
    body(s, [HIDE, HIDE, LEATHER, HIDE], 1.2);
    head(s, HIDE, [1.0, 0.6, 0.02, 0.0]);
    s.rigid(Middle, IRON, "head", HERE, &[
        [0.15, 0.112, 0.125, 0.0], [0.21, 0.095, 0.105, 0.0], round(0.25, 0.04),
    ]);
    s.rigid(Near, HIDE, "head", HERE, &[[-0.015, 0.07, 0.06, -0.06], [0.05, 0.09, 0.07, -0.06]]);
    s.rigid(Near, LEATHER, "chest", at([0.0, -0.04, 0.0], 0.0, 0.7), &[
        [-0.025, 0.25, 0.165, 0.0], [0.025, 0.25, 0.165, 0.0],
    ]);
    s.on_both_sides(|s| {
        s.rigid(Middle, BONE, "head", at([0.08, 0.19, 0.0], 0.0, -1.1), &[
            round(0.0, 0.029), round(0.1, 0.026),
        ]);
        s.rigid(Middle, BONE, "head", at([0.16, 0.225, 0.0], -0.2, -0.2), &[
            round(0.0, 0.027), round(0.14, 0.003),
        ]);
        s.rigid(Near, BONE, "head", at([0.045, 0.04, -0.12], -0.2, -0.15), &[
            round(0.0, 0.012), round(0.055, 0.002),
        ]);
        s.rigid(Near, HIDE, "head", at([0.09, 0.1, 0.02], 0.4, -1.3), &[
            [0.0, 0.028, 0.01, 0.0], round(0.1, 0.002),
        ]);
        s.rigid(Middle, IRON, "shoulder", at([0.01, 0.0, 0.0], 0.0, 0.3), &[
            round(-0.05, 0.1), round(0.03, 0.1), round(0.085, 0.05),
        ]);
        s.rigid(Near, BONE, "shoulder", at([0.03, 0.06, 0.0], 0.0, -0.6), &[
            round(0.0, 0.025), round(0.12, 0.002),
        ]);
        s.rigid(Near, LEATHER, "elbow", HERE, &[round(-0.12, 0.068), round(-0.25, 0.058)]);
    });
}

#[rustfmt::skip]
fn short_cape(s: &mut Sculpt) {
    s.bending(Far, CAPE, &[
        ("cape1", [0.03, 0.14, 0.012, -0.04]), ("cape1", [-0.06, 0.23, 0.012, 0.04]),
        ("cape2", [0.0, 0.23, 0.012, 0.02]), ("cape3", [0.0, 0.1, 0.012, 0.02]),
    ]);
}

#[rustfmt::skip]
fn axe(s: &mut Sculpt) {
    s.rigid(Far, WOOD, "grip", forwards(), &[round(-0.15, 0.018), round(0.85, 0.02)]);
    s.rigid(Far, STEEL, "grip", at([0.0, 0.0, -0.7], 0.0, 0.0), &[
        [0.05, 0.026, 0.05, 0.0], [-0.07, 0.018, 0.055, 0.0], [-0.21, 0.003, 0.16, 0.0],
    ]);
}

/// From the neck down, in the colours of the chest, the arms, the thighs and the hands.
#[rustfmt::skip]
fn body(s: &mut Sculpt, [chest, arms, thighs, hands]: [Color; 4], bulk: f32) {
    let oval = |height, half_x: f32, half_z: f32| [height, half_x * bulk, half_z * bulk, 0.0];
    let limb = |height, radius| oval(height, radius, radius);
    s.bending(Far, chest, &[
        ("hips", oval(0.04, 0.15, 0.11)), ("waist", oval(0.0, 0.145, 0.105)),
        ("chest", oval(0.0, 0.195, 0.132)), ("chest", oval(0.11, 0.19, 0.12)),
        ("chest", oval(0.165, 0.08, 0.07)),
    ]);
    s.rigid(Far, CLOTH, "hips", HERE, &[
        oval(0.06, 0.155, 0.112), [-0.08, 0.2, 0.145, 0.0], [-0.24, 0.225, 0.17, 0.0],
    ]);
    s.rigid(Middle, LEATHER, "hips", HERE, &[oval(0.03, 0.168, 0.125), oval(0.095, 0.16, 0.12)]);
    s.rigid(Near, GOLD, "hips", HERE, &[
        [0.03, 0.035, 0.01, -0.125 * bulk], [0.095, 0.035, 0.01, -0.12 * bulk],
    ]);
    s.rigid(Middle, arms, "neck", HERE, &[limb(-0.02, 0.07), limb(0.08, 0.06)]);
    s.on_both_sides(|s| {
        s.bending(Far, arms, &[
            ("shoulder", limb(0.03, 0.06)), ("shoulder", limb(-0.12, 0.062)),
            ("elbow", limb(0.0, 0.05)), ("elbow", limb(-0.09, 0.054)), ("hand", limb(0.0, 0.038)),
        ]);
        s.rigid(Middle, hands, "hand", HERE, &[
            [0.03, 0.046, 0.05, 0.0], [-0.04, 0.038, 0.054, 0.0], [-0.1, 0.032, 0.05, -0.005],
        ]);
        for finger in FINGERS {
            let joints = [1, 2, 3].map(|bone| format!("{finger}{bone}"));
            s.bending(Near, hands, &joints.each_ref().map(|joint| (&**joint, round(0.0, 0.011))));
        }
        s.bending(Far, thighs, &[
            ("hip", limb(0.01, 0.085)), ("knee", limb(0.0, 0.064)), ("ankle", limb(0.02, 0.042)),
        ]);
        s.rigid(Middle, LEATHER, "knee", HERE, &[
            limb(-0.09, 0.076), limb(-0.2, 0.068), limb(-0.44, 0.052),
        ]);
        s.rigid(Middle, LEATHER, "ankle", forwards(), &[
            [-0.065, 0.05, 0.05, -0.03], [0.07, 0.06, 0.048, -0.032], [0.19, 0.045, 0.022, -0.058],
        ]);
    });
}

#[rustfmt::skip]
fn head(s: &mut Sculpt, skin: Color, eyes: Color) {
    s.rigid(Far, skin, "head", HERE, &[
        [-0.01, 0.06, 0.07, -0.02], [0.05, 0.098, 0.108, 0.0], [0.17, 0.104, 0.114, 0.0],
    ]);
    s.on_both_sides(|s| s.rigid(Near, eyes, "head", at([0.035, 0.0, -0.109], 0.0, 0.0), &[
        [0.1, 0.014, 0.008, 0.0], [0.125, 0.014, 0.008, 0.0],
    ]));
}
