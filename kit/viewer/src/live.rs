//! Models and graphs that are loaded again when their files change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use hecaton::prelude::*;
use hecaton::render::{Assets, Drawable, ShapeId};
use hecaton_anim::{Animator, Graph, GraphBuilder, Model};
use parking_lot::Mutex;

use crate::Notices;

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Each file's time and length, which tell when it has been written.
type FileTimes = Vec<Option<(SystemTime, u64)>>;
type Loaded = Result<(Model, Graph), hecaton_anim::Error>;

#[derive(Clone)]
struct Version {
    model: Model,
    graph: Graph,
    shape: ShapeId,
}

/// A model, with or without a graph, that follows its files. When one is saved, every character made
/// from this changes over and keeps its parameters. If it is broken, they stay as they are and a
/// [notice](Notices) says why. Clones share it.
///
/// ```no_run
/// # use hecaton::prelude::*;
/// # use hecaton_viewer::LiveModel;
/// let mut app = App::new();
/// let knight = LiveModel::load_with_graph(&mut app, "knight.glb", "knight.ron")?;
/// app.spawn((Transform::IDENTITY, knight.drawable(), knight.animator()));
/// # Ok::<(), hecaton::BoxError>(())
/// ```
#[derive(Clone)]
pub struct LiveModel(Arc<Mutex<Version>>);

hecaton::opaque_debug!(LiveModel);

impl LiveModel {
    /// Loads a model whose clips are played by name. It adds the viewer's plugin.
    pub fn load(app: &mut App, model: impl Into<PathBuf>) -> Result<Self, hecaton_anim::Error> {
        Self::watch(app, Files { model: model.into(), graph: None })
    }

    /// Loads a model and its graph. It adds the viewer's plugin.
    pub fn load_with_graph(
        app: &mut App,
        model: impl Into<PathBuf>,
        graph: impl Into<PathBuf>,
    ) -> Result<Self, hecaton_anim::Error> {
        Self::watch(app, Files { model: model.into(), graph: Some(graph.into()) })
    }

    fn watch(app: &mut App, files: Files) -> Result<Self, hecaton_anim::Error> {
        let (times, (model, graph)) = (files.times(), files.load()?);
        let shape =
            model.add_shape(app.add_plugin(crate::plugin).add_plugin(plugin).resource_mut())?;
        let live = Self(Arc::new(Mutex::new(Version { model, graph, shape })));
        let watch = Watch { files, times, live: live.clone(), looked: Instant::now() };
        app.resource_mut::<Watches>().0.push(watch);
        Ok(live)
    }

    /// The model as it is now.
    pub fn model(&self) -> Model {
        self.0.lock().model.clone()
    }

    /// Its meshes.
    pub fn drawable(&self) -> Drawable {
        Drawable::new(self.0.lock().shape)
    }

    /// A character at the start of its graph.
    pub fn animator(&self) -> Animator {
        Animator::new(&self.0.lock().graph)
    }
}

struct Files {
    model: PathBuf,
    graph: Option<PathBuf>,
}

impl Files {
    fn times(&self) -> FileTimes {
        let time = |path: &PathBuf| {
            path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
        };
        std::iter::once(&self.model).chain(&self.graph).map(time).collect()
    }

    fn load(&self) -> Loaded {
        let model = Model::load(&self.model)?;
        let graph = match &self.graph {
            Some(path) => model.graph(&GraphBuilder::load(path)?)?,
            None => model.animator().graph().clone(),
        };
        Ok((model, graph))
    }
}

struct Watch {
    files: Files,
    times: FileTimes,
    live: LiveModel,
    looked: Instant,
}

/// Those that wait for their next look. Each then goes to a background task and back.
#[derive(Default)]
struct Watches(Vec<Watch>);

/// What a background task found. It loads the files only if they have been written.
type Look = (Watch, Option<Loaded>);

fn plugin(app: &mut App) {
    app.add_tasks::<Look>()
        .insert_resource(Watches::default())
        .add_systems(Stage::Frame, reload_models);
}

fn reload_models(
    (mut watches, mut tasks): (ResMut<Watches>, ResMut<Tasks<Look>>),
    (mut assets, mut notices): (ResMut<Assets>, ResMut<Notices>),
    mut animators: Query<&mut Animator>,
    mut drawables: Query<&mut Drawable>,
) -> Result {
    while let Some(finished) = tasks.take_finished() {
        let (watch, loaded) = finished.result?;
        let watch = watches.0.push_mut(Watch { looked: Instant::now(), ..watch });
        let Some(loaded) = loaded else { continue };
        let subject = format!("model {:p}", watch.live.0);
        match loaded.and_then(|(model, graph)| {
            Ok(Version { shape: model.add_shape(&mut assets)?, model, graph })
        }) {
            Err(fault) => notices.post(&subject, format!("Not reloaded: {fault}")),
            Ok(new) => {
                let old = std::mem::replace(&mut *watch.live.0.lock(), new.clone());
                let outdated =
                    animators.iter_mut().filter(|animator| *animator.graph() == old.graph);
                outdated.for_each(|animator| animator.switch_graph(&new.graph));
                let outdated = drawables.iter_mut().filter(|drawable| drawable.shape == old.shape);
                outdated.for_each(|drawable| drawable.shape = new.shape);
                assets.remove_shape(old.shape);
                notices.clear(&subject);
            }
        }
    }
    for watch in watches.0.extract_if(.., |watch| watch.looked.elapsed() >= LOOK_EVERY) {
        tasks.spawn(move || {
            let times = watch.files.times();
            let loaded = (times != watch.times).then(|| watch.files.load());
            Ok((Watch { times, ..watch }, loaded))
        })?;
    }
    Ok(())
}
