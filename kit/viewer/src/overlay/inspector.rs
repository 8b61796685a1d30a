//! The list of entities, and the components of the selected one, in this app or on a server.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use egui::Ui;
use hecaton::Types;
use hecaton::prelude::*;
use hecaton::render::{Assets, Bounds, Drawable};
use hecaton_anim::Animator;
use hecaton_inspect::{Attachment, Details, Id, Report, Request, Shown};

use super::{Overlay, values};
use crate::draw::Drawings;
use crate::{CameraRig, cameras};

const RETRY: Duration = Duration::from_secs(1);
/// Rows beyond those in view, which a scroll finds already there.
const SPARE_ROWS: usize = 24;

#[derive(Default)]
pub(super) struct Inspector {
    here: Page,
    server: Page,
    attachment: Option<Attempt>,
}

struct Attempt {
    file: PathBuf,
    outcome: Result<Attachment, hecaton::Error>,
    at: Instant,
}

impl Inspector {
    /// Asks this app and the server, and draws the lines of both, whichever tab is in front.
    pub fn ask(&mut self, app: &mut App, drawings: &mut Drawings) {
        let eye =
            cameras::views(app).0.map(|view| view.view_from_world.inverse().translation.into());
        self.ask_here(app, eye);
        drawings.sketch(&self.here.report.lines);
        if let Some(file) = app.resource::<Overlay>().server.clone() {
            self.ask_server(file, eye);
            drawings.sketch(&self.server.report.lines);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, app: &mut App, drawings: &mut Drawings) {
        let overlay = app.resource_mut::<Overlay>();
        if overlay.server.is_some() {
            ui.horizontal(|ui| {
                ui.selectable_value(&mut overlay.shows_server, false, "This app");
                ui.selectable_value(&mut overlay.shows_server, true, "Server");
            });
        }
        if overlay.server.is_some() && overlay.shows_server {
            ui.push_id("server", |ui| self.server.show(ui, "Click one."));
        } else {
            self.here.show(ui, "Click one here or in the world.");
            overlay.selected = self.here.request.selected.map(Entity::from);
            overlay.selected.inspect(|&entity| outline(app, entity, drawings));
        }
    }

    fn ask_here(&mut self, app: &mut App, eye: Option<Vec3>) {
        let (overlay, page) = (app.resource_mut::<Overlay>(), &mut self.here);
        (page.request.selected, page.request.eye) = (overlay.selected.map(Id::from), eye);
        let added = std::mem::take(&mut overlay.to_inspect);
        let types = app.resource_mut::<Types>();
        added.into_iter().for_each(|(_, add)| add(types));
        show_built_in_types(types);

        match hecaton_inspect::ask(app, &mut page.request) {
            Ok(report) => page.take(report),
            Err(fault) => return page.fail(&fault),
        }
        page.request.selected = page.report.selected.as_ref().map(|it| it.entity);
    }

    /// A server that is not there yet, or has restarted, is tried again.
    fn ask_server(&mut self, file: PathBuf, eye: Option<Vec3>) {
        self.attachment
            .take_if(|it| it.file != file || it.outcome.is_err() && it.at.elapsed() > RETRY);
        let attempt = self.attachment.get_or_insert_with(|| {
            // Another run of the server has other entities under the same ids.
            self.server = Page::default();
            Attempt { outcome: Attachment::new(&file), file, at: Instant::now() }
        });
        self.server.request.eye = eye;
        if let Ok(attachment) = &mut attempt.outcome {
            match attachment.poll(&mut self.server.request) {
                Ok(report) => report.into_iter().for_each(|report| self.server.take(report)),
                Err(fault) => (attempt.outcome, attempt.at) = (Err(fault), Instant::now()),
            }
        }
        if let Err(fault) = &attempt.outcome {
            self.server.fail(fault);
        }
    }
}

fn show_built_in_types(types: &mut Types) {
    hecaton_inspect::show::<CameraRig>(types);
    hecaton_inspect::show::<Animator>(types);
    hecaton_inspect::show_with(types, |it: &Drawable| {
        format!("{:?}, tint {:.2?}", it.shape, it.tint)
    });
}

/// What is shown of one app.
#[derive(Default)]
struct Page {
    request: Request,
    report: Report,
    draft: Option<Draft>,
    refusal: Option<String>,
    /// Why the app cannot be asked.
    fault: Option<String>,
}

/// A component that is being typed.
struct Draft {
    entity: Id,
    name: String,
    text: String,
    /// The text that it began as, unless the component is being added.
    shown: Option<String>,
    /// It stays open until the app has taken it.
    is_sent: bool,
}

impl Page {
    fn take(&mut self, mut report: Report) {
        if let Some(outcome) = report.changed.take() {
            self.draft.take_if(|draft| std::mem::take(&mut draft.is_sent) && outcome.is_ok());
            self.refusal = outcome.err();
        }
        (self.report, self.fault) = (report, None);
    }

    fn fail(&mut self, fault: &hecaton::Error) {
        (self.report, self.fault) = (Report::default(), Some(fault.to_string()));
    }

    fn show(&mut self, ui: &mut Ui, hint: &str) {
        if let Some(fault) = &self.fault {
            ui.colored_label(ui.visuals().warn_fg_color, fault);
            return;
        }
        let before = self.request.selected;
        ui.add(
            egui::TextEdit::singleline(&mut self.request.filter)
                .hint_text("Find by name or component"),
        );
        ui.label(format!("{} in all. {hint}", self.report.total));
        self.show_list(ui);
        if let Some(details) = self.report.selected.clone() {
            ui.separator();
            self.show_details(ui, &details);
        }
        if self.request.selected != before {
            self.refusal = None;
        }
    }

    fn show_list(&mut self, ui: &mut Ui) {
        let Self { request, report, .. } = self;
        let list = egui::ScrollArea::vertical()
            .id_salt("entities")
            .max_height(84.0)
            .auto_shrink([false, true]);
        list.show_rows(ui, ui.spacing().interact_size.y, report.total, |ui, rows| {
            request.rows = rows.start.saturating_sub(SPARE_ROWS)..rows.end + SPARE_ROWS;
            for at in rows {
                match at.checked_sub(report.first).and_then(|at| report.rows.get(at)) {
                    Some(row) => {
                        let text = format!("{:?}  {}", Entity::from(row.entity), row.label);
                        ui.selectable_value(&mut request.selected, Some(row.entity), text)
                    }
                    None => ui.selectable_label(false, "…"),
                };
            }
        });
    }

    fn show_details(&mut self, ui: &mut Ui, details: &Details) {
        let entity = details.entity;
        self.draft.take_if(|draft| draft.entity != entity);
        ui.horizontal_wrapped(|ui| {
            ui.strong(format!("Entity {:?}", Entity::from(entity)));
            let children = details.children.iter().map(|child| ("child", child));
            for (role, &relative) in details.parent.iter().map(|it| ("parent", it)).chain(children)
            {
                if ui.link(format!("{role} {:?}", Entity::from(relative))).clicked() {
                    self.request.selected = Some(relative);
                }
            }
            ui.menu_button("Add", |ui| {
                egui::ScrollArea::vertical().max_height(300.0).show(ui, |ui| {
                    for name in details.addable.iter().filter(|name| ui.button(*name).clicked()) {
                        let (name, text) = (name.clone(), "()".into());
                        self.draft =
                            Some(Draft { entity, name, text, shown: None, is_sent: false });
                    }
                });
            });
        });
        self.show_draft(ui);
        if let Some(refusal) = &self.refusal {
            ui.colored_label(ui.visuals().error_fg_color, refusal);
        }
        for shown in &details.components {
            ui.push_id((entity, &shown.name), |ui| self.show_component(ui, entity, shown));
        }
    }

    fn show_draft(&mut self, ui: &mut Ui) {
        let Some(draft) = &mut self.draft else { return };
        ui.strong(&draft.name);
        ui.add(egui::TextEdit::multiline(&mut draft.text).code_editor().desired_rows(1));
        let buttons =
            ui.horizontal(|ui| ["Apply", "Remove", "Cancel"].map(|it| ui.button(it).clicked()));
        match buttons.inner {
            [true, ..] => match &draft.shown {
                Some(shown) => self.request.edit(draft.entity, &draft.name, shown, &draft.text),
                None => self.request.set(draft.entity, &draft.name, &draft.text),
            },
            [_, true, _] => self.request.remove(draft.entity, &draft.name),
            [.., true] => return (self.draft, self.refusal) = (None, None),
            _ => return,
        }
        draft.is_sent = true;
    }

    fn show_component(
        &mut self,
        ui: &mut Ui,
        entity: Id,
        Shown { name, text, is_editable, .. }: &Shown,
    ) {
        ui.horizontal_wrapped(|ui| {
            ui.strong(name);
            if !is_editable {
                ui.label(values::abridged(text));
            } else if ui.small_button("Edit").clicked() {
                let (name, text, shown) = (name.clone(), text.clone(), Some(text.clone()));
                self.draft = Some(Draft { entity, name, text, shown, is_sent: false });
            }
        });
        if let Some(changed) = is_editable.then(|| values::edit(ui, text)).flatten() {
            self.request.edit(entity, name, text, &changed);
        }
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
