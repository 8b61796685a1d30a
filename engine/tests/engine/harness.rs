//! What the tests share: apps, a log for systems to write to, waiting, and random places.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use fastrand::Rng;
use hecaton::prelude::*;

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn app_on(threads: usize) -> App {
    App::with_threads(&Threads::new(threads).unwrap())
}

/// Runs a frame with exactly `ticks` ticks.
pub fn frame(app: &mut App, ticks: u32) {
    let step = app.resource::<Clock>().step();
    app.advance(step * ticks).unwrap();
}

pub struct Log<T = &'static str>(pub Vec<T>);

pub fn app_with_log<T: Send + Sync + 'static>() -> App {
    let mut app = app_on(2);
    app.insert_resource(Log::<T>(Vec::new()));
    app
}

/// A system that logs `text`.
pub fn say(text: &'static str) -> impl FnMut(ResMut<Log>) {
    move |mut log| log.0.push(text)
}

pub fn take_log<T: Send + Sync + 'static>(app: &mut App) -> Vec<T> {
    std::mem::take(&mut app.resource_mut::<Log<T>>().0)
}

#[track_caller]
pub fn wait_until(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// Returns once `count` callers have come, which proves that they run at the same time.
pub fn meet(arrived: &AtomicUsize, count: usize) {
    arrived.fetch_add(1, SeqCst);
    wait_until(|| arrived.load(SeqCst) >= count);
}

pub fn point(random: &mut Rng, reach: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| (random.f32() * 2.0 - 1.0) * reach))
}

/// Turned, and scaled unevenly. One in four is mirrored.
pub fn placement(random: &mut Rng, reach: f32) -> Transform {
    let mirror = Vec3::new(if random.u8(..4) == 0 { -1.0 } else { 1.0 }, 1.0, 1.0);
    Transform::from_translation(point(random, reach))
        .with_rotation(Quat::from_scaled_axis(point(random, 2.0)))
        .with_scale((Vec3::ONE + point(random, 0.3)) * mirror)
}

/// The matrix by glam's own route, not the engine's.
pub fn matrix(local: &Transform) -> Affine3A {
    Affine3A::from_scale_rotation_translation(local.scale, local.rotation, local.translation)
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}
