//! Shows a component's text with a widget for each number and each `bool` in it.

use egui::{DragValue, Ui};

const MAX_CHARACTERS: usize = 2000;
const MAX_WIDGETS: usize = 256;

/// As much of `text` as is worth a label.
pub(super) fn abridged(text: &str) -> String {
    text.chars().take(MAX_CHARACTERS).collect()
}

/// `text` is as `Data::print` writes it. If the user changes a value, this returns the new text.
pub(super) fn edit(ui: &mut Ui, text: &str) -> Option<String> {
    let (mut changed, mut widgets) = (None, 0);
    for line in text.lines().filter(|line| words(line).next().is_some()) {
        ui.horizontal_wrapped(|ui| {
            ui.add_space(2.0 * (line.len() - line.trim_start().len()) as f32);
            let speed = if line.contains("degrees") { 1.0 } else { 0.02 };
            for word in words(line).take(MAX_WIDGETS - widgets) {
                let start = word.as_ptr().addr() - text.as_ptr().addr();
                let replace =
                    |new: String| [&text[..start], &new, &text[start + word.len()..]].concat();
                changed = widget(ui, word, speed).map(replace).or(changed.take());
                widgets += 1;
            }
        });
        if widgets == MAX_WIDGETS {
            ui.weak("Edit shows the rest.");
            break;
        }
    }
    changed
}

fn widget(ui: &mut Ui, word: &str, speed: f64) -> Option<String> {
    if let Ok(mut flag) = word.parse::<bool>() {
        return ui.checkbox(&mut flag, "").changed().then(|| flag.to_string());
    }
    // A drag works in `f64`, which would round a longer integer.
    if let Some(mut whole) = word.parse::<i64>().ok().filter(|it| it.unsigned_abs() < 1 << 53) {
        return ui.add(DragValue::new(&mut whole).speed(0.25)).changed().then(|| whole.to_string());
    }
    if let Some(mut number) = word.parse::<f64>().ok().filter(|_| word.contains(['.', 'e'])) {
        let drag = DragValue::new(&mut number).speed(speed).max_decimals(3);
        return ui.add(drag).changed().then(|| format!("{number:?}"));
    }
    ui.label(abridged(word));
    None
}

/// The names, numbers and quoted texts in a line of RON.
fn words(mut line: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| " ,:()[]{}".contains(c);
    std::iter::from_fn(move || {
        line = line.trim_start_matches(is_gap);
        let end = match line.chars().next()? {
            quote @ ('"' | '\'') => {
                let mut is_escaped = false;
                let closes = |c| {
                    let was_escaped = is_escaped;
                    is_escaped = !was_escaped && c == '\\';
                    !was_escaped && c == quote
                };
                line[1..].find(closes).map(|at| at + 2)
            }
            _ => line.find(is_gap),
        };
        let word;
        (word, line) = line.split_at(end.unwrap_or(line.len()));
        Some(word)
    })
}
