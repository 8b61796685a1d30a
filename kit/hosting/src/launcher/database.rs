//! The commands that work on a whole database.

use std::path::PathBuf;
use std::time::Duration;

use hecaton::Result;
use hecaton_net::launch::Launch;
use hecaton_net::launch::clap::{self, Parser};
use hecaton_persistence::archive::{self, Summary};

use super::database;

/// Copies the database to a new SQLite file, also while its zones run
#[derive(Parser)]
#[command(name = "backup")]
pub struct Backup {
    /// The file to make
    file: PathBuf,
}

/// Puts a backup in place of the database, which must not be in use
#[derive(Parser)]
#[command(name = "restore")]
pub struct Restore {
    /// What `backup` made
    file: PathBuf,
}

/// Removes the old records of the database's log, also while its zones run
#[derive(Parser)]
#[command(name = "compact")]
pub struct Compact {
    /// The records of so many days stay
    #[arg(long, value_name = "DAYS")]
    keep_days: u16,
}

pub fn backup(Backup { file }: Backup, launch: &mut Launch) -> Result {
    let database = database(launch)?;
    archive::backup(database.clone(), &file)?;
    tracing::info!("{database} is backed up to {file:?}");
    Ok(())
}

pub fn restore(Restore { file }: Restore, launch: &mut Launch) -> Result {
    let database = database(launch)?;
    let kept = archive::restore(&file, database.clone())?;
    tracing::info!("{database} is restored from {file:?}");
    kept.inspect(|place| tracing::info!("what it held before is kept in {place}"));
    Ok(())
}

pub fn compact(Compact { keep_days }: Compact, launch: &mut Launch, summary: &Summary) -> Result {
    let kept = Duration::from_hours(24 * u64::from(keep_days));
    let removed = archive::compact(database(launch)?, kept, summary)?;
    tracing::info!("the log has {removed} records fewer");
    Ok(())
}
