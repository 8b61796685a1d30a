//! The overlay that F1 opens: what a game adds to it, and its panels.

mod frames;
mod inspector;
mod panels;
mod picking;
mod table;
mod timeline;
mod values;

use std::any::TypeId;
use std::fmt::{Debug, Display, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use hecaton::Types;
use hecaton::hecs::Component;
use hecaton::prelude::*;
pub(crate) use panels::Panels;

const MAX_ROWS: usize = 256;

/// The resource through which a game adds to the overlay. Rows stay until they are written again, so
/// any stage may write them. There can be 256; more are left out, with a notice.
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_viewer::Overlay;
/// #[derive(Debug)]
/// struct Wolf { hunger: f32 }
/// struct Pace(f32);
///
/// fn tune(mut overlay: ResMut<Overlay>, wolves: Query<&Wolf>, mut pace: ResMut<Pace>) {
///     overlay.reading("Wolves", "Alive", wolves.len());
///     overlay.slider("Wolves", "Pace, m/s", &mut pace.0, 0.0..=12.0);
/// }
///
/// let mut app = App::new();
/// app.add_plugin(hecaton_viewer::plugin).insert_resource(Pace(4.0)).add_systems(Stage::Frame, tune);
/// app.resource_mut::<Overlay>().inspect::<Wolf>().move_slider("Wolves", "Pace, m/s", 9.0);
/// app.update()?;
/// assert_eq!(app.resource::<Pace>().0, 9.0);
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Default)]
pub struct Overlay {
    /// Whether it is shown. F1 switches this.
    pub open: bool,
    /// The entity in the inspector. A click in the world or in the list sets this.
    pub selected: Option<Entity>,
    /// The file of a server on this machine that listens for an inspector. The inspector then has a tab
    /// for that server, and the overlay draws its lines. The variable `HECATON_INSPECT` sets this.
    pub server: Option<PathBuf>,
    /// Whether that tab is in front.
    pub shows_server: bool,
    pub(crate) rows: Vec<Row>,
    /// Whether a row has been left out since this was last taken.
    overflowed: bool,
    /// The calls of `inspect` that have yet to reach the app's type registry.
    to_inspect: Vec<(TypeId, fn(&mut Types))>,
}

pub(crate) struct Row {
    section: String,
    name: String,
    text: String,
    slider: Option<Slider>,
}

struct Slider {
    value: f32,
    range: RangeInclusive<f32>,
    /// By the user, since the game last looked.
    moved: bool,
}

impl Overlay {
    fn row(&mut self, section: &str, name: &str) -> Option<&mut Row> {
        let found = self.rows.iter().position(|row| row.name == name && row.section == section);
        if found.is_none() && self.rows.len() < MAX_ROWS {
            let last = self.rows.iter().rposition(|row| row.section == section);
            let at = last.map_or(self.rows.len(), |last| last + 1);
            let (section, name) = (section.into(), name.into());
            let row = Row { section, name, text: String::new(), slider: None };
            return Some(self.rows.insert_mut(at, row));
        }
        self.overflowed |= found.is_none();
        self.rows.get_mut(found?)
    }

    /// Shows a value in a section. Sections and their rows are in the order of their first use.
    pub fn reading(&mut self, section: &str, name: &str, value: impl Display) {
        if let Some(row) = self.row(section, name) {
            row.text.clear();
            let _ = write!(row.text, "{value}");
        }
    }

    /// Shows a slider for `value`. If the user has moved it, this sets `value` and returns true.
    pub fn slider(
        &mut self,
        section: &str,
        name: &str,
        value: &mut f32,
        range: RangeInclusive<f32>,
    ) -> bool {
        let Some(row) = self.row(section, name) else { return false };
        let moved = row.slider.take().filter(|slider| slider.moved);
        if let Some(slider) = &moved {
            *value = slider.value.max(*range.start()).min(*range.end());
        }
        row.slider = Some(Slider { value: *value, range, moved: false });
        moved.is_some()
    }

    /// Moves a slider as the user would.
    pub fn move_slider(&mut self, section: &str, name: &str, to: f32) {
        if let Some(row) = self.row(section, name) {
            let slider =
                row.slider.get_or_insert(Slider { value: to, range: to..=to, moved: true });
            (slider.value, slider.moved) = (to, true);
        }
    }

    /// Lets the inspector show the component `T`. It shows those that are [registered](App::register)
    /// already, and can edit them too. Entities that have one of the game's own are listed first.
    pub fn inspect<T: Component + Debug>(&mut self) -> &mut Self {
        if self.to_inspect.iter().all(|&(id, _)| id != TypeId::of::<T>()) {
            self.to_inspect.push((TypeId::of::<T>(), hecaton_inspect::show::<T>));
        }
        self
    }
}
