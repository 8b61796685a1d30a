//! What a server asks of the operating system.

use std::fs::File;

use hecaton::Result;

const SPARE_FILES: usize = 12;
const TOO_MANY_OPEN_FILES: i32 = 24;
/// With an allocator that asks for them, huge pages cost each zone about 20 MB, even an empty one.
const MOST_ZONES_WITH_HUGE_PAGES: usize = 4;

/// SQLite opens files as it goes, and does not say why one fails.
pub fn check_spare_files() -> Result {
    let Ok(any) = std::env::current_exe() else { return Ok(()) };
    match (0..SPARE_FILES).map(|_| File::open(&any)).collect::<std::io::Result<Vec<_>>>() {
        Err(cause) if cfg!(unix) && cause.raw_os_error() == Some(TOO_MANY_OPEN_FILES) => {
            Err(format!("{cause}: raise the limit on open files, with `ulimit -n`").into())
        }
        _ => Ok(()),
    }
}

/// Call it before so many zones are built.
pub fn prepare_heap(zones: usize) {
    if zones > MOST_ZONES_WITH_HUGE_PAGES {
        #[cfg(target_os = "linux")]
        if let Err(error) = rustix::thread::disable_transparent_huge_pages(true) {
            tracing::warn!("each zone may take more memory, as huge pages stay on: {error}");
        }
    }
}
