//! A bound on how far entities have moved, and the few that went beyond it.

/// With more jumps than this in a round, looking at them all saves nothing.
const MAX_JUMPS: usize = 64;

#[derive(Default)]
pub struct Motion {
    /// By index, each place as of the last [`follow`](Self::follow).
    places: Vec<[f32; 2]>,
    /// How often that has been called. It wraps.
    pub count: u32,
    /// The longest step then, apart from jumps.
    pub pace: f32,
    /// The sum of all paces so far.
    pub way: f64,
    /// Where the jumps began and ended. To come or go is to jump from or to NaN.
    ends: Vec<[f32; 2]>,
}

impl Motion {
    /// Takes in where everything is now. A step over `jump` is one.
    pub fn follow(&mut self, places: &[[f32; 2]], jump: f32) {
        self.places.resize(places.len(), [f32::NAN; 2]);
        self.ends.clear();
        let mut longest = 0.0_f32;
        for (old, &new) in self.places.iter_mut().zip(places) {
            let (x, z) = (new[0] - old[0], new[1] - old[1]);
            let step = x * x + z * z;
            if step <= jump * jump {
                longest = if step > longest { step } else { longest };
            } else if self.ends.len() <= 2 * MAX_JUMPS {
                self.ends.extend([*old, new].into_iter().filter(|end| !end[0].is_nan()));
            }
            *old = new;
        }
        (self.count, self.pace) = (self.count.wrapping_add(1), longest.sqrt());
        self.way += f64::from(self.pace);
    }

    /// Where the last jumps began and ended, unless they were too many.
    pub fn jumps(&self) -> Option<&[[f32; 2]]> {
        (self.ends.len() <= 2 * MAX_JUMPS).then_some(&self.ends)
    }
}
