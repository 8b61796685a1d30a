//! What tests and load tests use.

mod testbed;

pub use testbed::Testbed;
