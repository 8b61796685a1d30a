//! The list of entities, and the components of the selected one.

use std::any::Any;
use std::fmt::Debug;
use std::time::{Duration, Instant};

use egui::Ui;
use hecaton::glam::EulerRot;
use hecaton::hecs::Component;
use hecaton::prelude::*;
use hecaton::render::{Assets, Bounds, Camera, Drawable};
use hecaton::{TypeEntry, Types};
use hecaton_anim::Animator;

use super::Overlay;
use crate::CameraRig;
use crate::draw::Drawings;

/// Listing a large world takes milliseconds, so it is not done in every frame.
const REFRESH: Duration = Duration::from_secs(1);
const MAX_CHARACTERS: usize = 2000;

/// What the inspector attaches to a component's entry in the type registry.
#[derive(Clone, Copy)]
struct Inspected {
    text: fn(&dyn Any) -> Option<String>,
    /// The game's own components, and the entities that have one, are listed first.
    is_built_in: bool,
}

fn debug_text<T: Component + Debug>(value: &dyn Any) -> Option<String> {
    value.downcast_ref::<T>().map(|component| format!("{component:.2?}"))
}

pub(super) fn add_games_type<T: Component + Debug>(types: &mut Types) {
    types.attach::<T, _>(Inspected { text: debug_text::<T>, is_built_in: false });
}

fn add_built_in_types(types: &mut Types) {
    let part = |text| Inspected { text, is_built_in: true };
    types.attach::<Primitive, _>(part(debug_text::<Primitive>));
    types.attach::<Camera, _>(part(debug_text::<Camera>));
    types.attach::<CameraRig, _>(part(debug_text::<CameraRig>));
    types.attach::<Visibility, _>(part(debug_text::<Visibility>));
    types.attach::<Animator, _>(part(debug_text::<Animator>));
    types.attach::<Drawable, _>(part(|value| {
        value.downcast_ref().map(|it: &Drawable| format!("{:?}, tint {:.2?}", it.shape, it.tint))
    }));
}

/// The types that the inspector shows, in the order in which it does.
fn shown_types(app: &mut App) -> Vec<(TypeEntry, Inspected)> {
    let added = std::mem::take(&mut app.resource_mut::<Overlay>().to_inspect);
    let types = app.resource_mut::<Types>();
    added.into_iter().for_each(|(_, add)| add(types));
    add_built_in_types(types);
    let mut shown = Vec::from_iter(types.parts().map(|(entry, &part)| (entry.clone(), part)));
    shown.sort_by_key(|(_, part): &(_, Inspected)| part.is_built_in);
    shown
}

/// All entities, in the order of the list.
#[derive(Default)]
pub(super) struct EntityList {
    entities: Vec<Entity>,
    taken: Option<Instant>,
}

impl EntityList {
    fn refresh(&mut self, app: &mut App, types: &[(TypeEntry, Inspected)]) -> &[Entity] {
        if self.taken.is_none_or(|taken| taken.elapsed() > REFRESH) {
            self.entities =
                app.run_once(|all: Query<Entity>| all.iter().collect()).unwrap_or_default();
            let edit = app.edit();
            let games = || types.iter().take_while(|(_, part)| !part.is_built_in);
            let is_plain = |entity| games().all(|(entry, _)| entry.get(&edit, entity).is_none());
            self.entities.sort_by_cached_key(|&entity| (is_plain(entity), entity.id()));
            self.taken = Some(Instant::now());
        }
        &self.entities
    }
}

pub(super) fn show(ui: &mut Ui, app: &mut App, entities: &mut EntityList, drawings: &mut Drawings) {
    let types = shown_types(app);
    let all = entities.refresh(app, &types);
    let mut selected =
        app.resource::<Overlay>().selected.filter(|&entity| app.edit().contains(entity));
    ui.label(format!("{} in all. Click one here or in the world.", all.len()));
    let list = egui::ScrollArea::vertical()
        .id_salt("entities")
        .max_height(104.0)
        .auto_shrink([false, true]);
    list.show_rows(ui, ui.spacing().interact_size.y, all.len(), |ui, rows| {
        let edit = app.edit();
        for &entity in &all[rows] {
            let present = types.iter().filter(|(entry, _)| entry.get(&edit, entity).is_some());
            let names: Vec<_> = present.map(|(entry, _)| entry.name()).take(3).collect();
            ui.selectable_value(
                &mut selected,
                Some(entity),
                format!("{entity:?}  {}", names.join(", ")),
            );
        }
    });
    if let Some(entity) = selected {
        ui.separator();
        ui.horizontal_wrapped(|ui| {
            ui.strong(format!("Entity {entity:?}"));
            let hierarchy = app.resource::<Hierarchy>();
            let children = hierarchy.children(entity).take(8).map(|child| ("child", child));
            for (role, relative) in hierarchy
                .parent(entity)
                .map(|parent| ("parent", parent))
                .into_iter()
                .chain(children)
            {
                if ui.link(format!("{role} {relative:?}")).clicked() {
                    selected = Some(relative);
                }
            }
        });
        edit_transform(ui, app, entity);
        for (entry, part) in &types {
            let Some(text) = entry.get(&app.edit(), entity).and_then(part.text) else { continue };
            let name = entry.name();
            let text = text.strip_prefix(name).unwrap_or(&text).trim();
            ui.horizontal_wrapped(|ui| {
                ui.strong(name);
                ui.label(String::from_iter(text.chars().take(MAX_CHARACTERS)));
            });
        }
        outline(app, entity, drawings);
    }
    app.resource_mut::<Overlay>().selected = selected;
}

fn edit_transform(ui: &mut Ui, app: &mut App, entity: Entity) {
    let Some(&(mut transform)) = app.get::<Transform>(entity) else { return };
    let (yaw, pitch, roll) = transform.rotation.to_euler(EulerRot::YXZ);
    let (mut degrees, mut changed) = (Vec3::new(pitch, yaw, roll).map(f32::to_degrees), false);
    egui::Grid::new("transform").show(ui, |ui| {
        let rows = [
            ("Position", &mut transform.translation, 0.05),
            ("Degrees", &mut degrees, 1.0),
            ("Scale", &mut transform.scale, 0.01),
        ];
        for (name, vector, speed) in rows {
            ui.label(name);
            for value in vector.as_mut() {
                changed |=
                    ui.add(egui::DragValue::new(value).speed(speed).max_decimals(2)).changed();
            }
            ui.end_row();
        }
    });
    let turn = degrees.map(f32::to_radians);
    transform.rotation = Quat::from_euler(EulerRot::YXZ, turn.y, turn.x, turn.z);
    if changed && transform.to_affine().is_finite() {
        let _ = app.edit().insert(entity, (transform,));
    }
}

fn outline(app: &App, entity: Entity, drawings: &mut Drawings) {
    let of_shape =
        || Some(app.resource::<Assets>().shape(app.get::<Drawable>(entity)?.shape)?.bounds());
    let bounds = app
        .get::<Animator>(entity)
        .map(Animator::bounds)
        .or(app.get::<Bounds>(entity).copied())
        .or_else(of_shape);
    if let (Some(bounds), Some(place)) = (bounds, app.get::<GlobalTransform>(entity)) {
        drawings.cuboid(
            place.0 * Affine3A::from_translation(bounds.center),
            bounds.half_extents * 2.0,
            color::YELLOW,
        );
        drawings.skeleton(entity, color::WHITE);
    }
}
