//! One zone's options, as the save queue and the stores read them.

use std::time::Duration;

use crate::Error;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub zone: String,
    pub interval: Duration,
    pub lease: Duration,
    pub login_timeout: Duration,
    pub max_backlog: usize,
    pub recent_records: u16,
    pub is_instance: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            zone: "main".into(),
            interval: Duration::from_millis(500),
            lease: Duration::from_secs(10),
            login_timeout: Duration::from_secs(15),
            max_backlog: 500_000,
            recent_records: 20,
            is_instance: false,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), Error> {
        crate::names::check_name("zone", &self.zone)?;
        if !(Duration::from_millis(100)..=Duration::from_secs(3600)).contains(&self.lease) {
            return Err(Error::Invalid("a lease lasts from 100 ms to an hour".into()));
        }
        Ok(())
    }
}
