//! What can keep a picture from being shown.

use std::path::PathBuf;

/// A failure of the window, the device or a picture's file. [`App::play`](hecaton::App::play)
/// returns it boxed.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No window could be opened. No frame has run.
    #[error(
        "there is no display to open a window on ({0}): run this on a desktop, or set \
         HECATON_SCREENSHOT=picture.png to get a picture without one"
    )]
    NoDisplay(String),
    /// There is nothing to draw with.
    #[error(
        "there is no graphics adapter ({0}): install the driver of your graphics card, or one that \
         draws in software, such as Debian's mesa-vulkan-drivers"
    )]
    NoAdapter(String),
    /// The device was lost or ran out of memory, and opening it again did not help.
    #[error("the graphics device failed: {0}")]
    Device(String),
    /// A picture could not be written.
    #[error("the picture could not be saved as {}: {cause}", path.display())]
    #[non_exhaustive]
    Save {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A setting is out of range, or the app is not set up for this.
    #[error("{0}")]
    Invalid(String),
    /// A frame of the game failed.
    #[error(transparent)]
    Frame(#[from] hecaton::BoxError),
}

// `main` and `unwrap` print errors with `Debug`, and the fix is in the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
