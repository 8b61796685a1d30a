//! The `when` of a transition.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::Arc;

use super::parameters::Names;
use crate::error::{Result, ensure};

/// Two-character signs come first, so that `>=` is not read as `>`.
const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<", &[Less]),
    (">", &[Greater]),
];

enum Subject {
    Parameter(usize),
    Elapsed,
    Finished,
}

/// Tests that must all hold. Clones share them.
#[derive(Clone)]
pub(crate) struct Condition(Arc<[(Subject, &'static [Ordering], f32)]>);

impl Condition {
    pub fn parse(text: &str, names: &Names) -> Result<Self> {
        let test = |test: &str| {
            let split = COMPARISONS
                .iter()
                .find_map(|&(sign, accepted)| Some((test.split_once(sign)?, accepted)));
            let ((subject, number), accepted) =
                split.unwrap_or_else(|| match test.trim().strip_prefix('!') {
                    Some(subject) => ((subject, "0"), &[Equal]),
                    None => ((test, "0"), &[Less, Greater]),
                });
            let subject = match subject.trim() {
                "elapsed" => Subject::Elapsed,
                "finished" => Subject::Finished,
                name => Subject::Parameter(names.number(name)?),
            };
            let number = number.trim();
            let value = number.parse().unwrap_or(f32::NAN);
            ensure!(
                value.is_finite(),
                "{number:?} is not a number: write tests like `speed > 0.1 && !falling`"
            );
            Ok((subject, accepted, value))
        };
        text.split("&&").map(test).collect::<Result<_>>().map(Self)
    }

    #[inline]
    pub fn holds(&self, values: &[f32], elapsed: f32, finished: bool) -> bool {
        self.0.iter().all(|(subject, accepted, number)| {
            let value = match *subject {
                Subject::Parameter(index) => values[index],
                Subject::Elapsed => elapsed,
                Subject::Finished => f32::from(finished),
            };
            value.partial_cmp(number).is_some_and(|order| accepted.contains(&order))
        })
    }
}
