//! Attaching to a server, and who cannot. Every socket here is one that the test itself opened.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_inspect::{Attachment, Report, Request, listen};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Health, den};

struct Server {
    app: App,
    wolf: Entity,
    file: PathBuf,
    _folder: TempDir,
}

impl Server {
    fn start() -> Self {
        let ((mut app, wolf), folder) = (den(), tempfile::tempdir().unwrap());
        let file = folder.path().join("servéur.inspect");
        listen(&mut app, &file).unwrap();
        Self { app, wolf, file, _folder: folder }
    }

    fn until<T>(&mut self, mut poll: impl FnMut() -> Option<T>) -> T {
        let attempt = |_| {
            self.app.tick().unwrap();
            std::thread::sleep(Duration::from_millis(1));
            poll()
        };
        (0..10_000).find_map(attempt).expect("it never happened")
    }

    fn ask(&mut self, attachment: &mut Attachment, request: &mut Request) -> Report {
        self.until(|| attachment.poll(request).unwrap())
    }

    fn connect(&self) -> TcpStream {
        let port = keys(&self.file)["port"].as_u64().unwrap() as u16;
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap()
    }

    /// Sends `bytes`, and returns all that comes back before the server hangs up.
    fn reply_to(&mut self, bytes: &[u8]) -> Vec<u8> {
        let (mut stream, mut reply) = (self.connect(), Vec::new());
        stream.write_all(bytes).unwrap();
        stream.set_nonblocking(true).unwrap();
        let is_open = |read: std::io::Result<_>| {
            read.is_err_and(|it| it.kind() == std::io::ErrorKind::WouldBlock)
        };
        self.until(|| (!is_open(stream.read_to_end(&mut reply))).then_some(()));
        reply
    }

    fn healing(&self) -> Request {
        let mut request = Request::default();
        request.selected = Some(self.wolf.into());
        request.set(self.wolf.into(), "Health", "(left: 99, regrowth: 0)");
        request
    }

    fn health(&self) -> u32 {
        self.app.get::<Health>(self.wolf).unwrap().left
    }
}

fn keys(file: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

#[test]
fn an_attachment_changes_the_server_and_follows_it() {
    let mut server = Server::start();
    let (mut attachment, mut request) = (Attachment::new(&server.file).unwrap(), server.healing());
    let report = server.ask(&mut attachment, &mut request);
    assert_eq!((report.changed, &*report.rows[0].label), (Some(Ok(())), "Grey wolf"));
    assert_eq!(server.health(), 99);

    server.app.edit().get_mut::<Health>(server.wolf).unwrap().left = 3;
    let report = server.ask(&mut attachment, &mut request);
    assert!(report.selected.unwrap().components[0].text.contains("left: 3,"));

    let Server { app, file, _folder, .. } = server;
    drop(app);
    assert!(!file.exists());
    let mut failures = (0..10_000).filter_map(|_| {
        std::thread::sleep(Duration::from_millis(1));
        attachment.poll(&mut request).err()
    });
    assert!(failures.next().unwrap().to_string().contains("servéur.inspect"));
}

#[test]
fn without_the_key_nothing_is_said_and_nothing_changes() {
    let mut server = Server::start();
    let request = serde_json::to_string(&server.healing()).unwrap();
    let keys = keys(&server.file);
    let [key, servers] = ["inspector", "server"].map(|whose| keys[whose].as_str().unwrap());
    let of_a_page = "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n\r\n";
    for opening in [of_a_page, "", &key[..63], &"0".repeat(64), &format!("{key}0"), servers] {
        assert_eq!(server.reply_to(format!("{opening}\n{request}\n").as_bytes()), b"");
    }
    assert_eq!(server.health(), 7);

    // The same request does work after the key. What is no request then ends the connection.
    assert!(
        server
            .reply_to(format!("{key}\n{request}\n{{\n").as_bytes())
            .starts_with(servers.as_bytes())
    );
    assert_eq!(server.health(), 99);
}

#[test]
fn idle_connections_are_dropped_and_keep_nobody_out() {
    let mut server = Server::start();
    let idle = Vec::from_iter((0..60).map(|_| server.connect()));
    let (mut attachment, mut request) = (Attachment::new(&server.file).unwrap(), server.healing());
    server.ask(&mut attachment, &mut request);
    assert_eq!(server.health(), 99);
    idle[0].set_read_timeout(Some(Duration::from_secs(3))).unwrap();
    assert_eq!((&idle[0]).read(&mut [0]).unwrap(), 0);
}

#[test]
fn the_file_is_its_users_alone_and_its_keys_are_new_each_time() {
    let (one, other) = (Server::start(), Server::start());
    assert_ne!(keys(&one.file)["inspector"], keys(&other.file)["inspector"]);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&one.file.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn a_server_replaces_only_the_file_of_one_that_has_ended() {
    let server = Server::start();
    let refusal = |file: &Path| listen(&mut den().0, file).unwrap_err().to_string();
    assert!(refusal(&server.file).contains("another server"));

    let (world, left) =
        (server.file.with_file_name("world.db"), server.file.with_file_name("left"));
    std::fs::write(&world, "{\"gold\": 5}").unwrap();
    assert!(refusal(&world).contains("not an inspector's file"));
    assert_eq!(std::fs::read(&world).unwrap(), b"{\"gold\": 5}");

    // A copy has no lock, as after a crash.
    std::fs::copy(&server.file, &left).unwrap();
    assert!(Attachment::new(&left).unwrap_err().to_string().contains("no server is listening"));
    let mut next = den().0;
    listen(&mut next, &left).unwrap();
    assert_ne!(keys(&left), keys(&server.file));
}

#[test]
fn a_program_that_lacks_the_servers_key_is_asked_nothing() {
    let (server, mock) = (Server::start(), TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    let mut keys = keys(&server.file);
    keys["port"] = mock.local_addr().unwrap().port().into();
    let file = server.file.with_file_name("mock");
    std::fs::write(&file, keys.to_string()).unwrap();
    let held = std::fs::File::open(&file).unwrap();
    held.lock_shared().unwrap();

    let (mut attachment, mut request) = (Attachment::new(&file).unwrap(), server.healing());
    let (mut stream, mut heard) = (mock.accept().unwrap().0, Vec::new());
    writeln!(stream, "{}", "0".repeat(64)).unwrap();
    let failure = std::iter::repeat_with(|| attachment.poll(&mut request)).find_map(Result::err);
    assert!(failure.unwrap().to_string().contains("another program"));
    drop(attachment);
    stream.read_to_end(&mut heard).unwrap();
    assert_eq!(heard.len(), 65, "only its own key");
}
