//! An entity can change its owner at any moment.

use super::*;

const A_FRAME: f32 = SPEED / (HZ * FRAMES_A_TICK) as f32;

/// Two players who both hold the throttle, and a cart that is the first one's.
fn with_cart(lag_ms: u64) -> (Testbed, Entity) {
    let mut bed = settled(link(lag_ms, 0, 0.0));
    bed.join("Bob").unwrap();
    (0..2).for_each(|player| bed.set_input(player, walking(Vec2::X)));
    let body =
        (Replicated::EVERYWHERE, Transform::IDENTITY, Hops(0), Stones(0), Controls::default());
    let (cart, ada) = (bed.server.spawn(body), bed.connection(0).unwrap());
    bed.server.edit().insert(cart, (Owner(ada),)).unwrap();
    bed.run(ms(4000)).unwrap();
    (bed, cart)
}

/// The least and the greatest step on either screen in the next frames, where 1 is the cart's speed.
fn steps(bed: &mut Testbed, cart: Entity, frames: usize) -> (f32, f32) {
    let seen = [0, 1].map(|player| bed.replica(player, cart).unwrap());
    let look = |bed: &mut Testbed| [0, 1].map(|player| shown(bed.client(player), seen[player]).x);
    let (mut least, mut most) = (f32::MAX, f32::MIN);
    for _ in 0..frames {
        let before = look(bed);
        bed.step().unwrap();
        for (before, after) in before.into_iter().zip(look(bed)) {
            (least, most) =
                (least.min((after - before) / A_FRAME), most.max((after - before) / A_FRAME));
        }
    }
    (least, most)
}

#[test]
fn no_screen_jumps_or_runs_backwards() {
    for lag_ms in [100, 300] {
        let (mut bed, cart) = with_cart(lag_ms);
        // Some come before the one before has been shown.
        for (player, frames) in [(1, 240), (0, 8), (1, 30), (0, 240)] {
            let owner = Owner(bed.connection(player).unwrap());
            bed.server.edit().insert(cart, (owner,)).unwrap();
            let (least, most) = steps(&mut bed, cart, frames);
            assert!(least > -0.1 && most < 2.5, "{least} to {most} at {lag_ms} ms");
        }
    }
}

#[test]
fn no_input_outlives_its_senders_control() {
    let (mut bed, cart) = with_cart(100);
    bed.server.edit().remove::<Owner>(cart);
    let left_at = place(&bed.server, cart);
    let (least, most) = steps(&mut bed, cart, 240);
    assert!(least > -1.0 && most < 1.2, "{least} to {most}");
    assert_eq!(place(&bed.server, cart), left_at);
    let seen = bed.replica(0, cart).unwrap();
    assert!(shown(bed.client(0), seen).distance(left_at) < 0.01);
    assert_eq!(bed.client(0).get::<Controls>(seen), None);
}

#[test]
fn the_input_that_the_game_gives_in_its_place_stays() {
    let (mut bed, cart) = with_cart(100);
    bed.server.edit().remove::<Owner>(cart);
    bed.server.edit().insert(cart, (walking(Vec2::Y),)).unwrap();
    bed.run(ms(500)).unwrap();
    assert!(place(&bed.server, cart).z > 1.0);
}
