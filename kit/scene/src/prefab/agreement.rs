//! Keeps out a client whose prefabs would play differently from the server's.
//!
//! Prefabs load after a client has begun to connect, so the handshake cannot compare them. The server
//! sends a hash of each when a client joins and after a reload, and the client answers with one that it
//! lacks. So a client may have more prefabs, such as its effects.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ahash::AHashMap;
use hecaton::Name;
use hecaton::prelude::*;
use hecaton::render::PartStyles;
use hecaton_net::{
    FromClient, FromServer, Joined, Left, NetApp, Replicate, Replication, Server, To, ToClients,
    ToServer,
};

use super::inherit::{MAX_ALL_ENTITIES, Spec, Written};
use super::library::Library;
use super::prefabs::Prefabs;
use crate::level::digest::Digest;

/// How long a client that had the server's prefabs may have others, as when both are reloading.
const GRACE: Duration = Duration::from_secs(10);
/// Files are watched by the wall clock, however fast the app's runs.
const LEAST_WALL_GRACE: Duration = Duration::from_secs(1);
const HASHES_PER_MESSAGE: usize = 4096;

/// Of its name, and of the components that clients use in it and in its children, apart from its look.
pub(super) fn hash(name: &str, spec: &Spec) -> u64 {
    Digest::default().text(name).list(gameplay(spec).as_slice()).finish()
}

/// `None` for what is only shown.
fn gameplay(spec: &Spec) -> Option<u64> {
    let counts = |it: &&Written| {
        let entry = &it.component.entry;
        let is_look =
            entry.is::<Primitive>() || entry.is::<PartStyles>() || entry.is::<Visibility>();
        !(is_look || entry.is::<Name>() || it.component.sharing.is_servers)
    };
    let mut own = Vec::from_iter(spec.components.iter().filter(counts));
    own.sort_by_key(|it| it.component.entry.name());
    let children = spec.children.iter().filter_map(|(name, it)| Some((name, gameplay(it)?)));
    let children = Vec::from_iter(children);
    let matters =
        !children.is_empty() || own.iter().any(|it| !it.component.entry.is::<Transform>());
    let add =
        |all: Digest, it: &&Written| all.text(it.component.entry.name()).text(&bare(&it.text));
    let digest = own.iter().fold(Digest::default(), add);
    let digest = children.iter().fold(digest, |all, (name, hash)| all.text(name).number(*hash));
    matters.then(|| digest.finish())
}

/// RON without its spaces and line comments. A value's own printing would follow a hash map's order.
fn bare(text: &str) -> String {
    let (mut out, mut rest, mut is_quoted) = (String::new(), text.chars(), false);
    while let Some(next) = rest.next() {
        match next {
            '\\' if is_quoted => out.extend([next].into_iter().chain(rest.next())),
            '/' if !is_quoted && rest.as_str().starts_with('/') => _ = rest.find(|&it| it == '\n'),
            _ if next == '\r' || !is_quoted && next.is_whitespace() => {}
            _ => {
                is_quoted ^= next == '"';
                out.push(next);
            }
        }
    }
    out
}

/// Some of the server's hashes. The first message of a list takes the place of the list before.
#[derive(Clone, PartialEq, Replicate)]
struct PrefabHashes {
    is_first: bool,
    hashes: Vec<u64>,
}

/// One of those that the client lacks, if any.
#[derive(Clone, PartialEq, Replicate)]
struct LacksPrefab(Option<u64>);

pub(super) fn plugin(app: &mut App) {
    app.message::<PrefabHashes>();
    app.message::<LacksPrefab>();
    app.on_server(|app| _ = app.add_systems(Stage::Receive, (send_prefabs, check_prefabs)));
    app.on_client(|app| _ = app.add_systems(Stage::Receive, compare_prefabs.after(Replication)));
}

/// Whether `library` is another than at the last call.
fn is_reloaded(seen: &mut Arc<Library>, library: &Arc<Library>) -> bool {
    !Arc::ptr_eq(&std::mem::replace(seen, library.clone()), library)
}

fn send_prefabs(
    (prefabs, mut seen): (Res<Prefabs>, Local<Arc<Library>>),
    mut joined: EventReader<Joined>,
    mut messages: EventWriter<ToClients<PrefabHashes>>,
) {
    let everyone = is_reloaded(&mut seen, &prefabs.library).then_some(To::All);
    for to in joined.read().iter().map(|it| To::Client(it.client)).chain(everyone) {
        let all = Vec::from_iter(prefabs.library.hashes.keys().copied());
        for (number, part) in all.chunks(HASHES_PER_MESSAGE).enumerate() {
            messages
                .send(ToClients(to, PrefabHashes { is_first: number == 0, hashes: part.into() }));
        }
    }
}

fn compare_prefabs(
    (prefabs, mut seen): (Res<Prefabs>, Local<Arc<Library>>),
    (mut messages, mut servers): (EventReader<FromServer<PrefabHashes>>, Local<Vec<u64>>),
    mut answers: EventWriter<ToServer<LacksPrefab>>,
) {
    let mut is_due = is_reloaded(&mut seen, &prefabs.library) && !servers.is_empty();
    for FromServer(PrefabHashes { is_first, hashes }) in messages.read() {
        if *is_first {
            servers.clear();
        }
        servers.extend(hashes);
        servers.truncate(MAX_ALL_ENTITIES);
        is_due = true;
    }
    if is_due {
        let lacking = servers.iter().find(|hash| !prefabs.library.hashes.contains_key(hash));
        answers.send(ToServer(LacksPrefab(lacking.copied())));
    }
}

/// A hash that a client lacks, and since when by the app's clock and by the wall's.
struct Difference(u64, Duration, Instant);

fn check_prefabs(
    (time, prefabs, server): (Res<Time>, Res<Prefabs>, Option<Res<Server>>),
    (mut answers, mut left): (EventReader<FromClient<LacksPrefab>>, EventReader<Left>),
    // Each client that has once had all the prefabs.
    mut clients: Local<AHashMap<Entity, Option<Difference>>>,
) {
    let Some(server) = server else { return };
    let refuse = |client, hash| {
        // An answer to an earlier list has another behind it.
        let Some(name) = prefabs.library.hashes.get(&hash) else { return };
        let reason = format!(
            "the client lacks the prefab {name:.200?}, or has another version: give both the same files"
        );
        server.disconnect(client, &reason);
    };
    for &FromClient { client, message: LacksPrefab(lacking), .. } in answers.read() {
        match (lacking, clients.get_mut(&client)) {
            (None, _) => drop(clients.insert(client, None)),
            (Some(hash), None) => refuse(client, hash),
            (Some(hash), Some(known)) => {
                known.get_or_insert(Difference(hash, Duration::ZERO, Instant::now())).0 = hash;
            }
        }
    }
    left.read().iter().for_each(|left| _ = clients.remove(&left.client));
    for (&client, difference) in clients.iter_mut() {
        let Some(Difference(hash, lasted, since)) = difference else { continue };
        *lasted += time.delta();
        if *lasted > GRACE && since.elapsed() > LEAST_WALL_GRACE {
            refuse(client, *hash);
        }
    }
}
