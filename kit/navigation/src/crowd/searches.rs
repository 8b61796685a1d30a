//! The agents that wait for a path, and the searches that serve them within a tick's budget.

use std::collections::VecDeque;

use ahash::AHashMap;
use hecaton::prelude::*;

use crate::Navigation;
use crate::mesh::{PolygonId, Spot};
use crate::navigation::MeshVersion;
use crate::path::{Corridor, Outcome, Search};

/// The budget is split between this many queues, whatever the number of threads.
const QUEUES: usize = 4;
/// Goals in one polygon and one square of this many radii share a search.
const SHARING_RADII: f32 = 4.0;

#[derive(Clone, Copy)]
pub struct Request {
    pub agent: Entity,
    pub mesh: usize,
    pub start: Spot,
    pub goal: Spot,
}

/// What the requests that share a search have in common.
type GoalKey = (usize, PolygonId, [i32; 2]);

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(GoalKey, Request)>,
    search: Search,
    /// The goal of the search's tree, and whether it is aimed at the first who waits.
    rooted_at: Option<GoalKey>,
    is_aimed: bool,
    /// The corridors are kept from tick to tick, for their memory.
    answers: Vec<(Request, Outcome, Corridor)>,
    answered: usize,
}

#[derive(Default)]
pub struct Searches {
    queues: [Queue; QUEUES],
    arrivals: Vec<(GoalKey, Request)>,
    version: MeshVersion,
    parallel: Parallel,
}

impl Searches {
    /// Queues this tick's requests, and searches. When the meshes change, all who wait ask again, and
    /// keep their places.
    pub fn run(&mut self, navigation: &Navigation, requests: impl Iterator<Item = Request>) {
        zone!("search paths");
        let mut waited = AHashMap::new();
        if std::mem::replace(&mut self.version, navigation.version(0)) != self.version {
            for queue in &mut self.queues {
                waited.extend(queue.waiting.drain(..).map(|(_, request)| request.agent).zip(0..));
                (queue.rooted_at, queue.is_aimed) = (None, false);
            }
        }
        self.arrivals.extend(requests.map(|request| {
            let square =
                request.goal.at / (SHARING_RADII * navigation.config.sizes[request.mesh].radius);
            ((request.mesh, request.goal.polygon, square.floor().as_ivec2().into()), request)
        }));
        self.arrivals.sort_unstable_by_key(|&(key, request)| (key, request.agent));
        let mut groups = Vec::from_iter(self.arrivals.chunk_by(|a, b| a.0 == b.0));
        groups.sort_by_cached_key(|group| {
            group
                .iter()
                .filter_map(|(_, it)| waited.get(&it.agent).copied())
                .min()
                .unwrap_or(usize::MAX)
        });
        for group in groups {
            let lacks_tree = |queue: &Queue| {
                queue.waiting.back().map(|last| last.0).or(queue.rooted_at) != Some(group[0].0)
            };
            let queue = self.queues.iter_mut().min_by_key(|it| (lacks_tree(it), it.waiting.len()));
            queue.expect("there are queues").waiting.extend(group);
        }
        self.arrivals.clear();
        let busy = self.queues.iter().filter(|queue| !queue.waiting.is_empty()).count();
        let steps = navigation.config.search_steps.div_ceil(busy.max(1) as u32);
        self.parallel.for_each_mut(&mut self.queues, |_, queue| queue.serve(navigation, steps));
    }

    /// This tick's answers. A corridor may be swapped for a spare one.
    pub fn answers(&mut self) -> impl Iterator<Item = &mut (Request, Outcome, Corridor)> {
        self.queues.iter_mut().flat_map(|queue| &mut queue.answers[..queue.answered])
    }
}

impl Queue {
    fn serve(&mut self, navigation: &Navigation, mut steps: u32) {
        self.answered = 0;
        while let Some(&(key, request)) = self.waiting.front().filter(|_| steps > 0) {
            let mesh = &navigation.meshes[request.mesh];
            if self.rooted_at.replace(key) != Some(key) {
                self.search.begin(mesh, request.goal);
            }
            if !std::mem::replace(&mut self.is_aimed, true) {
                steps = steps.saturating_sub(self.search.aim(mesh, request.start));
            }
            if self.answers.len() == self.answered {
                self.answers.push((request, Outcome::NoWay, Corridor::default()));
            }
            let (asked, outcome, corridor) = &mut self.answers[self.answered];
            (*asked, *outcome) = (request, self.search.advance(mesh, &mut steps, corridor));
            if *outcome != Outcome::OutOfSteps {
                self.waiting.pop_front();
                (self.is_aimed, self.answered) = (false, self.answered + 1);
            }
        }
    }
}
