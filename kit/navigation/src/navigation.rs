//! The resource with the meshes, and its settings.

use std::sync::Arc;

use hecaton::Error;
use hecaton::prelude::*;
use hecaton_collision::Layers;

use crate::{Agent, AgentSize, NavMesh};

const MAX_SIZES: usize = 8;

/// What [`Navigation`] bakes, and how much it searches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NavigationConfig {
    /// A mesh is baked for each, and an agent uses the smallest that it fits. There can be 1 to 8.
    pub sizes: Vec<AgentSize>,
    /// The solids that count. All of them by default.
    pub layers: Layers,
    /// The least and the greatest x and z to bake, rounded out to whole tiles. By default, all is baked.
    pub bounds: Option<(Vec2, Vec2)>,
    /// How many portals the agents' searches may visit in a tick, together. An agent whose turn has not
    /// come keeps to its old path, or waits. The default, 20,000, takes about 2 ms.
    pub search_steps: u32,
}

impl Default for NavigationConfig {
    fn default() -> Self {
        let sizes = vec![AgentSize::default()];
        Self { sizes, layers: Layers::ALL, bounds: None, search_steps: 20_000 }
    }
}

impl NavigationConfig {
    /// The default, with these sizes.
    pub fn for_sizes(sizes: impl IntoIterator<Item = AgentSize>) -> Self {
        Self { sizes: sizes.into_iter().collect(), ..Self::default() }
    }
}

/// The resource with a mesh for each size of agent. They are baked at the start of the first tick that
/// has solids, and follow the solids from then on. To change the settings, insert another.
///
/// A clone shares the meshes. Inserted in another app with the same solids, it spares that its first bake.
#[derive(Debug)]
pub struct Navigation {
    pub(crate) config: NavigationConfig,
    pub(crate) meshes: Vec<Arc<NavMesh>>,
    pub(crate) is_current: bool,
    /// How many resources the app has had up to this one, or 0 until a tick has seen it.
    pub(crate) generation: u32,
}

/// Names one mesh among all that an app ever has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct MeshVersion {
    pub generation: u32,
    pub revision: u32,
    pub index: usize,
}

impl Clone for Navigation {
    fn clone(&self) -> Self {
        Self {
            config: self.config.clone(),
            meshes: self.meshes.clone(),
            is_current: true,
            generation: 0,
        }
    }
}

impl Default for Navigation {
    fn default() -> Self {
        Self::new(NavigationConfig::default()).expect("the default settings are in range")
    }
}

impl Navigation {
    /// Checks the settings.
    pub fn new(config: NavigationConfig) -> Result<Self, Error> {
        let refuse = |cause: &str| Err(Error::Invalid(format!("navigation {cause}")));
        config.sizes.iter().try_for_each(AgentSize::check)?;
        if !(1..=MAX_SIZES).contains(&config.sizes.len()) {
            return refuse(&format!("has {} sizes: use 1 to {MAX_SIZES}", config.sizes.len()));
        }
        if config.bounds.is_some_and(|(min, max)| !min.cmplt(max).all()) {
            return refuse("has empty bounds: give the least corner first");
        }
        if config.search_steps == 0 {
            return refuse("has no search steps, so no agent would find a path: use 1 or more");
        }
        let meshes = config.sizes.iter().map(|&size| NavMesh::empty(size).into()).collect();
        Ok(Self { config, meshes, is_current: true, generation: 0 })
    }

    /// The mesh for the first size.
    pub fn mesh(&self) -> &NavMesh {
        &self.meshes[0]
    }

    /// The mesh that an agent uses, if it fits one.
    pub fn mesh_of(&self, agent: &Agent) -> Option<&NavMesh> {
        self.mesh_for(agent.radius, agent.height).map(|index| &*self.meshes[index])
    }

    /// The mesh for each size, in the order of the settings. Clone one to use it in a background task.
    pub fn meshes(&self) -> &[Arc<NavMesh>] {
        &self.meshes
    }

    /// Whether the meshes show the solids as they are, with no rebuild under way.
    pub fn is_current(&self) -> bool {
        self.is_current
    }

    #[inline]
    pub(crate) fn version(&self, index: usize) -> MeshVersion {
        MeshVersion { generation: self.generation, revision: self.meshes[index].revision(), index }
    }

    /// The index of the narrowest mesh that an agent fits, and of those the lowest.
    #[inline]
    pub(crate) fn mesh_for(&self, radius: f32, height: f32) -> Option<usize> {
        let sizes = self.config.sizes.iter().enumerate();
        let fitting = sizes.filter(|(_, size)| radius <= size.radius && height <= size.height);
        fitting
            .min_by_key(|(_, size)| (size.radius.to_bits(), size.height.to_bits()))
            .map(|it| it.0)
    }
}
