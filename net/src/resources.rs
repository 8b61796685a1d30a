//! A replicated resource travels as the one component of an entity that everyone sees.

use hecaton::{App, IntoSystems, Query, Res, Stage, Tracked};

use crate::client::add_listener;
use crate::{Change, Replicate, Replicated, Replication};

/// `None` while the server lacks the resource. The entity stays, so that an insertion and a removal
/// cannot arrive out of order.
#[derive(Clone, PartialEq, Replicate)]
pub struct Carried<R>(Option<R>);

pub fn add_to_server<R: Replicate + Tracked>(app: &mut App) {
    app.spawn((Replicated::EVERYWHERE, Carried::<R>(None)));
    app.add_systems(Stage::PostTick, carry::<R>.in_set(Replication));
}

fn carry<R: Replicate + Tracked>(resource: Option<Res<R>>, mut carriers: Query<&mut Carried<R>>) {
    let resource = resource.as_deref();
    for Carried(carried) in carriers.iter_mut().filter(|old| old.0.as_ref() != resource) {
        *carried = resource.cloned();
    }
}

pub fn add_to_client<R: Replicate + Tracked>(app: &mut App) {
    // While the server's value is here, this is what the client had before.
    let mut displaced: Option<Option<R>> = None;
    add_listener::<Carried<R>>(
        app,
        Box::new(move |_, change, resources| match change {
            Change::Added(Carried(Some(new))) | Change::Changed { new: Carried(Some(new)), .. } => {
                displaced.get_or_insert_with(|| resources.remove());
                resources.get_or_insert_with(|| new.clone()).clone_from(new);
            }
            _ => match displaced.take() {
                Some(Some(own)) => drop(resources.insert(own)),
                Some(None) => drop(resources.remove::<R>()),
                None => {}
            },
        }),
    );
}
