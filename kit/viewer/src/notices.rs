//! Faults that do not stop the game, shown across the top of the window.

use std::collections::BTreeMap;

const MAX_NOTICES: usize = 16;

/// A resource with what has gone wrong without stopping the game, such as a file that could not be
/// reloaded. Each notice is logged, and shown until its cause is gone or it is clicked.
#[derive(Clone, Debug, Default)]
pub struct Notices {
    by_subject: BTreeMap<String, String>,
}

impl Notices {
    /// Shows `text`, in place of any notice on the same `subject`. Past 16, it is only logged.
    pub fn post(&mut self, subject: &str, text: String) {
        if self.by_subject.get(subject) != Some(&text) {
            tracing::warn!("{text}");
            if self.by_subject.remove(subject).is_some() || self.by_subject.len() < MAX_NOTICES {
                self.by_subject.insert(subject.to_owned(), text);
            }
        }
    }

    /// Takes down the notice on `subject`.
    pub fn clear(&mut self, subject: &str) {
        self.by_subject.remove(subject);
    }

    /// The notices that are up.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.by_subject.values().map(String::as_str)
    }

    pub(crate) fn show(&mut self, context: &egui::Context) {
        if self.by_subject.is_empty() {
            return;
        }
        let area = egui::Area::new(egui::Id::unique("notices"))
            .anchor(egui::Align2::CENTER_TOP, [0.0, 12.0]);
        area.order(egui::Order::Foreground).show(context, |ui| {
            ui.set_max_width(context.viewport_rect().width() * 0.6);
            self.by_subject.retain(|_, text| {
                let text = egui::RichText::new(&*text).color(egui::Color32::WHITE).size(15.0);
                !ui.add(egui::Button::new(text).wrap().fill(egui::Color32::from_rgb(150, 30, 30)))
                    .clicked()
            });
        });
    }
}
