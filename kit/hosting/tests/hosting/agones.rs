//! The sidecar's calls, against a mock.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use hecaton_hosting::{Agones, Host};
use parking_lot::Mutex;

use crate::{eventually, small_app};

const GAME_SERVER: &str = r#"{"object_meta": {"name": "town-x7", "generation": "1"}, "spec": null,
    "status": {"state": "STATE", "address": "192.0.2.7", "ports": [{"name": "default", "port": 7654}]}}"#;

/// A sidecar that fails its first `failures` calls, and the paths of those that it then took. Its
/// server is ready at the third look after it is asked to be.
pub fn sidecar(failures: usize) -> (Agones, Arc<Mutex<Vec<String>>>) {
    let (listener, calls) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
    let (port, heard) = (listener.local_addr().unwrap().port(), calls.clone());
    std::thread::spawn(move || {
        let mut states = Vec::new();
        for (number, mut stream) in listener.incoming().flatten().enumerate() {
            let (mut request, mut byte) = (String::new(), [0]);
            let end =
                |request: &str| if request.starts_with("POST") { "\r\n\r\n{}" } else { "\r\n\r\n" };
            while !request.ends_with(end(&request)) && stream.read(&mut byte).unwrap() == 1 {
                request.push(byte[0].into());
            }
            let is_json = request.to_lowercase().contains("content-type: application/json");
            let (status, body) = match request.split(' ').take(2).collect::<Vec<_>>()[..] {
                _ if number < failures => (503, String::new()),
                ["GET", "/gameserver"] => {
                    (200, GAME_SERVER.replace("STATE", states.pop().unwrap_or("Ready")))
                }
                ["POST", path @ ("/ready" | "/health" | "/allocate" | "/shutdown")] if is_json => {
                    heard.lock().push(path.to_owned());
                    match path {
                        "/ready" => states = vec!["RequestReady", "Scheduled"],
                        "/allocate" => states = vec!["Allocated"],
                        _ => {}
                    }
                    (200, "{}".into())
                }
                _ => (404, String::new()),
            };
            let head = format!(
                "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}",
                body.len()
            );
            write!(stream, "{head}\r\n\r\n{body}").unwrap();
        }
    });
    (Agones::new(port), calls)
}

#[test]
fn each_call_is_as_specified_and_a_failure_is_named() {
    let (agones, calls) = sidecar(1);
    let error = agones.allocate().unwrap_err().to_string();
    assert!(error.contains("/allocate") && error.contains("503"), "{error}");
    [agones.ready(), agones.health(), agones.allocate(), agones.shutdown()]
        .into_iter()
        .for_each(Result::unwrap);
    assert_eq!(*calls.lock(), ["/ready", "/health", "/allocate", "/shutdown"]);
    let found = agones.game_server().unwrap();
    assert_eq!([&found.name, &found.state, &found.address], ["town-x7", "Allocated", "192.0.2.7"]);
    assert_eq!(found.ports["default"], 7654);
}

#[test]
fn it_waits_for_a_late_sidecar_and_health_follows_the_tick() {
    let ((agones, calls), host, mut app) = (sidecar(3), Host::new(), small_app());
    host.watch("town", &mut app);
    let lifecycle = agones.attend(&host).unwrap();
    assert_eq!(agones.game_server().unwrap().state, "Ready");
    let mut tick_until =
        |count| eventually(|| (app.tick().unwrap(), calls.lock().len() >= count).1);
    tick_until(3);

    eventually(|| host.check_health().is_err());
    // A report that had already begun may still arrive.
    std::thread::sleep(Duration::from_secs(1));
    let before = calls.lock().len();
    std::thread::sleep(Duration::from_millis(2200));
    assert_eq!(calls.lock().len(), before, "a zone that has hung is not healthy");
    tick_until(before + 1);

    drop(lifecycle);
    calls.lock().dedup();
    assert_eq!(*calls.lock(), ["/ready", "/health", "/shutdown"]);
}
