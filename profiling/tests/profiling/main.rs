//! Profiling, through its public API.

mod recorder;
#[cfg(all(feature = "tracy", target_os = "linux"))]
mod tracy;
