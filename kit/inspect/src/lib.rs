//! The inspector without its window: it lists an app's entities, and shows and edits their components.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton_inspect::Request;
//!
//! let mut app = App::new();
//! let thief = app.spawn((Visibility::Visible,));
//! let mut request = Request::default();
//! request.set(thief.into(), "Visibility", "Hidden");
//! hecaton_inspect::ask(&mut app, &mut request)?;
//! assert_eq!(app.get(thief), Some(&Visibility::Hidden));
//! # Ok::<(), hecaton::Error>(())
//! ```
//!
//! - A [`Request`] says what to list, show and change, and a [`Report`] answers it.
//! - [`ask`] puts one to an app in this process.
//! - A server can [`listen`], or [`listen_if_asked`], and an [`Attachment`] then asks it from another
//!   process of the same user. The viewer's overlay does both kinds of asking.
//! - With [`add_sketcher`], an app draws lines in the world for whoever asks.

mod answer;
mod attachment;
mod key_file;
mod link;
mod listener;
mod messages;
mod packed_lines;
mod sketch;

pub use answer::{ask, show, show_with};
pub use attachment::Attachment;
pub use listener::{VARIABLE, listen, listen_if_asked};
pub use messages::{Details, Id, Line, Report, Request, Row, Shown};
pub use sketch::{Sketch, add_sketcher};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/inspector.md")]
struct Manual;
