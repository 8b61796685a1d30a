//! One component's odometers as they stood in earlier rounds.

use super::store::Values;

/// This many of the latest rounds are all kept, and before them one in this many.
const SPACING: u32 = 8;

#[derive(Clone)]
pub struct History {
    /// Both are rings, and are empty while nobody is connected.
    latest: Vec<Vec<u32>>,
    spaced: Vec<Vec<u32>>,
    rounds: u32,
}

impl History {
    pub fn new(rounds: u32) -> Self {
        Self { latest: Vec::new(), spaced: Vec::new(), rounds }
    }

    pub fn forget(&mut self) {
        *self = Self::new(self.rounds);
    }

    /// Makes every round as long as `values`. A history that was forgotten starts from them.
    pub fn cover(&mut self, values: &Values) {
        if self.latest.is_empty() {
            self.latest.resize(SPACING as usize, values.odometers.clone());
            self.spaced.resize((self.rounds / SPACING + 2) as usize, values.odometers.clone());
        } else if self.latest[0].len() < values.odometers.len() {
            let all = self.latest.iter_mut().chain(&mut self.spaced);
            all.for_each(|odometers| odometers.resize(values.odometers.len(), 0));
        }
    }

    /// The odometers at the end of the round `since` or a little earlier, when the next is `round`.
    pub fn before(&self, since: u32, round: u32) -> &[u32] {
        match round - since <= SPACING {
            true => &self.latest[(since % SPACING) as usize],
            false => &self.spaced[(since / SPACING) as usize % self.spaced.len()],
        }
    }

    pub fn record(&mut self, values: &Values, round: u32) {
        let (still, spaced) = (round - values.last_change, self.spaced.len());
        if still <= SPACING {
            self.latest[(round % SPACING) as usize].clone_from(&values.odometers);
        }
        if round.is_multiple_of(SPACING) && still <= SPACING * spaced as u32 {
            self.spaced[(round / SPACING) as usize % spaced].clone_from(&values.odometers);
        }
    }
}
