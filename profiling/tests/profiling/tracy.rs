//! When Tracy's port is open, as the process's own sockets show.

use std::time::{Duration, Instant};

use hecaton_profiling::{
    Recorder, TrackedAllocator, message, plot, spawn_thread, start_tracy, zone,
};

#[global_allocator]
static ALLOCATOR: TrackedAllocator = TrackedAllocator::new();

/// The inode of each socket that this process has open, apart from its standard streams.
fn sockets() -> Vec<String> {
    let files = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
    let files = files.filter(|file| !["0", "1", "2"].iter().any(|it| file.file_name() == *it));
    let inode = |link: &str| Some(link.strip_prefix("socket:[")?.strip_suffix(']')?.to_owned());
    files.filter_map(|file| inode(file.path().read_link().ok()?.to_str()?)).collect()
}

fn use_everything() {
    let work = || {
        zone!("work");
        plot!("level", 1.0);
        message(&"text".repeat(2));
    };
    spawn_thread("worker", &Recorder::new(), work).unwrap().join().unwrap();
}

#[test]
fn no_port_is_open_until_tracy_is_started_and_then_one_on_loopback() {
    let before = sockets();
    use_everything();
    // Tracy's thread would be listening by now.
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(sockets(), before);
    let table = || std::fs::read_to_string("/proc/self/net/tcp").unwrap();
    let listeners = || {
        let (table, own) = (table(), sockets());
        let rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        let rows = rows.filter(|row| row[3] == "0A" && own.iter().any(|inode| inode == row[9]));
        Vec::from_iter(rows.map(|row| row[1].to_owned()))
    };
    assert_eq!(listeners(), [""; 0]);

    start_tracy().and_then(|()| start_tracy()).unwrap();
    use_everything();
    let start = Instant::now();
    while listeners().is_empty() {
        assert!(start.elapsed() < Duration::from_secs(30), "Tracy never listened");
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(matches!(&listeners()[..], [only] if only.starts_with("0100007F:")));
}
