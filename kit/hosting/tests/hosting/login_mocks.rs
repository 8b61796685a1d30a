//! What the login tests talk to: an endpoint, a web server, and an authority.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hecaton_hosting::login::{Endpoint, Gate, Settings};
use hecaton_hosting::settings;
use hecaton_net::{Identity, TokenKey};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

pub const SECRET: &str = "0123456789abcdef0123456789abcdef";

/// These settings, on a free port of loopback.
pub fn on_loopback(toml: &str) -> Settings {
    settings::parse("login.toml", &format!("listen = '127.0.0.1:0'\n{toml}")).unwrap()
}

/// A gate with new keys.
pub fn gate(address: &str) -> Gate {
    Gate::new(TokenKey::generate().unwrap(), Identity::generate().unwrap(), "town", address)
}

pub fn start(toml: &str) -> Endpoint {
    Endpoint::start(&on_loopback(toml), gate("game.test:4433")).unwrap()
}

pub fn guest(name: &str, secret: &str) -> String {
    json!({ "guest": { "name": name, "secret": secret } }).to_string()
}

pub fn request(headers: &str, body: &str) -> String {
    let head = "POST /login HTTP/1.1\r\nHost: x\r\nContent-Type: application/json";
    format!("{head}\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: Value,
}

impl Reply {
    pub fn of(mut stream: TcpStream, request: &str) -> Self {
        let mut text = String::new();
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        let body = serde_json::from_str(body).unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.into(), body }
    }
}

pub fn send(endpoint: &Endpoint, request: &str) -> Reply {
    Reply::of(TcpStream::connect(endpoint.address()).unwrap(), request)
}

pub fn post(endpoint: &Endpoint, body: &str) -> Reply {
    send(endpoint, &request("", body))
}

/// `status` can have header lines after it.
pub fn response(status: &str, body: impl ToString) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// Answers one request at a time, until it is dropped.
pub struct WebServer {
    pub url: String,
    address: SocketAddr,
    is_stopping: Arc<AtomicBool>,
}

impl WebServer {
    /// `respond` gets its URL, and a request's path and body. With an identity, it speaks HTTPS.
    pub fn start(
        identity: Option<&Identity>,
        respond: impl Fn(&str, &str, &str) -> String + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, is_stopping) = (listener.local_addr().unwrap(), Arc::<AtomicBool>::default());
        let url = format!("http{}://{address}", if identity.is_some() { "s" } else { "" });
        let tls = identity.map(|identity| {
            #[allow(deprecated, reason = "the endpoint uses ring too")]
            let provider = rustls::crypto::ring::default_provider();
            let config = rustls::ServerConfig::builder_with_provider(provider.into());
            let config = config.with_safe_default_protocol_versions().unwrap();
            Arc::new(config.with_no_client_auth().with_cert_resolver(identity.resolver()))
        });
        let (own, stops) = (url.clone(), is_stopping.clone());
        std::thread::spawn(move || {
            let respond = |path: &str, body: &str| respond(&own, path, body);
            for stream in listener.incoming().flatten().take_while(|_| !stops.load(SeqCst)) {
                let _ = match tls.clone().map(|tls| rustls::ServerConnection::new(tls).unwrap()) {
                    Some(tls) => answer(rustls::StreamOwned::new(tls, stream), respond),
                    None => answer(stream, respond),
                };
            }
        });
        Self { url, address, is_stopping }
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        self.is_stopping.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

fn answer(stream: impl Read + Write, respond: impl Fn(&str, &str) -> String) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = io::read_to_string(reader.by_ref().take(length.unwrap_or(0)))?;
    reader.get_mut().write_all(respond(path, &body).as_bytes())?;
    reader.get_mut().flush()
}

/// An authority, and a certificate from it.
pub struct Certified {
    pub roots: PathBuf,
    pub identity: Identity,
    _folder: tempfile::TempDir,
}

impl Certified {
    pub fn new(host: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let save = |name: &str, label: &str, der: &[u8]| {
            let (path, text) = (folder.path().join(name), STANDARD.encode(der));
            let pem = format!("-----BEGIN {label}-----\n{text}\n-----END {label}-----\n");
            std::fs::write(&path, pem).unwrap();
            #[cfg(unix)]
            std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
                .unwrap();
            path
        };
        let mut about = CertificateParams::default();
        about.distinguished_name.push(DnType::CommonName, "an authority");
        about.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(about, KeyPair::generate().unwrap()).unwrap();
        let (key, about) = (KeyPair::generate().unwrap(), CertificateParams::new([host.into()]));
        let certificate = about.unwrap().signed_by(&key, &authority).unwrap();
        let chain = save("chain.pem", "CERTIFICATE", certificate.der());
        let key = save("key.pem", "PRIVATE KEY", &key.serialize_der());
        let roots = save("roots.pem", "CERTIFICATE", authority.der());
        Self { roots, identity: Identity::from_pem(chain, key).unwrap(), _folder: folder }
    }
}
