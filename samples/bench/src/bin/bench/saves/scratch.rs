//! A database that lasts for one case, and a driver's own connection to it.

use hecaton::Result;

pub enum Backend {
    Sqlite,
    /// A server's URL, with no options.
    Postgres(String),
}

impl Backend {
    pub fn available() -> impl Iterator<Item = Self> {
        let server = std::env::var("HECATON_POSTGRES").ok();
        if server.is_none() {
            eprintln!("PostgreSQL is left out: run this under .ci/postgres");
        }
        [Self::Sqlite].into_iter().chain(server.map(Self::Postgres))
    }

    pub fn name(&self) -> &'static str {
        if let Self::Sqlite = self { "sqlite" } else { "postgres" }
    }
}

pub enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Client>),
}

impl Connection {
    pub fn execute(&mut self, sql: &str) -> Result {
        match self {
            Self::Sqlite(db) => db.execute_batch(sql)?,
            Self::Postgres(db) => db.batch_execute(sql)?,
        }
        Ok(())
    }
}

enum Home {
    Folder(#[allow(dead_code, reason = "dropping it removes the folder")] tempfile::TempDir),
    /// A connection to the server, and the database's name.
    Server(Box<postgres::Client>, String),
}

pub struct Scratch {
    pub location: String,
    home: Home,
}

impl Scratch {
    pub fn new(backend: &Backend) -> Result<Self> {
        let Backend::Postgres(url) = backend else {
            // The system's temporary folder may be in memory, where a sync is free.
            let folder = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
            let location = folder.path().join("bench.db").display().to_string();
            return Ok(Self { location, home: Home::Folder(folder) });
        };
        let (server, _) = url.rsplit_once('/').ok_or("HECATON_POSTGRES is not a URL")?;
        let name = format!("hecaton_bench_{}", fastrand::u64(..));
        let mut admin = postgres::Client::connect(url, postgres::NoTls)?;
        admin.batch_execute(&format!("CREATE DATABASE {name}"))?;
        let location = format!("{server}/{name}?sslmode=disable");
        Ok(Self { location, home: Home::Server(Box::new(admin), name) })
    }

    /// It is as durable as the library's.
    pub fn connect(&self) -> Result<Connection> {
        let (mut connection, settings) = match self.home {
            Home::Folder(_) => (
                Connection::Sqlite(rusqlite::Connection::open(&self.location)?),
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -4096",
            ),
            Home::Server(..) => (
                Connection::Postgres(
                    postgres::Client::connect(&self.location, postgres::NoTls)?.into(),
                ),
                "SET search_path = hecaton; SET synchronous_commit = on",
            ),
        };
        connection.execute(settings)?;
        Ok(connection)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Home::Server(admin, name) = &mut self.home {
            let _ = admin.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}
