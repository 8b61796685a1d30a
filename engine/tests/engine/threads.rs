//! Thread pools, as the operating system and the processor see them.

use hecaton::prelude::*;

use crate::harness::*;

#[test]
fn a_bad_pool_is_refused_with_the_fix() {
    let refusal = |pools: hecaton::ThreadsBuilder| pools.build().err().unwrap().to_string();
    assert!(
        refusal(Threads::builder().pool("jobs", 0))
            .contains("\"jobs\" has 0 threads: use 1 to 256")
    );
    assert!(refusal(Threads::builder().pool("io", 257)).contains("use 1 to 256"));
    assert!(refusal(Threads::builder().pool("a\0b", 1)).contains("control characters"));
    assert!(refusal(Threads::builder().pinned_pool("io", [99_999])).contains("core 99999: use ["));
    let unknown = Threads::new(1).unwrap().with_jobs_on("io").err().unwrap().to_string();
    assert!(unknown.contains("no thread pool \"io\"") && unknown.contains("background"));
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::{Path, PathBuf};
    use std::sync::atomic::AtomicUsize;
    use std::sync::{Arc, mpsc};
    use std::time::Duration;

    use hecaton::rayon::prelude::*;

    use super::*;

    const THIS_THREAD: &str = "/proc/thread-self";

    fn status(thread: impl AsRef<Path>, field: &str) -> String {
        let status = std::fs::read_to_string(thread.as_ref().join("status")).unwrap();
        status.lines().find_map(|line| line.strip_prefix(field)).unwrap()[1..].trim().to_owned()
    }

    /// This thread's name, and the cores that it may run on.
    fn whereabouts() -> String {
        format!("{} on {}", status(THIS_THREAD, "Name"), status(THIS_THREAD, "Cpus_allowed_list"))
    }

    #[test]
    fn each_kind_of_work_runs_on_its_own_pool_and_core() {
        let allowed = status(THIS_THREAD, "Cpus_allowed_list");
        let cores: Vec<usize> =
            allowed.split([',', '-']).map(|core| core.parse().unwrap()).collect();
        let (first, last) = (cores[0], cores[cores.len() - 1]);
        let pools = Threads::builder().pinned_pool("jobs", [first, last]);
        let threads = pools.pinned_pool("background", [last]).pool("audio", 1).build().unwrap();
        let (mut app, (report, reports)) = (App::with_threads(&threads), mpsc::channel());
        let places = |count| sorted((0..count).map(|_| reports.recv_timeout(PATIENCE).unwrap()));
        // Two callers meet, so they are on both of the job threads.
        let pair = || {
            let (report, arrived) = (report.clone(), Arc::new(AtomicUsize::new(0)));
            move || {
                meet(&arrived, 2);
                report.send(whereabouts()).unwrap();
            }
        };
        let jobs = [format!("jobs-0 on {first}"), format!("jobs-1 on {last}")];

        let system = pair();
        frame(app.add_systems(Stage::Startup, (system.clone(), system)), 0);
        assert_eq!(places(2), jobs);
        let (each, _) = (pair(), [app.spawn((0_u8,)), app.spawn((1_u8,))]);
        app.run_once(move |mut all: Query<&u8>| all.par_for_each(|_| each())).unwrap();
        assert_eq!(places(2), jobs);
        let each = pair();
        app.run_once(move || (0..2).into_par_iter().for_each(|_| each())).unwrap();
        assert_eq!(places(2), jobs);

        let task = move || Ok(report.send(whereabouts())?);
        app.add_tasks::<()>().resource_mut::<Tasks<()>>().spawn(task).unwrap();
        assert_eq!(places(1), [format!("background-0 on {last}")]);
        let mut moved = App::with_threads(&threads.with_jobs_on("audio").unwrap());
        assert_eq!(moved.run_once(whereabouts).unwrap(), format!("audio-0 on {allowed}"));
    }

    #[test]
    fn an_idle_apps_job_threads_use_no_cpu() {
        let mut app = app_on(4);
        let find_threads =
            || hecaton::rayon::broadcast(|_| Path::new(THIS_THREAD).canonicalize().unwrap());
        let threads: Vec<PathBuf> = app.run_once(find_threads).unwrap();
        (0..10_000).for_each(|_| _ = app.spawn((Transform::IDENTITY,)));
        (0..5).for_each(|_| frame(&mut app, 1));
        // A thread that is asleep, and has not been switched out again, has not run.
        let sample = || -> Vec<_> {
            let fields = ["State", "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"];
            threads.iter().map(|thread| fields.map(|field| status(thread, field))).collect()
        };
        wait_until(|| {
            let before = sample();
            std::thread::sleep(Duration::from_millis(300));
            before.iter().all(|thread| thread[0].starts_with('S')) && before == sample()
        });
    }
}

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    use std::hint::black_box;
    use std::sync::Arc;
    use std::sync::atomic::AtomicUsize;

    use super::*;

    /// What an audio library does to the thread that calls it.
    fn flush_to_zero() {
        // SAFETY: until the mode is reset, the only float arithmetic is the opaque one below.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9fc0_u32, options(nostack, readonly)) };
    }

    fn keeps_subnormals() -> bool {
        black_box(black_box(f32::MIN_POSITIVE) / black_box(2.0)).to_bits() != 0
    }

    #[test]
    fn job_threads_share_one_floating_point_mode_whatever_they_inherit_or_are_left_with() {
        for count in [1, 3] {
            let inherit = move || {
                flush_to_zero();
                assert!(!keeps_subnormals());
                Threads::new(count).unwrap()
            };
            let threads = std::thread::spawn(inherit).join().unwrap();
            assert!(threads.background().run(keeps_subnormals));
            let (mut app, arrived) = (App::with_threads(&threads), Arc::new(AtomicUsize::new(0)));
            for arrived in std::iter::repeat_n(arrived, count) {
                app.add_systems(Stage::Tick, move || {
                    assert!(keeps_subnormals());
                    meet(&arrived, count);
                });
            }
            threads.jobs().run(|| hecaton::rayon::broadcast(|_| flush_to_zero()));
            frame(&mut app, 1);
        }
    }
}
