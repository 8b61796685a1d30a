//! Gold and items through crashes, and `zone audit`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use hecaton_persistence::archive;
use serde_json::Value;

use crate::{Running, errors, figure, listen, report, serve, serve_command, zone};

const BOTS: f64 = 40.0;

/// What `zone audit` prints, and its complaint if it fails.
fn audit(folder: &Path, database: &str) -> (Value, Option<String>) {
    let output = zone(folder, &format!("audit --db {database}")).output().unwrap();
    let books = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert!(matches!(output.status.code(), Some(0 | 1)));
    (books, (!output.status.success()).then(|| errors(&output)))
}

/// The number and the tick of a trade, from the line that the server logs as it tells the buyer.
fn confirmation(line: &str) -> Option<(f64, f64)> {
    let (trade, tick) = line.split_once("confirmed a purchase trade=")?.1.split_once(" tick=")?;
    trade.parse().ok().zip(tick.parse().ok())
}

/// Kills a server at a random moment after its first trade, and returns the last that it confirmed.
fn trade_until_killed(folder: &Path, database: &str, random: &mut fastrand::Rng) -> (f64, f64) {
    // With no interval, a kill often comes in the middle of a save.
    let interval = ["0ms", "0ms", "0ms", "500ms"][random.usize(..4)];
    let words = format!("--mobs 20 --seconds 60 --verbose --save-every {interval} --db {database}");
    let (mut server, address) = listen(serve_command(folder, &words).stderr(Stdio::piped()));
    let mut bots = zone(folder, &format!("bots {address} --count {BOTS} --deals 10 --seconds 60"));
    let _bots = Running(bots.stderr(Stdio::null()).spawn().unwrap());

    let (log, (sender, confirmed)) = (server.0.stderr.take().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        for line in BufReader::new(log).lines().map_while(Result::ok) {
            confirmation(&line).map_or_else(|| eprintln!("{line}"), |it| _ = sender.send(it));
        }
    });
    let first = confirmed.recv().expect("the server confirms a trade");
    std::thread::sleep(Duration::from_micros(random.u64(..600_000)));
    assert!(server.0.try_wait().unwrap().is_none(), "the server is still running");
    // This is SIGKILL.
    drop(server);
    confirmed.iter().last().unwrap_or(first)
}

/// `KILLS=200` makes it longer.
fn kill_again_and_again(folder: &Path, database: &str) {
    let kills = std::env::var("KILLS").map_or(3, |kills| kills.parse().unwrap());
    let (mut random, mut before) = (fastrand::Rng::with_seed(kills), (0.0, 0.0));
    for kill in 1..=kills {
        let confirmed = trade_until_killed(folder, database, &mut random);
        let (books, complaint) = audit(folder, database);
        println!("kill {kill}, with {confirmed:?} confirmed: {books}");
        assert_eq!(complaint, None);
        let saved = (figure(&books, "/trades"), figure(&books, "/durable_tick"));
        assert!(saved.0 >= confirmed.0 && saved.1 >= confirmed.1, "a confirmed trade was lost");
        assert!(confirmed.0 > before.0 && confirmed.1 > before.1, "the zone did not move on");
        assert!(figure(&books, "/gold_held") > 0.0 && figure(&books, "/characters") <= BOTS);
        before = saved;
    }
}

#[test]
fn the_books_balance_after_every_kill_on_sqlite() {
    kill_again_and_again(tempfile::tempdir().unwrap().path(), "world.db");
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs a new PostgreSQL server: run it with .ci/postgres"]
fn the_books_balance_after_every_kill_on_postgres() {
    let database = std::env::var("HECATON_POSTGRES").expect("HECATON_POSTGRES is a server's URL");
    kill_again_and_again(tempfile::tempdir().unwrap().path(), &database);
}

#[test]
fn the_audit_finds_each_way_of_cooking_the_books() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let (server, address) = serve(folder, "--mobs 0 --seconds 60 --db honest.db");
    let bots =
        report(&mut zone(folder, &format!("bots {address} --count 100 --deals 10 --seconds 3")));
    drop(server);
    let (books, complaint) = audit(folder, "honest.db");
    assert_eq!((figure(&books, "/characters"), complaint), (100.0, None));
    assert!((1.0..=figure(&books, "/trades")).contains(&figure(&bots, "/bots/purchases")));

    archive::export(folder.join("honest.db"), folder.join("lines")).unwrap();
    let honest = std::fs::read_to_string(folder.join("lines")).unwrap();
    assert!(honest.contains(r#""name":"Looted""#));
    let forgeries = [
        (honest.replacen(r#""Gold":["#, r#""Gold":[1"#, 1), "gold is unaccounted for"),
        (honest.replacen(r#""Gold":["#, r#""Item":"Gem","Gold":["#, 1), "1 items are copies"),
        (honest.replace(r#""Pack""#, r#""Lost""#), "items are in no container"),
        (honest.replacen(r#""Item":"#, r#""Junk":"#, 1), "1 items are missing"),
        (honest.replace(r#""buyer":"#, r#""buyer":9"#), "items are with the wrong character"),
    ];
    for (number, (forged, fault)) in forgeries.into_iter().enumerate() {
        std::fs::write(folder.join("lines"), forged).unwrap();
        archive::import(folder.join("lines"), folder.join(format!("{number}.db"))).unwrap();
        let complaint = audit(folder, &format!("{number}.db")).1.expect(fault);
        assert!(complaint.contains(fault), "{complaint}");
    }
}

#[test]
fn an_audit_of_no_database_names_it_and_makes_none() {
    let folder = tempfile::tempdir().unwrap();
    let output = zone(folder.path(), "audit --db absent.db").output().unwrap();
    assert!(output.status.code() == Some(1) && errors(&output).contains("absent.db"), "{output:?}");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
#[cfg(unix)]
fn a_second_server_is_refused_after_the_lock_file_is_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let (_first, _) = serve(folder, "--mobs 0 --seconds 60 --db world.db");
    std::fs::remove_file(folder.join("world.db-lock")).unwrap();
    let second = serve_command(folder, "--mobs 0 --seconds 1 --db world.db").output().unwrap();
    assert!(second.status.code() == Some(1) && errors(&second).contains("in use"), "{second:?}");
}

#[test]
fn the_log_says_when_a_world_is_made() {
    let folder = tempfile::tempdir().unwrap();
    let is_new = [(); 2].map(|()| {
        let output = serve_command(folder.path(), "--mobs 0 --seconds 0.2").output().unwrap();
        errors(&output).contains("making a new world")
    });
    assert_eq!(is_new, [true, false]);
}
