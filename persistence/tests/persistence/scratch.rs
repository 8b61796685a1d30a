//! An empty database of either kind, and another program's connection to it.

use std::any::Any;
use std::path::PathBuf;

const PARENTS: &str = "HECATON_PARENTS_DATABASE";

pub struct Db {
    pub location: String,
    pub folder: tempfile::TempDir,
}

impl Db {
    /// A path with spaces and accents, in a folder that does not exist yet.
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mes données").join("château 1.db");
        Self { location: path.to_str().unwrap().into(), folder }
    }

    #[cfg(feature = "postgres")]
    pub fn postgres() -> Self {
        let name = format!("test_{}", fastrand::u64(..));
        Self::postgres_server().execute(&format!("CREATE DATABASE {name}"));
        let Self { location, folder } = Self::postgres_server();
        Self { location: format!("{}/{name}", location.rsplit_once('/').unwrap().0), folder }
    }

    #[cfg(feature = "postgres")]
    pub fn postgres_server() -> Self {
        let location =
            std::env::var("HECATON_POSTGRES").expect("HECATON_POSTGRES is a server's URL");
        Self { location, folder: tempfile::tempdir().unwrap() }
    }

    pub fn is_postgres(&self) -> bool {
        self.location.starts_with("postgres://")
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn postgres_client(&self) -> postgres::Client {
        let mut client = postgres::Client::connect(&self.location, postgres::NoTls).unwrap();
        client.batch_execute("SET search_path = hecaton").unwrap();
        client
    }

    /// Returns the connection, which keeps any transaction open.
    pub fn execute(&self, sql: &str) -> Box<dyn Any> {
        if self.is_postgres() {
            let mut client = self.postgres_client();
            client.batch_execute(sql).unwrap();
            return Box::new(client);
        }
        std::fs::create_dir_all(self.file("mes données")).unwrap();
        let connection = rusqlite::Connection::open(&self.location).unwrap();
        connection.execute_batch(sql).unwrap();
        Box::new(connection)
    }

    /// Keeps saves out until the result is dropped.
    pub fn lock(&self) -> Box<dyn Any> {
        let postgres = "BEGIN; LOCK components IN EXCLUSIVE MODE";
        self.execute(if self.is_postgres() { postgres } else { "BEGIN IMMEDIATE" })
    }

    pub fn number(&self, query: &str) -> i64 {
        if self.is_postgres() {
            return self.postgres_client().query_one(query, &[]).unwrap().get(0);
        }
        let connection = rusqlite::Connection::open(&self.location).unwrap();
        connection.query_row(query, [], |row| row.get(0)).unwrap()
    }

    pub fn count(&self, rows: &str) -> i64 {
        self.number(&format!("SELECT count(*) FROM {rows}"))
    }

    pub fn export(&self) -> String {
        hecaton_persistence::archive::export(&self.location, self.file("export")).unwrap();
        std::fs::read_to_string(self.file("export")).unwrap()
    }

    /// Runs the test that is on this thread again, in a process of its own, with this database.
    pub fn in_own_process(&self) -> std::process::Command {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        test.args(["--exact", "--include-ignored", "--nocapture"]);
        test.arg(std::thread::current().name().unwrap());
        // One that is killed leaves its scratch folders.
        test.env(PARENTS, &self.location).env("TMPDIR", self.folder.path());
        test
    }

    /// In such a process, that database.
    pub fn of_parent() -> Option<Self> {
        let location = std::env::var(PARENTS).ok()?;
        Some(Self { location, folder: tempfile::tempdir().unwrap() })
    }

    pub fn write_format_2(&self) {
        self.write_format_1();
        if self.is_postgres() {
            self.execute(include_str!("fixtures/format_2_postgres.sql"));
        } else {
            self.execute(include_str!("fixtures/format_2_sqlite.sql"));
        }
        self.execute(include_str!("fixtures/format_2_rows.sql"));
    }

    /// A database as the first format wrote it.
    pub fn write_format_1(&self) {
        if self.is_postgres() {
            self.execute(include_str!("fixtures/format_1_postgres.sql"));
        } else {
            self.execute(include_str!("fixtures/format_1_sqlite.sql"));
        }
        self.execute(include_str!("fixtures/format_1_rows.sql"));
    }
}
