//! Tells a level from a model, and lists a level's contents for a person to read.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::Path;

use hecaton::Result;
use hecaton_anim::{Model, SceneFile};
use hecaton_scene::Level;

const MAX_LISTED_NODES: usize = 200;

/// What to take a glTF file as, which can be either.
#[derive(clap::Args)]
pub struct Kind {
    /// Takes FILE as a level; without it, a scene that is not animated is one if it has custom
    /// properties or several meshes
    #[arg(long, conflicts_with = "model")]
    level: bool,
    /// Takes FILE as a model
    #[arg(long)]
    model: bool,
}

impl Kind {
    /// Lets the extension of a file to be written decide, unless an option has.
    pub fn or_by_extension(self, out: &Path) -> Self {
        let is = |wanted| out.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        if self.level || self.model {
            self
        } else {
            Self { level: is("level"), model: is("model") }
        }
    }

    /// Takes it as a model if `is_one`, unless an option has decided.
    #[cfg(feature = "window")]
    pub fn or_model_if(self, is_one: bool) -> Self {
        Self { model: self.model || is_one && !self.level, ..self }
    }

    /// The level in `file`, or `None` if it is to be taken as a model.
    pub fn load_level(&self, file: &Path) -> Result<Option<Level>> {
        if self.model && Level::is_baked(file) {
            return Err(format!("{}: it is a baked level, not a model", file.display()).into());
        }
        let is_level = self.level || Level::is_baked(file) || !self.model && looks_like_level(file);
        Ok(is_level.then(|| Level::load(file)).transpose()?)
    }
}

/// A file that is neither gets a level's error, which names the node.
fn looks_like_level(file: &Path) -> bool {
    let is_scenery = |scene: SceneFile| {
        let mut extras = scene.nodes.iter().map(|node| &node.extras);
        let has_properties = extras.any(|it| !(it.extras.is_null() && it.extensions.is_null()));
        let meshes = scene.nodes.iter().filter(|node| node.mesh.is_some()).count();
        !scene.is_animated && !scene.is_baked && (has_properties || meshes > 1)
    };
    match SceneFile::load(file) {
        Ok(scene) if scene.nodes.len() > Model::MAX_JOINTS => true,
        Ok(scene) => is_scenery(scene),
        Err(_) => Model::load(file).is_err(),
    }
}

pub fn describe(level: &Level) -> Result<String> {
    let mut out = format!("level {:?}: {} nodes\n", level.name(), level.nodes().len());
    let (mut depths, mut meshes, mut triangles) = (HashMap::new(), HashMap::new(), 0);
    let (mut colliders, mut properties) = (BTreeMap::new(), BTreeMap::new());
    let mut children = HashMap::<_, Vec<_>>::new();
    for node in level.nodes() {
        depths.insert(node.id, node.parent.map_or(1, |parent| depths[&parent] + 1));
        meshes.extend(node.mesh);
        triangles += node.mesh.map_or(0, |(_, count)| count);
        *colliders.entry(node.collider.word()).or_insert(0) += 1;
        node.properties.iter().for_each(|(name, _)| *properties.entry(*name).or_insert(0) += 1);
        children.entry(node.parent).or_default().push(node);
    }
    let mut below = |parent| children.remove(&parent).into_iter().flatten().rev();
    let mut open = Vec::from_iter(below(None));
    for _ in 0..MAX_LISTED_NODES {
        let Some(node) = open.pop() else { break };
        write!(out, "{}{:?}", "  ".repeat(depths[&node.id]), node.name)?;
        node.mesh.iter().try_for_each(|(_, count)| write!(out, ", {count} triangles"))?;
        if node.mesh.is_some() || node.collider != hecaton_scene::ColliderKind::None {
            write!(out, ", collider {}", node.collider.word())?;
        }
        node.properties
            .iter()
            .try_for_each(|(name, json)| write!(out, ", {name:?} = {json:.80}"))?;
        out.push('\n');
        open.extend(below(Some(node.id)));
    }
    if let more @ 1.. = level.nodes().len().saturating_sub(MAX_LISTED_NODES) {
        writeln!(out, "  and {more} more")?;
    }
    let stored: usize = meshes.values().sum();
    writeln!(out, "\nmeshes: {}, with {stored} triangles, placed as {triangles}", meshes.len())?;
    writeln!(out, "colliders: {colliders:?}\nproperties: {properties:?}")?;
    writeln!(out, "\nbounds: {:.3} to {:.3}", level.bounds().min(), level.bounds().max())?;
    writeln!(out, "hash: {:016x}\nbaked size: {} bytes", level.hash(), level.to_baked()?.len())?;
    crate::info::ignored(level.ignored(), &mut out)?;
    Ok(out)
}
