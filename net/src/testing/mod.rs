//! What tests and load tests use.

mod testbed;
mod truth;

pub use testbed::Testbed;
pub use truth::Truth;
