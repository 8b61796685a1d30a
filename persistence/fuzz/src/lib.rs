//! A game with the types of the formats' fixtures, and one with every kind of field.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::net::Ipv4Addr;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::*;

#[derive(Clone, PartialEq, Persist)]
#[persist(was = "Coins")]
struct Gold(u32);

#[derive(Clone, PartialEq, Persist)]
struct Sword {
    damage: f32,
}

#[derive(Clone, PartialEq, Persist)]
struct Friend(Entity);

#[derive(Clone, PartialEq, Persist)]
struct Season(u8);

#[derive(Clone, PartialEq, Persist)]
enum Order {
    #[persist(was = "Sleep")]
    Rest,
    Walk(Vec3, Option<Option<u8>>),
    Guard {
        post: Entity,
        then: Box<Order>,
    },
}

/// A type at its second version. Any field may be missing, so that a fuzzer finds them one by one.
#[derive(Clone, PartialEq, Persist)]
#[persist(version = 2, migrate = upgrade)]
pub struct Everything {
    whole: Option<(u64, i64, bool, char)>,
    #[persist(default, was = "tiny")]
    small: Vec<f32>,
    large: Option<[f64; 2]>,
    text: Option<String>,
    wait: Option<Duration>,
    place: Option<Transform>,
    #[persist(default)]
    threat: BTreeMap<Entity, Order>,
    seen: Option<HashSet<i8>>,
    orders: Option<VecDeque<Order>>,
    #[persist(serde, default)]
    address: Option<Ipv4Addr>,
}

fn upgrade(_from: u32, value: &mut migration::Value) -> Result {
    value.as_object_mut().ok_or("it is no struct")?.remove("text");
    Ok(())
}

/// A new app that saves all of those.
pub fn game() -> App {
    thread_local!(static THREADS: Threads = Threads::new(1).expect("a thread starts"));
    let mut app = THREADS.with(App::with_threads);
    app.persist::<Gold>().persist::<Sword>().persist::<Friend>().persist::<Season>();
    app.persist::<Everything>();
    app
}

/// A new folder with `bytes` in the file `input`.
pub fn folder_with(bytes: &[u8]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().expect("there is a folder for temporary files");
    std::fs::write(folder.path().join("input"), bytes).expect("the file can be written");
    folder
}
