//! Hides or tints named parts of a shape, for one entity.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::color::{Color, WHITE};
use super::{Assets, Drawable, Shape};
use crate::{Changes, Error, Query, Res, text};

/// A part's name, with a hash so that batching compares no text.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct PartName {
    hash: u64,
    pub text: Arc<str>,
}

impl PartName {
    pub fn new(text: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        Self { hash: hasher.finish(), text: text.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Style {
    part: PartName,
    is_visible: bool,
    tint: Color,
}

/// Hides or tints some of the [named parts](Shape::with_part_names) of an entity's [`Drawable`].
/// What is still drawn stays in the batches that other entities use. Clones are cheap.
///
/// If the shape lacks one of the names when this is added or changed, the frame returns an error.
///
/// ```
/// # use hecaton::{prelude::*, render::PartStyles};
/// let mut rogue = PartStyles::default().with_hidden(["Knife", "Bow"]).with_tint("Cape", color::RED);
/// rogue.set_visible("Bow", true);
/// assert!(rogue.is_visible("Bow") && !rogue.is_visible("Knife"));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartStyles {
    /// Sorted by hash, and none is both visible and white.
    styles: Arc<Vec<Style>>,
}

impl PartStyles {
    /// With these parts hidden.
    #[must_use]
    pub fn with_hidden(mut self, parts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        parts.into_iter().for_each(|part| self.set_visible(part.as_ref(), false));
        self
    }

    /// With this tint on one part.
    #[must_use]
    pub fn with_tint(mut self, part: &str, tint: Color) -> Self {
        self.set_tint(part, tint);
        self
    }

    /// Shows or hides a part. It keeps its tint.
    pub fn set_visible(&mut self, part: &str, is_visible: bool) {
        self.set(part, is_visible, self.tint(part));
    }

    /// Sets a part's tint, which is multiplied with the entity's. With alpha below 1, the part is
    /// drawn as transparent.
    pub fn set_tint(&mut self, part: &str, tint: Color) {
        self.set(part, self.is_visible(part), tint);
    }

    /// Whether a part is drawn.
    pub fn is_visible(&self, part: &str) -> bool {
        self.named(part).is_none_or(|style| style.is_visible)
    }

    /// A part's tint, which is white until it is set.
    pub fn tint(&self, part: &str) -> Color {
        self.named(part).map_or(WHITE, |style| style.tint)
    }

    /// Fails if a part that is hidden or tinted is not one of `parts`, and names the nearest.
    pub fn check<'a>(&self, parts: impl Iterator<Item = &'a str> + Clone) -> Result<(), Error> {
        let mut names = self.styles.iter().map(|style| &*style.part.text);
        let Some(name) = names.find(|&name| parts.clone().all(|part| part != name)) else {
            return Ok(());
        };
        Err(Error::Invalid(match text::nearest(name, parts) {
            Some(near) => format!("there is no part {name:?}: the nearest is {near:?}"),
            None => format!("there is no part {name:?}: none of its parts has a name"),
        }))
    }

    /// The tint to draw a part with, or `None` if it is hidden.
    #[inline]
    pub(super) fn apply(&self, part: &PartName, tint: Color) -> Option<Color> {
        let Ok(at) = self.position(part) else { return Some(tint) };
        let style = &self.styles[at];
        style.is_visible.then(|| std::array::from_fn(|channel| tint[channel] * style.tint[channel]))
    }

    #[inline]
    fn position(&self, part: &PartName) -> Result<usize, usize> {
        self.styles.binary_search_by_key(&part.hash, |style| style.part.hash)
    }

    fn named(&self, part: &str) -> Option<&Style> {
        self.styles.iter().find(|style| &*style.part.text == part)
    }

    fn set(&mut self, part: &str, is_visible: bool, tint: Color) {
        // A system may say the same in every frame, and that allocates nothing.
        if (is_visible, tint) == (self.is_visible(part), self.tint(part)) {
            return;
        }
        let style = Style { part: PartName::new(part), is_visible, tint };
        let (at, styles) = (self.position(&style.part), Arc::make_mut(&mut self.styles));
        match at {
            Ok(at) if is_visible && tint == WHITE => drop(styles.remove(at)),
            Ok(at) => styles[at] = style,
            Err(at) => styles.insert(at, style),
        }
    }
}

pub(super) fn check_part_styles(
    styles: Changes<PartStyles>,
    drawables: Query<&Drawable>,
    assets: Res<Assets>,
) -> Result<(), Error> {
    styles.changed().try_for_each(|(entity, styles)| {
        let shape: Option<&Shape> = drawables.get(entity).and_then(|it| assets.shape(it.shape));
        let checked = shape.map_or(Ok(()), |shape| styles.check(shape.part_names()));
        checked.map_err(|cause| Error::Invalid(format!("the PartStyles of {entity:?}: {cause}")))
    })
}

/// As a file has it.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename = "PartStyles", default)]
pub(crate) struct PartStylesForm {
    hidden: Vec<String>,
    tints: BTreeMap<String, Color>,
}

impl From<&PartStyles> for PartStylesForm {
    fn from(PartStyles { styles }: &PartStyles) -> Self {
        let name = |style: &Style| style.part.text.to_string();
        let mut hidden = Vec::from_iter(styles.iter().filter(|it| !it.is_visible).map(name));
        hidden.sort_unstable();
        let tinted = styles.iter().filter(|style| style.tint != WHITE);
        Self { hidden, tints: tinted.map(|style| (name(style), style.tint)).collect() }
    }
}

impl TryFrom<PartStylesForm> for PartStyles {
    type Error = &'static str;

    fn try_from(PartStylesForm { hidden, tints }: PartStylesForm) -> Result<Self, Self::Error> {
        if hidden.len().max(tints.len()) > 4096 {
            return Err("it can hide 4096 parts, and tint as many");
        }
        let styles = Self::default().with_hidden(hidden);
        Ok(tints.into_iter().fold(styles, |styles, (part, tint)| styles.with_tint(&part, tint)))
    }
}
