//! Gems, which characters find and pass on in caves, and the audit of who has each.

use std::collections::BTreeMap;

use hecaton::prelude::*;
use hecaton_net::launch::Launch;
use hecaton_net::{NetApp, Zone};
use hecaton_persistence::archive::{self, Entry};
use hecaton_persistence::{BelongsTo, Character, Persist, PersistApp, Saves, StableId};

/// One who has fewer finds another.
const PLENTY: usize = 4;

#[derive(Clone, PartialEq, Persist)]
struct Gem;

/// The record of each gem that is found or passed on.
#[derive(Clone, PartialEq, Persist)]
struct Got {
    gem: Entity,
    holder: Entity,
}

pub fn plugin(app: &mut App) {
    app.persist::<Gem>().server(deal.run_if(|zone: Res<Zone>| zone.is_instance()));
}

/// Each who enters passes a gem to another of the party, and may find one.
fn deal(
    entered: Changes<Character>,
    party: Query<Entity, With<Character>>,
    mut commands: Commands,
) {
    for (player, _) in entered.added() {
        let friend = party.iter().find(|&other| other != player);
        commands.queue(move |edit, resources| {
            let Some(saves) = resources.get_mut::<Saves>().filter(|it| it.check_room().is_ok())
            else {
                return;
            };
            let is_here = |entity: &Entity| edit.get::<Character>(*entity).is_some();
            let (held, friend) = (Vec::from_iter(saves.held_by(player)), friend.filter(is_here));
            let is_short = is_here(&player) && held.len() < PLENTY;
            let found = is_short.then(|| (edit.spawn((Gem,)), player));
            for (gem, holder) in held.first().copied().zip(friend).into_iter().chain(found) {
                if saves.record(&[holder], Got { gem, holder }).is_ok() {
                    let _ = edit.insert(gem, (BelongsTo(holder),));
                }
            }
        });
    }
}

/// Checks that each gem is with whoever got it last, once, and exits 1 if not
#[derive(clap::Parser)]
#[command(name = "audit")]
pub struct Audit;

pub fn audit(_: Audit, launch: &mut Launch) -> Result {
    let (mut characters, mut records) = (0, 0);
    let (mut held, mut expected) = (BTreeMap::new(), BTreeMap::new());
    archive::read(hecaton_hosting::database(launch)?, |entry| {
        match entry {
            Entry::Character(_) => characters += 1,
            Entry::Entity(it) => {
                held.extend(it.get::<Gem>()?.map(|_| (Some(it.id), Some(it.root))))
            }
            Entry::Record(record) => {
                let got =
                    record.get()?.map(|Got { gem, holder }| [gem, holder].map(StableId::behind));
                expected.extend(got.map(<(_, _)>::from));
                records += 1;
            }
            _ => {}
        }
        Ok(())
    })?;
    let differs = |gem: &&_| held.get(*gem) != expected.get(*gem);
    let wrong = held.keys().chain(expected.keys()).filter(differs).count();
    println!(
        "{}",
        serde_json::json!({ "characters": characters, "gems": held.len(), "records": records })
    );
    if wrong > 0 {
        Err("some gems are missing, copied or misplaced: restore a backup".into())
    } else {
        Ok(())
    }
}
