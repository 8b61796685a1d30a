//! Remote entities move smoothly, a little in the past.

use super::*;

const DRIFT: f32 = 6.0;
const A_FRAME: f32 = DRIFT / (HZ * FRAMES_A_TICK) as f32;

/// A drifting entity, on the server and on the client.
fn drifter(bed: &mut Testbed) -> (Entity, Entity) {
    let entity =
        bed.server.spawn((Replicated::NEARBY, Transform::IDENTITY, Drift(Vec3::X * DRIFT)));
    bed.run(ms(3000)).unwrap();
    (entity, bed.replica(0, entity).unwrap())
}

/// How far it moves on screen in each of so many frames, where 1 is its true speed.
fn steps(bed: &mut Testbed, replica: Entity, frames: usize) -> Vec<f32> {
    let step = |_| {
        let before = shown(bed.client(0), replica).x;
        bed.step().unwrap();
        (shown(bed.client(0), replica).x - before) / A_FRAME
    };
    (0..frames).map(step).collect()
}

#[test]
fn a_remote_entity_keeps_its_speed_in_every_frame() {
    for (conditions, least, most) in
        [(link(100, 0, 0.0), 0.85, 1.15), (link(150, 30, 0.05), 0.5, 1.6)]
    {
        let mut bed = settled(conditions);
        let (_, replica) = drifter(&mut bed);
        for step in steps(&mut bed, replica, 1200) {
            assert!((least..most).contains(&step), "{step} with {conditions:?}");
        }
    }
}

#[test]
fn the_delay_follows_the_jitter() {
    let mut bed = settled(link(200, 0, 0.0));
    drifter(&mut bed);
    let [calm, rough, calm_again] = [0, 150, 0].map(|jitter_ms| {
        bed.conditions = link(200, jitter_ms, 0.0);
        bed.run(ms(8000)).unwrap();
        bed.client(0).resource::<Timeline>().delay()
    });
    assert!(calm < ms(80) && rough > calm + ms(40) && calm_again < ms(80), "{calm:?} {rough:?}");
}

#[test]
fn in_an_outage_it_goes_on_a_little_then_waits_then_catches_up() {
    let mut bed = settled(link(100, 0, 0.0));
    let (entity, replica) = drifter(&mut bed);
    bed.link(0).outage = true;
    bed.run(ms(2000)).unwrap();
    let last = bed.client(0).get::<Confirmed<Transform>>(replica).unwrap().0.translation.x;
    let beyond_s = (place(bed.client(0), replica).x - last) / DRIFT;
    assert!((0.09..0.11).contains(&beyond_s), "{beyond_s}");

    bed.link(0).outage = false;
    bed.run(ms(2000)).unwrap();
    let behind_s = (place(&bed.server, entity).x - place(bed.client(0), replica).x) / DRIFT;
    assert!((0.0..0.2).contains(&behind_s), "{behind_s}");
}

#[test]
fn one_that_stops_is_shown_where_it_stopped_and_never_beyond() {
    let mut bed = settled(link(100, 0, 0.0));
    let (entity, replica) = drifter(&mut bed);
    bed.server.edit().remove::<Drift>(entity);
    assert!(steps(&mut bed, replica, 120).iter().all(|&step| step >= 0.0));
    assert!(place(bed.client(0), replica).distance(place(&bed.server, entity)) < 0.005);
}

#[test]
fn a_teleport_is_never_shown_half_way() {
    let mut bed = settled(link(100, 10, 0.1));
    let (entity, replica) = drifter(&mut bed);
    for _ in 0..10 {
        bed.server.edit().get_mut::<Transform>(entity).unwrap().translation.x += 100.0 * A_FRAME;
        bed.server.run_once(move |mut commands: Commands| commands.teleport(entity)).unwrap();
        let jumps: Vec<_> =
            steps(&mut bed, replica, 120).into_iter().filter(|&s| s > 5.0).collect();
        assert!(jumps.len() == 1 && jumps[0] > 99.0, "{jumps:?}");
    }
}
