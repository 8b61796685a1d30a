//! The clips: gaits from sine waves, and actions from key stances.

use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::ops::Range;

use hecaton_anim::{Keys, ModelBuilder};

use crate::stance::Stance;

/// The speed that the clip `walk` suits, in metres a second.
pub const WALK_SPEED: f32 = 1.6;
/// The speed that the clip `run` suits.
pub const RUN_SPEED: f32 = 5.0;
/// The length of an attack.
pub const ATTACK_SECONDS: f32 = 0.8;
/// The part of an attack in which the weapon comes down.
pub const STRIKE_SECONDS: Range<f32> = 0.3..0.5;
/// How far the clip `attack` moves forwards, in metres.
pub const LUNGE: f32 = 1.1;

const KEYS_PER_SECOND: f32 = 30.0;

const GUARD: Stance = Stance {
    advance: 0.0,
    lift: 0.0,
    topple: 0.0,
    lean: 0.04,
    twist: 0.0,
    arms: [[0.05, 0.16, 0.7, 0.0], [0.0, 0.16, 0.6, -0.1]],
    legs: [[0.16, 0.16], [-0.04, 0.12]],
    cape: [0.03, 0.0, 0.0],
};

fn idle(angle: f32) -> Stance {
    let breath = Stance {
        lean: 0.0,
        arms: [[0.02, 0.19, 0.62, 0.0], [-0.03, 0.19, 0.55, -0.1]],
        legs: [[0.12, 0.08], [-0.07, 0.05]],
        ..GUARD
    };
    let cape = flutter(angle, 0.06, 0.04);
    Stance { twist: 0.04 * angle.cos(), cape, ..GUARD.lerp(breath, 0.5 + 0.5 * angle.sin()) }
}

/// Two steps, from a walk at an `effort` of 0 to a run at 1.
fn stride(angle: f32, effort: f32) -> Stance {
    let by_effort = |walk: f32, run: f32| walk + (run - walk) * effort;
    let (reach, lean) = (by_effort(0.45, 0.75), by_effort(0.05, 0.25));
    let phases = [angle + PI, angle];
    Stance {
        lift: 0.18 * effort * angle.sin().powi(2),
        lean,
        twist: 0.25 * reach * -angle.sin(),
        arms: phases.map(|at| [-0.7 * reach * at.sin(), 0.18, by_effort(0.6, 1.2), -0.4 * effort]),
        legs: phases.map(|at| {
            let folded = (0.5 + 0.5 * (at + 0.4).cos()).powi(2);
            [reach * at.sin() + lean, 0.1 + by_effort(0.8, 1.6) * folded]
        }),
        cape: flutter(2.0 * angle, by_effort(0.14, 0.42), by_effort(0.05, 0.13)),
        ..GUARD
    }
}

/// A wave that runs down the cape.
fn flutter(angle: f32, blown: f32, wave: f32) -> [f32; 3] {
    [(1.0, 0.0), (0.4, 1.3), (0.3, 2.6)]
        .map(|(share, lag)| blown * share + wave * (angle - lag).sin())
}

fn attack(lunge: f32) -> [(f32, Stance); 5] {
    let raised = Stance {
        advance: 0.1 * lunge,
        lean: -0.12,
        twist: -0.55,
        arms: [[0.6, 0.3, 1.0, 0.0], [2.6, 0.35, 0.8, -0.3]],
        legs: [[0.25, 0.35], [0.1, 0.4]],
        ..GUARD
    };
    let struck = Stance {
        advance: 0.75 * lunge,
        lean: 0.3,
        twist: 0.35,
        arms: [[-0.3, 0.4, 1.0, 0.0], [1.55, 0.3, 0.15, -1.25]],
        legs: [[-0.45, 0.25], [0.9, 0.9]],
        cape: [0.45, 0.25, 0.2],
        ..GUARD
    };
    let spent = Stance {
        advance: 0.95 * lunge,
        lean: 0.42,
        twist: 0.55,
        arms: [[-0.4, 0.45, 1.0, 0.0], [1.0, 0.15, 0.15, -1.2]],
        cape: [0.15, 0.3, 0.35],
        ..struck
    };
    let done = Stance { advance: lunge, ..GUARD };
    [(0.0, GUARD), (0.27, raised), (0.43, struck), (0.53, spent), (ATTACK_SECONDS, done)]
}

pub fn add_to(model: &mut ModelBuilder) {
    add(model, "idle", 3.0, |seconds| idle(TAU * seconds / 3.0));
    add(model, "walk", 1.0, |seconds| stride(TAU * seconds, 0.0));
    add(model, "run", 0.7, |seconds| stride(TAU * seconds / 0.7, 1.0));

    let flung = [[0.5, 0.7, 0.9, 0.0]; 2];
    let hurt = Stance { lean: -0.35, twist: 0.25, arms: flung, cape: [0.4, 0.0, 0.0], ..GUARD };
    let aloft = Stance {
        lift: 0.1,
        arms: flung,
        legs: [[0.9, 1.3], [0.1, 0.8]],
        cape: [0.5, 0.3, 0.3],
        ..GUARD
    };
    let buckling = Stance { topple: 0.35, legs: [[0.5, 1.2], [0.3, 1.0]], ..hurt };
    let fallen = Stance {
        topple: FRAC_PI_2,
        lift: 0.17,
        arms: [[0.0, 0.7, 0.2, 0.0], [-0.1, 1.1, 0.1, -1.4]],
        legs: [[0.3, 0.7], [-0.05, 0.05]],
        cape: [-0.12, 0.0, 0.0],
        ..GUARD
    };
    let actions: [(&str, &[_]); 5] = [
        ("attack", &attack(LUNGE)),
        ("slash", &attack(0.0)),
        ("hurt", &[(0.0, GUARD), (0.1, hurt), (0.4, GUARD)]),
        ("jump", &[(0.0, GUARD), (0.2, aloft)]),
        ("die", &[(0.0, GUARD), (0.3, buckling), (0.7, fallen)]),
    ];
    for (name, keys) in actions {
        add(model, name, keys[keys.len() - 1].0, |seconds| eased(keys, seconds));
    }
}

fn eased(keys: &[(f32, Stance)], seconds: f32) -> Stance {
    let next = keys.partition_point(|key| key.0 <= seconds).min(keys.len() - 1);
    let ((start, from), (end, to)) = (keys[next - 1], keys[next]);
    let share = ((seconds - start) / (end - start)).min(1.0);
    from.lerp(to, share * share * (3.0 - 2.0 * share))
}

fn add(model: &mut ModelBuilder, name: &str, seconds: f32, stance: impl Fn(f32) -> Stance) {
    let intervals = (seconds * KEYS_PER_SECOND).round() as u32;
    let times: Vec<_> = (0..=intervals).map(|key| key as f32 / KEYS_PER_SECOND).collect();
    let stances: Vec<_> = times.iter().map(|&time| stance(time)).collect();
    let clip = model.add_clip(name);
    for (joint, keys) in tracks(&times, stances.iter().map(Stance::translations).collect()) {
        clip.translation(joint, keys);
    }
    for (joint, keys) in tracks(&times, stances.iter().map(Stance::rotations).collect()) {
        clip.rotation(joint, keys);
    }
}

/// From the joints' values at each time, to each joint's keys.
fn tracks<T: Copy>(times: &[f32], values: Vec<Vec<(usize, T)>>) -> Vec<(usize, Keys<T>)> {
    let keys =
        |at: usize| Keys::linear(times.iter().zip(&values).map(|(&time, all)| (time, all[at].1)));
    values[0].iter().enumerate().map(|(at, &(joint, _))| (joint, keys(at))).collect()
}
