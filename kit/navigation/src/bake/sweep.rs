//! Covers a tile's floors with trapezoids.
//!
//! A *run* is a row of joined floors with one cost. The sweep goes through the rows in order, and stacks
//! each run on the one before it for as long as the two join nothing else and the ends of the stack stay
//! near two straight lines. So a polygon is convex and has no hole, whatever the level, and there is
//! nothing to triangulate. Polygons meet only on the lines between cells, where their openings match
//! exactly, within a tile and between tiles alike.

use std::ops::Range;
use std::sync::Arc;

use hecaton::prelude::*;
use smallvec::SmallVec;

use super::floors::Floors;
use super::grid::{Grid, HEIGHT_TOLERANCE_M};
use crate::tile::{
    Heights, Lattice, Opening, Side, Surface, TILE_CELLS, Tile, Trapezoid, each_between,
};

/// How far a slanting side may stray from the ends of its runs, in cells.
const MAX_STRAY: f32 = 0.9;
/// Uneven ground keeps one height for this many cells each way.
const CELLS_PER_SAMPLE: i32 = 3;

struct Run {
    z: i32,
    x: Range<i32>,
    /// Where its floors' heights start in the sweep's list.
    heights: usize,
    cost: f32,
    /// Whether the ground goes on past its start and its end.
    open_ends: [bool; 2],
    /// The stretches in which it goes on towards less z, and towards more.
    open_sides: [SmallVec<[Range<i32>; 1]>; 2],
}

impl Run {
    fn end(&self, which: usize) -> i32 {
        [self.x.start, self.x.end][which]
    }
}

pub fn cover(grid: &Grid, floors: &Floors) -> Tile {
    let inside = grid.margin..grid.margin + TILE_CELLS;
    let walk = |from: usize, side| {
        floors.all[from].neighbour(side).filter(|&next| !floors.all[next].is_blocked())
    };
    let mut stacks: Vec<Vec<Run>> = Vec::new();
    let mut stack_of: Vec<Option<u32>> = vec![None; floors.all.len()];
    let (mut heights, mut members) = (Vec::with_capacity(floors.all.len()), Vec::new());
    for cell in each_between((IVec2::splat(inside.start), IVec2::splat(inside.end - 1))) {
        for first in floors.in_cell(grid.index(cell)) {
            if stack_of[first].is_some() || floors.all[first].is_blocked() {
                continue;
            }
            let cost = floors.all[first].cost;
            let next = |&at: &usize| walk(at, Side::MaxX).filter(|&it| floors.all[it].cost == cost);
            members.clear();
            members.extend(
                std::iter::successors(Some(first), next).take((inside.end - cell.x) as usize),
            );
            let last = members[members.len() - 1];
            let run = Run {
                z: cell.y,
                x: cell.x..cell.x + members.len() as i32,
                heights: heights.len(),
                cost,
                open_ends: [walk(first, Side::MinX), walk(last, Side::MaxX)].map(|it| it.is_some()),
                open_sides: [Side::MinZ, Side::MaxZ].map(|side| {
                    stretches(
                        (cell.x..).zip(&members).filter_map(|(x, &at)| walk(at, side).and(Some(x))),
                    )
                }),
            };
            heights.extend(members.iter().map(|&at| floors.all[at].height()));

            let before = members.iter().find_map(|&at| stack_of[walk(at, Side::MinZ)?]);
            let stack = before.filter(|&stack| fits_on(&stacks[stack as usize], &run));
            let stack = stack.unwrap_or_else(|| {
                stacks.push(Vec::new());
                stacks.len() as u32 - 1
            });
            stacks[stack as usize].push(run);
            members.iter().for_each(|&at| stack_of[at] = Some(stack));
        }
    }

    let mut tile = Tile::default();
    for (surface, stack) in (0..).zip(&stacks) {
        let (outline, heights) = (outline(grid, stack), sample_heights(grid, stack, &heights));
        tile.surfaces.push(Surface { outline, heights, cost: stack[0].cost });
        tile.openings.extend(openings(grid, stack, surface));
    }
    tile.openings.sort_by_key(|opening| (opening.side, opening.line));
    tile
}

/// Rising numbers, as ranges of consecutive ones.
fn stretches(numbers: impl Iterator<Item = i32>) -> SmallVec<[Range<i32>; 1]> {
    let (mut all, mut current) = (SmallVec::new(), 0..0);
    for number in numbers {
        if number != current.end {
            let ended = std::mem::replace(&mut current, number..number);
            all.extend((!ended.is_empty()).then_some(ended));
        }
        current.end += 1;
    }
    all.extend((!current.is_empty()).then_some(current));
    all
}

fn fits_on(stack: &[Run], run: &Run) -> bool {
    let (first, last) = (&stack[0], &stack[stack.len() - 1]);
    let shared = last.x.start.max(run.x.start)..last.x.end.min(run.x.end);
    let is_all_shared = |open: &[Range<i32>]| open == std::slice::from_ref(&shared);
    let is_straight = |which: usize| {
        let mut runs = stack.iter().chain([run]);
        if runs.clone().all(|it| it.end(which) == run.end(which)) {
            return true;
        }
        // An opening has to be on a line between cells, so only a wall may slant.
        let from = IVec2::new(first.end(which), first.z).as_vec2();
        let way = (IVec2::new(run.end(which), run.z + 1).as_vec2() - from).normalize();
        runs.all(|it| {
            let end = Vec2::new(it.end(which) as f32, it.z as f32 + 0.5);
            !it.open_ends[which] && way.perp_dot(end - from).abs() <= MAX_STRAY
        })
    };
    (last.z + 1, last.cost) == (run.z, run.cost)
        && is_all_shared(&last.open_sides[1])
        && is_all_shared(&run.open_sides[0])
        && is_straight(0)
        && is_straight(1)
}

fn outline(grid: &Grid, stack: &[Run]) -> Trapezoid {
    let edge = |run: &Run, z| {
        let [start, end] = [run.x.start, run.x.end].map(|x| grid.corner(IVec2::new(x, z)));
        (Vec2::new(start.x, end.x), start.y)
    };
    let (first, last) = (&stack[0], &stack[stack.len() - 1]);
    let ((start, min_z), (end, max_z)) = (edge(first, first.z), edge(last, last.z + 1));
    Trapezoid { min_z, max_z, start, slope: (end - start) / (max_z - min_z) }
}

fn sample_heights(grid: &Grid, stack: &[Run], heights: &[f32]) -> Heights {
    let of = |run: &Run| &heights[run.heights..][..run.x.len()];
    let level = of(&stack[0])[0];
    if stack.iter().flat_map(of).all(|height| (height - level).abs() <= HEIGHT_TOLERANCE_M) {
        return Heights::Flat(level);
    }
    let (min_x, max_x) = stack
        .iter()
        .fold((i32::MAX, 0), |(min, max), run| (min.min(run.x.start), max.max(run.x.end - 1)));
    let (first, extent) =
        (IVec2::new(min_x, stack[0].z), IVec2::new(max_x - min_x, stack.len() as i32 - 1));
    let gaps = (extent / CELLS_PER_SAMPLE).max(IVec2::ONE);
    let sample = |at: IVec2| {
        let cell = first + (at * extent + gaps / 2) / gaps;
        let run = &stack[(cell.y - first.y) as usize];
        of(run)[(cell.x.clamp(run.x.start, run.x.end - 1) - run.x.start) as usize]
    };
    Heights::Sampled(Arc::new(Lattice {
        origin: grid.corner(first) + grid.cell / 2.0,
        samples_per_m: gaps.as_vec2() / (extent.max(IVec2::ONE).as_vec2() * grid.cell),
        size: gaps + 1,
        heights: each_between((IVec2::ZERO, gaps)).map(sample).collect(),
    }))
}

fn openings(grid: &Grid, stack: &[Run], surface: u32) -> impl Iterator<Item = Opening> {
    let (first, last) = (&stack[0], &stack[stack.len() - 1]);
    let open_rows =
        |which: usize| stretches(stack.iter().filter(|run| run.open_ends[which]).map(|run| run.z));
    let (origin, swapped) = (grid.origin, IVec2::new(grid.origin.y, grid.origin.x));
    let sides = [
        (Side::MinX, origin, first.x.start, open_rows(0)),
        (Side::MaxX, origin, first.x.end, open_rows(1)),
        (Side::MinZ, swapped, first.z, first.open_sides[0].clone()),
        (Side::MaxZ, swapped, last.z + 1, last.open_sides[1].clone()),
    ];
    sides.into_iter().flat_map(move |(side, origin, line, stretches)| {
        stretches.into_iter().map(move |it| Opening {
            side,
            line: origin.x + line,
            along: origin.y + it.start..origin.y + it.end,
            surface,
        })
    })
}
