//! Answers a request from an app's world.

use std::any::Any;
use std::fmt::Debug;
use std::time::{Duration, Instant};

use hecaton::hecs::{Component, EntityBuilder};
use hecaton::prelude::*;
use hecaton::render::{Assets, Drawable, PartStyles};
use hecaton::{Data, Error, Name, TypeEntry, Types};

use crate::messages::{Change, Details, Id, Report, Request, Row, Shown};
use crate::sketch;

/// Listing a large world takes milliseconds, so it is not done for every request.
const REFRESH: Duration = Duration::from_secs(1);
const MAX_ROWS: usize = 256;
const MAX_CHILDREN: usize = 16;
const MAX_LABEL_BYTES: usize = 128;
const MAX_TEXT_BYTES: usize = 64 << 10;

/// What [`show_with`] attaches to a type's entry.
struct Printed(Box<dyn Fn(&dyn Any) -> Option<String> + Send + Sync>);

/// Lets an inspector show a component that is not [registered](App::register), by its `Debug`.
pub fn show<T: Component + Debug>(types: &mut Types) {
    show_with(types, |component: &T| {
        let (text, name) = (format!("{component:.2?}"), hecaton::short_type_name::<T>());
        text.strip_prefix(&name).unwrap_or(&text).trim().into()
    });
}

/// Like [`show`], by a function of your own.
pub fn show_with<T: Component>(types: &mut Types, print: fn(&T) -> String) {
    types.attach::<T, _>(Printed(Box::new(move |value| value.downcast_ref().map(print))));
}

/// Makes the request's changes in `app`, and answers it.
pub fn ask(app: &mut App, request: &mut Request) -> Result<Report, Error> {
    let request = request.take();
    app.run_once(move |mut edit: Edit, all: &mut Resources| answer(&request, &mut edit, all))
}

pub(crate) fn answer(request: &Request, edit: &mut Edit, resources: &mut Resources) -> Report {
    let mut list: List = resources.remove().unwrap_or_default();
    let no_types = Types::default();
    let types = resources.get().unwrap_or(&no_types);
    let outcomes = request.changes.iter().map(|change| {
        let made = make(change, types, edit, resources);
        made.map_err(|cause| format!("{}: {cause}", change.component))
    });
    let changed = outcomes.reduce(Result::and);

    let kinds = Kind::all(types);
    list.refresh(&request.filter, &kinds, edit);
    let first = request.rows.start.min(list.entities.len());
    let listed = list.entities[first..].iter().take(request.rows.len().min(MAX_ROWS));
    let row = |&entity| Row { entity: Id::from(entity), label: label(entity, &kinds, edit) };
    let selected = request.selected.map(Entity::from).filter(|&entity| edit.contains(entity));
    let report = Report {
        total: list.entities.len(),
        first,
        rows: listed.map(row).collect(),
        selected: selected.map(|entity| details(entity, &kinds, edit, resources.get())),
        changed,
        lines: sketch::lines(request, edit, resources),
    };
    resources.insert(list);
    report
}

fn make(change: &Change, types: &Types, edit: &mut Edit, resources: &Resources) -> Result {
    let (entity, (entry, data)) = (change.entity.into(), types.data(&change.component)?);
    if !edit.contains(entity) {
        return Err("its entity is gone".into());
    }
    let Some(text) = &change.text else {
        entry.remove(edit, entity);
        return Ok(());
    };
    let mut value = data.parse(text)?;
    if let Some(own) = entry.get(edit, entity) {
        // Reading may round a value, so both texts are read, and only the user's edit tells them apart.
        let before = match &change.shown {
            Some(shown) => data.parse(shown).map_or(Ok(shown.clone()), |it| data.print(&*it))?,
            None => data.print(own)?,
        };
        value = data.edit(own, &before, &data.print(&*value)?)?;
    }
    // A misspelt part would otherwise fail the next frame, and end the game.
    let shape = || resources.get::<Assets>()?.shape(edit.get::<Drawable>(entity)?.shape);
    if let Some((styles, shape)) = value.downcast_ref::<PartStyles>().zip(shape()) {
        styles.check(shape.part_names())?;
    }
    let mut bundle = EntityBuilder::new();
    entry.add_to(&mut bundle, value)?;
    Ok(edit.insert(entity, bundle.build())?)
}

/// A type of component that can be shown.
struct Kind<'a> {
    entry: &'a TypeEntry,
    name: &'a str,
    form: Form<'a>,
    is_built_in: bool,
}

enum Form<'a> {
    Data(&'a Data),
    Printed(&'a Printed),
}

impl<'a> Kind<'a> {
    /// The game's own come first.
    fn all(types: &'a Types) -> Vec<Self> {
        let data = types.parts().map(|(entry, data)| (entry, Form::Data(data)));
        let printed = types.parts().map(|(entry, printed)| (entry, Form::Printed(printed)));
        let only_printed =
            printed.filter(|(entry, _)| types.parts::<Data>().all(|it| it.0 != *entry));
        let kind = |(entry, form): (&'a TypeEntry, _)| {
            let is_shared =
                types.parts::<Data>().any(|(it, _)| it != entry && it.name() == entry.name());
            let name = if is_shared { entry.path() } else { entry.name() };
            Self { entry, name, form, is_built_in: entry.path().starts_with("hecaton") }
        };
        let mut kinds = Vec::from_iter(data.chain(only_printed).map(kind));
        kinds.sort_by_key(|kind| kind.is_built_in);
        kinds
    }

    fn is_on(&self, entity: Entity, edit: &Edit) -> bool {
        self.entry.get(edit, entity).is_some()
    }

    fn show(&self, entity: Entity, edit: &Edit) -> Option<Shown> {
        let value = self.entry.get(edit, entity)?;
        let (text, is_data) = match self.form {
            Form::Data(data) => {
                data.print(value).map_or_else(|it| (it.to_string(), false), |it| (it, true))
            }
            Form::Printed(Printed(print)) => (print(value)?, false),
        };
        let is_editable = is_data && text.len() <= MAX_TEXT_BYTES;
        Some(Shown { name: self.name.into(), text: cut(&text, MAX_TEXT_BYTES), is_editable })
    }
}

/// The entities that passed the last filter, in their order.
#[derive(Default)]
struct List {
    entities: Vec<Entity>,
    filter: String,
    taken: Option<Instant>,
}

impl List {
    fn refresh(&mut self, filter: &str, kinds: &[Kind], edit: &mut Edit) {
        if self.filter == filter && self.taken.is_some_and(|taken| taken.elapsed() < REFRESH) {
            return;
        }
        let wanted = filter.trim().to_lowercase();
        let passes = |text: &str| text.to_lowercase().contains(&wanted);
        let passing = Vec::from_iter(kinds.iter().filter(|kind| passes(kind.entry.name())));
        self.entities = edit.world().query_mut::<Entity>().into_iter().collect();
        self.entities.retain(|&entity| {
            wanted.is_empty()
                || passing.iter().any(|kind| kind.is_on(entity, edit))
                || edit.get::<Name>(entity).is_some_and(|name| passes(name.as_str()))
        });
        let games = || kinds.iter().take_while(|kind| !kind.is_built_in);
        let is_plain = |entity| games().all(|kind| !kind.is_on(entity, edit));
        self.entities.sort_by_cached_key(|&entity| (is_plain(entity), entity.id()));
        (self.filter, self.taken) = (filter.into(), Some(Instant::now()));
    }
}

fn label(entity: Entity, kinds: &[Kind], edit: &Edit) -> String {
    let present = kinds.iter().filter(|kind| kind.is_on(entity, edit));
    match edit.get::<Name>(entity) {
        Some(name) => cut(name.as_str(), MAX_LABEL_BYTES),
        None => Vec::from_iter(present.map(|kind| kind.entry.name()).take(3)).join(", "),
    }
}

fn details(entity: Entity, kinds: &[Kind], edit: &Edit, hierarchy: Option<&Hierarchy>) -> Details {
    let children = hierarchy.into_iter().flat_map(|hierarchy| hierarchy.children(entity));
    let is_addable = |kind: &&Kind| matches!(kind.form, Form::Data(_)) && !kind.is_on(entity, edit);
    Details {
        entity: entity.into(),
        parent: edit.get::<Parent>(entity).map(|parent| parent.0.into()),
        children: children.take(MAX_CHILDREN).map(Id::from).collect(),
        components: kinds.iter().filter_map(|kind| kind.show(entity, edit)).collect(),
        addable: kinds.iter().filter(is_addable).map(|kind| kind.name.into()).collect(),
    }
}

fn cut(text: &str, max_bytes: usize) -> String {
    text[..text.floor_char_boundary(max_bytes)].into()
}
