//! The polygons between an agent and its goal, kept right as both of them move.

use std::collections::VecDeque;

use hecaton::prelude::*;

use crate::mesh::{NavMesh, PolygonId, Portal, Spot};

/// The move into one polygon of a corridor.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The ends of the portal, for one who goes towards the goal. Both are the start of a link.
    pub left: Vec2,
    pub right: Vec2,
    pub polygon: PolygonId,
    pub link: Option<u32>,
}

impl Step {
    pub fn through(portal: &Portal) -> Self {
        Self { left: portal.left, right: portal.right, polygon: portal.to, link: None }
    }

    /// Back into the polygon that `portal` belongs to.
    pub fn back_through(portal: &Portal, polygon: PolygonId) -> Self {
        Self { left: portal.right, right: portal.left, polygon, link: None }
    }
}

/// The steps lead from the start's polygon to the goal's.
#[derive(Clone, Debug, Default)]
pub struct Corridor {
    pub start: Spot,
    pub goal: Spot,
    pub steps: VecDeque<Step>,
}

impl Corridor {
    /// Makes it begin and end at `spot`.
    pub fn reset(&mut self, spot: Spot) {
        (self.start, self.goal) = (spot, spot);
        self.steps.clear();
    }

    /// Moves the start by `motion`, sliding along walls. Returns whether it has left the corridor, which
    /// then leads back to where it did.
    #[inline]
    pub fn move_start(&mut self, mesh: &NavMesh, motion: Vec2) -> bool {
        let mut has_strayed = false;
        self.start = mesh.slide(self.start, motion, |left, portal| {
            match self.steps.iter().position(|step| step.polygon == portal.to) {
                Some(reached) => drop(self.steps.drain(..=reached)),
                None => {
                    self.steps.push_front(Step::back_through(portal, left));
                    has_strayed = true;
                }
            }
        });
        has_strayed
    }

    /// Moves the goal straight towards `to`, as far as a wall.
    pub fn move_goal(&mut self, mesh: &NavMesh, to: Vec2) {
        let extend = |_, portal: &Portal| match self
            .steps
            .iter()
            .rposition(|step| step.polygon == portal.to)
        {
            Some(reached) => self.steps.truncate(reached + 1),
            None if portal.to == self.start.polygon => self.steps.clear(),
            None => self.steps.push_back(Step::through(portal)),
        };
        self.goal = mesh.walk(self.goal, to, extend).0;
    }

    /// Takes it over to the mesh's next revision. It fails if it has a link, or if a tile that it crosses
    /// was baked again.
    pub fn renumber(&mut self, mesh: &NavMesh) -> Option<()> {
        for polygon in [&mut self.start.polygon, &mut self.goal.polygon] {
            *polygon = mesh.renumber(*polygon)?;
        }
        for step in &mut self.steps {
            step.polygon = mesh.renumber(step.polygon).filter(|_| step.link.is_none())?;
        }
        Some(())
    }
}
