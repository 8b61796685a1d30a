//! A sized pool of connections. Instances have as many again, so that they never take a zone's.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::hosts::{Generation, Hosts};
use super::options::Options;
use super::session::{Connection, Failure, Session};
use crate::Error;
use crate::store::{Access, ZoneServer};

/// After this with no answer, the host is left and the request is sent again. It is longer than the
/// wait for a lock, and short enough to reach a promoted standby within a lease.
pub(super) const REQUEST: Duration = Duration::from_secs(6);
const ROLLBACK: Duration = Duration::from_secs(1);

type Slot = Option<(Connection, Generation)>;

pub(super) struct Pool {
    /// The key of the advisory lock that shows this process to be alive.
    pub process: i64,
    hosts: Hosts,
    access: Access,
    for_zones: Slots,
    for_instances: Slots,
}

struct Slots {
    /// One for each connection that is not in use, whether it is open or not.
    free: Mutex<Vec<Slot>>,
    freed: Condvar,
}

impl Slots {
    fn new(count: usize) -> Self {
        Self { free: Mutex::new((0..count).map(|_| None).collect()), freed: Condvar::new() }
    }

    fn borrow(&self) -> Loan<'_> {
        let mut free = self.free.lock();
        self.freed.wait_while(&mut free, |free| free.is_empty());
        Loan(self, free.pop().flatten())
    }
}

struct Loan<'a>(&'a Slots, Slot);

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
    pub fn open(options: Options, place: String, access: Access) -> Result<Self, Error> {
        let [for_zones, for_instances] = [options.pool_size; 2].map(Slots::new);
        let (hosts, mut first) = Hosts::new(options, place, access)?;
        let process = crate::store::random_token() as i64;
        let pool = Self { process, hosts, access, for_zones, for_instances };
        pool.set_up(&mut first, "")?;
        pool.for_zones.borrow().1 = Some((first, pool.hosts.generation()));
        Ok(pool)
    }

    /// What errors call the database.
    pub fn place(&self) -> &str {
        &self.hosts.place
    }

    pub fn run<T>(
        &self,
        limit: Duration,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        self.run_on(&self.for_zones, limit, work)
    }

    pub fn run_for<T>(
        &self,
        server: &ZoneServer,
        limit: Duration,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        let slots = if server.is_instance { &self.for_instances } else { &self.for_zones };
        self.run_on(slots, limit, work)
    }

    /// Runs `work` on a free connection. After a failure the connection is rolled back and kept,
    /// because its advisory lock shows that this process is alive. If the host has hung or become a
    /// standby, the connection is dropped and the next host is tried.
    fn run_on<T>(
        &self,
        slots: &Slots,
        limit: Duration,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        let mut loan = slots.borrow();
        let (mut connection, generation) =
            match loan.1.take_if(|open| open.1 == self.hosts.generation()) {
                Some(open) => open,
                None => self.connect()?,
            };
        let done = connection.run(limit, work);
        let is_sound = match &done {
            Ok(_) => true,
            Err(failure) if failure.blames_host() => {
                self.hosts.leave(generation);
                false
            }
            Err(_) => connection.run(ROLLBACK, async |db| db.ask("ROLLBACK").await).is_ok(),
        };
        loan.1 = is_sound.then_some((connection, generation));
        done.map_err(|failure| failure.explain(self.place()))
    }

    fn connect(&self) -> Result<(Connection, Generation), Error> {
        let (mut connection, generation) = self.hosts.connect()?;
        // On a standby that has just been promoted, this begins the leases' grace.
        let begin_term = "SELECT hecaton.serving_since() WHERE NOT current_setting('transaction_read_only')::bool";
        self.set_up(&mut connection, if self.access == Access::Write { begin_term } else { "" })?;
        Ok((connection, generation))
    }

    /// The first lock shows that this process is alive, and the second keeps a restore out.
    fn set_up(&self, connection: &mut Connection, more: &str) -> Result<(), Error> {
        let set_up = format!(
            "SET default_transaction_isolation = 'read committed'; SET lock_timeout = '5s';
             SELECT set_config('synchronous_commit', 'on', false)
             WHERE current_setting('synchronous_commit') IN ('off', 'local');
             SELECT pg_advisory_lock_shared({}), pg_advisory_lock_shared(1214477422, 2); {more}",
            self.process
        );
        let done = connection.run(REQUEST, async |db| db.ask(&set_up).await);
        done.map(drop).map_err(|failure| failure.explain(self.place()))
    }
}
