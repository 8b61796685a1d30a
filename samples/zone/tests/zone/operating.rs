//! Settings, metrics, logs, signals and Agones, as an operator meets them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{Running, errors, figure, listen, next_line, report, serve_command, zone};

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", errors(&output));
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(unix)]
fn terminate(server: &mut Running) {
    stop_with("-TERM", server);
}

#[cfg(unix)]
fn stop_with(signal: &str, server: &mut Running) {
    crate::signal(signal, server);
    assert_eq!(server.0.wait().unwrap().code(), Some(0));
}

#[test]
fn flags_go_over_variables_and_those_over_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, file) = (folder.path(), folder.path().join("z.toml"));
    let defaults = printed(zone(folder, "config").env_remove("ZONE_LEVEL"));
    std::fs::write(&file, format!("\u{feff}{}", defaults.replace('\n', "\r\n"))).unwrap();
    assert_eq!(printed(zone(folder, "config z.toml").env_remove("ZONE_LEVEL")), defaults);
    assert!(include_str!("../../../../docs/operating.md").contains(&defaults), "{defaults}");

    std::fs::write(&file, "mobs = 1").unwrap();
    for (variable, flag, mobs) in [("", "", 1.0), ("2", "", 2.0), ("2", " --mobs 3", 3.0)] {
        let mut serve = serve_command(folder, &format!("--config z.toml --seconds 0.1{flag}"));
        assert_eq!(figure(&report(serve.env("ZONE_MOBS", variable)), "/server/mobs"), mobs);
    }
    let shown = printed(zone(folder, "config").env("ZONE_DB", "postgres://u:hunter2@db/world"));
    assert!(shown.contains("db/world") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn every_setting_of_the_first_release_is_still_read() {
    let (folder, text) = (tempfile::tempdir().unwrap(), include_str!("settings-1.toml"));
    std::fs::write(folder.path().join("z.toml"), text).unwrap();
    let shown = printed(&mut zone(folder.path(), "config z.toml"));
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        assert!(shown.lines().any(|shown| shown == line), "{line} is not in {shown}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_with_many_zones_does_without_huge_pages() {
    let has_huge_pages = |process: u32| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        status.lines().any(|line| line == "THP_enabled:\t1")
    };
    for (count, expected) in [(4, has_huge_pages(std::process::id())), (5, false)] {
        let folder = tempfile::tempdir().unwrap();
        let zones: String = (0..count).map(|at| format!("[[zones]]\nname = 'z{at}'\n")).collect();
        std::fs::write(folder.path().join("z.toml"), zones).unwrap();
        let (server, _) = listen(&mut serve_command(folder.path(), "--config z.toml --mobs 0"));
        assert_eq!(has_huge_pages(server.0.id()), expected, "{count} zones");
    }
}

#[test]
fn a_bad_setting_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let two = "[[zones]]\nname = 'a'\n[[zones]]\nname = 'b'";
    for (text, cause) in [
        ("seed = 1\nmbos = 5", "z.toml, line 2: there is no key `mbos`: the nearest is `mobs`"),
        (
            "[[zones]]\nname = 'a'\nthreads = 0",
            "line 3: invalid value: integer `0`, expected a whole number from 1 to 256",
        ),
        ("listen = 'here'", "line 1"),
        ("zones = [{name = 'a', address = 'a.example'}]", "as HOST:PORT"),
        ("zones = []", "list 1 to 256"),
        ("host = ['cave']", "\"cave\", and the zones are [\"main\"]"),
        ("[[zones]]\nname = '../x'", "a-z"),
        (&two.replace('b', "a"), "two zones are called \"a\""),
        (&format!("listen = '0.0.0.0:4433'\n{two}"), "give zone \"a\" an `address`"),
        (&format!("listen = '127.0.0.1:65535'\n{two}"), "past 65535"),
    ] {
        std::fs::write(folder.path().join("z.toml"), text).unwrap();
        let output = zone(folder.path(), "config z.toml").output().unwrap();
        assert!(output.status.code() == Some(1) && errors(&output).contains(cause), "{output:?}");
    }
}

#[test]
fn config_refuses_what_serve_would_and_neither_makes_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let two = |a: &str, b: &str| format!("zones = [{{name = 'a', {a}}}, {{name = 'b', {b}}}]");
    let (local, all) = ("listen = '127.0.0.1:4434'", "listen = '0.0.0.0:4434', address = 'a:1'");
    for (text, cause) in [
        (two(local, local), "\"a\" and \"b\" both listen on port 4434"),
        (two(local, "mobs = 0"), "both listen on port 4434"),
        (two(all, local), "both listen on port 4434"),
        (two("address = 'h:1'", "address = 'H:1'"), "both reached at \"h:1\""),
        ("db = 'mysql://h/w'".into(), "a database is a file's path"),
        ("db = 'postgres://127.0.0.1:port/w'".into(), "URL is not postgres://"),
        ("db = '.'".into(), "`db` is the folder"),
        ("db = 'z.toml/a/world.db'".into(), "`db` needs a folder where the file \"z.toml\" is"),
        ("data = 'z.toml'".into(), "`data` needs a folder"),
    ] {
        std::fs::write(folder.path().join("z.toml"), text).unwrap();
        for words in ["config z.toml", "serve --config z.toml --seconds 0.1"] {
            let output = zone(folder.path(), words).output().unwrap();
            assert!(
                output.status.code() == Some(1) && errors(&output).contains(cause),
                "{output:?}"
            );
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
    for text in
        [two(local, "listen = '127.0.0.2:4434'"), format!("host = ['a']\n{}", two(all, local))]
    {
        std::fs::write(folder.path().join("z.toml"), text).unwrap();
        printed(&mut zone(folder.path(), "config z.toml"));
    }
}

#[test]
fn the_files_for_a_cluster_have_good_settings() {
    let deploy = concat!(env!("CARGO_MANIFEST_DIR"), "/../../kit/hosting/deploy");
    assert!(
        printed(zone(deploy.as_ref(), "config game.toml").env("ZONE_HOST", "town"))
            .contains("forest")
    );
}

#[test]
#[cfg(unix)]
fn a_server_shows_its_players_and_on_sigterm_tells_them_saves_and_exits_0() {
    let folder = tempfile::tempdir().unwrap();
    let words = "--mobs 5 --seconds 60 --metrics 127.0.0.1:0 --save-every 5s --verbose";
    let mut command = serve_command(folder.path(), words);
    let (mut server, address) = listen(command.env("ZONE_LOG", "json").stderr(Stdio::piped()));
    let metrics = next_line(&mut server, "metrics on ");
    let mut bots = zone(folder.path(), &format!("bots {address} --count 7 --seconds 60"));
    let mut bots = Running(bots.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());

    let start = Instant::now();
    loop {
        let (mut stream, mut text) = (TcpStream::connect(&metrics).unwrap(), String::new());
        stream.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
        stream.read_to_string(&mut text).unwrap();
        let has = |name: &str, value: &str| {
            text.contains(&format!("hecaton_{name}{{zone=\"main\"}} {value}"))
        };
        let is_behind = !has("save_queue", "0") && !has("save_lag_seconds", "0.0\n");
        if has("players", "7") && has("load_queue", "0") && is_behind {
            break;
        }
        assert!(start.elapsed() < Duration::from_secs(30), "{text}");
    }
    terminate(&mut server);
    let told = std::io::read_to_string(bots.0.stderr.take().unwrap()).unwrap();
    assert!(told.contains("the server has stopped"), "{told}");
    let books = printed(&mut zone(folder.path(), "audit --db zone-data/zone.db"));
    assert_eq!(figure(&books.parse().unwrap(), "/characters"), 7.0);

    let log = BufReader::new(server.0.stderr.take().unwrap()).lines();
    let log = Vec::from_iter(log.map(|line| line.unwrap().parse::<Value>().unwrap()));
    assert!(
        log.iter().any(|line| line["zone"] == "main" && line["address"] == *address),
        "{log:?}"
    );
    for message in ["a player has joined", "a zone has saved and closed"] {
        let is_it = |line: &Value| line["message"] == message && line["span"]["zone"] == "main";
        assert!(log.iter().any(is_it), "{log:?}");
    }
}

#[test]
#[cfg(unix)]
fn ctrl_c_stops_a_server_cleanly_and_tokens_come_from_the_folder_that_is_set() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = serve_command(folder.path(), "--mobs 0 --seconds 60");
    stop_with("-INT", &mut listen(command.env("ZONE_DATA", "kept")).0);
    assert!(!zone(folder.path(), "token Ada").output().unwrap().status.success());
    assert!(printed(zone(folder.path(), "token Ada").env("ZONE_DATA", "kept")).len() > 32);
}

#[test]
#[cfg(unix)]
fn under_agones_it_is_ready_allocated_healthy_and_at_last_shut_down() {
    let (sidecar, (sender, calls)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let port = sidecar.local_addr().unwrap().port().to_string();
    std::thread::spawn(move || {
        for mut stream in sidecar.incoming().flatten() {
            let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map(Result::unwrap);
            let _ = sender.send(lines.next().unwrap().replace(" HTTP/1.1", ""));
            stream
                .write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")
                .unwrap();
            lines.for_each(drop);
        }
    });
    let folder = tempfile::tempdir().unwrap();
    let mut command = serve_command(folder.path(), "--mobs 0 --seconds 60");
    let (mut server, _) = listen(command.env("AGONES_SDK_HTTP_PORT", port));
    let mut heard =
        Vec::from_iter((0..6).map(|_| calls.recv_timeout(Duration::from_secs(30)).unwrap()));
    terminate(&mut server);
    heard.extend(calls.try_iter());
    assert!(heard.iter().filter(|call| *call == "POST /health").count() >= 2, "{heard:?}");
    heard.retain(|call| call != "POST /health");
    assert_eq!(
        heard,
        ["POST /ready", "GET /gameserver", "POST /allocate", "GET /gameserver", "POST /shutdown"]
    );
}

#[test]
#[cfg(unix)]
fn it_runs_in_the_background_of_a_script_where_signals_are_ignored() {
    let folder = tempfile::tempdir().unwrap();
    let script = "trap '' INT HUP; exec \"$0\" serve --listen 127.0.0.1:0 --mobs 0 --seconds 60";
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_zone")]).current_dir(&folder);
    terminate(&mut listen(&mut shell).0);
}
