//! The client's side of a login: a guest's key, and endpoints that misbehave.

use std::fs;
use std::sync::mpsc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hecaton_hosting::Error;
use hecaton_hosting::login::{self, Proof};
use ring::hmac;
use serde_json::{Value, json};

use crate::login_mocks::*;

const KEY_V1: &str = include_str!("fixtures/guest-v1.key");

/// The cause, and the seconds after which to try again.
#[track_caller]
fn failure(url: &str) -> (String, Option<u64>) {
    match login::ask(url, &Proof::id_token("x")) {
        Err(Error::Login { cause, retry_after, .. }) => (cause, retry_after.map(|it| it.as_secs())),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_guest_is_its_folder_and_its_name() {
    let (endpoint, parent) = (start("guests = true"), tempfile::tempdir().unwrap());
    let character = |name: &str, folder: &str| {
        let proof = Proof::guest(name, parent.path().join(folder));
        login::ask(endpoint.url(), &proof).unwrap().token.name().to_owned()
    };
    // They all find no key, and all must end up with one.
    let racing = std::thread::scope(|scope| {
        [(); 6].map(|()| scope.spawn(|| character("Ada", "a/new"))).map(|it| it.join().unwrap())
    });
    let ada = character(" Ada ", "a/new");
    assert!(ada.starts_with("Ada#") && racing.iter().all(|name| *name == ada), "{racing:?}");
    assert_ne!(character("Ada", "other"), ada);
    assert!(character("Bob", "a/new").starts_with("Bob#"));
    assert_eq!(parent.path().join("a/new").read_dir().unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn a_guests_key_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let parent = tempfile::tempdir().unwrap();
    let (folder, file) = (parent.path().join("new"), parent.path().join("new/guest.key"));
    let modes = || [&folder, &file].map(|it| it.metadata().unwrap().permissions().mode() & 0o777);
    let endpoint = start("guests = true");
    let log_in = || login::ask(endpoint.url(), &Proof::guest("Ada", &folder)).unwrap();
    log_in();
    assert_eq!(modes(), [0o700, 0o600]);
    fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    log_in();
    assert_eq!(modes(), [0o700, 0o600]);
}

#[test]
fn a_key_of_version_1_gives_each_endpoint_a_secret_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("guest.key"), KEY_V1).unwrap();
    let (proof, (tell, told)) = (Proof::guest("Ada", &folder), mpsc::channel());
    let key = hmac::Key::new(hmac::HMAC_SHA256, &Vec::from_iter(0..32));
    for tell in [tell.clone(), tell] {
        let server = WebServer::start(None, move |_, path, body| {
            tell.send((path.to_owned(), serde_json::from_str::<Value>(body).unwrap())).unwrap();
            response("403 Forbidden", "")
        });
        for (typed, path) in [("", ""), ("/?a#b", ""), ("/coins/", "/coins")] {
            login::ask(&format!("{}{typed}", server.url), &proof).unwrap_err();
            let secret = hmac::sign(&key, format!("{}{path}\nAda", server.url).as_bytes());
            let body = json!({ "guest": { "name": "Ada", "secret": BASE64.encode(secret) } });
            assert_eq!(told.recv().unwrap(), (format!("{path}/login"), body));
        }
    }
}

#[test]
fn a_damaged_or_newer_key_is_named_and_kept() {
    let (endpoint, folder) = (start("guests = true"), tempfile::tempdir().unwrap());
    let (file, newer) = (folder.path().join("guest.key"), KEY_V1.replace(" 1 ", " 2 "));
    for (text, cause) in [("", "damaged"), (&KEY_V1[..40], "damaged"), (&newer, "newer")] {
        fs::write(&file, text).unwrap();
        let error =
            login::ask(endpoint.url(), &Proof::guest("Ada", &folder)).unwrap_err().to_string();
        assert!(error.contains("guest.key: ") && error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn plain_http_goes_only_to_loopback() {
    let server = WebServer::start(None, |_, _, _| response("404 Not Found", ""));
    let port = server.url.rsplit(':').next().unwrap();
    // This is no loopback address, though a connection to it would reach the test's own server.
    let (cause, retry) = failure(&format!("http://0.0.0.0:{port}"));
    assert!(cause.contains("use https://") && retry.is_none(), "{cause}");
    for url in ["ftp://127.0.0.1:PORT", "127.0.0.1:PORT", "http://a@127.0.0.1:PORT", "http://", ""]
    {
        assert!(failure(&url.replace("PORT", port)).0.contains("no URL"), "{url}");
    }
    assert!(failure(&format!("http://LOCALHOST:{port}")).0.contains("404"));
}

#[test]
fn a_redirect_is_not_followed() {
    let (tell, told) = mpsc::channel();
    let server = WebServer::start(None, move |url, path, _| {
        tell.send(path.to_owned()).unwrap();
        response(&format!("302 Found\r\nLocation: {url}/elsewhere"), "")
    });
    assert!(failure(&server.url).0.contains("redirects"));
    assert_eq!(Vec::from_iter(told.try_iter()), ["/login"]);
}

#[test]
fn a_strange_answer_becomes_a_plain_sentence() {
    let good = post(&start("guests = true"), &guest("Ada", SECRET)).body;
    let with = |field: &str| {
        let mut answer = good.clone();
        answer[field] = "?".into();
        response("200 OK", answer)
    };
    let stranger = "not a game's login endpoint";
    for (answer, part, retry) in [
        (response("200 OK", "<html>"), stranger, None),
        (with("address"), stranger, None),
        (with("fingerprint"), stranger, None),
        (with("token"), stranger, None),
        ("SSH-2.0\r\n\r\n".into(), stranger, None),
        (response("403 No", json!({ "error": "go\u{1b}\n away" })), "go away", None),
        (response("403 No", json!({ "error": "no".repeat(999) })), "nono", None),
        (response("502 Bad Gateway", "x".repeat(20_000)), "502 Bad Gateway", Some(1)),
        (response("503 Busy\r\nRetry-After: 99999999", ""), "try again later", Some(3600)),
        (String::new(), "cannot be reached", Some(1)),
    ] {
        let server = WebServer::start(None, move |_, _, _| answer.clone());
        let (cause, seconds) = failure(&server.url);
        assert!(cause.contains(part) && cause.len() <= 300 && seconds == retry, "{cause}");
    }
}

#[test]
fn an_endpoint_that_never_answers_is_given_up_on() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (cause, retry) = failure(&format!("http://{}", silent.local_addr().unwrap()));
    assert!(cause.contains("has not answered") && retry.is_some(), "{cause}");
}
