//! The process's allocator, and when it takes huge pages.

/// It asks for huge pages. A tick touches a little of every connection's memory, and with small pages
/// most of those touches miss the processor's cache of addresses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Huge pages cost each zone about 20 MB, even an empty one.
const MOST_ZONES_WITH_HUGE_PAGES: usize = 4;

/// Call it before the zones are built.
pub fn prepare_for(zones: usize) {
    if zones > MOST_ZONES_WITH_HUGE_PAGES {
        #[cfg(target_os = "linux")]
        if let Err(error) = rustix::thread::disable_transparent_huge_pages(true) {
            tracing::warn!("each zone may take more memory, as huge pages stay on: {error}");
        }
    }
}
