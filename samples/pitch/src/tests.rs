//! The whole game, played in memory over a link of 150 ms.

use std::time::Duration;

use super::*;

const FRAMES_PER_S: u32 = 120;

#[derive(Clone, PartialEq, Replicate)]
struct Crate;

/// A client's count of the kicks that it has heard of.
#[derive(Default)]
struct Kicks(usize);

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn game_with_crates(app: &mut App) {
    let build = |new: Query<Entity, (With<Crate>, Without<Body>)>, mut commands: Commands| {
        for entity in &new {
            commands.insert(entity, (Body::dynamic(10.0), Collider::cuboid(Vec3::ONE)));
        }
    };
    let count = |mut heard: EventReader<FromServer<Kicked>>, mut kicks: ResMut<Kicks>| {
        kicks.0 += heard.read().len();
    };
    app.add_plugin(game).replicate::<Crate>();
    app.insert_resource(Kicks::default()).add_systems(Stage::Frame, build).client(count);
}

/// A match whose clocks have settled, and the server's ball.
fn kick_off(players: usize, jitter_ms: u64, loss: f64) -> (Testbed, Entity) {
    let mut bed = Testbed::new(game_with_crates).unwrap();
    bed.conditions = Conditions::new(ms(150), ms(jitter_ms), loss);
    for name in ["Ada", "Bob"].into_iter().take(players) {
        let client = bed.join(name).unwrap();
        run_towards(&mut bed, client, Vec3::ZERO);
        bed.run(ms(1000)).unwrap();
    }
    bed.run(ms(2000)).unwrap();
    let ball = bed.server.edit().entities_with::<Ball>().next().unwrap();
    (bed, ball)
}

fn run_towards(bed: &mut Testbed, client: usize, walk: Vec3) {
    bed.set_input(client, Controls { walk, kick: false });
}

fn place(app: &App, entity: Entity) -> Vec3 {
    app.get::<Transform>(entity).unwrap().translation
}

/// Where a client shows one of the server's entities.
fn shown(bed: &mut Testbed, client: usize, entity: Entity) -> GlobalTransform {
    let replica = bed.replica(client, entity).unwrap();
    *bed.client(client).get(replica).unwrap()
}

fn rollbacks(bed: &mut Testbed, client: usize) -> u64 {
    bed.client(client).resource::<PredictionStats>().rollbacks
}

#[test]
fn the_ball_answers_a_touch_at_once() -> Result {
    let (mut bed, ball) = kick_off(1, 0, 0.0);
    let (player, spot) = (bed.connection(0).unwrap(), shown(&mut bed, 0, ball).translation());
    run_towards(&mut bed, 0, Vec3::X);
    let [mut touched, mut moved, mut moved_on_server] = [None; 3];
    for frame in 0..FRAMES_PER_S as i32 {
        bed.step()?;
        let gap = spot.x - shown(&mut bed, 0, player).translation().x - BALL_RADIUS - 0.35;
        touched = touched.or((gap < 0.03).then_some(frame));
        moved = moved.or((shown(&mut bed, 0, ball).translation() != spot).then_some(frame));
        moved_on_server = moved_on_server.or((place(&bed.server, ball) != spot).then_some(frame));
    }
    let [touched, moved, moved_on_server] = [touched, moved, moved_on_server].map(Option::unwrap);
    println!("frames: touched {touched}, moved {moved}, moved on the server {moved_on_server}");
    // A tick is two frames.
    assert!((moved - touched).abs() <= 2 && moved + 8 < moved_on_server);
    Ok(())
}

#[test]
fn a_lone_player_dribbles_and_kicks_with_no_rollback_and_scores() -> Result {
    let (mut bed, ball) = kick_off(1, 0, 0.0);
    let before = rollbacks(&mut bed, 0);
    run_towards(&mut bed, 0, Vec3::X);
    bed.run(ms(1200))?;
    assert!(place(&bed.server, ball).x > 1.5);
    bed.set_input(0, Controls { walk: Vec3::ZERO, kick: true });
    bed.run(ms(25))?;
    assert_eq!(bed.client(0).resource::<Kicks>().0, 1);
    bed.run_until(|bed| bed.server.resource::<Score>().0 != [0, 0])?;
    assert_eq!(rollbacks(&mut bed, 0), before);

    bed.run(ms(1000))?;
    assert_eq!(
        (bed.client(0).resource::<Score>().0, bed.client(0).resource::<Kicks>().0),
        ([1, 0], 1)
    );
    assert!(shown(&mut bed, 0, ball).translation().abs_diff_eq(CENTRE_SPOT.translation, 0.01));
    Ok(())
}

/// For ten seconds, the first client's picture of each must not change by a bit.
fn assert_still(bed: &mut Testbed, bodies: &[Entity]) {
    let look = |bed: &mut Testbed| {
        (Vec::from_iter(bodies.iter().map(|&it| shown(bed, 0, it))), rollbacks(bed, 0))
    };
    let before = look(bed);
    bed.frame = ms(20);
    for _ in 0..500 {
        bed.step().unwrap();
        assert_eq!(look(bed), before);
    }
}

#[test]
fn a_ball_and_a_stack_at_rest_are_still_on_a_bad_link() -> Result {
    let (mut bed, ball) = kick_off(1, 30, 0.05);
    let [low, middle, top] = [0.5, 1.55, 2.6].map(|y| {
        let place = Transform::from_xyz(y * 0.1, y, 4.0);
        bed.server.spawn((Replicated::EVERYWHERE, PredictedWithin::SIGHT, place, Crate))
    });
    bed.run(ms(2500))?;
    assert!((shown(&mut bed, 0, top).translation().y - 2.5).abs() < 0.02);
    assert_still(&mut bed, &[ball, low, middle, top]);
    Ok(())
}

#[test]
fn so_is_a_ball_that_a_player_pins_to_a_wall() -> Result {
    let (mut bed, ball) = kick_off(1, 30, 0.05);
    // With nothing on either side, it would slip out.
    for x in [-5.0, -2.9] {
        let block =
            || (Transform::from_xyz(x, 0.5, 6.5), Collider::cuboid(Vec3::new(1.0, 1.0, 2.0)));
        bed.server.spawn(block());
        bed.client(0).spawn(block());
    }
    *bed.server.edit().get_mut(ball).unwrap() = Transform::from_xyz(-3.95, BALL_RADIUS, 6.5);
    run_towards(&mut bed, 0, Vec3::Z);
    bed.run(ms(4000))?;
    let player = bed.connection(0).unwrap();
    let (at, feet) = (place(&bed.server, ball), place(&bed.server, player));
    assert!((at.z - 7.0).abs() < 0.02 && feet.xz().distance(at.xz()) < 0.86, "{at} {feet}");
    assert_still(&mut bed, &[ball, player]);
    Ok(())
}

#[test]
fn a_body_that_is_not_predicted_is_an_obstacle() -> Result {
    let (mut bed, ball) = kick_off(1, 0, 0.0);
    let block =
        bed.server.spawn((Replicated::EVERYWHERE, Transform::from_xyz(3.0, 0.5, 0.0), Crate));
    bed.run(ms(1000))?;
    bed.server.edit().get_mut::<Velocity>(ball).unwrap().linear = Vec3::X * 6.0;
    let (seen, mut furthest) = (bed.replica(0, ball).unwrap(), 0.0_f32);
    for _ in 0..FRAMES_PER_S {
        bed.step()?;
        furthest = furthest.max(place(bed.client(0), seen).x);
    }
    let face = shown(&mut bed, 0, block).translation().x - 0.5;
    assert!((furthest + BALL_RADIUS - face).abs() < 0.05, "{furthest} {face}");
    Ok(())
}

#[test]
fn two_players_on_one_ball_see_it_move_smoothly_and_end_in_agreement() -> Result {
    let (mut bed, ball) = kick_off(2, 10, 0.02);
    let players = [0, 1].map(|client| bed.connection(client).unwrap());
    let mut last = [0, 1].map(|client| shown(&mut bed, client, ball).translation());
    let (mut longest, mut path, mut touches) = (0.0_f32, 0.0, [0; 2]);
    for frame in 0..5 * FRAMES_PER_S {
        for (client, aim) in [(0, Vec3::Z * 0.02), (1, Vec3::Z * -0.03)] {
            // Each chases the ball on its own screen for four seconds, and turns five times a second.
            let at = shown(&mut bed, client, ball).translation();
            let way =
                (at + aim - shown(&mut bed, client, players[client]).translation()).with_y(0.0);
            if frame % 24 == 0 {
                let is_playing = frame < 4 * FRAMES_PER_S;
                run_towards(
                    &mut bed,
                    client,
                    if is_playing { way.normalize() } else { Vec3::ZERO },
                );
            }
            let step = at.distance(std::mem::replace(&mut last[client], at));
            (longest, path) = (longest.max(step), path + step / 2.0);
            let apart = place(&bed.server, ball) - place(&bed.server, players[client]);
            touches[client] += u32::from(apart.xz().length() < 0.95);
        }
        bed.step()?;
    }
    let counts = [0, 1].map(|client| rollbacks(&mut bed, client));
    println!("longest step {longest} m of {path} m, touches {touches:?}, rollbacks {counts:?}");
    assert!(path > 2.0 && touches.iter().all(|&frames| frames > 10));
    // A player runs 0.042 m in a frame. A correction that was not eased would be up to 0.75 m.
    assert!(longest < 0.15);

    bed.frame = ms(40);
    bed.run_until(|bed| bed.server.get::<Velocity>(ball).unwrap().is_asleep())?;
    bed.run(ms(1000))?;
    for client in 0..2 {
        let error = shown(&mut bed, client, ball).translation().distance(place(&bed.server, ball));
        println!("client {client} ends {error} m from the server");
        assert!(error < 0.01);
    }
    Ok(())
}

#[test]
fn a_push_costs_one_who_watches_one_rollback_whatever_the_distances() -> Result {
    // The crate leaves the distance within which it is predicted. Its pusher has none, or a longer one.
    for pushers_distance in [None, Some(PredictedWithin::SIGHT)] {
        let (mut bed, _) = kick_off(2, 0, 0.0);
        let [ada, bob] = [0, 1].map(|it| bed.connection(it).unwrap());
        bed.server.edit().set(ada, pushers_distance.as_ref());
        bed.server.edit().insert(ada, (Transform::from_xyz(-4.0, 0.0, 4.0),))?;
        bed.server.edit().insert(bob, (Transform::from_xyz(-4.0, 0.0, 1.0),))?;
        let start = Transform::from_xyz(-2.0, 0.5, 4.0);
        let pushed = bed.server.spawn((Replicated::EVERYWHERE, PredictedWithin(5.0), start, Crate));
        bed.run(ms(1200))?;
        let before = rollbacks(&mut bed, 1);
        run_towards(&mut bed, 0, Vec3::X * 0.8);
        bed.run(ms(2500))?;
        assert!(place(&bed.server, pushed).x > 4.0);
        // That is for the start, which no other client can foresee.
        assert_eq!(rollbacks(&mut bed, 1) - before, 1, "{pushers_distance:?}");
    }
    Ok(())
}

#[test]
fn a_sleeping_crate_arrives_with_no_rollback() -> Result {
    let (mut bed, _) = kick_off(1, 0, 0.0);
    let start = Transform::from_xyz(-2.0, 0.5, 4.0);
    let resting = bed.server.spawn((PredictedWithin::SIGHT, start, Crate));
    bed.run(ms(1000))?;
    let before = rollbacks(&mut bed, 0);
    bed.server.edit().insert(resting, (Replicated::EVERYWHERE,))?;
    bed.run(ms(1000))?;
    let seen = bed.replica(0, resting).unwrap();
    assert!(bed.client(0).get::<Predicted>(seen).is_some());
    assert_eq!(rollbacks(&mut bed, 0), before);
    Ok(())
}
