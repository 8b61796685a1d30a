//! Which SIMD instructions the kernels use.

use fearless_simd::Level;

/// A set of SIMD instructions that this processor has. The default is the widest.
///
/// It displays as `avx512`, `avx2`, `sse4.2`, `sse2`, `neon` or `scalar`.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    pub(super) level: Level,
}

impl Default for InstructionSet {
    fn default() -> Self {
        Self { level: Level::new() }
    }
}

impl InstructionSet {
    /// Every set that this processor can run, widest first.
    pub fn available() -> Vec<Self> {
        let widest = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            widest.as_avx512().map(Level::Avx512),
            widest.as_avx2().map(Level::Avx2),
            widest.as_sse4_2().map(Level::Sse4_2),
            widest.as_sse2().map(Level::Sse2).or(Some(widest)),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [Some(widest)];
        levels.into_iter().flatten().map(|level| Self { level }).collect()
    }
}

impl std::fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.level {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => "sse4.2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse2(_) => "sse2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "scalar",
        })
    }
}
