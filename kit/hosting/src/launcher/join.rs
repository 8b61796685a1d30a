//! The command `join` of a hosted game, which also takes a login endpoint.

use std::path::PathBuf;

use hecaton::Result;
use hecaton_net::Destination;
use hecaton_net::launch::clap::{self, Parser};
use hecaton_net::launch::{Access, Launch, Player, parse_address};

use crate::login::{self, Proof};

/// The flags of `join`.
#[derive(Clone, Debug, Parser)]
#[command(name = "join", about = "Plays on a server")]
#[group(skip)]
#[non_exhaustive]
pub struct Join {
    /// The server, such as 127.0.0.1:4433, or its login endpoint, such as `https://game.example`
    #[arg(value_name = "ADDR|URL", value_parser = server)]
    pub server: String,
    /// Logs in with the OpenID Connect ID token in this file [default: as a guest]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "token"])]
    pub id_token_file: Option<PathBuf>,
    /// For a server with no login endpoint
    #[command(flatten)]
    pub access: Access,
    /// Who plays
    #[command(flatten)]
    pub player: Player,
}

fn is_url(server: &str) -> bool {
    server.contains("://")
}

fn server(text: &str) -> Result<String, String> {
    if !is_url(text) {
        parse_address(text)?;
    }
    Ok(text.to_owned())
}

impl Join {
    /// Where they say to go.
    pub fn destination(&self, launch: &Launch) -> Result<Destination> {
        let Self { server, id_token_file, access, player } = self;
        match (is_url(server), id_token_file) {
            (false, None) => launch.destination(server, access, &player.name),
            (false, Some(_)) => Err("an ID token is for a login endpoint: give its URL".into()),
            _ if access.token.is_some() || access.fingerprint.is_some() => {
                Err("a login endpoint gives the token and the fingerprint: leave them out".into())
            }
            (true, None) => {
                Ok(login::destination(server, Proof::guest(&player.name, &launch.data)))
            }
            (true, Some(file)) => {
                let text =
                    std::fs::read(file).map_err(|why| format!("cannot read {file:?}: {why}"))?;
                Ok(login::destination(
                    server,
                    Proof::id_token(hecaton::text::decode(&text)?.trim()),
                ))
            }
        }
    }
}
