//! Certificates that expire, and that are renewed under a running server.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hecaton::prelude::*;
use hecaton_net::*;
use rcgen::{CertificateParams, KeyPair, date_time_ymd};

use crate::relay::Relay;
use crate::rig::*;

/// A chain and a key in PEM, for these years.
fn issue(years: [i32; 2]) -> [String; 2] {
    let (key, mut about) = (KeyPair::generate().unwrap(), CertificateParams::default());
    [about.not_before, about.not_after] = years.map(|year| date_time_ymd(year, 1, 1));
    let pem = |label: &str, der: &[u8]| {
        format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", STANDARD.encode(der))
    };
    [
        pem("CERTIFICATE", about.self_signed(&key).unwrap().der()),
        pem("PRIVATE KEY", &key.serialize_der()),
    ]
}

fn write(folder: &Path, texts: [String; 2]) -> [PathBuf; 2] {
    let paths = ["chain.pem", "key.pem"].map(|name| folder.join(name));
    paths.iter().zip(texts).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    paths
}

struct Site {
    threads: Threads,
    /// The server, and then its clients.
    apps: Vec<App>,
}

impl Site {
    fn new(identity: &Identity) -> Self {
        let threads = Threads::new(1).unwrap();
        let config = ServerConfig::listen(([127, 0, 0, 1], 0).into(), identity.clone());
        Self { apps: vec![server_app(&threads, protocol, config)], threads }
    }

    #[track_caller]
    fn until(&mut self, mut done: impl FnMut(&[App]) -> bool) {
        let start = Instant::now();
        while !done(&self.apps) {
            assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
            self.apps.iter_mut().for_each(|app| app.update().unwrap());
            std::thread::sleep(ms(4));
        }
    }

    /// Connects one more client, and says why it was turned away, if it was.
    fn refusal(&mut self, trust: Fingerprint) -> Option<Cause> {
        let address = self.apps[0].resource::<Server>().address().unwrap();
        let (mut app, at) = (client_app(&self.threads, protocol), self.apps.len());
        app.resource_mut::<Client>().connect(address, trust, "Ada").unwrap();
        self.apps.push(app);
        self.until(|apps| *apps[at].resource::<Client>().status() != Status::Connecting);
        ended(&self.apps[at]).map(Disconnect::cause)
    }
}

#[test]
fn one_that_is_out_of_date_is_refused_with_its_file_and_its_dates() {
    let folder = tempfile::tempdir().unwrap();
    for (years, fault) in [([2001, 2002], "has expired"), ([2998, 2999], "is not valid yet")] {
        let [chain, key] = write(folder.path(), issue(years));
        let refusal = Identity::from_pem(chain, key).unwrap_err().to_string();
        let dates = format!("{}-01-01T00:00:00Z to {}-01-01T00:00:00Z", years[0], years[1]);
        assert!(["chain.pem", fault, &dates].iter().all(|it| refusal.contains(it)), "{refusal}");
    }
}

#[test]
fn a_renewal_reaches_new_connections_and_a_bad_one_changes_nothing() {
    let (folder, good) = (tempfile::tempdir().unwrap(), || issue([2001, 2999]));
    let [chain, key] = write(folder.path(), good());
    let identity = Identity::from_pem(&chain, &key).unwrap();
    let (mut site, first) = (Site::new(&identity), identity.fingerprint());
    assert!(identity.is_from_authority());

    let ([new_chain, new_key], [_, other_key]) = (good(), good());
    let half_written = [new_chain[..200].into(), new_key.clone()];
    for bad in [half_written, [new_chain.clone(), other_key], issue([2001, 2002])] {
        write(folder.path(), bad);
        let start = Instant::now();
        site.until(|_| start.elapsed() > ms(1300));
        assert_eq!((identity.fingerprint(), site.refusal(first)), (first, None));
    }

    write(folder.path(), [new_chain, new_key]);
    site.until(|_| identity.fingerprint() != first);
    assert_eq!(site.refusal(identity.fingerprint()), None);
    assert_eq!(site.refusal(first), Some(Cause::Untrusted));
    assert_eq!(site.apps[0].resource::<Server>().stats().clients, 4);
}

#[test]
fn a_data_folder_is_followed_too_with_its_fingerprint() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [identity, other] = folders.each_ref().map(|it| Identity::load_or_create(it).unwrap());
    let mut site = Site::new(&identity);
    for file in ["certificate.der", "key.der"] {
        std::fs::copy(folders[1].path().join(file), folders[0].path().join(file)).unwrap();
    }
    site.until(|_| identity.fingerprint() == other.fingerprint());
    assert_eq!(site.refusal(Fingerprint::load(&folders[0]).unwrap()), None);
    assert!(!identity.is_from_authority());
}

#[test]
fn a_server_that_crashes_after_a_renewal_still_resets_its_connections() {
    let folder = tempfile::tempdir().unwrap();
    let [chain, key] = write(folder.path(), issue([2001, 2999]));
    let identity = Identity::from_pem(&chain, &key).unwrap();
    let (mut site, first) = (Site::new(&identity), identity.fingerprint());
    write(folder.path(), issue([2001, 2999]));
    site.until(|_| identity.fingerprint() != first);

    let address = site.apps[0].resource::<Server>().address().unwrap();
    let (mut relay, mut app) = (Relay::to(address), client_app(&site.threads, protocol));
    app.resource_mut::<Client>().connect(relay.address(), identity.fingerprint(), "Ada").unwrap();
    site.apps.push(app);
    site.until(|apps| {
        relay.carry(usize::MAX);
        *apps[1].resource::<Client>().status() == Status::Connected
    });
    // The server's goodbye is lost with the relay's old port.
    drop(site.apps.remove(0));
    relay.change_port();
    let config = ServerConfig::listen(address, Identity::from_pem(&chain, &key).unwrap());
    site.apps.push(server_app(&site.threads, protocol, config));
    site.until(|apps| {
        relay.carry(usize::MAX);
        ended(&apps[0]).is_some()
    });
    let reason = ended(&site.apps[0]).unwrap().to_string();
    assert!(reason.contains("has dropped this connection"), "{reason}");
}
