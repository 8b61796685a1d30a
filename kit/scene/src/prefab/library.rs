//! All of an app's prefabs, checked and ready to build entities from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use hecaton::render::Primitive;
use hecaton::{Name, Transform};

use super::component::Prefab;
use super::folder;
use super::inherit::{Component, Resolver, Spec, Written};
use super::looks::{Look, LookLoader, Looks};
use super::sharing::{Catalog, Sharing};
use crate::error::Result;
use crate::features;
use crate::watch::FileTimes;

/// One entity of a prefab.
pub(super) struct Node {
    pub prefab: Prefab,
    /// Its name among its parent's children.
    pub name: String,
    pub components: Vec<Arc<Component>>,
    pub look: Look,
    /// Whether it is replicated or saved as an entity of its own.
    pub sharing: Sharing,
    /// Sorted by name.
    pub children: Vec<Arc<Node>>,
}

#[derive(Default)]
pub(super) struct Library {
    /// By the names of their prefabs, with those of children.
    pub nodes: BTreeMap<String, Arc<Node>>,
    /// Those of them that the files no longer have. They stay, as a level or the game may name them.
    pub deleted: BTreeSet<String>,
    pub looks: Looks,
    /// The name of each prefab that has a file, by a hash of what gameplay needs to be the same.
    #[cfg(feature = "net")]
    pub hashes: BTreeMap<u64, String>,
}

impl Library {
    /// Takes what it can from `old`. Whether or not it fails, `times` gets the files that it looked at.
    pub fn load(
        folders: &[PathBuf],
        catalog: &Catalog,
        old: &Self,
        times: &mut FileTimes,
    ) -> Result<Self> {
        let files = folder::find(folders, times)?;
        let mut resolver = Resolver::new(catalog, &files);
        let looks = LookLoader { old: &old.looks, new: Looks::default(), times };
        let mut compiler = Compiler { nodes: BTreeMap::new(), looks, catalog };
        #[cfg(feature = "net")]
        let mut hashes = BTreeMap::new();
        for name in files.keys() {
            let spec = resolver.resolve(name)?;
            compiler.compile(name.clone(), name, &spec, None)?;
            #[cfg(feature = "net")]
            hashes.insert(super::agreement::hash(name, &spec), name.clone());
        }
        let (mut nodes, mut deleted) = (compiler.nodes, BTreeSet::new());
        for (name, node) in &old.nodes {
            if !nodes.contains_key(name) {
                nodes.insert(name.clone(), node.clone());
                deleted.insert(name.clone());
            }
        }
        Ok(Self {
            nodes,
            deleted,
            looks: compiler.looks.new,
            #[cfg(feature = "net")]
            hashes,
        })
    }
}

struct Compiler<'a> {
    nodes: BTreeMap<String, Arc<Node>>,
    looks: LookLoader<'a>,
    catalog: &'a Catalog,
}

impl Compiler<'_> {
    fn compile(
        &mut self,
        path: String,
        name: &str,
        spec: &Spec,
        parent: Option<&Look>,
    ) -> Result<Arc<Node>> {
        let look = self.looks.load(spec, parent)?;
        let mut components = Vec::from_iter(spec.components.iter().map(|it| it.component.clone()));
        let sharing = Sharing::of_entity(components.iter().map(|component| &component.entry));
        // A child is marked when its parent is saved.
        components.retain(|it| parent.is_none() || !features::is_saved_mark(&it.entry));
        let mut children = Vec::new();
        for (name, child) in &spec.children {
            // A root may be given its marks when it is spawned.
            if parent.is_some() {
                check_marks(child, sharing)?;
            }
            children.push(self.compile(format!("{path}#{name}"), name, child, Some(&look))?);
        }
        let is_seen = spec.model.is_some() || spec.get::<Primitive>().is_some();
        let is_placed = is_seen || parent.is_some() || !children.is_empty();
        if is_placed && spec.get::<Transform>().is_none() {
            components.push(Component::built_in(Transform::IDENTITY, self.catalog));
        }
        if spec.get::<Name>().is_none() {
            components.push(Component::built_in(Name::new(name), self.catalog));
        }
        let (prefab, name) = (path.clone().into(), name.into());
        let node = Arc::new(Node { prefab, name, components, look, sharing, children });
        self.nodes.insert(path, node.clone());
        Ok(node)
    }
}

/// A child that is sent or saved finds its way back only to a parent that is too.
fn check_marks(child: &Spec, parent: Sharing) -> Result {
    child.components.iter().try_for_each(|Written { component, place, .. }| {
        let own = Sharing::of_entity([&component.entry]);
        match (own.is_replicated && !parent.is_replicated) || (own.is_saved && !parent.is_saved) {
            true => {
                Err(place.error(format_args!("its parent must be {} too", component.entry.name())))
            }
            false => Ok(()),
        }
    })
}
