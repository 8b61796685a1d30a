//! A replicated resource travels as the one component of an entity that everyone sees.

use hecaton::prelude::*;
use hecaton::{RestoresItself, Tracked};

use crate::client::add_listener;
use crate::{Change, Predicted, PredictedWithin, Replicate, Replicated, Replication};

/// `None` while the server lacks the resource. The entity stays, so that an insertion and a removal
/// cannot arrive out of order.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Carried<R>(Option<R>);

pub fn add_to_server<R: Replicate + Tracked>(app: &mut App) {
    app.spawn((Replicated::EVERYWHERE, Carried::<R>(None)));
    app.add_systems(Stage::PostTick, carry::<R>.in_set(Replication));
}

/// Has every client predict the carrier.
pub fn predict_on_server<R: Replicate + Tracked>(app: &mut App) {
    let mut edit = app.edit();
    for carrier in Vec::from_iter(edit.entities_with::<Carried<R>>()) {
        let _ = edit.insert(carrier, (PredictedWithin::SIGHT,));
    }
}

/// The carrier's component is what is predicted. The resource is loaded from it before each tick and after
/// any rollback, and stored in it after each tick.
pub fn predict_on_client<R: Replicate + Tracked>(app: &mut App) {
    let load = |carrier: Query<&Carried<R>, With<Predicted>>, resource: Option<ResMut<R>>| {
        if let (Some(Carried(Some(carried))), Some(mut resource)) = (carrier.single(), resource) {
            resource.clone_from(carried);
        }
    };
    app.add_systems(Stage::Receive, load.named("load resource").in_set(Replication))
        .add_systems(Stage::PreTick, load.named("load resource").in_set(RestoresItself))
        .add_systems(Stage::PostTick, carry::<R>.only_on::<Predicted>().in_set(RestoresItself));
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
