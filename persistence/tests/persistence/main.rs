//! Persistence as a game sees it, on real SQLite files.

mod files;
mod logins;
mod saving;
mod server;
