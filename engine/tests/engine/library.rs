//! A miniature replication library, written from public API alone, and the type registry under it.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;
use hecaton::{Tracked, Types};

/// Marks the entities that are sent.
struct Sent;

/// The library's part: a value to and from text.
struct AsText {
    write: fn(&dyn Any) -> String,
    read: fn(&str) -> Option<Box<dyn Any>>,
}

/// Components are named by their entries, so the two sides need not register them in one order.
#[derive(Debug, PartialEq)]
enum Message {
    Set(Entity, String, String),
    Remove(Entity, String),
    /// With the name and last value of each component.
    Despawn(Entity, Vec<(String, String)>),
}

#[derive(Default)]
struct Outbox(Vec<Message>);

/// On the receiver, its entity for each of the sender's.
#[derive(Default)]
struct Copies(BTreeMap<Entity, Entity>);

fn plugin(app: &mut App) {
    app.insert_resource(Outbox::default()).insert_resource(Copies::default());
    app.keep_tombstones::<Sent>().add_systems(Stage::PostTick, send_despawns);
}

fn replicate<T: Tracked + Display + FromStr>(app: &mut App) {
    let part = AsText {
        write: |value| value.downcast_ref::<T>().unwrap().to_string(),
        read: |text| Some(Box::new(text.parse::<T>().ok()?)),
    };
    let types = app.add_plugin(plugin).resource_mut::<Types>();
    types.attach::<T, _>(part);
    let name = types.register::<T>().name().to_owned();
    let send = move |changes: Changes<T>, sent: Query<&Sent>, mut outbox: ResMut<Outbox>| {
        let removed = changes.removed().iter().filter(|gone| sent.contains(gone.entity));
        outbox.0.extend(removed.map(|gone| Message::Remove(gone.entity, name.clone())));
        let changed = changes.changed().filter(|&(entity, _)| sent.contains(entity));
        outbox
            .0
            .extend(changed.map(|(it, value)| Message::Set(it, name.clone(), value.to_string())));
    };
    app.add_systems(Stage::PostTick, send);
}

fn send_despawns(types: Res<Types>, mut outbox: ResMut<Outbox>, mut edit: Edit) {
    for tombstone in edit.take_tombstones::<Sent>() {
        let last = types.parts::<AsText>().filter_map(|(entry, part)| {
            Some((entry.name().to_owned(), (part.write)(entry.get_last(&tombstone)?)))
        });
        outbox.0.push(Message::Despawn(tombstone.entity, last.collect()));
    }
}

fn receive(app: &mut App, messages: Vec<Message>) -> Result {
    app.run_once(move |types: Res<Types>, mut copies: ResMut<Copies>, mut edit: Edit| {
        for message in &messages {
            match message {
                Message::Set(entity, name, text) => {
                    let mut parts = types.parts::<AsText>();
                    let (entry, part) = parts.find(|it| it.0.name() == name).ok_or("unknown")?;
                    let mut bundle = EntityBuilder::new();
                    entry.add_to(&mut bundle, (part.read)(text).ok_or("unreadable")?)?;
                    let copy = *copies.0.entry(*entity).or_insert_with(|| edit.spawn(()));
                    edit.insert(copy, bundle.build())?;
                }
                Message::Remove(entity, name) => {
                    types.named(name)?.remove(&mut edit, copies.0[entity]);
                }
                Message::Despawn(entity, _) => {
                    copies.0.remove(entity).map_or(Ok(()), |copy| edit.despawn(copy))?;
                }
            }
        }
        Ok(())
    })?
}

fn app() -> App {
    App::with_threads(&Threads::new(1).unwrap())
}

fn tick(server: &mut App) -> Vec<Message> {
    server.tick().unwrap();
    std::mem::take(&mut server.resource_mut::<Outbox>().0)
}

#[test]
fn a_library_replicates_spawns_changes_removals_and_despawns() -> Result {
    let (mut server, mut client) = (app(), app());
    server.add_plugin(replicate::<u32>).add_plugin(replicate::<String>);
    client.add_plugin(replicate::<String>).add_plugin(replicate::<u32>);
    let wolf = server.spawn((Sent, 7_u32, String::from("wolf"), 0.5_f32));
    server.spawn((1_u32,));
    receive(&mut client, tick(&mut server))?;
    let copies = Vec::from_iter(client.resource::<Copies>().0.values().copied());
    let [copy] = copies[..] else { panic!("only the wolf is sent: {copies:?}") };
    assert_eq!((client.get(copy), client.get(copy)), (Some(&7_u32), Some(&String::from("wolf"))));
    assert_eq!((client.get::<f32>(copy), tick(&mut server)), (None, vec![]));

    // The change feed sees a write through an entry.
    let entry = server.resource::<Types>().named("u32")?.clone();
    *entry.get_mut(&mut server.edit(), wolf).unwrap().downcast_mut().unwrap() = 8_u32;
    server.edit().remove::<String>(wolf);
    receive(&mut client, tick(&mut server))?;
    assert_eq!((client.get(copy), client.get::<String>(copy)), (Some(&8_u32), None));

    server.edit().insert(wolf, (0_u32,))?;
    server.edit().despawn(wolf)?;
    let messages = tick(&mut server);
    assert_eq!(messages, [Message::Despawn(wolf, vec![("u32".into(), "0".into())])]);
    receive(&mut client, messages)?;
    assert!(!client.edit().contains(copy));
    Ok(())
}

#[test]
fn libraries_share_one_entry_and_each_keeps_its_own_order() {
    let mut types = Types::default();
    assert!(types.attach::<u8, _>('a') && types.attach::<u16, _>('b'));
    assert!(types.attach::<u16, _>(1) && types.attach::<u8, _>(2));
    assert!(!types.attach::<u8, _>('c'), "the first part stays");
    *types.part_mut::<u8, i32>().unwrap() += 1;
    let letters = Vec::from_iter(types.parts::<char>().map(|(entry, &part)| (entry.name(), part)));
    let numbers = Vec::from_iter(types.parts::<i32>().map(|(entry, &part)| (entry.name(), part)));
    assert_eq!((letters, numbers), (vec![("u8", 'a'), ("u16", 'b')], vec![("u16", 1), ("u8", 3)]));
    assert_eq!((types.entries().len(), types.part::<u16, bool>()), (2, None));
}

#[test]
fn a_name_that_two_types_share_is_refused_with_both_paths() {
    mod game {
        pub struct Transform;
    }
    let mut types = Types::default();
    types.register::<Transform>();
    let path = types.register::<game::Transform>().path();
    assert!(types.named("Transform").unwrap_err().to_string().contains(path));
    assert!(types.named(path).unwrap().is::<game::Transform>());
    assert!(types.named("Transfrom").unwrap_err().to_string().contains("Transfrom"));
}

#[test]
fn an_entry_handles_a_resource_and_refuses_a_value_of_another_type() {
    let mut app = app();
    let entry = app.resource_mut::<Types>().register::<u32>().clone();
    assert!(entry.insert_resource(app.resources(), Box::new("seven")).is_err());
    assert!(entry.add_to(&mut EntityBuilder::new(), Box::new("seven")).is_err());
    entry.insert_resource(app.resources(), Box::new(7_u32)).unwrap();
    assert_eq!(entry.resource_mut(app.resources()).unwrap().downcast_ref(), Some(&7_u32));
    assert!(entry.remove_resource(app.resources()) && !entry.remove_resource(app.resources()));
}
