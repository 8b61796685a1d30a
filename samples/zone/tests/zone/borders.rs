//! Players who walk from zone to zone.

use std::path::Path;

use crate::{errors, figure, report, serve, zone};

const BOTS: f64 = 60.0;

fn assert_one_copy_of_each(folder: &Path, database: &str) {
    let output = zone(folder, &format!("audit --db {database}")).output().unwrap();
    assert!(output.status.success(), "{}", errors(&output));
    assert_eq!(figure(&serde_json::from_slice(&output.stdout).unwrap(), "/characters"), BOTS);
}

#[test]
fn bots_cross_the_zones_of_one_process_while_others_come_and_go() {
    let folder = tempfile::tempdir().unwrap();
    let zones = "zones = [{name = 'west'}, {name = 'middle'}, {name = 'east'}]";
    std::fs::write(folder.path().join("z.toml"), format!("side_m = 16\nmobs = 3\n{zones}"))
        .unwrap();
    let (mut server, address) = serve(folder.path(), "--config z.toml --seconds 12");
    let words = format!("bots {address} --count {BOTS} --deals 3 --rejoins 5 --seconds 6");
    let bots = report(&mut zone(folder.path(), &words));
    assert!(
        figure(&bots, "/bots/transfers") >= 10.0 && figure(&bots, "/bots/disconnects") == 0.0,
        "{bots}"
    );
    assert!(server.0.wait().unwrap().success());
    assert_one_copy_of_each(folder.path(), "zone-data/zone.db");
}

/// `KILLS=200` makes it longer.
#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs a new PostgreSQL server: run it with .ci/postgres"]
fn a_kill_of_either_process_in_mid_crossing_leaves_one_copy_on_postgres() {
    use std::process::Stdio;
    use std::time::Duration;

    let (folder, database) =
        (tempfile::tempdir().unwrap(), crate::new_postgres_database("borders"));
    let (folder, free) =
        (folder.path(), [(); 2].map(|()| std::net::UdpSocket::bind("127.0.0.1:0").unwrap()));
    let [west, east] = free.map(|socket| socket.local_addr().unwrap());
    let zones = format!(
        "zones = [{{name = 'west', listen = '{west}'}}, {{name = 'east', listen = '{east}'}}]"
    );
    std::fs::write(
        folder.join("z.toml"),
        format!("side_m = 16\nmobs = 3\ndb = '{database}'\n{zones}"),
    )
    .unwrap();
    let start = |side: usize| {
        serve(folder, &format!("--config z.toml --host {} --seconds 3000", ["west", "east"][side]))
            .0
    };
    let bots = |seconds| {
        zone(folder, &format!("bots {west} --count {BOTS} --deals 3 --seconds {seconds}"))
    };

    let mut servers = [0, 1].map(|side| Some(start(side)));
    assert!(figure(&report(&mut bots(4)), "/bots/transfers") > 0.0);
    let kills = std::env::var("KILLS").map_or(4, |kills| kills.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(kills);
    for side in (0..kills as usize).map(|kill| kill % 2) {
        let _bots =
            crate::Running(bots(60).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        std::thread::sleep(Duration::from_millis(random.u64(1500..3000)));
        // This is SIGKILL.
        servers[side] = None;
        assert_one_copy_of_each(folder, &database);
        servers[side] = Some(start(side));
    }
    // Nobody is left stuck between the two.
    let last = report(&mut bots(3));
    assert!(figure(&last, "/bots/transfers") > 0.0 && figure(&last, "/bots/disconnects") == 0.0);
}
