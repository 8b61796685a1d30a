//! The login endpoint: its settings, guests, and what it hands out.

use hecaton_hosting::login::{self, Answer, Endpoint, Gate, Proof};
use hecaton_hosting::settings;
use hecaton_net::{Client, ClientConfig, Identity, NetApp, Server, ServerConfig, Status, TokenKey};

use crate::login_mocks::*;
use crate::{eventually, small_app};

/// Runs a server with `identity` and an endpoint, and connects with what `ask` gets from that.
fn play_through_an_endpoint(identity: &Identity, host: &str, ask: impl Fn(&str) -> Answer) {
    let (key, mut server, mut client) = (TokenKey::generate().unwrap(), small_app(), small_app());
    let mut config = ServerConfig::listen("127.0.0.1:0".parse().unwrap(), identity.clone());
    config.tokens = Some(key.clone());
    server.add_server(config).unwrap();
    let address = server.resource::<Server>().address().unwrap();
    let gate = Gate::new(key, identity.clone(), "town", &format!("{host}:{}", address.port()));
    let endpoint = Endpoint::start(&on_loopback("guests = true"), gate).unwrap();

    let Answer { address: told, trust, token, .. } = ask(endpoint.url());
    assert_eq!((told, token.zone()), (address.to_string(), "town"));
    client.add_client(ClientConfig::default()).unwrap();
    client.resource_mut::<Client>().connect(address, trust, token).unwrap();
    eventually(|| {
        server.tick().unwrap();
        client.tick().unwrap();
        let client = client.resource::<Client>();
        assert!(!matches!(client.status(), Status::Disconnected(_)), "{:?}", client.status());
        matches!(client.status(), Status::Connected)
    });
}

#[test]
fn a_guest_connects_with_what_it_is_given() {
    let (folder, identity) = (tempfile::tempdir().unwrap(), Identity::generate().unwrap());
    let proof = Proof::guest("Ada", &folder);
    for host in ["127.0.0.1", "0.0.0.0", "[::]"] {
        play_through_an_endpoint(&identity, host, |url| login::ask(url, &proof).unwrap());
    }
}

#[test]
fn a_certificate_from_an_authority_covers_the_endpoint_and_the_server() {
    let (folder, own) = (tempfile::tempdir().unwrap(), Certified::new("127.0.0.1"));
    let proof = Proof::guest("Ada", &folder);
    play_through_an_endpoint(&own.identity, "0.0.0.0", |url| {
        assert!(url.starts_with("https://127.0.0.1:"), "{url}");
        let (other, other_name) =
            (Certified::new("127.0.0.1"), url.replace("127.0.0.1", "localhost"));
        for distrusted in [
            login::ask(url, &proof),
            login::ask_with_authority(url, &proof, &other.roots),
            login::ask_with_authority(&other_name, &proof, &own.roots),
        ] {
            let error = distrusted.unwrap_err().to_string();
            assert!(error.contains("its certificate is not trusted"), "{error}");
        }
        assert!(login::ask(&url.replace("https", "http"), &proof).is_err());
        login::ask_with_authority(url, &proof, &own.roots).unwrap()
    });
}

#[test]
fn the_url_has_the_certificates_name_and_a_proxy_gets_plain_http() {
    let own = Certified::new("game.test");
    let gate = Gate::new(TokenKey::generate().unwrap(), own.identity, "town", "game.test:4433");
    let direct = Endpoint::start(&on_loopback("guests = true"), gate.clone()).unwrap();
    assert_eq!(direct.url(), format!("https://game.test:{}", direct.address().port()));

    let behind = Endpoint::start(&on_loopback("guests = true\nproxies = 1"), gate).unwrap();
    let reply = post(&behind, &guest("Ada", SECRET));
    assert_eq!(reply.body["address"], "game.test:4433");
    assert!(reply.body["fingerprint"].is_null() && reply.head.contains("cache-control: no-store"));
}

#[test]
fn bad_settings_are_refused_by_name_both_by_check_and_by_start() {
    for (toml, start) in [
        ("", "login: it admits nobody"),
        ("issuer = 'https://id.test'", "login.client_id: it is missing"),
        ("issuer = 'https://id.test'\nclient_id = ''", "login.client_id: it is missing"),
        ("guests = true\nclient_id = 'coins'", "login.issuer: it is missing"),
        ("guests = true\nissuer_authority = 'roots.pem'", "login.issuer: it is missing"),
        ("issuer = 'id.test'\nclient_id = 'coins'", "login.issuer: that is no URL"),
        ("issuer = 'http://id.test'\nclient_id = 'coins'", "login.issuer: plain HTTP"),
        ("issuer = 'https://id.test?a'\nclient_id = 'coins'", "login.issuer: an issuer has no"),
    ] {
        let error = on_loopback(toml).check().unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
        let started = Endpoint::start(&on_loopback(toml), gate("game.test:1"));
        assert_eq!(started.unwrap_err().to_string(), error);
    }
    for address in ["game.test", "game.test:0", "::1:4433", "a b:1", ":1"] {
        let started = Endpoint::start(&on_loopback("guests = true"), gate(address));
        assert!(started.unwrap_err().to_string().contains("HOST:PORT"), "{address}");
    }
}

#[test]
fn each_setting_is_a_variable_too() {
    let variables = [("GUESTS", "true"), ("CLIENT_ID", "42"), ("PROXIES", "2")];
    let variables = variables.map(|(key, value)| (format!("L_{key}").into(), value.into()));
    let set = settings::overlay(on_loopback(""), "L", variables).unwrap();
    assert_eq!(set, on_loopback("guests = true\nclient_id = '42'\nproxies = 2"));
}

#[test]
fn it_refuses_to_take_secrets_in_the_clear_off_loopback() {
    let mut settings = on_loopback("guests = true");
    settings.listen = "0.0.0.0:0".parse().unwrap();
    let error = Endpoint::start(&settings, gate("game.test:1")).unwrap_err().to_string();
    assert!(error.starts_with("login.listen: ") && error.contains("in the clear"), "{error}");
    settings.check_certificate(true).unwrap();
    settings.proxies = "1".parse().unwrap();
    settings.check_certificate(false).unwrap();
}

#[test]
fn a_taken_port_is_named_and_a_drop_frees_it() {
    let (first, mut settings) = (start("guests = true"), on_loopback("guests = true"));
    settings.listen = first.address();
    let error = Endpoint::start(&settings, gate("game.test:1")).unwrap_err().to_string();
    assert!(error.contains(&settings.listen.to_string()), "{error}");
    drop(first);
    Endpoint::start(&settings, gate("game.test:1")).unwrap();
}

#[test]
fn a_name_and_a_secret_get_one_character_for_ever_whatever_the_keys() {
    for endpoint in [start("guests = true"), start("guests = true")] {
        assert_eq!(post(&endpoint, &guest("Ada", SECRET)).body["name"], "Ada#negrhxgx0yk905mv");
    }
}

#[test]
fn typing_a_name_does_not_get_its_character() {
    let endpoint = start("guests = true");
    let name = |name: &str, secret: &str| post(&endpoint, &guest(name, secret)).body["name"].take();
    let ada = name("Ada", SECRET).as_str().unwrap().to_owned();
    let other = SECRET.to_uppercase();

    // Spellings of one name can differ only before the tag, which is in lower-case ASCII.
    let wide = ada.replace('#', "＃");
    let mut tags = vec![ada["Ada#".len()..].to_owned()];
    for typed in ["Ada", "ADA", "Ａda", &wide, "bot-1", "Zoe\u{308} d'Arc", "नमस्ते", &"x".repeat(40)]
    {
        let given = name(typed, &other);
        let tag = given.as_str().unwrap().strip_prefix(typed).unwrap().strip_prefix('#').unwrap();
        assert!(tag.len() == 16 && tag.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'z')));
        assert!(!tags.iter().any(|known| known == tag), "{typed}");
        tags.push(tag.into());
    }
    let account = login::account_name("https://id.test", "1");
    for typed in
        [&ada, &account, "", " Ada", "A\nda", "Ada\u{202e}", "A\u{200b}da", &"x".repeat(41)]
    {
        assert_eq!(post(&endpoint, &guest(typed, &other)).status, 400, "{typed:?}");
    }
}

#[test]
fn a_bad_request_is_told_what_to_send_and_is_never_quoted() {
    let (endpoint, good) = (start("guests = true"), request("", &guest("Ada", SECRET)));
    for (request, status, cause) in [
        ("GET /login HTTP/1.1\r\n\r\n".to_owned(), 404, "POST /login"),
        (good.replace("/login", "/other"), 404, "POST /login"),
        (good.replace("application/json", "text/plain"), 415, "application/json"),
        (request("", &format!("\"{SECRET}\"")), 400, "id_token"),
        (request("", &guest("Ada", &SECRET[1..])), 400, "32 to 128 bytes"),
        (request("", &" ".repeat((16 << 10) + 1)), 413, "16384 bytes"),
        (request("", &format!(r#"{{"id_token": "{SECRET}"}}"#)), 403, "no accounts"),
    ] {
        let reply = send(&endpoint, &request);
        let error = reply.body["error"].as_str().unwrap();
        assert!(reply.status == status && error.contains(cause), "{reply:?}");
        assert!(!error.contains(&SECRET[1..]));
    }
    assert_eq!(send(&endpoint, &good.replace("/json", "/JSON; charset=utf-8")).status, 200);
}

#[test]
fn no_mutation_of_a_real_input_breaks_a_parser() {
    let samples = [
        "https://Game.test:443/a/b/?c#d".to_owned(),
        "http://[::1]:80/".into(),
        "[2001:db8::1]:4433".into(),
        "192.0.2.1, [2001:db8::1]:5, 192.0.2.2".into(),
        include_str!("fixtures/guest-v1.key").into(),
        "eyJhbGciOiJFUzI1NiIsImtpZCI6ImEifQ.e30.AAAA".into(),
        r#"{"keys":[{"kty":"EC","crv":"P-256","x":"AA","y":"AA"},{"kty":"RSA","n":"","e":""}]}"#
            .into(),
        guest("Zoë", SECRET),
        post(&start("guests = true"), &guest("Ada", SECRET)).body.to_string(),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for sample in samples.iter().cycle().take(9000) {
        let mut bytes = sample.clone().into_bytes();
        for _ in 0..random.usize(..4) {
            let (at, like) = (random.usize(..bytes.len()), random.choice(sample.bytes()).unwrap());
            match random.u8(..3) {
                0 => bytes[at] = random.u8(..),
                1 => bytes.insert(at, like),
                _ => _ = bytes.remove(at),
            }
        }
        login::fuzz(&bytes);
    }
}
