//! The last few measurements of a delay, and the value that covers nearly all of them.

use std::collections::VecDeque;

#[derive(Default)]
pub struct Recent<const N: usize> {
    values: VecDeque<f64>,
    high: Option<f64>,
}

impl<const N: usize> Recent<N> {
    pub fn push(&mut self, value: f64) {
        if self.values.len() == N {
            self.values.pop_front();
        }
        self.values.push_back(value);
        let mut top = [f64::MIN; 3];
        for mut value in self.values.iter().copied() {
            top.iter_mut().for_each(|top| (*top, value) = (top.max(value), top.min(value)));
        }
        self.high = Some(top[(self.values.len() / 4).min(2)]);
    }

    /// The third highest, once there are enough, so that a lone spike counts for nothing.
    pub fn high(&self) -> Option<f64> {
        self.high
    }
}
