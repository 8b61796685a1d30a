//! Each mistake gets a message that names the cause, and no panic.

use std::net::UdpSocket;
use std::process::Command;

use hecaton_net::{Identity, TokenKey};

use crate::{errors, serve, zone};

#[track_caller]
fn assert_fails(command: &mut Command, status: i32, cause: &str) {
    let output = command.output().unwrap();
    let errors = errors(&output);
    assert_eq!(output.status.code(), Some(status), "{errors}");
    assert!(errors.contains(cause) && !errors.contains("panicked"), "{errors}");
}

#[test]
fn a_missing_or_broken_model_is_named() {
    let folder = tempfile::tempdir().unwrap();
    assert_fails(&mut zone(folder.path(), "demo --model absent.glb"), 1, "absent.glb");
    std::fs::write(folder.path().join("broken.glb"), b"glTF\x02\0\0\0 and no more").unwrap();
    assert_fails(&mut zone(folder.path(), "--model broken.glb"), 1, "broken.glb");
}

#[test]
fn a_bad_flag_is_a_usage_error() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("demo --lag 120", "with its unit"),
        ("demo --loss 1", "from 0 up to 1"),
        ("demo --seconds NaN", "above 0"),
        ("demo --threads 0", "--threads"),
        ("demo --players 99999", "--players"),
        ("bots 127.0.0.1:1 --deals 99", "from 0 to 30"),
        ("bots 127.0.0.1", "HOST:PORT"),
        ("join 127.0.0.1:1 --token nonsense", "no connect token"),
        ("serve --mobs many", "--mobs"),
    ];
    for (words, cause) in cases {
        assert_fails(&mut zone(folder.path(), words), 2, cause);
    }
}

#[test]
fn a_report_that_cannot_be_written_fails_before_the_run() {
    let folder = tempfile::tempdir().unwrap();
    assert_fails(&mut zone(folder.path(), "demo --report absent/r.json"), 1, "absent/r.json");
}

#[test]
fn a_port_in_use_is_named() {
    let (folder, taken) = (tempfile::tempdir().unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap();
    let mut command = zone(folder.path(), &format!("serve --listen {address}"));
    assert_fails(&mut command, 1, &format!("cannot listen on {address}"));
}

#[test]
fn a_server_that_does_not_answer_is_named() {
    let (folder, silent) = (tempfile::tempdir().unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let address = silent.local_addr().unwrap();
    let mut command = zone(folder.path(), &format!("bots {address} --count 2"));
    assert_fails(&mut command, 1, "fingerprint.txt");
    Identity::load_or_create(folder.path().join("zone-data")).unwrap();
    assert_fails(&mut command, 1, "token.key");
    TokenKey::load_or_create(folder.path().join("zone-data")).unwrap();
    assert_fails(&mut command, 1, &format!("no server answers at {address}"));
}

#[test]
fn another_servers_certificate_or_token_key_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, address) = serve(folder.path(), "--mobs 0 --seconds 30");
    let other = folder.path().join("other");
    Identity::load_or_create(&other).unwrap();
    TokenKey::load_or_create(&other).unwrap();
    let mut command = zone(folder.path(), &format!("bots {address} --count 1 --data other"));
    assert_fails(&mut command, 1, "not trusted");
    std::fs::copy(folder.path().join("zone-data/fingerprint.txt"), other.join("fingerprint.txt"))
        .unwrap();
    assert_fails(&mut command, 1, "token");
}

#[test]
#[cfg(target_os = "linux")]
fn every_limit_on_open_files_gives_a_run_or_the_cause() {
    let mut failures = 0;
    for limit in 4..64 {
        let script = format!(
            "ulimit -n {limit}; exec \"$0\" --headless --level plain --players 1 --mobs 1 --seconds 0.1"
        );
        let output = Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_zone")]).output();
        let output = output.unwrap();
        let errors = errors(&output);
        if errors.contains("loading shared libraries") {
            // The limit is too low for any program to start.
            continue;
        } else if output.status.success() {
            return assert!(failures > 0);
        }
        assert_eq!(output.status.code(), Some(1), "{limit}: {errors}");
        assert!(errors.contains("open files") && !errors.contains("panicked"), "{limit}: {errors}");
        failures += 1;
    }
    panic!("the demo needs over 64 open files");
}
