//! Parties in their caves.

use std::time::{Duration, Instant};

use crate::{Server, World};

#[test]
fn a_party_shares_a_fresh_cave_and_comes_back_to_where_it_was_and_the_cave_ends() {
    let world =
        World::new("party = 2\nmobs = 3\ntown_ms = 1500\ncave_ms = 1500\ninstance_linger_s = 0");
    let server = world.serve();
    let mut ada = world.start(&format!("join {} --name Ada --seconds 90", server.address));
    assert_eq!(ada.line("in the ").unwrap(), "town at [0, 0]", "{}", world.log());
    let _bot = world.start(&format!("bots {} --count 1", server.address));
    assert!(ada.line("in the ").unwrap().starts_with("cave at [0, 10]"), "{}", world.log());
    let figures = ["hecaton_instances", "hecaton_instance_players", "game_mobs"];
    world.eventually("both are in one cave", || server.read(figures) == [1.0, 2.0, 3.0]);
    assert!(ada.line("in the ").unwrap().starts_with("town at [0, 0]"), "{}", world.log());
    drop(ada);
    world.eventually("it has ended", || server.read(figures) == [0.0; 3]);
    assert_eq!(server.figure("hecaton_instance_failures_total"), 0.0);
    assert!(world.audit()["gems"].as_u64() >= Some(2));
}

#[test]
fn a_cave_that_panics_takes_down_no_other_and_its_player_goes_back_with_its_last_save() {
    let world = World::new("mobs = 1\ntown_ms = 2000\ncave_ms = 4000\njinx = ['Ada', 'cave']");
    let server = world.serve();
    let mut bots = world.start(&format!("bots {} --count 3 --seconds 9", server.address));
    let mut ada = world.start(&format!("join {} --name Ada --seconds 90", server.address));
    let places = [(); 3].map(|()| ada.line("in the ").unwrap_or_else(|| world.log()));
    assert_eq!(places, ["town at [0, 0]", "cave at [0, 10]", "town at [0, 0]"]);
    assert!(server.figure("hecaton_instance_failures_total") >= 1.0);
    assert!(world.log().lines().any(|it| it.contains("fallen in") && it.contains("zone=\"main/")));
    assert_eq!(bots.line("  rejoins").unwrap().trim(), "0");
    assert!(bots.process.wait().unwrap().success());
    assert_eq!(server.figure("hecaton_zone_failures_total"), 0.0);
    assert_eq!(world.audit()["characters"], 4);
}

#[test]
fn a_town_that_panics_starts_again_with_its_players_and_its_caves_play_on() {
    let world = World::new("mobs = 1\ntown_ms = 2000\njinx = ['Ada', 'main']");
    let server = world.serve();
    let _bot = world.start(&format!("bots {} --count 1", server.address));
    let in_caves =
        || server.read(["hecaton_instance_players", "hecaton_instance_open_seconds_count"]);
    world.eventually("the bot is in its cave", || in_caves() == [1.0, 1.0]);
    let mut ada = world.start(&format!("join {} --name Ada --seconds 90", server.address));
    for failures in 0..3 {
        ada.line("in the town").unwrap_or_else(|| panic!("{}", world.log()));
        assert!(server.figure("hecaton_zone_failures_total") >= f64::from(failures));
        assert_eq!(in_caves(), [1.0, 1.0]);
    }
    assert_eq!(world.audit()["characters"], 2);
}

#[test]
fn a_player_comes_back_from_its_cave_to_a_town_that_has_filled_up() {
    let world = World::new("max_players = 2\nparty = 2\nmobs = 0\ntown_ms = 1500\ncave_ms = 4000");
    let server = world.serve();
    let join = |name| world.start(&format!("join {} --name {name} --seconds 90", server.address));
    let mut party = ["Ada", "Bob"].map(join);
    party.iter_mut().for_each(|player| _ = player.line("in the cave").unwrap());
    // They come and go from the queue, and keep the town full.
    let _bots = world.start(&format!("bots {} --count 20", server.address));
    world.eventually("they queue", || server.figure("hecaton_login_queue") > 0.0);
    party.iter_mut().for_each(|player| _ = player.line("in the town").unwrap());
    assert!(server.figure("hecaton_login_queue") > 0.0, "they have waited for nobody");
}

#[test]
fn a_second_login_takes_the_character_out_of_its_cave() {
    let world = World::new("mobs = 0\ntown_ms = 1000");
    let server = world.serve();
    let join = format!("join {} --name Ada --seconds 90", server.address);
    let mut first = world.start(&join);
    first.line("in the cave").unwrap();
    assert_eq!(world.start(&join).line("in the ").unwrap(), "town at [0, 0]");
    assert_eq!(first.process.wait().unwrap().code(), Some(1));
    assert!(world.log().contains("logged in from somewhere else"));
}

#[test]
fn a_party_stays_in_town_if_there_is_no_room_or_its_cave_cannot_be_opened() {
    for (setting, says) in
        [("max_instances = 0", "too many instances"), ("cave = 'lost.glb'", "lost.glb")]
    {
        let world = World::new(&format!("town_ms = 300\n{setting}"));
        let server = world.serve();
        let _bot = world.start(&format!("bots {} --count 1", server.address));
        world.eventually(says, || {
            world.log().contains(says) && world.log().contains("cannot travel")
        });
        world.eventually("it stays", || {
            server.read(["hecaton_players", "hecaton_instances"]) == [1.0, 0.0]
        });
    }
}

/// Its resident megabytes, threads and open files.
#[cfg(target_os = "linux")]
fn resources(server: &Server) -> [f64; 3] {
    let folder = format!("/proc/{}", server.running.process.id());
    let status = std::fs::read_to_string(format!("{folder}/status")).unwrap();
    let [memory, threads] = ["VmRSS:", "Threads:"].map(|key| {
        status.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap()
    });
    [memory / 1024.0, threads, std::fs::read_dir(format!("{folder}/fd")).unwrap().count() as f64]
}

fn number(variable: &str, usual: u32) -> f64 {
    std::env::var(variable).map_or(usual.into(), |text| text.parse().unwrap())
}

/// `INSTANCES=10000` makes it longer.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the machine to itself"]
fn alone_opening_and_closing_instances_leaves_memory_threads_and_files_flat() {
    let (count, bots) = (number("INSTANCES", 600), 30);
    let world = World::new("town_ms = 0\ncave_ms = 0\ninstance_linger_s = 0\nmobs = 50");
    let server = world.serve();
    let _bots = world.start(&format!("bots {} --count {bots}", server.address));
    let after = |tenths: u8| {
        let wanted = count * f64::from(tenths) / 10.0;
        world.eventually("more open", || {
            server.figure("hecaton_instance_open_seconds_count") >= wanted
        });
        resources(&server)
    };
    let samples = Vec::from_iter((1..=10).map(after));
    println!("MB, threads and files after each tenth of {count}: {samples:.0?}");
    let (early, last) = (samples[3], samples[9]);
    assert!(last[0] < 1.15 * early[0] && last[1] <= early[1] && last[2] <= early[2] + 2.0);
    assert_eq!(world.audit()["characters"], bots);
}

/// It prints the figures of docs/performance.md, which are for a release build and `INSTANCES=200`.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the machine to itself"]
fn alone_many_instances_run_at_once() {
    let (count, world) = (number("INSTANCES", 10), World::new("cave_ms = 3600000"));
    let server = world.serve();
    let _bots = world.start(&format!("bots {} --count {count}", server.address));
    let inside = || server.read(["hecaton_instance_players", "game_mobs"]);
    world.eventually("all are in caves", || inside() == [count, 200.0 * count]);
    let (start, before) = (Instant::now(), server.figure("hecaton_instance_ticks_total"));
    std::thread::sleep(Duration::from_secs_f64(number("SECONDS_TIMED", 2)));
    let ticks = server.figure("hecaton_instance_ticks_total") - before;
    let hz = ticks / count / start.elapsed().as_secs_f64();
    let [megabytes, threads, _] = resources(&server);
    println!("{count} instances: {hz:.1} Hz, {megabytes:.0} MB, {threads} threads");
    assert_eq!(inside(), [count, 200.0 * count]);

    let opening = || {
        server.read(["hecaton_instance_open_seconds_count", "hecaton_instance_open_seconds_sum"])
    };
    let [opened, in_rush] = opening();
    let join =
        |number| world.start(&format!("join {} --name late-{number} --seconds 90", server.address));
    let _late = [1, 2, 3].map(|number| {
        let mut player = join(number);
        player.line("in the cave").unwrap();
        player
    });
    let [rush_ms, late_ms] =
        [in_rush / count, (opening()[1] - in_rush) / 3.0].map(|time| 1e3 * time);
    println!("each took {rush_ms:.1} ms to open, and three more {late_ms:.1} ms each");
    assert_eq!([opened, opening()[0]], [count, count + 3.0]);
}
