//! Lays each prefab over its base, and each child over the one that it inherits.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use hecaton::hecs::{Entity, EntityBuilder};
use hecaton::render::color::Color;
use hecaton::{Data, Transform, TypeEntry};
use ron::value::RawValue;

use super::component::Prefab;
use super::fields;
use super::sharing::{Catalog, Sharing};
use super::source::{File, Located, Place, Source, no_such};
use crate::error::Result;

/// Of bases and children together.
const MAX_DEPTH: usize = 64;
const MAX_ENTITIES: usize = 4096;
/// In all prefabs, with what they inherit.
pub(super) const MAX_ALL_ENTITIES: usize = 1 << 18;
const MAX_ALL_TEXT_BYTES: usize = 64 << 20;

/// One component's value. Prefabs that inherit it share it.
pub(super) struct Component {
    pub entry: TypeEntry,
    pub data: Data,
    pub value: Box<dyn Any + Send + Sync>,
    pub sharing: Sharing,
}

impl Component {
    /// One of the engine's, which are always registered.
    pub fn built_in<T: Any + Send + Sync>(value: T, catalog: &Catalog) -> Arc<Self> {
        let (entry, data) = catalog.built_in::<T>();
        let sharing = catalog.sharing(entry, false);
        Arc::new(Self { entry: entry.clone(), data, value: Box::new(value), sharing })
    }

    /// Adds it in place of the `own` value of `entity`, whose state outside its text stays.
    pub fn add_edit_to(&self, bundle: &mut EntityBuilder, own: &dyn Any, entity: Entity) {
        let Self { entry, data, value, .. } = self;
        let mut add =
            || entry.add_to(bundle, data.edit(own, &data.print(own)?, &data.print(&**value)?)?);
        if let Err(cause) = add() {
            tracing::warn!("the {} of {entity:?} is not changed: {cause}", entry.name());
        }
    }

    pub fn add_to(&self, bundle: &mut EntityBuilder) {
        let copy = self.data.copy(&*self.value).expect("its own data has read the value");
        self.entry.add_to(bundle, copy).expect("the data is that of its entry");
    }
}

/// A component as a file gives it.
#[derive(Clone)]
pub(super) struct Written {
    pub component: Arc<Component>,
    pub place: Place,
    /// With the fields that it inherits.
    pub text: Arc<str>,
}

/// An entity with all that it inherits. Nothing in it has been checked against a model yet.
#[derive(Clone, Default)]
pub(super) struct Spec {
    pub components: Vec<Written>,
    pub model: Option<Located<PathBuf>>,
    pub model_transform: Option<Located<Transform>>,
    pub graph: Option<Located<PathBuf>>,
    pub clip: Option<Located<String>>,
    pub tint: Option<Located<Color>>,
    pub socket: Option<Located<String>>,
    pub children: BTreeMap<String, Arc<Spec>>,
    descendants: usize,
    depth: usize,
}

impl Spec {
    pub fn get<T: 'static>(&self) -> Option<(&T, &Place)> {
        self.components.iter().find_map(|it| Some((it.component.value.downcast_ref()?, &it.place)))
    }

    /// Drops the inherited component, child or field with this name.
    fn leave_out(&mut self, Located { value: name, place }: Located<String>) -> Result {
        let is_it =
            |it: &Written| [it.component.entry.name(), it.component.entry.path()].contains(&&*name);
        let component = self.components.iter().position(is_it);
        let had = match &*name {
            _ if component.is_some() => component.map(|at| self.components.remove(at)).is_some(),
            _ if self.children.contains_key(&name) => self.take_child(&name).is_some(),
            "model" => {
                (self.model_transform, self.graph, self.clip, self.tint) = Default::default();
                self.model.take().is_some()
            }
            "model_transform" => self.model_transform.take().is_some(),
            "graph" => self.graph.take().is_some(),
            "clip" => self.clip.take().is_some(),
            "tint" => self.tint.take().is_some(),
            "socket" => self.socket.take().is_some(),
            _ => false,
        };
        let names = self.components.iter().map(|it| it.component.entry.name());
        let names = names.chain(self.children.keys().map(String::as_str));
        if had {
            Ok(())
        } else {
            Err(place.error(no_such("inherited component or child", &name, names)))
        }
    }

    fn take_child(&mut self, name: &str) -> Option<Arc<Spec>> {
        self.children.remove(name).inspect(|child| self.descendants -= 1 + child.descendants)
    }
}

/// Resolves prefabs by name, each once.
pub(super) struct Resolver<'a> {
    catalog: &'a Catalog,
    files: &'a BTreeMap<String, PathBuf>,
    resolved: BTreeMap<&'a str, Arc<Spec>>,
    /// The prefabs that are being resolved, each waiting for the next.
    open: Vec<&'a str>,
    nesting: usize,
    entities: usize,
    text_bytes: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(catalog: &'a Catalog, files: &'a BTreeMap<String, PathBuf>) -> Self {
        let (resolved, open) = Default::default();
        Self { catalog, files, resolved, open, nesting: 0, entities: 0, text_bytes: 0 }
    }

    /// `name` is one of the files'.
    pub fn resolve(&mut self, name: &'a str) -> Result<Arc<Spec>> {
        if let Some(spec) = self.resolved.get(name) {
            return Ok(spec.clone());
        }
        let file = File::read(&self.files[name])?;
        self.open.push(name);
        let spec = Arc::new(self.lay_over(None, &file.parse()?, &file)?);
        self.open.pop();
        self.entities += 1 + spec.descendants;
        if self.entities > MAX_ALL_ENTITIES {
            let cause = format!("all prefabs together have over {MAX_ALL_ENTITIES} entities");
            return Err(file.error(1, cause));
        }
        self.spend(file.text.len()).map_err(|cause| file.error(1, cause))?;
        self.resolved.insert(name, spec.clone());
        Ok(spec)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.text_bytes += bytes;
        match self.text_bytes <= MAX_ALL_TEXT_BYTES {
            true => Ok(()),
            false => Err(format!("all prefabs together have over {MAX_ALL_TEXT_BYTES} bytes")),
        }
    }

    fn base(&mut self, Located { value: name, place }: Located<String>) -> Result<Arc<Spec>> {
        let Some((name, _)) = self.files.get_key_value(&name) else {
            return Err(place.error(no_such(
                "prefab",
                &name,
                self.files.keys().map(String::as_str),
            )));
        };
        if let Some(first) = self.open.iter().position(|open| open == name) {
            let circle = self.open[first..].join(" > ");
            return Err(
                place.error(format!("the bases form a circle, {circle} > {name}: remove one"))
            );
        }
        self.below(&place, |resolver| resolver.resolve(name))
    }

    /// Resolves a base or a child. The depth is checked on the way down, which bounds the stack, and
    /// again in the result, which may have been resolved before.
    fn below(
        &mut self,
        place: &Place,
        resolve: impl FnOnce(&mut Self) -> Result<Arc<Spec>>,
    ) -> Result<Arc<Spec>> {
        self.nesting += 1;
        let spec = (self.nesting <= MAX_DEPTH).then(|| resolve(self)).transpose()?;
        self.nesting -= 1;
        let too_deep = || place.error(format!("bases and children are over {MAX_DEPTH} deep"));
        spec.filter(|spec| spec.depth < MAX_DEPTH).ok_or_else(too_deep)
    }

    fn lay_over(
        &mut self,
        inherited: Option<&Spec>,
        source: &Source,
        file: &Arc<File>,
    ) -> Result<Spec> {
        let mut spec = match source.base {
            Some(name) => {
                let base = self.base(file.value(name)?)?;
                Spec { depth: base.depth + 1, ..(*base).clone() }
            }
            None => inherited.cloned().unwrap_or_default(),
        };
        source.without.iter().try_for_each(|name| spec.leave_out(file.value(name)?))?;
        self.lay_components(&mut spec, source, file)?;
        self.lay_look(&mut spec, source, file)?;
        self.lay_children(&mut spec, source, file)?;
        Ok(spec)
    }

    fn lay_components(&mut self, spec: &mut Spec, source: &Source, file: &Arc<File>) -> Result {
        let shared = source.components.0.iter().map(|entry| (entry, false));
        let mut given = Vec::new();
        for (&(name, value), is_servers) in
            shared.chain(source.server.0.iter().map(|it| (it, true)))
        {
            let Located { value: name, place } = file.value::<String>(name)?;
            let (entry, data) =
                crate::types::find(&name, &self.catalog.types).map_err(|it| place.error(it))?;
            if entry.is::<Prefab>() {
                return Err(place.error("to take from another prefab, name it as the `base`"));
            }
            if given.contains(&entry) {
                return Err(place.error(format!("{name} is given twice: remove one")));
            }
            given.push(entry);

            let own = file.locate(value);
            let at = spec.components.iter().position(|old| old.component.entry == *entry);
            let base = at.map(|at| spec.components.remove(at));
            let merged = base.and_then(|base| fields::inherit(entry.name(), &base.text, own.value));
            let (text, inherited_lines) = merged.unwrap_or_else(|| (own.value.into(), 0));
            self.spend(text.len()).map_err(|cause| place.error(cause))?;
            let value = data.parse(&text).map_err(|error| {
                let lines = error.line.saturating_sub(1 + inherited_lines);
                own.place.error_below(lines, format_args!("{name}: {}", error.cause))
            })?;
            let sharing = self.catalog.sharing(entry, is_servers);
            if is_servers && sharing.is_replicated {
                return Err(place.error(format!(
                    "{name} is under `server`, but its type is replicated, so clients would get it: \
                     move it to `components`, or keep what is secret in a type that is not replicated"
                )));
            }
            let component =
                Arc::new(Component { entry: entry.clone(), data: data.clone(), value, sharing });
            spec.components.push(Written { component, place, text: text.into() });
        }
        Ok(())
    }

    fn lay_look(&self, spec: &mut Spec, source: &Source, file: &Arc<File>) -> Result {
        fn set<T>(
            field: &mut Option<T>,
            raw: Option<&RawValue>,
            read: impl FnOnce(&RawValue) -> Result<T>,
        ) -> Result {
            *field = raw.map(read).transpose()?.or(field.take());
            Ok(())
        }
        // Each of the two says what the model plays.
        if source.graph.is_some() || source.clip.is_some() {
            (spec.graph, spec.clip) = (None, None);
        }
        set(&mut spec.model, source.model, |raw| file.path(raw))?;
        set(&mut spec.graph, source.graph, |raw| file.path(raw))?;
        set(&mut spec.clip, source.clip, |raw| file.value(raw))?;
        set(&mut spec.socket, source.socket, |raw| file.value(raw))?;
        set(&mut spec.tint, source.tint, |raw| match file.value::<Color>(raw)? {
            tint if tint.value.iter().all(|channel| channel.is_finite()) => Ok(tint),
            tint => Err(tint.place.error("the tint holds a NaN or an infinity: write a number")),
        })?;
        set(&mut spec.model_transform, source.model_transform, |raw| {
            let Located { value, place } = file.locate(raw);
            let (_, data) = self.catalog.built_in::<Transform>();
            let read = data.parse(value).map_err(|it| place.error_below(it.line - 1, it.cause))?;
            Ok(Located { value: *read.downcast().expect("it is read as a Transform"), place })
        })
    }

    fn lay_children(&mut self, spec: &mut Spec, source: &Source, file: &Arc<File>) -> Result {
        let mut given = BTreeSet::new();
        for (name, child) in &source.children.0 {
            let Located { value: name, place } = file.value::<String>(name)?;
            if name.len() > 256 || name.contains('#') {
                return Err(place.error("a child's name has at most 256 bytes, and no #"));
            }
            if !given.insert(name.clone()) {
                return Err(place.error(format!("two children are named {name:?}: rename one")));
            }
            let inherited = spec.take_child(&name);
            let lay = |resolver: &mut Self| resolver.lay_over(inherited.as_deref(), child, file);
            let child = self.below(&place, |resolver| lay(resolver).map(Arc::new))?;
            spec.depth = spec.depth.max(child.depth + 1);
            spec.descendants += 1 + child.descendants;
            if spec.descendants >= MAX_ENTITIES {
                return Err(place.error(format!("a prefab has at most {MAX_ENTITIES} entities")));
            }
            spec.children.insert(name, child);
        }
        Ok(())
    }
}
