//! A server that is killed, and started again.

use std::time::{Duration, Instant};

use crate::{Server, World};

fn restart(world: &World, server: Server, pause: Duration) -> Server {
    let address = server.address.clone();
    // This is SIGKILL.
    drop(server);
    std::thread::sleep(pause);
    world.serve_at(&address)
}

#[test]
#[ignore = "needs the machine to itself"]
fn alone_two_hundred_bots_and_a_client_play_again_within_five_seconds_of_a_restart() {
    let world = World::new("party = 67\nmobs = 5\ntown_ms = 8000");
    let mut server = world.serve();
    let _bots = world.start(&format!("bots {} --count 200", server.address));
    let mut ada = world.start(&format!("join {} --name Ada --seconds 200", server.address));
    world.eventually("all are in caves", || {
        server.figure("game_mobs") == 15.0 && server.figure("hecaton_instance_players") == 201.0
    });
    ada.line("in the cave").unwrap();
    std::thread::sleep(Duration::from_secs(1));
    // They are in caves at the first kill, and in the town at the second.
    for down in [Duration::ZERO, Duration::from_secs(6)] {
        server = restart(&world, server, down);
        let back = Instant::now();
        assert_eq!(ada.line("in the ").unwrap(), "town at [0, 0]", "{}", world.log());
        world.eventually("all play", || server.figure("game_in_town") == 201.0);
        println!("after {down:?} down, all play {:?} after the return", back.elapsed());
        assert!(back.elapsed() < Duration::from_secs(5), "{:?}", back.elapsed());
        assert_eq!(world.audit()["characters"], 201);
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// `KILLS=200` makes it longer.
fn kill_in_mid_trip(database: &str) {
    const BOTS: u32 = 12;
    let trips = "party = 2\nmobs = 0\ntown_ms = 0\ncave_ms = 100\ninstance_linger_s = 0";
    let world = World::new(&format!("db = '{database}'\n{trips}"));
    let kills = std::env::var("KILLS").map_or(4, |kills| kills.parse().unwrap());
    let (mut server, mut random) = (world.serve(), fastrand::Rng::with_seed(kills));
    let mut records = 0;
    for _ in 0..kills {
        let _bots = world.start(&format!("bots {} --count {BOTS}", server.address));
        world.eventually("they travel", || server.figure("game_parties_total") >= f64::from(BOTS));
        std::thread::sleep(Duration::from_millis(random.u64(..900)));
        server = restart(&world, server, Duration::ZERO);
        let books = world.audit();
        assert!(books["characters"].as_u64() <= Some(BOTS.into()), "{books}");
        assert!(books["records"].as_u64() >= Some(records), "{books}");
        records = books["records"].as_u64().unwrap();
    }
    // Nobody is left stuck on the way.
    std::fs::write(
        world.0.path().join("caves.toml"),
        format!("db = '{database}'\ntown_ms = 600000"),
    )
    .unwrap();
    server = restart(&world, server, Duration::ZERO);
    let _bots = world.start(&format!("bots {} --count {BOTS}", server.address));
    world.eventually("all are back", || server.figure("game_in_town") == f64::from(BOTS));
    let books = world.audit();
    assert!(books["characters"] == BOTS && records > 0, "{books}");
    println!("{books} after {kills} kills");
}

#[test]
fn kills_on_the_way_in_and_out_leave_one_copy_of_each_character_and_gem() {
    kill_in_mid_trip("caves.db");
}

#[test]
#[ignore = "needs a new PostgreSQL server: run it with .ci/postgres"]
fn kills_on_the_way_in_and_out_leave_one_copy_on_postgres() {
    let server = std::env::var("HECATON_POSTGRES").expect("HECATON_POSTGRES is a server's URL");
    let made =
        std::process::Command::new("psql").args([&server, "-qc", "CREATE DATABASE caves"]).status();
    assert!(made.unwrap().success());
    kill_in_mid_trip(&format!("{}/caves", server.rsplit_once('/').unwrap().0));
}

#[test]
#[cfg(unix)]
fn bots_that_come_and_go_outlast_a_clean_restart() {
    let world = World::new("town_ms = 600000");
    let mut server = world.serve();
    let mut bots =
        world.start(&format!("bots {} --count 10 --rejoins 30 --seconds 8", server.address));
    world.eventually("they have joined", || world.log().contains("10 bots have joined"));
    let id = server.running.process.id().to_string();
    assert!(std::process::Command::new("kill").args(["-TERM", &id]).status().unwrap().success());
    assert!(server.running.process.wait().unwrap().success());
    let _server = restart(&world, server, Duration::from_secs(1));
    assert!(bots.line("  rejoins").unwrap().trim() != "0");
    assert!(bots.process.wait().unwrap().success(), "{}", world.log());
}
