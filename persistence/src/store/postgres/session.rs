//! One connection, driven by the thread that uses it, with a time limit on all that it does.

use std::time::{Duration, Instant};

use ahash::AHashMap;
use tokio::runtime::Runtime;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, Row, SimpleQueryMessage, Statement};

use super::options::Host;
use crate::Error;

pub(super) const REACH: &str =
    "check that the server is up, and the URL's host, port and TLS options";

pub(super) type Arguments<'a> = &'a [&'a (dyn ToSql + Sync)];

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Postgres(#[from] tokio_postgres::Error),
    #[error("no answer in {0:?}")]
    NoAnswer(Duration),
    #[error(transparent)]
    Ours(#[from] Error),
}

impl Failure {
    /// Whether the server has hung or become a standby, so that another host may be the primary.
    pub fn blames_host(&self) -> bool {
        match self {
            Self::Postgres(error) => error.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION),
            Self::NoAnswer(_) => true,
            Self::Ours(_) => false,
        }
    }

    pub fn explain(self, place: &str) -> Error {
        let error = match self {
            Self::Postgres(error) => error,
            Self::NoAnswer(_) => return Error::storage(place, self, REACH),
            Self::Ours(error) => return error,
        };
        let Some(said) = error.as_db_error() else {
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
            let cause = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
            let fix = if cause.contains("TLS") {
                "check that the server's certificate has this host's name, and that sslrootcert signed it"
            } else if cause.contains("password missing") {
                "put it in the URL or in PGPASSWORD"
            } else {
                REACH
            };
            return Error::storage(place, cause, fix);
        };
        let fix = match *said.code() {
            SqlState::INVALID_PASSWORD | SqlState::INVALID_AUTHORIZATION_SPECIFICATION => {
                "check the user, the password and sslmode"
            }
            SqlState::INVALID_CATALOG_NAME => "create that database, or check its name",
            SqlState::INSUFFICIENT_PRIVILEGE => "let the user create and use the schema `hecaton`",
            SqlState::UNIQUE_VIOLATION => "remove the second use of that id or name",
            SqlState::LOCK_NOT_AVAILABLE => "end the session that holds the lock",
            SqlState::READ_ONLY_SQL_TRANSACTION => "use the primary server, and not a standby",
            _ => "see the database server's log",
        };
        Error::storage(place, said.message(), fix)
    }
}

pub(super) struct Session {
    pub client: Client,
    pub opened: Instant,
    statements: AHashMap<&'static str, Statement>,
}

impl Session {
    pub async fn connect(host: &Host, config: &Config) -> Result<Self, Failure> {
        let (client, driver) = config.connect(host.tls.clone()).await?;
        tokio::spawn(driver);
        Ok(Self { client, opened: Instant::now(), statements: AHashMap::new() })
    }

    /// One round trip, once the statement is prepared.
    pub async fn query(
        &mut self,
        sql: &'static str,
        with: Arguments<'_>,
    ) -> Result<Vec<Row>, Failure> {
        if !self.statements.contains_key(sql) {
            self.statements.insert(sql, self.client.prepare(sql).await?);
        }
        Ok(self.client.query(&self.statements[sql], with).await?)
    }

    /// The first value that `sql` returns, as text. It leaves no prepared statement on the server.
    pub async fn ask(&self, sql: &str) -> Result<String, Failure> {
        let messages = self.client.simple_query(sql).await?;
        let value = messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        Ok(value.unwrap_or_default().to_owned())
    }
}

pub(super) struct Connection {
    session: Session,
    runtime: Runtime,
}

impl Connection {
    pub fn open(host: &Host, place: &str, limit: Duration) -> Result<Self, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::storage(place, cause, REACH))?;
        let session = finish(&runtime, limit, Session::connect(host, &host.config))?;
        Ok(Self { session, runtime })
    }

    pub fn run<T>(
        &mut self,
        limit: Duration,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        finish(&self.runtime, limit, work(&mut self.session))
    }
}

fn finish<T>(
    runtime: &Runtime,
    limit: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let done = runtime.block_on(async { tokio::time::timeout(limit, work).await });
    done.unwrap_or(Err(Failure::NoAnswer(limit)))
}
