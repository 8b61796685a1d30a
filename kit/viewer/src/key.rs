//! The keys and mouse buttons that a game can read.

use winit::event::MouseButton;
use winit::keyboard::KeyCode;

macro_rules! keys {
    ($($name:ident = $($code:ident)|+),* $(,)?) => {
        /// A key, by its place on a US keyboard, or a mouse button. So `W` is above `S` in any layout.
        /// `Shift`, `Control` and `Alt` are on either side.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[expect(missing_docs, reason = "each is named by its key")]
        pub enum Key {
            $($name,)*
            MouseLeft,
            MouseRight,
            MouseMiddle,
        }

        impl Key {
            pub(crate) fn of_code(code: KeyCode) -> Option<Self> {
                match code {
                    $($(KeyCode::$code)|+ => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

keys! {
    A = KeyA, B = KeyB, C = KeyC, D = KeyD, E = KeyE, F = KeyF, G = KeyG, H = KeyH, I = KeyI,
    J = KeyJ, K = KeyK, L = KeyL, M = KeyM, N = KeyN, O = KeyO, P = KeyP, Q = KeyQ, R = KeyR,
    S = KeyS, T = KeyT, U = KeyU, V = KeyV, W = KeyW, X = KeyX, Y = KeyY, Z = KeyZ,
    Digit0 = Digit0, Digit1 = Digit1, Digit2 = Digit2, Digit3 = Digit3, Digit4 = Digit4,
    Digit5 = Digit5, Digit6 = Digit6, Digit7 = Digit7, Digit8 = Digit8, Digit9 = Digit9,
    F1 = F1, F2 = F2, F3 = F3, F4 = F4, F5 = F5, F6 = F6,
    F7 = F7, F8 = F8, F9 = F9, F10 = F10, F11 = F11, F12 = F12,
    Up = ArrowUp, Down = ArrowDown, Left = ArrowLeft, Right = ArrowRight,
    Space = Space, Enter = Enter | NumpadEnter, Escape = Escape, Tab = Tab,
    Backspace = Backspace, Delete = Delete, Insert = Insert,
    Home = Home, End = End, PageUp = PageUp, PageDown = PageDown,
    Shift = ShiftLeft | ShiftRight, Control = ControlLeft | ControlRight, Alt = AltLeft | AltRight,
    Minus = Minus, Equal = Equal, Comma = Comma, Period = Period, Slash = Slash,
    Semicolon = Semicolon, Quote = Quote, Backquote = Backquote, Backslash = Backslash,
    BracketLeft = BracketLeft, BracketRight = BracketRight,
}

impl Key {
    pub(crate) fn of_button(button: MouseButton) -> Option<Self> {
        match button {
            MouseButton::Left => Some(Self::MouseLeft),
            MouseButton::Right => Some(Self::MouseRight),
            MouseButton::Middle => Some(Self::MouseMiddle),
            _ => None,
        }
    }

    /// Its place in a set of keys.
    pub(crate) fn bit(self) -> u128 {
        1 << self as u8
    }
}
