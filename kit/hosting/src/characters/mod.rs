//! Takes a connection to a saved character and back: `seats` logs it in, `entering` puts it in the world,
//! and `travel` takes it to another zone or an instance.

mod defaults;
mod entering;
mod seats;
mod travel;

use std::sync::Arc;

pub use defaults::Defaults;
use hecaton::prelude::*;
use hecaton_net::{DataFolder, NetApp, Zone};
use hecaton_persistence::{PersistApp, SaveConfig, SaveTick, Saves};
pub use seats::Seats;
pub use travel::{Departed, Travel, TravelFailed, Travelling};

use crate::instances::Handle;
use crate::realm::Realm;

/// The verbs that hosting adds to an [`App`]. They also work under a plain `launch` and on a `Testbed`.
pub trait HostingApp: sealed::Sealed {
    /// Makes each connection play the saved character of its name, from login to logout. It
    /// [opens the saves](Self::open_zone_saves).
    ///
    /// Once it is loaded, the connection's entity is a `Character`, and gets each of `defaults` that
    /// its save lacks. A login that fails is told why, and a second login takes the place of the first.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// # use hecaton_hosting::HostingApp;
    /// # use hecaton_net::*;
    /// # use hecaton_persistence::{Persist, PersistApp};
    /// #[derive(Clone, PartialEq, Persist, Replicate)]
    /// struct Purse(u32);
    ///
    /// let mut bed = Testbed::new(|app| {
    ///     app.replicate::<Purse>();
    ///     app.persist::<Purse>().characters((Replicated::NEARBY, Transform::IDENTITY, Purse(10)));
    /// })?;
    /// let ada = bed.join("Ada")?;
    /// bed.run_until(|bed| bed.client(ada).run_once(|own: Query<&Purse>| !own.is_empty()).unwrap())?;
    /// # Ok::<(), hecaton::BoxError>(())
    /// ```
    fn characters(&mut self, defaults: impl Defaults) -> &mut Self;

    /// Makes the server save to its zone's part of the game's database, unless it has opened saves of
    /// its own before. A game that is not [hosted](crate::Hosted) uses `GAME.db` in its data folder.
    fn open_zone_saves(&mut self) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::App {}
}

impl HostingApp for App {
    fn characters(&mut self, defaults: impl Defaults) -> &mut Self {
        self.persist::<travel::InstanceVisit>().open_zone_saves().on_server(move |app| {
            let realm = app.resources().get::<Arc<Realm>>();
            let seats = realm.map(|realm| realm.seats.clone()).unwrap_or_default();
            app.insert_resource(seats::Usher::new(seats))
                .add_systems(
                    Stage::PreTick,
                    (seats::log_in, entering::enter(defaults), travel::send_on),
                )
                .add_systems(Stage::PostTick, travel::depart.before(SaveTick));
        })
    }

    fn open_zone_saves(&mut self) -> &mut Self {
        self.on_server(|app| -> Result {
            if app.resources().get::<Saves>().is_none() {
                let config = save_config(app.resources())?;
                app.open_saves(config)?;
            }
            Ok(())
        })
    }
}

fn save_config(all: &Resources) -> Result<SaveConfig> {
    if let Some((realm, zone)) = all.get::<Arc<Realm>>().zip(all.get::<Zone>()) {
        return Ok(realm.save_config(zone, all.get::<Arc<Handle>>().map(Arc::as_ref))?);
    }
    let folder = all.get::<DataFolder>().ok_or("there is no DataFolder: call open_saves first")?;
    let program = std::env::current_exe()?;
    Ok(folder.0.join(format!("{}.db", program.file_stem().unwrap_or_default().display())).into())
}
