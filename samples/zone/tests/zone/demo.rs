//! `zone demo`.

use serde_json::Value;

use crate::{figure, report, zone};

fn demo(words: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let report = report(&mut zone(folder.path(), &format!("demo --headless {words}")));
    for path in ["/bots/disconnects", "/bots/mismatches", "/client/mismatches"] {
        assert_eq!(figure(&report, path), 0.0, "{path}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "the demo leaves no file behind");
    report
}

#[test]
fn the_demo_fills_in_its_report() {
    let report = demo("--players 20 --mobs 300 --seconds 2 --gather");
    let exact = ["/server/players", "/server/mobs", "/bots/connected", "/client/entities"];
    assert_eq!(exact.map(|path| figure(&report, path)), [20.0, 300.0, 20.0, 321.0]);
    let measured = [
        "server/hz server/tick_ms/p50 server/tick_ms/p99 server/tick_ms/max",
        "server/bytes_per_client_s server/stages_ms/send_snapshots",
        "bots/join_s bots/rtt_ms bots/snapshots_per_s bots/gap_ms/near bots/drain_s",
        "client/sync_s client/posed client/drawn client/fps client/frame_ms/p50",
        "client/gap_ms/near client/walked_m client/stages_ms/apply",
        if cfg!(target_os = "linux") { "server/cpu_ms_per_tick server/rss_mb" } else { "" },
    ];
    for path in measured.iter().flat_map(|line| line.split_whitespace()) {
        assert!(figure(&report, &format!("/{path}")) > 0.0, "{path}");
    }
    assert_eq!(figure(&report, "/client/least_drawn"), 321.0, "the whole gathering is in view");
}

#[test]
fn a_bad_link_is_measured_and_ends_with_no_mismatch() {
    let report = demo("--players 20 --mobs 200 --seconds 3 --lag 100ms --jitter 20ms --loss 0.1");
    assert!(figure(&report, "/bots/rtt_ms") > 80.0);
    assert!(figure(&report, "/bots/loss") > 0.05);
    assert!((1.0..221.0).contains(&figure(&report, "/client/drawn")), "some characters are culled");
}

#[test]
fn a_zone_with_nobody_in_it_runs() {
    let report = demo("--players 0 --mobs 0 --seconds 0.2");
    assert_eq!(figure(&report, "/client/entities"), 1.0);
    let unmeasured = "bots/join_s bots/rtt_ms bots/loss bots/snapshots_per_s bots/drain_s \
                      bots/gap_ms/near bots/gap_ms/far bots/input_ms/p50 bots/input_ms/max \
                      client/gap_ms/far";
    for path in unmeasured.split(' ') {
        assert_eq!(report.pointer(&format!("/{path}")), Some(&Value::Null), "{path}");
    }
}

#[test]
fn only_its_own_flag_gives_the_demo_a_real_database() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, words) = (folder.path(), "demo --headless --players 1 --mobs 0 --seconds 0.1");
    std::fs::write(folder.join("z.toml"), "db = 'real.db'").unwrap();
    report(zone(folder, words).env("ZONE_CONFIG", "z.toml"));
    report(zone(folder, words).env("ZONE_DB", "real.db"));
    report(zone(folder, words).args(["--config", "z.toml"]));
    assert_eq!(folder.read_dir().unwrap().count(), 1, "there is no database, and no key");
    report(zone(folder, words).args(["--db", "real.db"]));
    assert!(folder.join("real.db").exists());
}

#[test]
#[ignore = "needs a release build in HECATON_ZONE, and the machine to itself"]
fn at_full_size_nobody_is_dropped_and_every_replica_is_right() {
    for words in ["", " --gather"] {
        let report = demo(&format!("--seconds 5{words}"));
        assert_eq!(figure(&report, "/bots/connected"), 1000.0);
        assert_eq!(figure(&report, "/client/entities"), 4001.0);
        assert!(figure(&report, "/bots/gap_ms/near") > 0.0, "things move");
        assert!(figure(&report, "/bots/lines_heard") > 0.0, "bots chat");
    }
    let report = demo("--seconds 5 --players 200 --lag 250ms --jitter 50ms --loss 0.15");
    assert_eq!(figure(&report, "/bots/connected"), 200.0);
}

#[test]
#[ignore = "needs a release build in HECATON_ZONE, and the machine to itself"]
fn the_player_is_seldom_corrected_on_a_bad_link_and_never_on_a_clean_one() {
    for (link, most) in [(" --lag 150ms --jitter 10ms --loss 0.05", 6.0), ("", 0.0)] {
        let report = demo(&format!("--players 50 --mobs 0 --seconds 20{link}"));
        assert!(figure(&report, "/client/corrections") <= most, "{report}");
        assert!(figure(&report, "/client/walked_m") >= 40.0, "{report}");
    }
}

#[test]
fn bots_fight_and_the_clients_recording_plays_back() {
    let folder = tempfile::tempdir().unwrap();
    let words = "demo --headless --players 30 --mobs 60 --seconds 3 --gather --record run.rec";
    let live = report(&mut zone(folder.path(), words));
    assert!(figure(&live, "/bots/blows_seen") > 0.0 && figure(&live, "/bots/input_ms/p50") > 0.0);
    let again = report(&mut zone(folder.path(), "replay run.rec"));
    assert_eq!(figure(&again, "/client/entities"), 91.0);
    assert!(again["client"]["sync_s"].is_null() && again["client"]["mismatches"].is_null());
    assert!(figure(&again, "/client/posed") > 0.0 && figure(&again, "/client/frame_ms/p50") > 0.0);
}
