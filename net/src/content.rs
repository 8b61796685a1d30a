//! What both sides load from their own disks, and must have the same of.

/// A resource that identifies what both sides load for themselves. A server refuses a client whose
/// hash differs, and names both. Insert it before the app has a role. `hecaton-scene` does so for a level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub(crate) name: String,
    pub(crate) hash: u64,
}

const MAX_NAME_CHARS: usize = 200;
/// Starts its line, which is the last of a manifest.
const ROLE: &str = "content\t";

impl Content {
    /// `name` is for messages, such as `the level "keep"`. Only `hash` is compared.
    pub fn new(name: &str, hash: u64) -> Self {
        Self { name: name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect(), hash }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn to_line(&self) -> String {
        format!("{ROLE}{:x}\t{}\n", self.hash, self.name)
    }

    /// A manifest's lines for its types, and its content.
    pub(crate) fn split(manifest: &str) -> (&str, Option<Self>) {
        let parsed = manifest.split_once(ROLE).and_then(|(types, line)| {
            let (hash, name) = line.split_once('\t')?;
            Some((types, Some(Self::new(name, u64::from_str_radix(hash, 16).ok()?))))
        });
        parsed.unwrap_or((manifest, None))
    }

    /// What to tell a client, if its content is not the server's.
    pub fn difference(server: Option<&Self>, client: Option<&Self>) -> Option<String> {
        let what = match (server, client) {
            (Some(server), Some(client)) if server.hash == client.hash => return None,
            (Some(server), Some(client)) if server.name == client.name => {
                format!("the client has another version of {}", server.name)
            }
            (Some(server), Some(client)) => {
                format!("the server has {}, and the client {}", server.name, client.name)
            }
            (Some(server), None) => format!("only the server has {}", server.name),
            (None, client) => format!("only the client has {}", client?.name),
        };
        Some(format!("{what}: give both the same files"))
    }
}
