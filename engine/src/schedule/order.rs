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

    fn explicit_order(&self, declared: &[usize]) -> Result<Vec<Vec<usize>>, Error> {
        let mut sets = AHashMap::<TypeId, Vec<usize>>::new();
        for &index in declared {
            self.entries[index]
                .order
                .sets
                .iter()
                .for_each(|&set| sets.entry(set).or_default().push(index));
        }
        let mut explicit = vec![Vec::new(); self.entries.len()];
        let mut require = |first: usize, second: usize| {
            match (self.entries[first].phase, self.entries[second].phase) {
                (Some(Phase::Stage(a)), Some(Phase::Stage(b))) if a > b => {
                    return Err(Error::AgainstStages {
                        first: self.name(first),
                        second: self.name(second),
                    });
                }
                _ => explicit[second].extend((first != second).then_some(first)),
            }
            Ok(())
        };
        for (place, &index) in declared.iter().enumerate() {
            let order = &self.entries[index].order;
            if order.chained {
                require(declared[place - 1], index)?;
            }
            for (keys, before) in [(&order.before, true), (&order.after, false)] {
                for key in keys {
                    let unknown =
                        || Error::UnknownSet { system: self.name(index), set: key.name() };
                    for &other in sets.get(&key.id).ok_or_else(unknown)? {
                        if before { require(index, other) } else { require(other, index) }?;
                    }
                }
            }
        }
        for [first, second] in &self.set_orders {
            let members = |set: &TypeKey, other: &TypeKey| {
                let unknown = || Error::UnknownSet { system: other.name(), set: set.name() };
                sets.get(&set.id).ok_or_else(unknown)
            };
            let (firsts, seconds) = (members(first, second)?, members(second, first)?);
            for &first in firsts {
                seconds.iter().try_for_each(|&second| require(first, second))?;
            }
        }
        for firsts in &mut explicit {
            firsts.sort_unstable();
            firsts.dedup();
        }
        Ok(explicit)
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
