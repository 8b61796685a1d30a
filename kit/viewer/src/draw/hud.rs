//! Paints labels, text and bars, under any panels.

use egui::{Align, Align2, Color32, FontId, Painter, Pos2, Rect, vec2};
use hecaton::render::View;
use hecaton::render::color::Color;

use super::Corner;
use super::canvas::{Content, Drawings, Note, Place};

const MARGIN: f32 = 16.0;
const SHADE: Color32 = Color32::from_black_alpha(150);
/// More labels than this could not be read, so only the nearest are painted.
const MAX_IN_VIEW: usize = 2048;

/// `area` is the part of the window that the overlay leaves free.
pub(crate) fn paint(context: &egui::Context, area: Rect, drawings: &Drawings, eye: &View) {
    let (painter, screen) =
        (context.layer_painter(egui::LayerId::background()), context.viewport_rect());
    let clip_from_world = eye.clip_from_view * eye.view_from_world;
    let (mut in_world, mut stacked) = (Vec::new(), Vec::new());
    for note in &drawings.notes {
        match note.place {
            Place::Screen(corner, call) => stacked.push((corner, call, note)),
            Place::World(at) => {
                let clip = clip_from_world * at.extend(1.0);
                let at = clip.truncate() / clip.w;
                if clip.w > 0.0 && at.abs().max_element() <= 1.05 && at.z >= 0.0 {
                    let point = screen.lerp_inside(vec2(0.5 + at.x / 2.0, 0.5 - at.y / 2.0));
                    in_world.push((at.z, point, note));
                }
            }
        }
    }

    in_world.sort_by(|a, b| a.0.total_cmp(&b.0));
    for &(_, at, Note { content, color, .. }) in in_world.iter().take(MAX_IN_VIEW).rev() {
        match content {
            Content::Text(words) => {
                text(&painter, at, Align2::CENTER_BOTTOM, words, 13.0, *color);
            }
            Content::Bar(_, share) => {
                bar(&painter, Align2::CENTER_TOP.anchor_size(at, vec2(44.0, 6.0)), *share, *color);
            }
        }
    }

    stacked.sort_by_key(|&(corner, call, _)| (corner, call));
    for stack in stacked.chunk_by_mut(|a, b| a.0 == b.0) {
        let anchor = match stack[0].0 {
            Corner::TopLeft => Align2::LEFT_TOP,
            Corner::TopRight => Align2::RIGHT_TOP,
            Corner::BottomLeft => Align2::LEFT_BOTTOM,
            Corner::BottomRight => Align2::RIGHT_BOTTOM,
        };
        if anchor.y() == Align::Max {
            stack.reverse();
        }
        let mut at = anchor.pos_in_rect(&area.shrink(MARGIN));
        for (.., Note { content, color, .. }) in stack.iter().take(MAX_IN_VIEW) {
            let taken = match content {
                Content::Text(words) => text(&painter, at, anchor, words, 17.0, *color),
                Content::Bar(caption, share) => {
                    let outline = anchor.anchor_size(at, vec2(240.0, 22.0));
                    bar(&painter, outline, *share, *color);
                    let middle = outline.center();
                    text(&painter, middle, Align2::CENTER_CENTER, caption, 14.0, [1.0; 4]);
                    outline
                }
            };
            at.y -= anchor.y().to_sign() * (taken.height() + 6.0);
        }
    }
}

fn on_screen([r, g, b, a]: Color) -> Color32 {
    egui::Rgba::from_rgba_unmultiplied(r, g, b, a).into()
}

/// With a dark outline, to be legible on any background.
fn text(painter: &Painter, at: Pos2, anchor: Align2, words: &str, size: f32, color: Color) -> Rect {
    let galley =
        painter.layout_no_wrap(words.to_owned(), FontId::proportional(size), on_screen(color));
    let (taken, dark) =
        (anchor.anchor_size(at, galley.size()), SHADE.gamma_multiply(color[3].clamp(0.0, 1.0)));
    for offset in [vec2(1.0, 0.0), vec2(-1.0, 0.0), vec2(0.0, 1.0), vec2(0.0, -1.0), vec2(1.0, 1.0)]
    {
        painter.galley_with_override_text_color(taken.min + offset, galley.clone(), dark);
    }
    // Twice, because the font is light.
    painter.galley(taken.min, galley.clone(), Color32::WHITE);
    painter.galley(taken.min, galley, Color32::WHITE);
    taken
}

fn bar(painter: &Painter, outline: Rect, share: f32, color: Color) {
    painter.rect_filled(outline, 3.0, SHADE);
    if share > 0.0 {
        let inside = outline.shrink(1.0);
        let filled = inside.with_max_x(inside.min.x + inside.width() * share.min(1.0));
        painter.rect_filled(filled, 2.0, on_screen(color));
    }
}
