//! The `when` of a transition.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::parameters::Names;
use crate::error::{Error, Result};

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

pub(crate) struct Condition(Vec<(Subject, &'static [Ordering], f32)>);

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
            let not_a_number = || {
                Error::invalid(format!(
                    "{:?} is not a number: write tests like `speed > 0.1 && !falling`",
                    number.trim()
                ))
            };
            Ok((
                subject,
                accepted,
                number
                    .trim()
                    .parse()
                    .ok()
                    .filter(|x: &f32| x.is_finite())
                    .ok_or_else(not_a_number)?,
            ))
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
