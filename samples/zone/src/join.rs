//! `zone join`: one player, on a server that runs elsewhere.

use std::time::Instant;

use hecaton::prelude::*;
use hecaton_net::{Client, Fingerprint, FromServer, Owned};

use crate::access::Access;
use crate::arguments::{Join, PICTURE_AFTER};
use crate::atlas::Transfer;
use crate::characters::Wardrobe;
use crate::client::{check_connection, new_client};
use crate::settings::Settings;
use crate::terrain::Terrain;
use crate::window::Screen;

/// Where the server has sent the player. It is followed between frames, as looking it up may block.
struct Onward(Option<Transfer>);

fn note_transfers(mut transfers: EventReader<FromServer<Transfer>>, mut onward: ResMut<Onward>) {
    onward.0 = transfers.read().last().map(|transfer| transfer.0.clone());
}

pub fn join(join: &Join, settings: &Settings) -> Result {
    let (data, terrain) = (&settings.data, Terrain::load(&settings.level)?);
    let wardrobe = Wardrobe::load(join.model.as_deref())?;
    let trust = join.fingerprint.map_or_else(|| Fingerprint::load(data), Ok)?;
    let token = match &join.token {
        Some(text) => text.parse()?,
        // Another server could use a token of ours to log in here.
        None if Fingerprint::load(data).ok() != Some(trust) => {
            return Err("that is not the data folder's server: give --token too".into());
        }
        None => Access::load(join.address, data)?.token(&join.name)?,
    };
    let screen = Screen::open(join.screenshot.as_deref())?;
    let mut app = new_client(crate::settings::cores(), &terrain, wardrobe)?;
    screen.furnish(app.insert_resource(Onward(None)).add_systems(Stage::Frame, note_transfers))?;
    app.resource_mut::<Client>().connect(join.address, trust, token)?;

    let length = join.seconds.or((!screen.is_window()).then_some(PICTURE_AFTER));
    let mut entered = None;
    screen.show(&mut app, |app| {
        app.update()?;
        if let Some(transfer) = app.resource_mut::<Onward>().0.take() {
            let (address, token) = transfer.destination()?;
            app.resource_mut::<Client>().connect(address, trust, token)?;
        }
        if entered.is_none() && app.run_once(|own: Query<&Owned>| !own.is_empty())? {
            tracing::info!("joined {}", join.address);
            entered = Some(Instant::now());
        }
        if entered.zip(length).is_some_and(|(entered, length)| entered.elapsed() >= length) {
            app.insert_resource(Exit);
        }
        check_connection(app)
    })
}
