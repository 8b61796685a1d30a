//! One value for each of a run of ticks.

use std::collections::VecDeque;

use crate::Tick;

#[derive(Default)]
pub struct History<V> {
    first: u64,
    values: VecDeque<V>,
    /// Forgotten values, whose memory is used again.
    spare: Vec<V>,
}

impl<V: Default> History<V> {
    pub fn get(&self, tick: Tick) -> Option<&V> {
        self.values.get(tick.0.checked_sub(self.first)? as usize)
    }

    pub fn get_mut(&mut self, tick: Tick) -> Option<&mut V> {
        self.values.get_mut(tick.0.checked_sub(self.first)? as usize)
    }

    /// The value of `tick`, to overwrite. Later ones stay. A tick that is not next to the run starts another.
    pub fn slot(&mut self, tick: Tick) -> &mut V {
        if !(self.first..=self.first + self.values.len() as u64).contains(&tick.0) {
            self.spare.extend(self.values.drain(..));
            self.first = tick.0;
        }
        let at = (tick.0 - self.first) as usize;
        if at == self.values.len() {
            self.values.push_back(self.spare.pop().unwrap_or_default());
        }
        &mut self.values[at]
    }

    pub fn forget_before(&mut self, tick: Tick) {
        let count = tick.0.saturating_sub(self.first).min(self.values.len() as u64);
        self.spare.extend(self.values.drain(..count as usize));
        self.first += count;
    }
}
