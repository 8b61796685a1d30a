//! PostgreSQL servers and poolers of a test's own, on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

pub struct Server {
    pub port: u16,
    folder: tempfile::TempDir,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Server {
    fn blank() -> Self {
        Self { port: free_port(), folder: tempfile::tempdir().unwrap() }
    }

    /// `set_up` runs in the data folder before the server starts.
    pub fn new(set_up: &str) -> Self {
        let server = Self::blank();
        server.run(&format!(
            "initdb -D data -U hecaton -A trust -E UTF8 --no-locale --no-sync\ncd data\n{set_up}"
        ));
        server.start()
    }

    pub fn standby(&self) -> Self {
        let standby = Self::blank();
        standby.run(&format!("pg_basebackup -d {} -D data -R -c fast --no-sync", self.url()));
        standby.start()
    }

    fn start(self) -> Self {
        self.run(&format!(
            "pg_ctl -D data -l log -w start -o '-h 127.0.0.1 -p {} -k \"\"'",
            self.port
        ));
        self
    }

    /// A PgBouncer in front of this server.
    pub fn pooler(&self, settings: &str) -> Self {
        let pooler = Self::blank();
        let (port, own_port) = (self.port, pooler.port);
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={port} user=hecaton\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {own_port}\nunix_socket_dir =\nauth_type = any\n\
             logfile = log\npidfile = pooler.pid\n{settings}\n"
        );
        std::fs::write(pooler.folder.path().join("pooler.ini"), settings).unwrap();
        pooler.run("pgbouncer -d pooler.ini");
        assert!((0..3000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            TcpStream::connect(("127.0.0.1", own_port)).is_ok()
        }));
        pooler
    }

    pub fn url(&self) -> String {
        format!("postgres://hecaton@127.0.0.1:{}/postgres", self.port)
    }

    pub fn file(&self, name: &str) -> String {
        format!("{}/data/{name}", self.folder.path().display())
    }

    pub fn number(&self, query: &str) -> i64 {
        let mut client = postgres::Client::connect(&self.url(), postgres::NoTls).unwrap();
        client.query_one(query, &[]).unwrap().get(0)
    }

    /// Sends a signal to the server and to each of its sessions.
    pub fn signal(&self, name: &str) {
        self.run(&format!(
            "pid=$(head -1 data/postmaster.pid); kill -{name} $pid $(pgrep -P $pid)"
        ));
    }

    #[track_caller]
    pub fn run(&self, script: &str) {
        let output = self.shell(script).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn shell(&self, script: &str) -> Command {
        let programs =
            std::env::var("HECATON_POSTGRES_BIN").expect("it is PostgreSQL's folder of programs");
        // The server refuses to run as root.
        let as_owner = r#"[ "$(id -u)" != 0 ] || { chown postgres .; exec runuser -u postgres -- sh -ec "$0"; }
                          exec sh -ec "$0""#;
        let mut shell = Command::new("sh");
        shell.args(["-c", as_owner, &format!("PATH={programs}:$PATH:/usr/sbin\n{script}")]);
        shell.current_dir(&self.folder).stdin(Stdio::null());
        shell
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let stop = "[ ! -f pooler.pid ] || exec kill -QUIT $(cat pooler.pid)
                    pid=$(head -1 data/postmaster.pid); kill -CONT $pid $(pgrep -P $pid) || true
                    pg_ctl -D data -m immediate stop";
        let _ = self.shell(stop).output();
    }
}
