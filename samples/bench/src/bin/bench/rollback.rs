//! What a client pays to replay its own player, in a world of 4000 moving entities.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::*;

use crate::ecs_workload::median;
use crate::report::Line;

const OTHERS: u32 = 3999;
const ROLLBACKS: usize = 200;
/// At 60 ticks a second, a client on this link is at least 10 ticks ahead of what it hears.
const LAG: Duration = Duration::from_millis(135);
const LEAST_TICKS: u64 = 10;

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Velocity(Vec3);

fn steer(mut all: Query<(&mut Velocity, &Controls)>) {
    for (velocity, controls) in &mut all {
        velocity.0 = velocity.0.lerp(5.0 * controls.walk, 0.2);
    }
}

fn travel(time: Res<Time>, mut all: Query<(&mut Transform, &Velocity)>) {
    all.par_for_each(|(place, velocity)| place.translation += velocity.0 * time.delta_secs());
}

fn welcome(mut joined: EventReader<Joined>, mut commands: Commands) {
    for joined in joined.read() {
        let body = (Transform::IDENTITY, Velocity(Vec3::ZERO), Controls::default());
        commands.insert(joined.client, body);
        commands.insert(joined.client, (Replicated::NEARBY,));
    }
}

fn game(app: &mut App) {
    app.insert_resource(Clock::new(60).unwrap_or_default());
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Velocity>().predicted();
    app.input(|| Controls { walk: Vec3::X }).shared((steer, travel)).server(welcome);
}

/// The time spent comparing and replaying, and the ticks replayed.
fn totals(client: &App) -> (Duration, u64) {
    let time = client.recorder().totals().get("reconcile").copied().unwrap_or_default();
    (time, client.resource::<PredictionStats>().replayed_ticks)
}

pub fn run(threads: &Threads) -> Result {
    let mut bed = Testbed::new(game)?;
    bed.conditions = Conditions::new(LAG, Duration::ZERO, 0.0);
    for number in 0..OTHERS {
        let place = Transform::from_xyz((number % 64) as f32, 0.0, (number / 64) as f32);
        bed.server.spawn((Replicated::NEARBY, place, Velocity(Vec3::Z)));
    }
    let client = bed.join("player")?;
    bed.run(Duration::from_secs(3))?;
    let player = bed.connection(client).ok_or("the player did not join")?;

    let (mut times, mut ticks) = (Vec::new(), 0);
    for _ in 0..ROLLBACKS {
        bed.server.edit().get_mut::<Transform>(player).ok_or("no player")?.translation.y += 1.0;
        // Long enough for the push to arrive.
        for _ in 0..12 {
            let before = totals(bed.client(client));
            bed.step()?;
            let after = totals(bed.client(client));
            if after.1 - before.1 >= LEAST_TICKS {
                times.push((after.0 - before.0).as_secs_f64() * 1e3);
                ticks += after.1 - before.1;
            }
        }
    }
    if times.len() != ROLLBACKS || times.contains(&0.0) {
        return Err(format!("{ROLLBACKS} pushes gave {} timed replays", times.len()).into());
    }
    let entities = bed.client(client).resource::<ClientStats>().entities;
    Line::new("rollback", "4000", threads, median(times), entities as f64)
        .with("ticks", ticks as f64 / ROLLBACKS as f64)
        .print()
}
