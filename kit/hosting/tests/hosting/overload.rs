//! The door, and the order in which a zone degrades.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_hosting::{Door, Strain, shed_load};
use hecaton_net::*;

struct Work(Duration);

fn zone(max_players: usize) -> Testbed {
    let game = move |app: &mut App| {
        let mut door = Door::default();
        (door.max_players, door.logins_per_frame) = (max_players, 2);
        app.insert_resource(Clock::new(4).unwrap()).insert_resource(Work(Duration::ZERO));
        app.replicate::<Transform>();
        app.add_plugin(shed_load(door)).server(|work: Res<Work>| std::thread::sleep(work.0));
    };
    let mut bed = Testbed::new(game).unwrap();
    bed.frame = Duration::from_millis(250);
    bed
}

fn stats(bed: &Testbed) -> ServerStats {
    *bed.server.resource::<Server>().stats()
}

#[test]
fn logins_come_in_a_few_at_a_time_and_wait_in_order_for_a_place() {
    let mut bed = zone(5);
    (0..7).for_each(|number| _ = bed.join(format!("player {number}")).unwrap());
    let mut counts = Vec::from_iter((0..9).map(|_| (bed.step().unwrap(), stats(&bed).clients).1));
    counts.dedup();
    assert_eq!((counts, stats(&bed).waiting), (vec![0, 2, 4, 5], 2));
    bed.client(0).resource_mut::<Client>().disconnect();
    bed.run(Duration::from_secs(2)).unwrap();
    assert_eq!([5, 6].map(|client| bed.connection(client).is_some()), [true, false]);
}

#[test]
fn an_overloaded_zone_degrades_step_by_step_and_recovers() {
    let mut bed = zone(9);
    let drift =
        |mut all: Query<&mut Transform>| all.iter_mut().for_each(|it| it.translation.y += 1.0);
    bed.server.add_systems(Stage::Tick, drift);
    let distant = Transform::from_xyz(500.0, 0.0, 0.0);
    (0..2000).for_each(|_| _ = bed.server.spawn((Replicated::NEARBY, distant)));
    bed.join("Ada").unwrap();
    bed.run(Duration::from_secs(2)).unwrap();
    let ada = bed.connection(0).unwrap();
    bed.server.edit().insert(ada, (Replicated::NEARBY, Transform::IDENTITY)).unwrap();

    // The bytes in a second, and the frames with any, until the strain is `goal`.
    let mut seen = Vec::new();
    let mut run_until = |bed: &mut Testbed, goal: Strain| {
        for _ in 0..200 {
            bed.step().unwrap();
            seen.push(*bed.server.resource::<Strain>());
            if seen.last() == Some(&goal) {
                break;
            }
        }
        bed.server.insert_resource(Work(Duration::ZERO));
        let sent = (0..8).map(|_| {
            let before = stats(bed).bytes_sent;
            (bed.step().unwrap(), stats(bed).bytes_sent - before).1
        });
        sent.fold((0, 0), |sum, bytes| (sum.0 + bytes / 2, sum.1 + u32::from(bytes > 0)))
    };
    let normal = run_until(&mut bed, Strain::None);
    bed.server.insert_resource(Work(Duration::from_millis(230)));
    let strained = run_until(&mut bed, Strain::FewerSnapshots);
    run_until(&mut bed, Strain::None);
    // Thinning wears off over 16 sends.
    bed.run(Duration::from_secs(4)).unwrap();
    let recovered = run_until(&mut bed, Strain::None);
    assert_eq!([normal.1, strained.1, recovered.1], [8, 4, 8]);
    assert!(
        strained.0 * 10 < normal.0 * 3 && recovered.0 * 10 > normal.0 * 9,
        "{normal:?} {strained:?}"
    );
    seen.dedup();
    assert_eq!(Vec::from_iter(seen.into_iter().map(|strain| strain as u8)), [0, 1, 2, 3, 2, 1, 0]);
}

#[test]
fn the_door_lets_in_nobody_whom_the_games_own_check_holds() {
    let check = |answered: Res<bool>, mut logins: ResMut<Logins>| {
        logins.waiting().filter(|_| !*answered).for_each(Applicant::hold);
    };
    let game = move |app: &mut App| {
        app.insert_resource(false).screen_logins(check).add_plugin(shed_load(Door::default()));
    };
    let mut bed = Testbed::new(game).unwrap();
    bed.join("Ada").unwrap();
    for answered in [false, true] {
        bed.server.insert_resource(answered);
        bed.run(Duration::from_millis(200)).unwrap();
        assert_eq!(bed.connection(0).is_some(), answered);
    }
}
