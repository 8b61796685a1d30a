//! Persistence as a game sees it, on real databases.

/// Runs each of these functions of a [`Db`](scratch::Db) on both back ends.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[test]
            fn $test() {
                super::$test(&crate::scratch::Db::sqlite());
            }
        )*}

        #[cfg(feature = "postgres")]
        mod postgres {$(
            #[test]
            #[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
            fn $test() {
                super::$test(&crate::scratch::Db::postgres());
            }
        )*}
    };
}

mod archives;
mod belongings;
mod carried;
#[cfg(feature = "postgres")]
mod cluster;
mod compaction;
#[cfg(target_os = "linux")]
mod crowds;
mod encoding;
mod evolution;
#[cfg(feature = "postgres")]
mod failover;
mod faults;
mod files;
mod game;
mod instances;
mod journals;
mod kills;
mod logins;
mod names;
mod ownership;
mod panics;
#[cfg(feature = "postgres")]
mod postgres;
mod restoring;
mod rollbacks;
mod saved_worlds;
mod saving;
mod scratch;
#[cfg(feature = "postgres")]
mod tls;
mod unloading;
mod unsavable;
mod values;
