//! Tables of names and figures.

use egui::Ui;

pub(super) fn table(ui: &mut Ui, id: &str, rows: impl FnOnce(&mut Ui)) {
    egui::Grid::new(id)
        .num_columns(2)
        .min_col_width(92.0)
        .min_row_height(15.0)
        .spacing([8.0, 2.0])
        .show(ui, rows);
}

pub(super) fn row(ui: &mut Ui, name: &str, value: &str) {
    ui.label(name);
    ui.add(egui::Label::new(egui::RichText::new(value).strong()).truncate());
    ui.end_row();
}
