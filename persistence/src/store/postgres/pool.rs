//! A sized pool of connections, each driven by the thread that borrows it, with a time limit.

use std::time::Duration;

use ahash::AHashMap;
use parking_lot::{Condvar, Mutex};
use tokio::runtime::Runtime;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};

use super::url::Options;
use crate::Error;

const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) type Arguments<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) enum Failure {
    Postgres(tokio_postgres::Error),
    Ours(Error),
}

impl Failure {
    fn is_read_only(&self) -> bool {
        matches!(self, Self::Postgres(it) if it.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION))
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Postgres(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}

pub(super) struct Session {
    pub client: Client,
    statements: AHashMap<&'static str, Statement>,
}

impl Session {
    async fn roll_back(&self) -> Result<(), Failure> {
        Ok(self.client.batch_execute("ROLLBACK").await?)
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
}

struct Connection {
    session: Session,
    runtime: Runtime,
}

pub(super) struct Pool {
    pub place: String,
    /// The key of the advisory lock that shows this process to be alive.
    pub process: i64,
    options: Options,
    /// One slot for each connection that is not in use, whether it is open or not.
    free: Mutex<Vec<Option<Connection>>>,
    freed: Condvar,
}

struct Loan<'a>(&'a Pool, Option<Connection>);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut free = self.0.free.lock();
        // Open connections are used first, so a quiet server holds few.
        let at = if self.1.is_some() { free.len() } else { 0 };
        free.insert(at, self.1.take());
        self.0.freed.notify_one();
    }
}

impl Pool {
    pub fn new(options: Options, place: String) -> Self {
        let free = Mutex::new((0..options.pool_size).map(|_| None).collect());
        let process = crate::store::random_token() as i64;
        Self { place, process, options, free, freed: Condvar::new() }
    }

    /// After a failure the connection is rolled back and kept, as it shows the process to be alive.
    /// One to a server that has become a standby is not, as the URL may lead to another by now.
    pub fn run<T>(
        &self,
        limit: Duration,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        let mut free = self.free.lock();
        self.freed.wait_while(&mut free, |free| free.is_empty());
        let mut loan = Loan(self, free.pop().flatten());
        drop(free);
        let mut connection = loan.1.take().map_or_else(|| self.connect(), Ok)?;
        let Connection { session, runtime } = &mut connection;
        let mut is_standby = false;
        let done = self.finish(runtime, limit, async {
            work(session).await.inspect_err(|failure| is_standby = failure.is_read_only())
        });
        let is_sound = done.is_ok()
            || !is_standby && self.finish(runtime, ROLLBACK_TIMEOUT, session.roll_back()).is_ok();
        loan.1 = is_sound.then_some(connection);
        done
    }

    fn finish<T>(
        &self,
        runtime: &Runtime,
        limit: Duration,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Error> {
        match runtime.block_on(async { tokio::time::timeout(limit, work).await }) {
            Ok(Ok(done)) => Ok(done),
            Ok(Err(Failure::Ours(error))) => Err(error),
            Ok(Err(Failure::Postgres(error))) => Err(self.explain(&error)),
            Err(_) => Err(Error::storage(&self.place, format!("no answer in {limit:?}"), REACH)),
        }
    }

    fn connect(&self) -> Result<Connection, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::storage(&self.place, cause, REACH))?;
        let Options { config, tls, connect_limit, .. } = &self.options;
        let client = self.finish(&runtime, *connect_limit, async {
            let (client, driver) = config.connect(tls.clone()).await?;
            tokio::spawn(driver);
            let set_up = format!(
                "SET default_transaction_isolation = 'read committed'; SET lock_timeout = '5s';
                 SELECT set_config('synchronous_commit', 'on', false)
                 WHERE current_setting('synchronous_commit') = 'off';
                 SELECT pg_advisory_lock_shared({})",
                self.process
            );
            client.batch_execute(&set_up).await?;
            Ok(client)
        })?;
        Ok(Connection { session: Session { client, statements: AHashMap::new() }, runtime })
    }

    fn explain(&self, error: &tokio_postgres::Error) -> Error {
        let Some(said) = error.as_db_error() else {
            let causes =
                std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source());
            let cause = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
            return Error::storage(&self.place, cause, REACH);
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
        Error::storage(&self.place, said.message(), fix)
    }
}

const REACH: &str = "check that the server is up, and the URL's host, port and TLS options";
