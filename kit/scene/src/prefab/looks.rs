//! Loads the models and graphs of prefabs. Each is loaded once, and kept over a reload while its
//! files stay the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hecaton::Transform;
use hecaton::render::color::{Color, WHITE};
use hecaton::render::{Assets, Drawable, PartStyles, Primitive, ShapeId};
use hecaton_anim::{Animator, Graph, GraphBuilder, Model, ModelBuilder, SceneFile, Socket};

use super::inherit::Spec;
use super::source::Located;
use crate::error::{Error, Result};
use crate::watch::FileTimes;

/// How an entity is drawn and animated.
#[derive(Default)]
pub(super) struct Look {
    model: Option<(Arc<SharedModel>, Color)>,
    pub graph: Option<Graph>,
    pub clip: Option<String>,
    pub socket: Option<Socket>,
}

impl Look {
    /// An app that draws nothing has none.
    pub fn drawable(&self) -> Option<Drawable> {
        let (model, tint) = self.model.as_ref()?;
        Some(Drawable::new(*model.shape.get()?).with_tint(*tint))
    }

    pub fn animator(&self) -> Option<Animator> {
        let mut animator = Animator::new(self.graph.as_ref()?);
        self.start(&mut animator);
        Some(animator)
    }

    /// Plays the clip, on an animator of this graph.
    pub fn start(&self, animator: &mut Animator) {
        if let Some(clip) = &self.clip {
            animator.play(clip).expect("the clip was checked against the graph");
        }
    }
}

struct SharedModel {
    model: Model,
    parts: Vec<String>,
    times: FileTimes,
    shape: OnceLock<ShapeId>,
}

/// A model's file, and the bits of its `model_transform`.
type ModelKey = (PathBuf, Option<[u32; 12]>);

#[derive(Default)]
pub(super) struct Looks {
    models: BTreeMap<ModelKey, Arc<SharedModel>>,
    /// Each with the times of its model's file and its own.
    graphs: BTreeMap<(ModelKey, PathBuf), ([FileTimes; 2], Graph)>,
}

impl Looks {
    /// Gives each model that has none a shape.
    pub fn add_shapes(&self, assets: &mut Assets) -> Result {
        for ((path, _), shared) in self.models.iter().filter(|(_, it)| it.shape.get().is_none()) {
            let shape = shared.model.add_shape(assets);
            let _ = shared.shape.set(shape.map_err(|fault| Error::invalid(fault).in_file(path))?);
        }
        Ok(())
    }

    /// Frees the shapes that `kept` does not have too, and that are not still `shown`.
    pub fn remove_shapes(&self, kept: &Self, shown: &[ShapeId], assets: &mut Assets) {
        for (key, shared) in &self.models {
            let is_kept = kept.models.get(key).is_some_and(|other| Arc::ptr_eq(other, shared));
            if let Some(&shape) =
                shared.shape.get().filter(|shape| !is_kept && !shown.contains(shape))
            {
                assets.remove_shape(shape);
            }
        }
    }
}

pub(super) struct LookLoader<'a> {
    pub old: &'a Looks,
    pub new: Looks,
    /// Gets each file that is used.
    pub times: &'a mut FileTimes,
}

impl LookLoader<'_> {
    pub fn load(&mut self, spec: &Spec, parent: Option<&Look>) -> Result<Look> {
        let mut look = Look::default();
        if let Some(Located { value: joint, place }) = &spec.socket {
            let holder = parent.and_then(|parent| parent.model.as_ref());
            let no_holder = || place.error("a socket is for a child whose parent has a model");
            // A prefab with a socket may be the base of a child, and is checked as that child.
            if parent.is_some() {
                let socket = holder.ok_or_else(no_holder)?.0.model.socket(joint);
                look.socket = Some(socket.map_err(|fault| place.error(fault))?);
            }
        }
        // The same goes for a graph or a tint with no model.
        let Some(file) = &spec.model else { return Ok(look) };
        if let Some((_, place)) = spec.get::<Primitive>() {
            let fix = "drop one with `without`, or move it to a child";
            return Err(place.error(format!("an entity has a model or a Primitive: {fix}")));
        }
        let root = spec.model_transform.as_ref().map(|root| root.value);
        let key = (
            one_path(&file.value),
            root.map(|it| it.to_affine().to_cols_array().map(f32::to_bits)),
        );
        let shared =
            self.model(&key, &file.value, root).map_err(|fault| file.place.error(fault))?;
        if let Some((styles, place)) = spec.get::<PartStyles>() {
            let parts = shared.parts.iter().map(String::as_str);
            styles.check(parts).map_err(|fault| place.error(fault))?;
        }
        if let Some(Located { value: path, place }) = &spec.graph {
            look.graph = Some(self.graph(key, &shared, path).map_err(|fault| place.error(fault))?);
        }
        if let Some(Located { value: clip, place }) = &spec.clip {
            let graph = look.graph.get_or_insert_with(|| shared.model.animator().graph().clone());
            Animator::new(graph).play(clip).map_err(|fault| place.error(fault))?;
            look.clip = Some(clip.clone());
        }
        look.model = Some((shared, spec.tint.as_ref().map_or(WHITE, |tint| tint.value)));
        Ok(look)
    }

    fn model(
        &mut self,
        key: &ModelKey,
        path: &Path,
        root: Option<Transform>,
    ) -> Result<Arc<SharedModel>, hecaton_anim::Error> {
        if let Some(shared) = self.new.models.get(key) {
            return Ok(shared.clone());
        }
        // The old side files stay watched, in case one of them is broken now.
        let old = self.old.models.get(key).map(|old| (old, old.times.now()));
        old.iter().for_each(|(_, now)| self.times.extend(now));
        let shared = match old.filter(|(old, now)| old.times == *now) {
            Some((old, _)) => old.clone(),
            None => {
                let mut times = self.follow(&key.0);
                side_files(path).iter().for_each(|file| times.extend(&self.follow(file)));
                let model = match root {
                    None => Model::load(path)?,
                    Some(root) => {
                        let mut model = ModelBuilder::import(path)?;
                        model.add_root("model_transform", root);
                        model.build()?
                    }
                };
                Arc::new(SharedModel { parts: model.parts(), model, times, shape: OnceLock::new() })
            }
        };
        self.new.models.insert(key.clone(), shared.clone());
        Ok(shared)
    }

    fn graph(
        &mut self,
        model: ModelKey,
        shared: &SharedModel,
        path: &Path,
    ) -> Result<Graph, hecaton_anim::Error> {
        let key = (model, one_path(path));
        if let Some((_, graph)) = self.new.graphs.get(&key) {
            return Ok(graph.clone());
        }
        let times = [shared.times.clone(), self.follow(&key.1)];
        let graph = match self.old.graphs.get(&key).filter(|old| old.0 == times) {
            Some((_, graph)) => graph.clone(),
            None => shared.model.graph(&GraphBuilder::load(path)?)?,
        };
        self.new.graphs.insert(key, (times, graph.clone()));
        Ok(graph)
    }

    /// Has a file watched, and returns its time.
    fn follow(&mut self, path: &Path) -> FileTimes {
        let mut own = FileTimes::default();
        self.times.add(path);
        own.add(path);
        own
    }
}

/// The buffers and images beside a `.gltf`. A file that cannot be read is reported when it is imported.
fn side_files(model: &Path) -> Vec<PathBuf> {
    let is_text = model.extension().is_some_and(|it| it.eq_ignore_ascii_case("gltf"));
    let scene = is_text.then(|| SceneFile::load(model).ok()).flatten();
    scene.map(|scene| scene.side_files).unwrap_or_default()
}

/// The same for every way of writing a file's path.
fn one_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
