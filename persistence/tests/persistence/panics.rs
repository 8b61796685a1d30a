//! Dropping an app whose system has panicked.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(a_panic_anywhere_in_a_frame_saves_whole_ticks_and_frees_the_characters);

/// Pays one coin for a sword. With `panics` it gets no further than the payment.
fn buy(panics: bool) -> impl FnMut(Query<(Entity, &mut Gold)>, ResMut<Saves>, Commands) {
    move |mut buyers, mut saves, mut commands| {
        for (buyer, gold) in &mut buyers {
            gold.0 -= 1;
            saves.record(&[buyer], Kill("a purchase".into())).unwrap();
            saves.hurry();
            assert!(!panics, "the shop is on fire");
            commands.spawn((SWORD, BelongsTo(buyer)));
        }
    }
}

#[derive(PartialEq, Persist)]
struct Cursed;

impl Clone for Cursed {
    fn clone(&self) -> Self {
        panic!("it cannot be copied")
    }
}

fn a_panic_anywhere_in_a_frame_saves_whole_ticks_and_frees_the_characters(db: &Db) {
    let stages = [Stage::Startup, Stage::Receive, Stage::PreTick, Stage::Tick];
    let late = [Stage::Frame, Stage::Propagate, Stage::Cull, Stage::Pose, Stage::Batch];
    let in_stage = |stage| -> Box<dyn Fn(&mut App)> {
        Box::new(move |app| _ = app.add_systems(stage, buy(true)))
    };
    // Each way to panic, and how many purchases are then saved. One is on disk before, a second has been
    // collected, and a third is made in the last frame.
    let mut cases = Vec::from_iter(stages.map(|stage| (in_stage(stage), 2)));
    cases.extend(late.map(|stage| (in_stage(stage), 3)));
    cases.push((
        Box::new(|app| _ = app.add_systems(Stage::PostTick, buy(true).before(SaveTick))),
        2,
    ));
    cases
        .push((Box::new(|app| _ = app.add_systems(Stage::PostTick, buy(true).after(SaveTick))), 3));
    cases.push((Box::new(|app| _ = app.insert_resource(Cursed)), 1));

    let database = Database::open(&db.location).unwrap();
    let mut town = server_with(SaveConfig::new(&database).with_login_timeout(PATIENCE / 6));
    let zone = SaveConfig::new(&database).with_zone("cave");
    for (kind, config) in [("zone", zone), ("instance", instance_config(&database, "cave/0"))] {
        let config = config.with_interval(Duration::MAX).with_lease(Duration::from_secs(3600));
        for (number, (break_it, expected)) in cases.iter().enumerate() {
            let (name, mut cave) = (format!("{kind} {number}"), game());
            cave.persist::<Cursed>().open_saves(config.clone()).unwrap().log_in(&name).unwrap();
            cave.add_systems(Stage::Tick, buy(false)).tick_and_flush();
            cave.tick().unwrap();
            break_it(&mut cave);
            assert!(catch_unwind(AssertUnwindSafe(|| cave.tick())).is_err(), "{name}");
            drop(cave);

            let hero = town.log_in(&name).unwrap();
            let records = town.get::<RecentRecords>(hero).unwrap().0.len();
            let swords = town.saves().held_by(hero).count();
            assert_eq!((100 - town.gold(hero) as usize, records), (swords, swords), "{name}");
            // A slow machine may have cut the second batch before the panic.
            assert!(swords == *expected || (swords, *expected) == (2, 1), "{name}: {swords}");
        }
    }
}
