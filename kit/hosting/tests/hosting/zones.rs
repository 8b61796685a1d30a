//! Zones side by side.

use std::sync::{Arc, Barrier};

use hecaton::prelude::*;
use hecaton_hosting::Host;

use crate::{eventually, reading, small_app};

#[test]
fn a_zone_that_panics_restarts_and_one_that_hangs_leaves_its_neighbour_ticking() {
    let (host, release) = (Host::new(), Arc::new(Barrier::new(2)));
    let run = |zone: &str, game: &(dyn Fn(&mut App) + Sync)| {
        host.supervise(zone, || {
            let mut app = small_app();
            game(&mut app);
            host.watch(zone, &mut app);
            app.play()
        })
    };
    let read = |series: &str| reading(&host.metrics(), series).unwrap_or_default();
    let hang = |app: &mut App| {
        let (release, mut waits) = (release.clone(), 0..1);
        app.add_systems(Stage::Tick, move || {
            waits.next().into_iter().for_each(|_| _ = release.wait())
        });
    };
    let crash = |app: &mut App| {
        app.add_systems(Stage::Tick, |time: Res<Time>| assert!(time.tick() < Tick(2), "a bug"));
    };
    std::thread::scope(|scope| {
        let calm = scope.spawn(|| run("calm", &|_| {}));
        let hung = scope.spawn(|| run("hung", &hang));
        let buggy = scope.spawn(|| run("buggy", &crash));
        eventually(|| read(r#"hecaton_zone_failures_total{zone="buggy"}"#) >= 3.0);
        eventually(|| read(r#"hecaton_tick{zone="calm"}"#) >= 60.0);
        assert_eq!(read(r#"hecaton_tick{zone="hung"}"#), 0.0);
        assert_eq!(read(r#"hecaton_zone_failures_total{zone="calm"}"#), 0.0);
        host.stop();
        release.wait();
        assert!(calm.join().unwrap().is_ok() && hung.join().unwrap().is_ok());
        if let Err(error) = buggy.join().unwrap() {
            assert!(
                error.to_string().contains("buggy") && error.to_string().contains("a bug"),
                "{error}"
            );
        }
    });
}
