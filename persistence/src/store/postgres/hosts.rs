//! Choosing which of a URL's hosts to connect to, and following a failover.

use parking_lot::Mutex;

use super::options::{Host, IS_WRITABLE, Options};
use super::session::{Connection, Failure, REACH, Session};
use crate::Error;
use crate::store::Access;

/// Counts the changes of host. A connection from an earlier generation is closed and made again.
pub(super) type Generation = u64;

#[derive(Clone, Copy, Default)]
struct Choice {
    /// The host to try first.
    host: usize,
    generation: Generation,
    /// The latest timeline that any host was on. A promotion begins a new one, so a primary on an
    /// earlier one has been replaced, and lacks the saves since.
    timeline: u32,
}

pub(super) struct Hosts {
    pub place: String,
    options: Options,
    /// Whether a failover has to keep every confirmed save.
    needs_standby: bool,
    choice: Mutex<Choice>,
}

impl Hosts {
    /// Also returns the first connection, which is to the latest primary that answers.
    pub fn new(
        mut options: Options,
        place: String,
        access: Access,
    ) -> Result<(Self, Connection), Error> {
        let fails_over = access != Access::Read && options.hosts.len() > 1;
        if fails_over {
            options.role.get_or_insert(IS_WRITABLE);
        }
        let needs_standby = fails_over && !options.accepts_failover_loss;
        let hosts = Self { place, options, needs_standby, choice: Mutex::default() };
        let (mut first, _) = hosts.search(access != Access::Read)?;
        let (host, limit) =
            (&hosts.options.hosts[hosts.choice.lock().host], hosts.options.connect_timeout);
        // The probe needs a second connection. A server that refuses one is not taken for a pooler.
        if first.run(limit, async |db| shares_sessions(db, host).await).unwrap_or(false) {
            let cause = "it is behind a pooler that shares sessions, so leases would not hold";
            let fix = "put the pooler in session mode, or connect to the server itself";
            return Err(Error::storage(&hosts.place, cause, fix));
        }
        hosts.check_standby(&mut first)?;
        Ok((hosts, first))
    }

    /// Fails if the primary confirms saves that no standby has. A zone that is stopped when the standby
    /// takes over cannot notice that they are gone.
    fn check_standby(&self, primary: &mut Connection) -> Result<(), Error> {
        if !self.needs_standby {
            return Ok(());
        }
        let ask = async |db: &mut Session| db.ask("SHOW synchronous_standby_names").await;
        let names = primary.run(self.options.connect_timeout, ask);
        if !names.map_err(|failure| failure.explain(&self.place))?.trim().is_empty() {
            return Ok(());
        }
        let cause = "it has several hosts and no synchronous standby, so a failover would lose \
                     confirmed saves";
        let fix = "set synchronous_standby_names on the primary, or add accept_failover_loss=true \
                   to the URL";
        Err(Error::storage(&self.place, cause, fix))
    }

    pub fn generation(&self) -> Generation {
        self.choice.lock().generation
    }

    /// Tries the next host first from now on, unless that of `generation` has been left already.
    pub fn leave(&self, generation: Generation) {
        let mut choice = self.choice.lock();
        if choice.generation == generation {
            choice.host = (choice.host + 1) % self.options.hosts.len();
            choice.generation += 1;
        }
    }

    pub fn connect(&self) -> Result<(Connection, Generation), Error> {
        let (mut connection, generation) = self.search(false)?;
        // A standby that was just promoted has none of its own. To refuse it would lose more.
        if let Err(risk) = self.check_standby(&mut connection) {
            tracing::error!("saving goes on, but at the next start {risk}");
        }
        Ok((connection, generation))
    }

    fn search(&self, asks_all: bool) -> Result<(Connection, Generation), Error> {
        let (hosts, Choice { host: first, mut timeline, .. }) =
            (&self.options.hosts, *self.choice.lock());
        let (mut best, mut refusals) = (None, Vec::new());
        for at in (first..hosts.len()).chain(0..first) {
            match self.try_host(&hosts[at], timeline) {
                Ok((_, found)) if best.is_some() && found == timeline => {}
                Ok((connection, found)) => (best, timeline) = (Some((at, connection)), found),
                Err(failure) => refusals.push((&hosts[at].name, failure.explain(&self.place))),
            }
            if best.is_some() && !asks_all {
                break;
            }
        }
        let Some((host, connection)) = best else { return Err(self.summarise(refusals)) };
        let mut choice = self.choice.lock();
        choice.generation += u64::from(choice.host != host);
        (choice.host, choice.timeline) = (host, timeline.max(choice.timeline));
        Ok((connection, choice.generation))
    }

    /// Returns the host's timeline too, or 0 where there is no need or no way to know it.
    fn try_host(&self, host: &Host, least_timeline: u32) -> Result<(Connection, u32), Failure> {
        let Options { ref hosts, role, connect_timeout, .. } = self.options;
        let refuse = |cause, fix| Err(Error::storage(&self.place, cause, fix).into());
        let mut connection = Connection::open(host, &self.place, connect_timeout)?;
        let timeline = connection.run(connect_timeout, async |db| {
            let Some(has_role) = role else { return Ok(0) };
            if db.ask(has_role).await? != "t" {
                return refuse(
                    "it is not the kind of server that is wanted",
                    "list the primary, and check target_session_attrs",
                );
            }
            let timeline = "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)";
            let timeline = if hosts.len() > 1 { db.ask(timeline).await.ok() } else { None };
            match timeline.and_then(|hex| u32::from_str_radix(&hex, 16).ok()).unwrap_or(0) {
                old if old < least_timeline => refuse(
                    "it is a former primary, which lacks the latest saves",
                    "bring back the server that was promoted in its place",
                ),
                timeline => Ok(timeline),
            }
        })?;
        Ok((connection, timeline))
    }

    fn summarise(&self, mut refusals: Vec<(&String, Error)>) -> Error {
        if refusals.len() == 1 {
            return refusals.swap_remove(0).1;
        }
        let describe = |(host, error): (_, Error)| match error {
            Error::Storage { cause, .. } => format!("{host}: {cause}"),
            other => format!("{host}: {other}"),
        };
        let causes: Vec<_> = refusals.into_iter().map(describe).collect();
        Error::storage(&self.place, causes.join("; "), REACH)
    }
}

/// Whether a pooler lends the server's sessions out one transaction at a time. While a second
/// connection holds a session, such a pooler has given it ours, or gives us another.
async fn shares_sessions(db: &mut Session, host: &Host) -> Result<bool, Failure> {
    const SESSION: &str = "SELECT pg_backend_pid()";
    let other =
        Session::connect(host, host.config.clone().application_name("hecaton probe")).await?;
    let own = db.ask(SESSION).await?;
    // Other clients of the pooler can hide it in any one round.
    for _ in 0..4 {
        other.ask("BEGIN").await?;
        if other.ask(SESSION).await? == own || db.ask(SESSION).await? != own {
            return Ok(true);
        }
        other.ask("ROLLBACK").await?;
    }
    Ok(false)
}
