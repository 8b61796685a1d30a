//! `/metrics`, over a real socket.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use hecaton_hosting::Host;
use hecaton_net::Testbed;

use crate::reading;

fn ask(address: SocketAddr, request: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn they_follow_the_zone_and_its_name_stays_text() {
    let (host, mut bed) = (Host::new(), Testbed::new(|_| {}).unwrap());
    host.watch("a \"b\"\nc", &mut bed.server);
    ["Ada", "Bob", ""].into_iter().for_each(|name| _ = bed.join(name).unwrap());
    (0..20).for_each(|_| bed.step().unwrap());

    let endpoint = host.serve_metrics("127.0.0.1:0".parse().unwrap()).unwrap();
    let answer = ask(endpoint.address(), "GET /metrics?x HTTP/1.1\r\nHost: x\r\n\r\n");
    assert!(answer.starts_with("HTTP/1.1 200") && answer.ends_with("# EOF\n"), "{answer}");
    let read = |name| reading(&answer, &format!(r#"hecaton_{name}{{zone="a \"b\"\nc"}}"#)).unwrap();
    assert_eq!(["players", "refusals_total", "tick_seconds_count"].map(read), [2.0, 1.0, 19.0]);
    assert!(read("sent_bytes_total") > 0.0 && read("tick_seconds_sum") > 0.0);
    assert!(read("sent_packets_total") > 0.0 && read("tick") > 0.0);
    let quiet = "login_queue load_queue save_queue save_lag_seconds save_failing strain \
                 dropped_messages_total saves_total save_failures_total hitches_total";
    quiet.split(' ').for_each(|name| assert_eq!(read(name), 0.0, "{name}"));
}

#[test]
fn silent_and_garbled_clients_hold_nobody_up_and_a_taken_port_is_named() {
    let host = Host::new();
    let endpoint = host.serve_metrics("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = endpoint.address();
    let mut silent = Vec::from_iter((0..50).map(|_| TcpStream::connect(address).unwrap()));
    assert!(ask(address, "\0\0\0").starts_with("HTTP/1.1 400"));
    assert!(ask(address, &format!("GET /{}", "a".repeat(8187))).starts_with("HTTP/1.1 431"));
    assert!(ask(address, "GET / HTTP/1.0\r\n\r\n").starts_with("HTTP/1.0 404"));
    assert!(ask(address, "GET /metrics HTTP/1.0\r\n\r\n").starts_with("HTTP/1.0 200"));
    silent[0].set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0, "a silent client is disconnected");
    let error = host.serve_metrics(address).err().unwrap().to_string();
    assert!(error.contains(&address.to_string()), "{error}");
    drop(endpoint);
    assert!(host.serve_metrics(address).is_ok(), "dropping it frees the port");
}
