//! One row of sectors, stored so that any run of them is one slice.
//!
//! A row's members are kept sorted by sector in one list. An entity that moves into the next sector is
//! swapped with the member at the border between the two, and the border moves by one. So a move costs
//! one swap for each border that it crosses, and a query reads one slice for each row.

use glam::Vec3;
use hecs::Entity;

/// An entity that a query found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbor {
    /// Where it was in the world at the end of the last tick.
    pub position: Vec3,
    /// The entity.
    pub entity: Entity,
}

#[derive(Default)]
pub(super) struct Row {
    /// Sorted by sector.
    pub members: Vec<Neighbor>,
    /// Where each sector starts in `members`, and then the end. Empty until the first member.
    starts: Vec<u32>,
}

impl Row {
    #[inline]
    pub fn between(&self, first: usize, last: usize) -> &[Neighbor] {
        match (self.starts.get(first), self.starts.get(last + 1)) {
            (Some(&start), Some(&end)) => {
                self.members.get(start as usize..end as usize).unwrap_or_default()
            }
            _ => &[],
        }
    }

    /// `placed` is told of every member that gets a new index, here and below.
    pub fn insert(
        &mut self,
        member: Neighbor,
        column: usize,
        columns: usize,
        placed: impl FnMut(&Neighbor, usize),
    ) {
        self.starts.resize(columns + 1, 0);
        self.members.push(member);
        self.shift(self.members.len() - 1, columns, column, placed);
    }

    pub fn remove(&mut self, index: usize, column: usize, placed: impl FnMut(&Neighbor, usize)) {
        self.shift(index, column, self.starts.len() - 1, placed);
        self.members.pop();
    }

    /// Moves a member to another sector by one swap at each border. One past the last sector is
    /// outside the row.
    pub fn shift(
        &mut self,
        mut index: usize,
        from: usize,
        to: usize,
        mut placed: impl FnMut(&Neighbor, usize),
    ) {
        let mut swap_to = |members: &mut [Neighbor], edge: u32| {
            if index != edge as usize {
                members.swap(index, edge as usize);
                placed(&members[index], index);
                index = edge as usize;
            }
        };
        for border in from + 1..=to {
            self.starts[border] -= 1;
            swap_to(&mut self.members, self.starts[border]);
        }
        for border in (to + 1..=from).rev() {
            swap_to(&mut self.members, self.starts[border]);
            self.starts[border] += 1;
        }
        placed(&self.members[index], index);
    }
}
