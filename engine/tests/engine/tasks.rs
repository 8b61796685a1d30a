//! Background tasks and bundles.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, mpsc};

use hecaton::Finished;
use hecaton::prelude::*;

use crate::harness::*;

fn with_tasks<T: Send + 'static>(background: usize) -> App {
    let threads = Threads::builder().pool("jobs", 1).pool("background", background);
    let mut app = App::with_threads(&threads.build().unwrap());
    app.add_tasks::<T>();
    app
}

fn next<T: Send + 'static>(tasks: &mut Tasks<T>) -> Finished<T> {
    let mut finished = None;
    wait_until(|| {
        finished = tasks.take_finished();
        finished.is_some()
    });
    finished.unwrap()
}

#[test]
fn a_task_outlives_frames_and_its_result_reaches_a_system() {
    let (mut app, (release, gate)) = (with_tasks::<u32>(1), mpsc::channel());
    let collect = |mut tasks: ResMut<Tasks<u32>>, mut log: ResMut<Log<u32>>| {
        log.0.extend(tasks.take_finished().map(|task| task.result.unwrap()));
    };
    app.insert_resource(Log::<u32>(Vec::new())).add_systems(Stage::Frame, collect);
    app.resource_mut::<Tasks<u32>>().spawn(move || Ok(gate.recv()?)).unwrap();
    (0..5).for_each(|_| frame(&mut app, 1));
    assert_eq!(app.resource::<Tasks<u32>>().outstanding(), 1);
    release.send(42).unwrap();
    wait_until(|| app.tick().is_ok() && app.resource::<Tasks<u32>>().outstanding() == 0);
    assert_eq!(take_log::<u32>(&mut app), [42]);
}

#[test]
fn a_panic_is_delivered_as_a_failure() {
    let mut app = with_tasks::<u32>(1);
    let tasks = app.resource_mut::<Tasks<u32>>();
    let id = tasks.spawn(|| panic!("no path")).unwrap();
    let task = next(tasks);
    assert_eq!(
        (task.id, task.result.unwrap_err().to_string()),
        (id, "the task panicked: no path".into())
    );
}

#[test]
fn a_bundle_completes_once_with_all_its_values_or_rolls_each_one_back() {
    let mut app = with_tasks::<Vec<usize>>(4);
    let tasks = app.resource_mut::<Tasks<Vec<usize>>>();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let fails: Vec<_> = (0..random.usize(..12)).map(|_| random.u8(..8) == 0).collect();
        let held = Arc::new(AtomicUsize::new(0));
        let parts = fails.iter().enumerate().map(|(index, &fails)| {
            let held = held.clone();
            move || {
                std::thread::yield_now();
                if fails {
                    return Err("taken".into());
                }
                held.fetch_add(1, SeqCst);
                Ok(index)
            }
        });
        let undo = held.clone();
        let id = tasks.spawn_bundle(parts, move |_| _ = undo.fetch_sub(1, SeqCst)).unwrap();
        let bundle = next(tasks);
        wait_until(|| Arc::strong_count(&held) == 1);
        let expected = (!fails.contains(&true)).then(|| Vec::from_iter(0..fails.len()));
        assert_eq!(held.load(SeqCst), expected.as_ref().map_or(0, Vec::len));
        assert_eq!((bundle.id, bundle.result.ok()), (id, expected));
        assert!(tasks.take_finished().is_none() && tasks.outstanding() == 0);
    }
}

#[test]
fn a_failure_is_delivered_without_waiting_for_a_part_that_is_still_running() {
    let mut app = with_tasks::<Vec<&str>>(2);
    let tasks = app.resource_mut::<Tasks<Vec<&str>>>();
    let ((release, gate), (start, started)) = (mpsc::channel(), mpsc::channel());
    let parts: [Box<dyn FnOnce() -> Result<&'static str> + Send>; 2] = [
        Box::new(move || Ok(start.send(()).map(|()| gate.recv())??)),
        Box::new(move || started.recv().map_err(Into::into).and(Err("full".into()))),
    ];
    let undone = Arc::new(Mutex::new(Vec::new()));
    let log = undone.clone();
    tasks.spawn_bundle(parts, move |value| log.lock().unwrap().push(value)).unwrap();
    assert_eq!(next(tasks).result.unwrap_err().to_string(), "full");
    release.send("late").unwrap();
    wait_until(|| *undone.lock().unwrap() == ["late"]);
}

#[test]
fn tasks_past_the_limit_are_refused_until_results_are_taken() {
    let mut app = with_tasks::<()>(1);
    let tasks = app.resource_mut::<Tasks<()>>();
    (0..65_536).for_each(|_| _ = tasks.spawn(|| Ok(())).unwrap());
    assert!(tasks.spawn(|| Ok(())).unwrap_err().to_string().contains("take_finished"));
    next(tasks);
    tasks.spawn(|| Ok(())).unwrap();
}
