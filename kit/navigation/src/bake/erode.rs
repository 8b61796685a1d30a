//! Blocks the floors on which an agent would touch a wall or hang over a ledge.
//!
//! A flood starts at each floor that lacks a neighbour, and carries its offset from that gap. It follows
//! the joins between floors, so one storey never erodes another, and it costs the length of the walls,
//! not the area of the tile.

use hecaton::prelude::*;

use super::floors::Floor;
use crate::tile::Side;

const UNREACHED: u16 = u16::MAX;

/// `radius` is in cells.
pub fn erode(floors: &mut [Floor], radius: i32) {
    // The square of the distance from each floor's centre to the nearest gap, in half cells.
    let mut distances = vec![UNREACHED; floors.len()];
    let mut flood: Vec<(usize, IVec2)> = Vec::new();
    let mut reach = |flood: &mut Vec<_>, index: usize, offset: IVec2| {
        let distance = (2 * offset.abs() - 1).max(IVec2::ZERO).length_squared() as u16;
        if offset.abs().max_element() <= radius && distance < distances[index] {
            distances[index] = distance;
            flood.push((index, offset));
        }
    };
    for (index, floor) in floors.iter().enumerate() {
        for side in Side::ALL {
            if floor.neighbour(side).is_none_or(|next| floors[next].is_blocked()) {
                reach(&mut flood, index, -side.outwards());
            }
        }
    }
    let mut done = 0;
    while let Some(&(index, offset)) = flood.get(done) {
        done += 1;
        for side in Side::ALL {
            if let Some(next) = floors[index].neighbour(side) {
                reach(&mut flood, next, offset + side.outwards());
            }
        }
    }

    // The flood is square, so it reaches some floors that are far enough. Along a slanting wall these
    // form a chain, and stay. One alone would round off a box's corner, at the cost of a polygon.
    let least = (4 * radius * radius) as u16;
    let is_marginal = |index: usize| (least..UNREACHED).contains(&distances[index]);
    for (index, _) in flood {
        let step = |from: usize, side| floors[from].neighbour(side);
        let is_in_chain = || {
            let beside = Side::ALL.into_iter().filter_map(|side| step(index, side));
            let diagonal = [Side::MinX, Side::MaxX].into_iter().flat_map(|across| {
                [Side::MinZ, Side::MaxZ].map(|along| step(step(index, across)?, along))
            });
            beside.chain(diagonal.flatten()).any(is_marginal)
        };
        if !(is_marginal(index) && is_in_chain()) {
            floors[index].block();
        }
    }
}
