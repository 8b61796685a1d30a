//! How jobs are spread over threads.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hecaton::prelude::*;

use crate::harness::*;

struct Counter<const N: usize>(u32);

#[test]
fn more_parallel_systems_than_threads_all_finish() {
    fn add<const N: usize>(mut all: Query<&mut Counter<N>>) {
        all.par_for_each(|counter| {
            std::hint::black_box((0..200_u64).map(std::hint::black_box).sum::<u64>());
            counter.0 += 1;
        });
    }
    fn system<const N: usize>(app: &mut App) -> impl Fn(&mut App) -> bool + use<N> {
        (0..500).for_each(|_| _ = app.spawn((Counter::<N>(0),)));
        app.add_systems(Stage::Tick, (add::<N>, add::<N>));
        |app| app.run_once(|all: Query<&Counter<N>>| all.iter().all(|c| c.0 == 40)).unwrap()
    }
    for threads in [1, 2, 3] {
        let app = &mut app_on(threads);
        let done = (system::<0>(app), system::<1>(app), system::<2>(app), system::<3>(app));
        (0..10).for_each(|_| frame(app, 2));
        assert!(done.0(app) && done.1(app) && done.2(app) && done.3(app));
    }
}

#[test]
fn a_panic_reaches_the_caller_with_the_systems_name_and_the_app_goes_on() {
    fn explode(mut all: Query<&u32>) {
        all.par_for_each(|&n| assert!(n != 777, "a bad number"));
    }
    for threads in [1, 4] {
        let mut app = app_on(threads);
        let all: Vec<_> = (0..1000_u32).map(|n| app.spawn((n,))).collect();
        app.add_systems(Stage::Tick, (|| {}, explode, |_: Query<&mut u32>| {}, || {}));
        let panic = catch_unwind(AssertUnwindSafe(|| app.tick())).unwrap_err();
        assert_eq!(
            *panic.downcast::<String>().unwrap(),
            "system \"explode\" panicked: a bad number"
        );
        app.edit().despawn(all[777]).unwrap();
        frame(&mut app, 1);
    }
}

#[test]
fn systems_that_do_not_conflict_run_together_even_across_stages() {
    let (mut app, arrived) = (app_on(3), Arc::new(AtomicUsize::new(0)));
    let [a, b, c] = [(); 3].map(|()| arrived.clone());
    app.add_systems(Stage::Receive, move |_: Query<(&mut u32, &u64), With<u8>>| meet(&a, 3))
        .add_systems(Stage::Tick, move |_: Query<&mut u32, Without<u8>>| meet(&b, 3))
        .add_systems(Stage::Frame, move |_: Query<&u64>| meet(&c, 3));
    frame(&mut app, 1);
    assert_eq!(arrived.load(SeqCst), 3);
}

#[test]
fn a_large_query_splits_across_idle_threads() {
    let mut app = app_on(3);
    (0..1000_u32).for_each(|n| _ = app.spawn((n,)));
    let split = |mut all: Query<&u32>| {
        let (arrived, rows) = (AtomicUsize::new(0), AtomicUsize::new(0));
        all.par_batches(|batch| {
            meet(&arrived, 3);
            rows.fetch_add(batch.count(), SeqCst);
        });
        rows.into_inner()
    };
    assert_eq!(app.run_once(split).unwrap(), 1000);
}

#[test]
fn a_cheap_loop_comes_to_run_inline() {
    app_on(4).run_in_pool(|_| {
        let mut parallel = Parallel::default();
        wait_until(|| {
            let batches = AtomicUsize::new(0);
            parallel.for_each_range(1000, |_| _ = batches.fetch_add(1, SeqCst));
            batches.into_inner() == 1
        });
    });
}

/// Inline jobs run in their declared order, where shared ones would start by rank.
#[test]
fn a_frame_of_small_jobs_comes_to_run_on_one_thread() {
    let (mut app, log) = (app_on(4), Arc::new(Mutex::new(Vec::new())));
    for index in 0..8 {
        let log = log.clone();
        let note = move || log.lock().unwrap().push((index, std::thread::current().id()));
        app.add_systems(Stage::Frame, note);
    }
    let mut in_a_row = 0;
    app.run_in_pool(|app| {
        let here = std::thread::current().id();
        wait_until(|| {
            frame(app, 0);
            let inline = log.lock().unwrap().drain(..).eq((0..8).map(|index| (index, here)));
            in_a_row = if inline { in_a_row + 1 } else { 0 };
            in_a_row == 20
        });
    });
}

#[test]
fn the_longest_measured_job_comes_to_start_among_the_first() {
    let (mut app, log) = (app_on(2), Arc::new(Mutex::new(Vec::new())));
    for ms in [1, 1, 1, 1, 1, 1, 1, 1, 20] {
        let log = log.clone();
        app.add_systems(Stage::Frame, move || {
            log.lock().unwrap().push(ms);
            std::thread::sleep(Duration::from_millis(ms));
        });
    }
    wait_until(|| {
        frame(&mut app, 0);
        log.lock().unwrap().drain(..).take(2).any(|ms| ms == 20)
    });
}

#[test]
fn gathers_and_float_sums_are_the_same_on_any_number_of_threads() {
    let results = [1, 2, 3, 8].map(|threads| {
        let (mut app, mut random) = (app_on(threads), fastrand::Rng::with_seed(1));
        for value in (0..20_000).map(|_| random.f32() * 1e6) {
            _ = if value < 3e5 { app.spawn((value, 0_u8)) } else { app.spawn((value,)) };
        }
        let sum = |mut all: Query<&f32>, mut gather: Local<Gather<f32>>| {
            all.par_gather(&mut gather, |&value, out| out.push(value));
            assert!(gather.iter().eq(&all));
            all.par_reduce(|&value| value, |a, b| a + b).unwrap().to_bits()
        };
        app.run_once(sum).unwrap()
    });
    assert_eq!(HashSet::from(results).len(), 1);
}

#[test]
fn apps_that_share_a_pool_run_at_once_without_mixing() {
    let threads = Threads::new(2).unwrap();
    std::thread::scope(|scope| {
        for step in 1..=4_u64 {
            let mut app = App::with_threads(&threads);
            scope.spawn(move || {
                let entities: Vec<_> = (0..5000).map(|_| app.spawn((0_u64,))).collect();
                app.add_systems(Stage::Tick, move |mut all: Query<&mut u64>| {
                    all.par_for_each(|n| *n = std::hint::black_box(*n + step));
                });
                (0..50).for_each(|_| frame(&mut app, 1));
                assert!(entities.iter().all(|&entity| app.get(entity) == Some(&(50 * step))));
            });
        }
    });
}
