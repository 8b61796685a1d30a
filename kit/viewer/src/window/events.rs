//! Turns the window's events into the user's input.

use hecaton::glam::Vec2;
use winit::event::{ElementState, MouseScrollDelta, WindowEvent};
use winit::keyboard::PhysicalKey;

use crate::{Key, UserInput};

const POINTS_PER_NOTCH: f64 = 40.0;

/// Of an event that a panel has `taken`, only a release counts, so that no key sticks.
pub(super) fn apply(
    input: &mut UserInput,
    event: &WindowEvent,
    taken: bool,
    pixels_per_point: f64,
) {
    let mut change = |key: Option<Key>, state| match (key, state) {
        (Some(key), ElementState::Pressed) if !taken => input.press(key),
        (Some(key), ElementState::Released) => input.release(key),
        _ => {}
    };
    match *event {
        WindowEvent::KeyboardInput { ref event, .. } => {
            if let PhysicalKey::Code(code) = event.physical_key {
                change(Key::of_code(code), event.state);
            }
        }
        WindowEvent::MouseInput { state, button, .. } => change(Key::of_button(button), state),
        WindowEvent::CursorMoved { position, .. } => {
            let position = position.to_logical::<f32>(pixels_per_point);
            input.move_pointer(Some(Vec2::new(position.x, position.y)));
        }
        WindowEvent::CursorLeft { .. } => input.move_pointer(None),
        WindowEvent::MouseWheel { delta, .. } if !taken => input.turn_wheel(match delta {
            MouseScrollDelta::LineDelta(_, notches) => notches,
            MouseScrollDelta::PixelDelta(moved) => {
                (moved.y / pixels_per_point / POINTS_PER_NOTCH) as f32
            }
        }),
        WindowEvent::Focused(false) => input.release_all(),
        _ => {}
    }
}
