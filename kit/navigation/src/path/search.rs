//! A* over portals, which can be paused, and which serves many starts.
//!
//! It runs backwards, from the goal. All that it has settled is then a way to the goal, whoever asks. So
//! for the next start it keeps its tree, and only sorts the frontier again by the distance to that start.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hecaton::prelude::*;

use super::corridor::{Corridor, Step};
use super::sight::Sight;
use crate::mesh::{NavMesh, PolygonId, Spot, Through};

/// The distance that is left counts this much, which saves many steps for a slightly longer path.
const GREED: f32 = 1.05;
/// Where the cost of the ground changes, a corridor is narrowed to this many radii on each side of the
/// planned crossing. Otherwise its funnel would cut through the dearer ground.
const CROSSING_RADII: f32 = 2.0;

/// The way from the goal through one portal. The last node is the goal itself.
#[derive(Clone, Copy, Default)]
struct Node {
    /// The search that the other fields belong to.
    search: u32,
    is_settled: bool,
    sight: Sight,
    /// Where it crosses the portal, and the cost as far as there.
    crossing: Vec2,
    cost: f32,
    /// The bits of the estimate for the whole way, which sort as the number does.
    estimate: u32,
    parent: u32,
    /// The polygon beyond the portal, and the node that was settled into it before this one.
    polygon: PolygonId,
    sibling: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Found,
    NoWay,
    OutOfSteps,
}

#[derive(Default)]
pub struct Search {
    number: u32,
    goal: Spot,
    start: Spot,
    /// By portal.
    nodes: Vec<Node>,
    /// By polygon: a search's number, and the last node that it settled into that polygon.
    entries: Vec<(u32, u32)>,
    /// Estimates in the upper half and nodes in the lower. A node is listed again when it improves.
    frontier: BinaryHeap<Reverse<u64>>,
    /// The cheapest settled way to the start: its cost and its last node.
    best: Option<(f32, u32)>,
}

impl Search {
    /// Forgets the last search.
    pub fn begin(&mut self, mesh: &NavMesh, goal: Spot) {
        if self.number == u32::MAX {
            *self = Self::default();
        }
        (self.number, self.goal) = (self.number + 1, goal);
        self.nodes.resize(self.nodes.len().max(mesh.portals.len() + 1), Node::default());
        self.entries.resize(self.entries.len().max(mesh.len()), (0, 0));
        let root = mesh.portals.len();
        self.nodes[root] = Node {
            search: self.number,
            sight: Sight::all_round(goal.at, 0.0),
            crossing: goal.at,
            polygon: goal.polygon,
            ..Node::default()
        };
        self.frontier.clear();
        self.frontier.push(Reverse(root as u64));
    }

    /// Turns towards a start. Returns the work that this took, in steps.
    pub fn aim(&mut self, mesh: &NavMesh, start: Spot) -> u32 {
        (self.start, self.best) = (start, None);
        let mut entry = self.last_entry(start.polygon);
        while let Some(index) = entry {
            self.offer(mesh, index);
            entry = self.nodes[index as usize].sibling;
        }
        let mut frontier = std::mem::take(&mut self.frontier).into_vec();
        frontier.retain_mut(|Reverse(key)| {
            let (index, node) = (*key as u32, &mut self.nodes[*key as u32 as usize]);
            node.estimate = estimate(mesh, node.cost, node.crossing, start);
            *key = key_of(node.estimate, index);
            !node.is_settled
        });
        self.frontier = frontier.into();
        // Sorting a node again takes about an eighth of the time to settle one.
        1 + self.frontier.len() as u32 / 8
    }

    /// Settles a node for each of `steps`, until it knows the way from the start.
    pub fn advance(&mut self, mesh: &NavMesh, steps: &mut u32, found: &mut Corridor) -> Outcome {
        if !mesh.is_same_island(self.start, self.goal) {
            return Outcome::NoWay;
        }
        while let Some(&Reverse(key)) = self.frontier.peek() {
            if self.best.is_some_and(|(cost, _)| cost <= f32::from_bits((key >> 32) as u32)) {
                break;
            }
            if *steps == 0 {
                return Outcome::OutOfSteps;
            }
            self.frontier.pop();
            if !self.nodes[key as u32 as usize].is_settled {
                *steps -= 1;
                self.settle(mesh, key as u32);
            }
        }
        let Some((_, last)) = self.best else { return Outcome::NoWay };
        self.trace(mesh, last, found);
        Outcome::Found
    }

    fn last_entry(&self, polygon: PolygonId) -> Option<u32> {
        let (search, node) = self.entries[polygon.0 as usize];
        (search == self.number).then_some(node)
    }

    /// Takes note of a settled node in the start's polygon.
    fn offer(&mut self, mesh: &NavMesh, index: u32) {
        let per_m = mesh.surface(self.start.polygon).cost;
        let cost = self.nodes[index as usize].sight.cost_to(self.start.at, per_m);
        if self.best.is_none_or(|(least, _)| cost < least) {
            self.best = Some((cost, index));
        }
    }

    fn settle(&mut self, mesh: &NavMesh, index: u32) {
        let Node { sight, polygon: id, parent, .. } = self.nodes[index as usize];
        let sibling = self.last_entry(id);
        let node = &mut self.nodes[index as usize];
        (node.is_settled, node.sibling) = (true, sibling);
        self.entries[id.0 as usize] = (self.number, index);
        if id == self.start.polygon {
            self.offer(mesh, index);
        }

        let came_by_side = mesh
            .portals
            .get(index as usize)
            .is_some_and(|it| matches!(it.through, Through::Side(_)));
        let behind = came_by_side.then(|| self.nodes[parent as usize].polygon);
        let (polygon, per_m) = (mesh.polygon(id), mesh.surface(id).cost);
        for next in polygon.portals.clone() {
            let (portal, known) = (&mesh.portals[next as usize], &mut self.nodes[next as usize]);
            let is_known = known.search == self.number;
            let (sight, crossing, cost) = match portal.through {
                _ if is_known && known.is_settled => continue,
                Through::Side(_) if Some(portal.to) == behind => continue,
                Through::Side(_) => {
                    let (sight, beyond) =
                        (sight.through(portal, per_m), mesh.surface(portal.to).cost);
                    let crossing = sight.crossing(portal, self.start.at, beyond / per_m);
                    let cost = sight.cost_to(crossing, per_m);
                    (
                        if beyond == per_m { sight } else { Sight::all_round(crossing, cost) },
                        crossing,
                        cost,
                    )
                }
                Through::Link(link) => {
                    let link = &mesh.links[link as usize];
                    let cost = sight.cost_to(portal.left, per_m) + link.cost();
                    (Sight::all_round(link.start.xz(), cost), link.start.xz(), cost)
                }
            };
            let estimate = estimate(mesh, cost, crossing, self.start);
            if !is_known || estimate < known.estimate {
                let (search, polygon) = (self.number, portal.to);
                let blank = Node::default();
                *known = Node {
                    search,
                    sight,
                    crossing,
                    cost,
                    estimate,
                    parent: index,
                    polygon,
                    ..blank
                };
                self.frontier.push(Reverse(key_of(estimate, next)));
            }
        }
    }

    /// Follows the tree from a node to the goal.
    fn trace(&self, mesh: &NavMesh, mut index: u32, corridor: &mut Corridor) {
        corridor.reset(self.start);
        corridor.goal = self.goal;
        while let Some(portal) = mesh.portals.get(index as usize) {
            let Node { crossing, parent, .. } = self.nodes[index as usize];
            let mut step = Step::back_through(portal, self.nodes[parent as usize].polygon);
            if let Through::Link(link) = portal.through {
                step = Step { left: crossing, right: crossing, link: Some(link), ..step };
            } else if mesh.surface(step.polygon).cost != mesh.surface(portal.to).cost {
                let narrow = |end| crossing.move_towards(end, CROSSING_RADII * mesh.size().radius);
                (step.left, step.right) = (narrow(step.left), narrow(step.right));
            }
            corridor.steps.push_back(step);
            index = parent;
        }
    }
}

fn estimate(mesh: &NavMesh, cost: f32, from: Vec2, start: Spot) -> u32 {
    (cost + GREED * mesh.least_cost * from.distance(start.at)).to_bits()
}

fn key_of(estimate: u32, node: u32) -> u64 {
    u64::from(estimate) << 32 | u64::from(node)
}
