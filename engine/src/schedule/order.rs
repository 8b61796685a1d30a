//! Checks the systems, and finds the one order in which they take effect.

use std::any::TypeId;

use ahash::AHashMap;

use super::registry::MAX_SYSTEMS;
use super::{Phase, Registry};
use crate::Error;
use crate::type_key::TypeKey;

impl Registry {
    fn name(&self, index: usize) -> String {
        self.entries[index].label.name().to_owned()
    }

    /// Fills in `explicit` and `sorted`, or names the mistake that prevents it.
    pub fn sort(&mut self) -> Result<(), Error> {
        if self.entries.len() > MAX_SYSTEMS {
            return Err(Error::Invalid(format!(
                "an app has at most {MAX_SYSTEMS} systems: merge some"
            )));
        }
        for (index, entry) in self.entries.iter().enumerate() {
            entry.declaration.check(|| self.name(index))?;
        }
        let mut declared: Vec<_> =
            (0..self.entries.len()).filter(|&i| self.entries[i].phase.is_some()).collect();
        self.explicit = self.explicit_order(&declared)?;
        declared.sort_by_key(|&index| self.entries[index].phase);
        self.sorted = self.pull_forward(&declared)?;
        Ok(())
    }

    /// For each system, those that it is explicitly ordered after.
    fn explicit_order(&self, declared: &[usize]) -> Result<Vec<Vec<usize>>, Error> {
        let mut sets = AHashMap::<TypeId, Vec<usize>>::new();
        for &index in declared {
            for &set in &self.entries[index].order.sets {
                sets.entry(set).or_default().push(index);
            }
        }
        let members = |set: &TypeKey, system: String| {
            sets.get(&set.id).ok_or_else(|| Error::UnknownSet { system, set: set.name() })
        };
        let mut explicit = vec![Vec::new(); self.entries.len()];
        for (place, &index) in declared.iter().enumerate() {
            let order = &self.entries[index].order;
            explicit[index].extend(order.chained.then(|| declared[place - 1]));
            for set in &order.before {
                members(set, self.name(index))?.iter().for_each(|&it| explicit[it].push(index));
            }
            for set in &order.after {
                explicit[index].extend(members(set, self.name(index))?);
            }
        }
        for [first, second] in &self.set_orders {
            let firsts = members(first, second.name())?;
            members(second, first.name())?.iter().for_each(|&it| explicit[it].extend(firsts));
        }
        for (second, firsts) in explicit.iter_mut().enumerate() {
            firsts.retain(|&first| first != second);
            firsts.sort_unstable();
            firsts.dedup();
            firsts.iter().try_for_each(|&first| self.check_stages(first, second))?;
        }
        Ok(explicit)
    }

    fn check_stages(&self, first: usize, second: usize) -> Result<(), Error> {
        match (self.entries[first].phase, self.entries[second].phase) {
            (Some(Phase::Stage(a)), Some(Phase::Stage(b))) if a > b => {
                Err(Error::AgainstStages { first: self.name(first), second: self.name(second) })
            }
            _ => Ok(()),
        }
    }

    /// Keeps the declared order, but moves a system up to just before the first that must follow it.
    fn pull_forward(&self, declared: &[usize]) -> Result<Vec<usize>, Error> {
        let (mut sorted, mut placed) = (Vec::new(), vec![false; self.entries.len()]);
        for &start in declared {
            let mut path = Vec::from_iter((!placed[start]).then_some(start));
            while let Some(&last) = path.last() {
                let waiting = |&&first: &&usize| {
                    !placed[first] && self.entries[first].phase == self.entries[last].phase
                };
                let Some(&first) = self.explicit[last].iter().find(waiting) else {
                    placed[last] = true;
                    sorted.extend(path.pop());
                    continue;
                };
                if let Some(at) = path.iter().position(|&on_path| on_path == first) {
                    return Err(Error::Cycle {
                        systems: path[at..].iter().rev().map(|&i| self.name(i)).collect(),
                    });
                }
                path.push(first);
            }
        }
        Ok(sorted)
    }
}
