//! The commands and settings that hosting gives any game.

use hecaton_net::{Ticket, TokenKey};

use crate::World;

#[test]
fn a_live_world_is_backed_up_and_is_restored_only_once_it_has_stopped() {
    let world = World::new("mobs = 0\ntown_ms = 0\ncave_ms = 100");
    let server = world.serve();
    let bots = world.start(&format!("bots {} --count 3", server.address));
    world.eventually("gems are found", || world.audit()["gems"].as_u64() >= Some(3));
    world.run("backup first.db", 0);
    assert!(world.run("backup first.db", 1).contains("exists"));
    let backed_up = world.run("audit --db first.db", 0);
    assert!(world.run("restore first.db", 1).contains("caves.db"));
    let _more = world.start(&format!("join {} --name Ada", server.address));
    world.eventually("the world goes on", || world.audit()["characters"] == 4);
    drop((server, bots));
    world.run("restore first.db", 0);
    assert_eq!(world.run("audit", 0), backed_up);
    world.run("compact --keep-days 1", 0);
    assert_eq!(world.run("audit", 0), backed_up);
    // This game keeps no summary of its old records, and its audit notices.
    world.run("compact --keep-days 0", 0);
    assert!(world.run("audit", 1).contains("misplaced"));
}

#[test]
fn a_games_own_settings_are_keys_variables_and_flags_and_a_zone_can_differ() {
    let world = World::new("mobs = 7\nparty = 2\n[[zones]]\nname = 'town'\nmobs = 1");
    let mut config = world.command("config --party 5");
    config.envs([
        ("CAVES_PARTY", "4"),
        ("CAVES_TOWN_MS", "9"),
        ("GAME_TOWN_MS", "8"),
        ("GAME_CAVE_MS", "6"),
    ]);
    config.envs([("GAME_OTHER", "x"), ("CAVES_LOGIN_GUESTS", "true")]);
    let shown = String::from_utf8(config.output().unwrap().stdout).unwrap();
    for line in ["mobs = 7", "mobs = 1", "party = 5", "town_ms = 9", "cave_ms = 6", "guests = true"]
    {
        assert!(shown.lines().any(|shown| shown == line), "{line} is not in {shown}");
    }
    assert!(world.run("serve --party many", 2).contains("--party"));
    let server = world.serve();
    let _bots = world.start(&format!("bots {} --count 2", server.address));
    world.eventually("its cave has the zone's mobs", || server.figure("game_mobs") == 1.0);

    for (text, cause) in [
        ("\nprty = 1", "line 2: there is no key `prty`: the nearest is `party`"),
        ("[[zones]]\nname = 'a'\nmobs = 'few'", "line 3: invalid type"),
        ("[[zones]]\nname = 'a'\ndb = 'x'", "line 3: `db` is the same for all zones"),
        ("[login]\nguest = true", "line 2"),
        ("certificate = 'a.pem'", "go together"),
    ] {
        assert!(World::new(text).run("config", 1).contains(cause), "{text}");
    }
}

#[test]
fn a_guest_gets_in_by_the_login_endpoint_alone_and_has_the_same_character_next_time() {
    let world = World::new("town_ms = 600000\n[login]\nguests = true\nlisten = '127.0.0.1:0'");
    let mut server = world.serve();
    let url = server.running.line("login on ").unwrap();
    for (folder, characters) in [("ada", 1), ("ada", 1), ("impostor", 2)] {
        let mut player =
            world.start(&format!("join {url} --name Ada --data {folder} --seconds 90"));
        player.line("in the town").unwrap_or_else(|| panic!("{}", world.log()));
        world.eventually("it is saved", || world.audit()["characters"] == characters);
    }
    assert!(!world.0.path().join("ada/token.key").exists());
}

#[test]
fn bots_with_no_script_walk_about_and_report() {
    let world = World::new("town_ms = 600000");
    let server = world.serve();
    world.run(&format!("bots {} --count 4 --seconds 3 --report r.json", server.address), 0);
    let report: serde_json::Value =
        std::fs::read_to_string(world.0.path().join("r.json")).unwrap().parse().unwrap();
    assert_eq!(
        (&report["bots"]["connected"], &report["bots"]["disconnects"]),
        (&4.into(), &0.into())
    );
    for figure in ["/join_s", "/rtt_ms", "/snapshots_per_s", "/input_ms/p50"] {
        assert!(
            report["bots"].pointer(figure).unwrap().as_f64() > Some(0.0),
            "{figure} in {report}"
        );
    }
    let mut bot = world.start(&format!("join {} --name bot-1 --seconds 90", server.address));
    assert_ne!(bot.line("in the town at ").unwrap(), "[0, 0]");
}

#[test]
fn a_token_is_good_in_one_process_alone() {
    let zones = "zones = [{name = 'west', address = '127.0.0.1:1'}, {name = 'east', address = '127.0.0.1:2'}]";
    let opens = ["west", "east"].map(|host| {
        let world = World::new(&format!("host = ['{host}']\n{zones}"));
        let server = world.serve();
        let key = TokenKey::load(world.0.path().join("caves-data")).unwrap();
        let by_claims = ["admin", "west", "east", "*"].map(|it| Ticket::new("Ada").with_claims(it));
        let mut tokens = Vec::from(by_claims.map(|it| key.issue(&it).unwrap().to_string()));
        tokens.extend(
            ["", " --zone west", " --zone east"].map(|it| world.run(&format!("token Ada{it}"), 0)),
        );
        let join = |token: &String| {
            world.start(&format!("join {} --token {}", server.address, token.trim()))
        };
        Vec::from_iter(
            tokens.iter().map(|token| u8::from(join(token).line("in the town").is_some())),
        )
    });
    assert_eq!(opens, [[1, 1, 0, 1, 1, 1, 0], [0, 0, 1, 1, 0, 0, 1]]);
}
