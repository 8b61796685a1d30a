//! The login endpoint's limits on attempts and connections.

use std::time::Duration;

use hecaton_hosting::Error;
use hecaton_hosting::login::{self, Endpoint, Proof};

use crate::login_mocks::*;

fn status_for(endpoint: &Endpoint, forwarded: &str) -> u16 {
    let header = format!("X-Forwarded-For: {forwarded}\r\n");
    send(endpoint, &request(&header, &guest("Ada", SECRET))).status
}

#[test]
fn failures_count_and_a_forwarded_address_does_not_without_a_proxy() {
    let endpoint = start("guests = true\naddress_per_minute = 2");
    assert_eq!(post(&endpoint, "{}").status, 400);
    assert_eq!(["192.0.2.1", "192.0.2.2"].map(|it| status_for(&endpoint, it)), [200, 429]);

    let folder = tempfile::tempdir().unwrap();
    let error = login::ask(endpoint.url(), &Proof::guest("Ada", &folder)).unwrap_err();
    let Error::Login { cause, retry_after: Some(wait), .. } = error else { panic!("{error}") };
    assert!((10..=30).contains(&wait.as_secs()), "{wait:?}");
    assert_eq!(
        cause,
        format!("there have been too many logins: try again in {} s", wait.as_secs())
    );
}

#[test]
fn behind_proxies_each_address_or_ipv6_network_has_its_own_limit() {
    let endpoint = start("guests = true\naddress_per_minute = 1\nproxies = 2");
    for (client, status) in [
        ("192.0.2.1", 200),
        ("192.0.2.2", 200),
        ("198.51.100.7, 192.0.2.1", 429),
        ("192.0.2.1:5000", 429),
        ("::ffff:192.0.2.2", 429),
        ("::ffff:192.0.2.3", 200),
        ("198.51.100.8\r\nX-Forwarded-For: 192.0.2.3", 429),
        ("2001:db8:0:1::1", 200),
        ("[2001:db8:0:1:ffff::2]:5000", 429),
        ("2001:db8:0:2::1", 200),
        // What is no address counts as the proxy itself.
        ("unknown", 200),
        ("nobody", 429),
    ] {
        assert_eq!(status_for(&endpoint, &format!("{client}, 10.0.0.1")), status, "{client}");
    }
}

#[test]
fn all_share_the_total_but_one_that_is_refused_uses_none_of_it() {
    let endpoint =
        start("guests = true\naddress_per_minute = 1\ntotal_per_minute = 3\nproxies = 1");
    let statuses = [1, 1, 1, 1, 2, 3, 4].map(|it| status_for(&endpoint, &format!("192.0.2.{it}")));
    assert_eq!(statuses, [200, 429, 429, 429, 200, 200, 429]);
}

#[test]
fn waiting_as_long_as_it_says_is_enough() {
    let endpoint = start("guests = true");
    let mut replies = (0..200).map(|_| post(&endpoint, &guest("Ada", SECRET))).enumerate();
    let (admitted, refusal) = replies.find(|(_, reply)| reply.status != 200).unwrap();
    assert!(admitted >= 60 && refusal.head.contains("retry-after: 1\r\n"), "{refusal:?}");
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(post(&endpoint, &guest("Ada", SECRET)).status, 200);
}

#[test]
#[cfg(target_os = "linux")]
fn one_address_with_too_many_connections_displaces_only_its_own() {
    use std::io::Read;
    use std::net::TcpStream;

    let endpoint = start("guests = true");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let slow = runtime.block_on(async {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.2:0".parse().unwrap()).unwrap();
        socket.connect(endpoint.address()).await.unwrap().into_std().unwrap()
    });
    slow.set_nonblocking(false).unwrap();
    let mut idle =
        Vec::from_iter((0..256).map(|_| TcpStream::connect(endpoint.address()).unwrap()));
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0);
    assert_eq!(Reply::of(slow, &request("", &guest("Ada", SECRET))).status, 200);
}
