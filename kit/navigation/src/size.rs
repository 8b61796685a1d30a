//! The size of agent that a mesh is baked for.

use hecaton::Error;

/// The size of the agents that one [`NavMesh`](crate::NavMesh) is for, and what they can walk over.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AgentSize {
    /// How far the mesh stays from walls and ledges. 0.4 m by default.
    pub radius: f32,
    /// 1.8 m by default. A ceiling has to be 2 cm higher.
    pub height: f32,
    /// The highest step, up or down, without any bevel that is flat enough to walk on. 0.4 m by default,
    /// as for a `Controller`, and at most half the height.
    pub climb: f32,
    /// The steepest slope. 45 degrees by default.
    pub slope_degrees: f32,
    /// How finely the level is sampled: from 2 to 8, and 3 by default. A gap is sure to be found if it
    /// is five cells wider than the agent, or three if it runs along an axis. Baking takes time in
    /// proportion to the square of this.
    pub cells_per_radius: u8,
}

impl Default for AgentSize {
    fn default() -> Self {
        Self { radius: 0.4, height: 1.8, climb: 0.4, slope_degrees: 45.0, cells_per_radius: 3 }
    }
}

impl AgentSize {
    /// The default with this radius and height, and a step in proportion to the height.
    pub fn new(radius: f32, height: f32) -> Self {
        let usual = Self::default();
        Self { radius, height, climb: usual.climb * (height / usual.height), ..usual }
    }

    /// The side of a cell, in metres.
    pub(crate) fn cell(&self) -> f32 {
        self.radius / f32::from(self.cells_per_radius)
    }

    /// How far from the mesh an agent or its goal can be, and still count as on it.
    pub(crate) fn reach(&self) -> f32 {
        self.height + self.radius
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let ranges = [
            ("radius", self.radius, 0.01, 100.0),
            ("height", self.height, 0.01, 100.0),
            ("climb", self.climb, 0.0, self.height / 2.0),
            ("slope", self.slope_degrees, 0.0, 80.0),
            ("cells_per_radius", self.cells_per_radius.into(), 2.0, 8.0),
        ];
        match ranges.into_iter().find(|(_, value, least, most)| !(least..=most).contains(&value)) {
            Some((name, value, least, most)) => Err(Error::Invalid(format!(
                "an agent size has a {name} of {value}: use {least} to {most}"
            ))),
            None => Ok(()),
        }
    }
}
