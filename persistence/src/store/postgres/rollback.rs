//! Detects a database that has lost commits, as a promoted asynchronous standby may have.
//!
//! A zone that went on would write new changes on top of older data, or play a character that another
//! zone can claim too, and either can copy an item. So we remember what the database has confirmed to
//! each zone: its lease, its last batch and its claims. Commits can only vanish along with the server's
//! connections, so the check runs when a zone first uses a newer connection, and costs nothing otherwise.
//! A standby loses only the end of the log. If these rows are there, so is all that the zone has read.

use std::time::Instant;

use ahash::AHashMap;
use parking_lot::Mutex;

use super::session::{Failure, Session};
use crate::queue::messages::{Lease, Load, Loaded, Name};
use crate::store::{Rows, ZoneServer};

struct Confirmed {
    lease: Lease,
    batch: u64,
    /// Each claimed character, and the number of the load that claimed it.
    claims: AHashMap<Name, u64>,
    /// When the newest connection that has passed the check was opened.
    checked: Instant,
}

/// What has been confirmed to each zone of this process, by its server's token.
#[derive(Default)]
pub(super) struct RollbackCheck(Mutex<AHashMap<u64, Confirmed>>);

impl RollbackCheck {
    pub fn acquired(&self, db: &Session, server: &ZoneServer, lease: Lease, batch: u64) {
        let confirmed = Confirmed { lease, batch, claims: AHashMap::new(), checked: db.opened };
        self.0.lock().insert(server.token, confirmed);
    }

    pub fn released(&self, lease: Lease) {
        self.0.lock().retain(|_, confirmed| confirmed.lease != lease);
    }

    pub fn loaded(&self, server: &ZoneServer, load: &Load, answers: &[Loaded]) {
        let claimed = load.names.iter().zip(answers).filter(|(_, answer)| answer.is_ok());
        let claims = claimed.map(|(name, _)| (name.clone(), load.number));
        self.with(server, load.lease, |it| it.claims.extend(claims));
    }

    /// Call it before a batch is sent, because the batch may give up its claims without an answer.
    pub fn saving(&self, server: &ZoneServer, lease: Lease, rows: &Rows) {
        self.with(server, lease, |it| rows.released().for_each(|name| _ = it.claims.remove(name)));
    }

    pub fn saved(&self, server: &ZoneServer, lease: Lease, batch: u64) {
        self.with(server, lease, |it| it.batch = it.batch.max(batch));
    }

    /// Fails with a lost lease if the database behind `db` lacks anything that was confirmed.
    pub async fn check(
        &self,
        db: &mut Session,
        server: &ZoneServer,
        lease: Lease,
    ) -> Result<(), Failure> {
        let unchecked =
            |it: &mut Confirmed| (db.opened > it.checked).then(|| (it.batch, it.claims.clone()));
        let Some((batch, mut missing)) = self.with(server, lease, unchecked).flatten() else {
            return Ok(());
        };
        // The token matters because a lost epoch is given out again, perhaps to another server.
        let find =
            "SELECT batch, ARRAY(SELECT name FROM hecaton.claims WHERE zone = $1 AND epoch = $2)
                    FROM hecaton.zones WHERE id = $1 AND epoch = $2 AND token = $3";
        let (zone, epoch) = lease.columns();
        let row = db.query(find, &[&zone, &epoch, &(server.token as i64)]).await?.pop();
        let row = row.ok_or_else(|| server.lease_lost())?;
        row.try_get::<_, Vec<&str>>(1)?.into_iter().for_each(|name| _ = missing.remove(name));
        let has_batch = row.try_get::<_, i64>(0)? as u64 >= batch;
        let is_whole = self.with(server, lease, |it| {
            // A batch on another connection may have given up a claim during the query.
            missing.retain(|name, load| it.claims.get(name) == Some(load));
            let is_whole = has_batch && missing.is_empty();
            if is_whole {
                it.checked = it.checked.max(db.opened);
            }
            is_whole
        });
        if is_whole == Some(false) {
            tracing::error!(
                "the database lacks saves or logins that it confirmed to the zone {:?}",
                server.zone
            );
            return Err(server.lease_lost().into());
        }
        Ok(())
    }

    fn with<T>(
        &self,
        server: &ZoneServer,
        lease: Lease,
        work: impl FnOnce(&mut Confirmed) -> T,
    ) -> Option<T> {
        self.0.lock().get_mut(&server.token).filter(|it| it.lease == lease).map(work)
    }
}
