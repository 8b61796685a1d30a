//! The list of entities, and the components of the selected one.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use egui::Ui;
use hecaton::glam::EulerRot;
use hecaton::hecs::Component;
use hecaton::prelude::*;
use hecaton::render::{Assets, Bounds, Camera, Drawable};
use hecaton_anim::Animator;

use super::{Describe, Overlay};
use crate::CameraRig;
use crate::draw::Drawings;

/// Listing a large world takes milliseconds, so it is not done in every frame.
const REFRESH: Duration = Duration::from_secs(1);
const MAX_CHARACTERS: usize = 2000;
const BUILT_IN: [(&str, Describe); 6] = [
    ("Primitive", describe::<Primitive>),
    ("Camera", describe::<Camera>),
    ("CameraRig", describe::<CameraRig>),
    ("Visibility", describe::<Visibility>),
    ("Animator", |app, entity| {
        app.get::<Animator>(entity).map(|animator| format!("{animator:.2?}"))
    }),
    ("Drawable", |app, entity| {
        app.get::<Drawable>(entity)
            .map(|drawable| format!("{:?}, tint {:.2?}", drawable.shape, drawable.tint))
    }),
];

pub(super) fn describe<T: Component + Debug>(app: &App, entity: Entity) -> Option<String> {
    app.get::<T>(entity).map(|component| format!("{component:.2?}"))
}

/// The name and text of each known component that the entity has, the game's own first.
fn components(app: &App, entity: Entity) -> impl Iterator<Item = (&str, String)> {
    let added =
        app.resource::<Overlay>().components.iter().map(|known| (&*known.name, known.describe));
    added.chain(BUILT_IN).filter_map(move |(name, describe)| Some((name, describe(app, entity)?)))
}

/// All entities, in the order of the list.
#[derive(Default)]
pub(super) struct Roster {
    entities: Vec<Entity>,
    taken: Option<Instant>,
}

impl Roster {
    fn refresh(&mut self, app: &mut App) -> &[Entity] {
        if self.taken.is_none_or(|taken| taken.elapsed() > REFRESH) {
            self.entities =
                app.run_once(|all: Query<Entity>| all.iter().collect()).unwrap_or_default();
            let known = &app.resource::<Overlay>().components;
            let is_plain = |entity| !known.iter().any(|known| (known.is_on)(app, entity));
            self.entities.sort_by_cached_key(|&entity| (is_plain(entity), entity.id()));
            self.taken = Some(Instant::now());
        }
        &self.entities
    }
}

pub(super) fn show(ui: &mut Ui, app: &mut App, roster: &mut Roster, drawings: &mut Drawings) {
    let all = roster.refresh(app);
    let mut selected =
        app.resource::<Overlay>().selected.filter(|&entity| app.edit().contains(entity));
    ui.label(format!("{} in all. Click one here or in the world.", all.len()));
    let list = egui::ScrollArea::vertical()
        .id_salt("entities")
        .max_height(104.0)
        .auto_shrink([false, true]);
    list.show_rows(ui, ui.spacing().interact_size.y, all.len(), |ui, rows| {
        for &entity in &all[rows] {
            let names: Vec<_> = components(app, entity).map(|(name, _)| name).take(3).collect();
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
        for (name, text) in components(app, entity) {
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
