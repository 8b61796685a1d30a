//! What a game says about its bodies, and the state that each keeps between ticks.

use hecaton::Error;
use hecaton::prelude::*;
use hecaton_collision::Layers;
use serde::{Deserialize, Serialize};

pub const MAX_M_PER_S: f32 = 100.0;
const MAX_RADIANS_PER_S: f32 = 200.0;
/// A body sleeps once it has been slow for this long.
const SLEEP_AFTER_S: f32 = 0.4;

/// The resource with what holds for all bodies. A server and its clients need the same.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Physics {
    /// 9.81 m/s² downwards by default.
    pub gravity: Vec3,
    /// The most force with which a character pushes. The default, 1000 N, slides up to about 200 kg.
    pub push_force: f32,
}

impl Default for Physics {
    fn default() -> Self {
        Self { gravity: Vec3::NEG_Y * 9.81, push_force: 1000.0 }
    }
}

/// Makes an entity with a `Collider` and a `Transform` a rigid body. While it has a `Parent`, it moves
/// with that and is an obstacle to the others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
#[serde(default)]
#[non_exhaustive]
pub struct Body {
    /// Whether only its [`Velocity`] moves it, whatever is in its way.
    pub is_kinematic: bool,
    /// In kilograms. 1 by default.
    pub mass: f32,
    /// The share of its speed that an impact gives back, from 0, the default, to 1. A contact has the
    /// greater of its two sides'.
    pub bounce: f32,
    /// 0.5 by default, as for a solid that is no body. A contact has the geometric mean of its two sides'.
    pub friction: f32,
    /// How fast it slows and stops turning by itself: by a factor of e in `1 / damping` seconds. 0.1 by
    /// default.
    pub damping: f32,
    /// Whether it can turn. It can by default.
    pub can_turn: bool,
    /// The layers that it collides with. All by default.
    pub layers: Layers,
}

impl Default for Body {
    fn default() -> Self {
        Self::dynamic(1.0)
    }
}

impl Body {
    /// A body of this many kilograms, which gravity and contacts move.
    pub const fn dynamic(mass: f32) -> Self {
        Self {
            is_kinematic: false,
            mass,
            bounce: 0.0,
            friction: 0.5,
            damping: 0.1,
            can_turn: true,
            layers: Layers::ALL,
        }
    }

    /// A body that keeps its [`Velocity`] and pushes the others, such as a paddle or a sheet of ice.
    pub const fn kinematic() -> Self {
        Self { is_kinematic: true, ..Self::dynamic(1.0) }
    }

    /// With this [`bounce`](Self::bounce).
    #[must_use]
    pub const fn with_bounce(self, bounce: f32) -> Self {
        Self { bounce, ..self }
    }

    /// With this [`friction`](Self::friction).
    #[must_use]
    pub const fn with_friction(self, friction: f32) -> Self {
        Self { friction, ..self }
    }

    /// With this [`damping`](Self::damping).
    #[must_use]
    pub const fn with_damping(self, damping: f32) -> Self {
        Self { damping, ..self }
    }

    /// Fails if one of its numbers is out of range. Such a body does not move, and the log names it.
    pub fn check(&self) -> Result<(), Error> {
        let numbers = [
            ("mass", self.mass, 1e-3, 1e9),
            ("bounce", self.bounce, 0.0, 1.0),
            ("friction", self.friction, 0.0, 100.0),
            ("damping", self.damping, 0.0, 1000.0),
        ];
        match numbers.into_iter().find(|&(_, value, min, max)| !(min..=max).contains(&value)) {
            Some((name, value, min, max)) => Err(Error::Invalid(format!(
                "the body has a {name} of {value}: give it one from {min} to {max}"
            ))),
            None => Ok(()),
        }
    }
}

/// How a [`Body`] moves, in the world's axes. Each body is given one. Write it to throw or to kick, and
/// predict it along with the `Transform`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
#[serde(default)]
pub struct Velocity {
    /// That of its centre of mass, in metres a second. A step limits it to 100.
    #[cfg_attr(feature = "net", replicate(range = -256.0..=256.0, bits = 16))]
    pub linear: Vec3,
    /// The axis that it turns about, times radians a second. A step limits it to 200.
    #[cfg_attr(feature = "net", replicate(range = -256.0..=256.0, bits = 16))]
    pub angular: Vec3,
    /// For how many ticks it has been slow, or `ASLEEP`.
    #[serde(skip)]
    slow_ticks: u8,
}

impl Velocity {
    const ASLEEP: Self = Self { slow_ticks: u8::MAX, ..Self::new(Vec3::ZERO, Vec3::ZERO) };

    /// With this [`linear`](Self::linear) and [`angular`](Self::angular) part.
    pub const fn new(linear: Vec3, angular: Vec3) -> Self {
        Self { linear, angular, slow_ticks: 0 }
    }

    /// Whether the body has come to rest. It then keeps its exact place until something disturbs it.
    pub fn is_asleep(&self) -> bool {
        *self == Self::ASLEEP
    }

    /// Within the limits, and awake if a system has set it moving.
    pub(crate) fn limited(self) -> Self {
        let has_woken = self.slow_ticks == u8::MAX && !self.is_asleep();
        Self {
            linear: self.linear.clamp_length_max(MAX_M_PER_S),
            angular: self.angular.clamp_length_max(MAX_RADIANS_PER_S),
            slow_ticks: if has_woken { 0 } else { self.slow_ticks },
        }
    }

    /// What follows it after a step that ended with the velocity `next`.
    pub(crate) fn followed_by(self, next: Self, was_slow: bool, seconds: f32) -> Self {
        let slow_ticks = if was_slow { self.slow_ticks.saturating_add(1) } else { 0 };
        if slow_ticks == u8::MAX || f32::from(slow_ticks) * seconds > SLEEP_AFTER_S {
            return Self::ASLEEP;
        }
        Self { slow_ticks, ..next.limited() }
    }
}
