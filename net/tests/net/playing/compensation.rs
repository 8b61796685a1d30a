//! The server judges a shot by what the shooter saw.

use std::time::Duration;

use super::*;

/// How far each shot passed from the target's head, and whether its rewind was cut short.
#[derive(Default)]
struct Misses(Vec<(f32, bool)>);

/// A hitbox that is not replicated, and bobs above its entity.
#[derive(Clone, Interpolate)]
struct Head(Vec3);

const RADIUS: f32 = 0.1;

fn head_above(feet: Vec3) -> Vec3 {
    feet + Vec3::Y * (1.5 + (feet.x / 2.0).sin() / 4.0)
}

fn range(app: &mut App, max_rewind: Duration) {
    let mut config = ServerConfig::in_memory();
    config.max_rewind = max_rewind;
    let bob = |mut all: Query<(&Transform, &mut Head)>| {
        all.iter_mut().for_each(|(feet, head)| head.0 = head_above(feet.translation));
    };
    app.add_plugin(game).insert_resource(config).insert_resource(Misses::default());
    app.compensate::<Head>().server((bob, judge));
}

fn judge(past: Res<Past<Head>>, shots: Query<(&Controls, &SeenAt)>, mut misses: ResMut<Misses>) {
    for (controls, &seen) in &shots {
        if let Some(aim) = controls.aim {
            let moment = past.at(seen);
            let passed = moment.iter().map(|(_, head)| head.0.reject_from(aim).length());
            misses.0.extend(passed.map(|by| (by, moment.is_clamped())));
        }
    }
}

/// How many of 20 shots hit, each aimed from the origin at a runner's head as it was on screen.
fn hits(conditions: Conditions, max_rewind: Duration) -> usize {
    let mut bed = settled_in(move |app| range(app, max_rewind), conditions, 3);
    let start = Transform::from_xyz(-30.0, 0.0, -40.0);
    let runner =
        bed.server.spawn((Replicated::NEARBY, start, Drift(Vec3::X * 6.0), Head(Vec3::ZERO)));
    bed.run(ms(2000)).unwrap();
    let replica = bed.replica(0, runner).unwrap();
    for _ in 0..20 {
        let aim = head_above(shown(bed.client(0), replica)).try_normalize();
        bed.set_input(0, Controls { aim, ..Controls::default() });
        bed.run(ms(310)).unwrap();
    }
    bed.run(ms(1000)).unwrap();
    let misses = &bed.server.resource::<Misses>().0;
    assert_eq!(misses.len(), 20);
    assert!(misses.iter().all(|&(miss, is_clamped)| is_clamped == (miss >= RADIUS)));
    misses.iter().filter(|(miss, _)| *miss < RADIUS).count()
}

#[test]
fn at_200_ms_a_shot_at_a_moving_target_hits_and_without_compensation_misses() {
    for conditions in [link(200, 0, 0.0), link(200, 20, 0.05)] {
        assert_eq!(hits(conditions, ms(500)), 20);
        assert_eq!(hits(conditions, Duration::ZERO), 0);
    }
}

#[test]
fn the_rewind_is_capped() {
    assert_eq!(hits(link(700, 0, 0.0), ms(500)), 0);
    assert_eq!(hits(link(700, 0, 0.0), ms(1000)), 20);
}

fn server_with(hz: u32, max_rewind: Duration) -> Result<App, hecaton_net::Error> {
    let (mut app, mut config) =
        (App::with_threads(&Threads::new(1).unwrap()), ServerConfig::in_memory());
    config.max_rewind = max_rewind;
    app.insert_resource(Clock::new(hz).unwrap()).compensate::<Transform>().add_server(config)?;
    Ok(app)
}

#[test]
fn a_rewind_of_over_256_ticks_is_refused() {
    assert!(server_with(100, ms(2560)).is_ok());
    for too_long in [ms(2570), Duration::MAX] {
        let error = server_with(100, too_long).err().unwrap().to_string();
        assert!(error.contains("`max_rewind`") && error.contains("2560 ms or less"), "{error}");
    }
}

#[test]
fn the_default_rewind_is_kept_whole_at_any_tick_rate() {
    let mut app = server_with(1000, ServerConfig::in_memory().max_rewind).unwrap();
    let entity = app.spawn((Transform::IDENTITY,));
    app.tick().unwrap();
    app.edit().insert(entity, (Transform::from_xyz(8.0, 0.0, 0.0),)).unwrap();
    (1..500).for_each(|_| app.tick().unwrap());
    let oldest = app.resource::<Past<Transform>>().at(SeenAt::from_tick(0.0)).get(entity);
    assert_eq!(oldest, Some(Transform::IDENTITY));
}

#[test]
fn a_rewind_never_finds_an_entity_half_way_through_a_teleport() {
    let mut bed = Testbed::new(|app| _ = app.add_plugin(game).compensate::<Transform>()).unwrap();
    let [walker, jumper] = [(); 2].map(|()| bed.server.spawn((Transform::IDENTITY,)));
    bed.server.tick().unwrap();
    for entity in [walker, jumper] {
        bed.server.edit().insert(entity, (Transform::from_xyz(8.0, 0.0, 0.0),)).unwrap();
    }
    bed.server.run_once(move |mut commands: Commands| commands.teleport(jumper)).unwrap();
    bed.server.tick().unwrap();
    let moment = bed.server.resource::<Past<Transform>>().at(SeenAt::from_tick(1.25));
    assert_eq!([walker, jumper].map(|it| moment.get(it).unwrap().translation.x), [2.0, 0.0]);
}
