//! Runs the `caves` binary as an operator would, on loopback.

mod instances;
mod kills;
mod operating;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// A folder with a settings file.
struct World(TempDir);

impl World {
    fn new(settings: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("grottes d'été").tempdir().unwrap();
        std::fs::write(folder.path().join("caves.toml"), settings).unwrap();
        Self(folder)
    }

    /// `HECATON_CAVES` names another build of the program.
    fn command(&self, words: &str) -> Command {
        let program =
            std::env::var_os("HECATON_CAVES").unwrap_or(env!("CARGO_BIN_EXE_caves").into());
        let mut command = Command::new(program);
        command.current_dir(&self.0).args(words.split(' ')).env("CAVES_CONFIG", "caves.toml");
        command
    }

    /// Runs a command to its end, and returns what it printed on stdout and then on stderr.
    #[track_caller]
    fn run(&self, words: &str, status: i32) -> String {
        let output = self.command(words).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{words}: {printed}");
        printed
    }

    /// It stops by itself in the end, even if this process is killed.
    fn start(&self, words: &str) -> Running {
        let mut command = self.command(words);
        if !words.contains("--seconds") {
            command.args(["--seconds", "1500"]);
        }
        let log =
            std::fs::File::options().create(true).append(true).open(self.0.path().join("log"));
        let mut process = command.stdout(Stdio::piped()).stderr(log.unwrap()).spawn().unwrap();
        Running { out: BufReader::new(process.stdout.take().unwrap()), process }
    }

    fn serve_at(&self, address: &str) -> Server {
        let mut running = self.start(&format!("serve --listen {address} --metrics 127.0.0.1:0"));
        let mut line = |start| running.line(start).unwrap_or_else(|| panic!("{}", self.log()));
        Server { address: line("listening on "), metrics: line("metrics on "), running }
    }

    fn serve(&self) -> Server {
        self.serve_at("127.0.0.1:0")
    }

    /// The end of what the processes that it started have logged.
    fn log(&self) -> String {
        let log = std::fs::read_to_string(self.0.path().join("log")).unwrap();
        Vec::from_iter(log.lines().skip(log.lines().count().saturating_sub(60))).join("\n")
    }

    #[track_caller]
    fn audit(&self) -> Value {
        self.run("audit", 0).lines().next().unwrap().parse().unwrap()
    }

    #[track_caller]
    fn eventually(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(start.elapsed() < Duration::from_secs(90), "never: {what}\n{}", self.log());
            std::thread::sleep(Duration::from_millis(25));
        }
    }
}

/// A process that is killed when this is dropped.
struct Running {
    process: Child,
    out: BufReader<ChildStdout>,
}

impl Running {
    /// The rest of the next line that begins with `start`.
    fn line(&mut self, start: &str) -> Option<String> {
        let mut lines = self.out.by_ref().lines().map(Result::unwrap);
        lines.find_map(|line| Some(line.strip_prefix(start)?.to_owned()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

struct Server {
    running: Running,
    address: String,
    metrics: String,
}

impl Server {
    /// The sums over all zones of these series, from one scrape.
    fn read<const N: usize>(&self, names: [&str; N]) -> [f64; N] {
        let (mut stream, mut text) = (TcpStream::connect(&self.metrics).unwrap(), String::new());
        stream.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
        stream.read_to_string(&mut text).unwrap();
        names.map(|name| {
            let own = text.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix('{'));
            own.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
        })
    }

    fn figure(&self, name: &str) -> f64 {
        self.read([name])[0]
    }
}
