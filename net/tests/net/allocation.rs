//! What is allocated, counted for each thread so that tests can run side by side.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use hecaton::prelude::*;
use hecaton_net::*;

use crate::playing;
use crate::rig::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
    pub static LARGEST: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn note(layout: Layout) {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
    LARGEST.set(LARGEST.get().max(layout.size()));
}

// SAFETY: every call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout);
        // SAFETY: the caller's contract is the system allocator's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note(layout);
        // SAFETY: as in `alloc`.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Runs `test` on the one job thread of a busy zone with two players.
fn in_a_busy_zone(test: impl FnOnce(&mut Rig) + Send) {
    let play = |mut all: Query<(Entity, &mut Transform), With<Tag>>,
                mut out: EventWriter<ToClients<Spark>>| {
        all.iter_mut().for_each(|(_, transform)| transform.translation.y += 0.125);
        out.send_all(
            all.iter_mut().take(3).map(|(it, _)| ToClients(To::Viewers(it), Spark(it, 1.0))),
        );
    };
    let answer = |mut heard: EventReader<FromServer<Spark>>,
                  mut out: EventWriter<ToServer<Spark>>| {
        out.send_all(heard.read().iter().map(|spark| ToServer(spark.0.clone())));
    };
    let threads = Threads::new(1).unwrap();
    threads.jobs().run(|| {
        let mut rig = Rig::on(threads.clone(), 2, protocol, ServerConfig::in_memory());
        (0..1000).for_each(|tag| _ = rig.spawn(tag, tag as f32));
        rig.look(0, 0.0, Viewer::within(300.0, 1.0));
        rig.server.add_systems(Stage::Tick, play);
        rig.players[1].app.add_systems(Stage::Tick, answer).listen::<Transform>(|_, _, _| {});
        rig.run(300);
        test(&mut rig);
    });
}

#[test]
fn a_steady_tick_allocates_nothing_on_either_side() {
    in_a_busy_zone(|rig| {
        let before = ALLOCATIONS.get();
        rig.run(100);
        assert_eq!(ALLOCATIONS.get() - before, 0);
        assert_eq!(rig.mismatches(), 0);
    });
}

#[test]
fn nor_does_one_with_input_prediction_and_interpolation() {
    let mut bed = Testbed::new(playing::game).unwrap();
    for name in ["Ada", "Bob"] {
        let player = bed.join(name).unwrap();
        bed.set_input(player, playing::walking(Vec2::X));
    }
    bed.server.resource::<Threads>().clone().jobs().run(|| {
        bed.run(ms(12_000)).unwrap();
        let before = ALLOCATIONS.get();
        bed.run(ms(2000)).unwrap();
        assert_eq!(ALLOCATIONS.get() - before, 0);
    });
}

#[test]
fn a_silent_client_holds_bounded_memory() {
    in_a_busy_zone(|rig| {
        rig.players[1].link.outage = true;
        rig.run(600);
        let before = LIVE_BYTES.get();
        rig.run(1200);
        assert!(LIVE_BYTES.get() <= before);
    });
}

#[test]
fn a_connection_leaves_nothing_behind() {
    in_a_busy_zone(|rig| {
        let mut live_after_reconnects = |count| {
            for _ in 0..count {
                rig.reconnect(1);
                rig.run(3);
                take::<Left>(&mut rig.server);
            }
            LIVE_BYTES.get()
        };
        let before = live_after_reconnects(40);
        assert!(live_after_reconnects(100) - before < 1000);
    });
}
